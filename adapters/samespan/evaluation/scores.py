"""`score()`: says how good a run was."""

from typing import SupportsFloat

from opentelemetry.trace import Span, SpanContext

from samespan_core.base.guard import report, warn_once
from samespan_core.config import signals
from samespan_core.export.otlp_logs import otlp_logger
from samespan_core.export.recorder import record_score
from samespan_core.operations import current_operation
from samespan_core.operations.score import (
    InvalidScore,
    ScoreEvent,
    checked_name,
    checked_value,
    current_target,
    make_event,
    target_of,
)


def score(
    name: str,
    value: SupportsFloat | str,
    *,
    run: Span | SpanContext | str | int | None = None,
    explanation: str | None = None,
) -> None:
    """Give a run a score. It goes to the logger provider or OTLP backend, and into the files of `record()`.

    Bad input is a warning on the `samespan` logger, and never an exception.

    Args:
        name: What was judged, such as `"correct"`.
        value: A finite number, where higher is better; a boolean, which is 1 or 0; or a short label.
        run: A span, a trace id, or a run's id as samespan prints it. By default, the current run.
        explanation: Why. It is content, so it is exported only if content is captured, and redacted.
    """
    shown = "A score"
    try:
        name = checked_name(name)
        shown = f"The score {name!r}"
        checked = checked_value(value)
        target = current_target() if run is None else target_of(run)
        if target is not None:
            export(make_event(name, checked, target, explanation, current_operation()))
        elif signals.current().tracer is not None:
            raise InvalidScore("no run is current, so name one with run=")
    except InvalidScore as problem:
        warn_once((shown, str(problem)), "%s was dropped: %s.", shown, str(problem))
    except Exception as failure:
        report(failure)


def export(event: ScoreEvent) -> None:
    now = signals.current()
    is_recorded = now.settings.redirected_to is None and record_score(event)
    if (logger := now.logger or otlp_logger()) is not None:
        logger.emit(event.log_record())
    elif not is_recorded:
        warn_once(
            "scores have nowhere to go",
            "Scores are dropped: they are log events, and there is no logger provider. "
            "Call samespan.record(), or set a logger provider with an exporter. "
            "Beside an OTLP span exporter, it is enough to set OTEL_EXPORTER_OTLP_LOGS_ENDPOINT.",
        )
