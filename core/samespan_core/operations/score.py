"""A score: the conventions' event `gen_ai.evaluation.result`, about a span or a trace."""

import math
import re
import time
from typing import Any, NamedTuple

from opentelemetry.context import Context
from opentelemetry.trace import (
    NonRecordingSpan,
    Span,
    SpanContext,
    TraceFlags,
    get_current_span,
    set_span_in_context,
)

from samespan_core.base.guard import warn_once
from samespan_core.base.labels import label
from samespan_core.base.logs_api import LogRecord, SeverityNumber
from samespan_core.config import signals
from samespan_core.config.limits import TRUNCATED
from samespan_core.context.current import CURRENT, scope_of
from samespan_core.operations.base import MAX_NAME_BYTES, Attributes, Operation, current_operation

EVENT_NAME = "gen_ai.evaluation.result"
SEVERITY = SeverityNumber.INFO
NAME = "gen_ai.evaluation.name"
VALUE = "gen_ai.evaluation.score.value"
LABEL = "gen_ai.evaluation.score.label"
EXPLANATION = "gen_ai.evaluation.explanation"
# A label is exported with content off too, so it must not have room for a reply or a comment.
MAX_LABEL_CHARACTERS = 64

_RUN_ID = re.compile(r"([0-9a-f]{32})(?:-([0-9a-f]{16}))?", re.IGNORECASE | re.ASCII)


class InvalidScore(ValueError):
    """Its text says what is wrong, and quotes no value, which may be a user's text."""


class ScoreEvent(NamedTuple):
    """A score as it is exported. A span id of 0 stands for the whole trace."""

    target: SpanContext
    time_ns: int
    attributes: Attributes

    def log_record(self) -> LogRecord:
        return LogRecord(
            timestamp=self.time_ns,
            context=set_span_in_context(NonRecordingSpan(self.target), Context()),
            severity_number=SEVERITY,
            severity_text=SEVERITY.name,
            attributes=dict(self.attributes),
            event_name=EVENT_NAME,
        )


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InvalidScore("a score's name must be a string that is not empty")
    return label(name, MAX_NAME_BYTES)


def checked_value(value: object) -> float | str:
    """A number, or a label without the space round it."""
    if isinstance(value, str):
        # A judge's reply often ends in a newline.
        value = value.strip()
        if not value or len(value) > MAX_LABEL_CHARACTERS or not value.isprintable():
            raise InvalidScore(
                f"a label must be one line of 1 to {MAX_LABEL_CHARACTERS} characters; "
                "longer text is an explanation"
            )
        return label(value)
    kinds = f"a score must be a number, a boolean or a label, not {type(value).__name__}"
    # Not numbers.Real, which leaves out Decimal and NumPy's boolean.
    if not hasattr(value, "__float__"):
        raise InvalidScore(kinds)
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    except Exception:
        raise InvalidScore(kinds) from None
    if not math.isfinite(number):
        raise InvalidScore(f"a score must be a finite number, not {number}")
    return number


def target_of(run: object) -> SpanContext:
    """What `run=` names."""
    if isinstance(run, Span):
        run = run.get_span_context()
    # A smaller number is a span's id or one of the program's own. 0 is the trace id with tracing off.
    elif type(run) is int and (run == 0 or 2**64 <= run < 2**128):
        run = f"{run:032x}"
    if isinstance(run, str) and (ids := _RUN_ID.fullmatch(run.strip())):
        run = SpanContext(int(ids[1], 16), int(ids[2] or "0", 16), True, TraceFlags(TraceFlags.SAMPLED))
    if not isinstance(run, SpanContext):
        raise InvalidScore(
            "run must be a span, a whole trace id (32 hex digits) or a whole run id (those, a hyphen and 16)"
        )
    if not run.trace_id:
        raise InvalidScore("run has no trace id, as with a span that was made while tracing was off")
    return run


def current_target() -> SpanContext | None:
    """The run that a scorer is judging, the outermost operation of this trace, or the current span."""
    if (judged := scope_of(CURRENT.get()).judged) is not None:
        return judged if judged.is_valid else None
    target, operation = get_current_span().get_span_context(), current_operation()
    while operation is not None and (span := operation.span.get_span_context()).trace_id == target.trace_id:
        target, operation = span, operation.parent
    return target if target.is_valid else None


def make_event(
    name: str, value: float | str, target: SpanContext, explanation: object, operation: Operation | None
) -> ScoreEvent:
    """The event for a checked name and value. The content filters of `operation` apply to its texts."""
    now = signals.current()
    attributes: Attributes = {NAME: name}
    texts: dict[str, Any] = {}
    if isinstance(value, str):
        texts[LABEL] = value
    else:
        attributes[VALUE] = value
    if explanation is not None and now.settings.capture_content != "NO_CONTENT":
        texts[EXPLANATION] = explanation
    for key, given in texts.items():
        try:
            encoder = now.encoder if operation is None else operation._encoder_for(key)
            text, truncated = encoder.text(given) if encoder else (None, False)
        except Exception as failure:
            kind = type(failure).__name__
            warn_once((key, kind), "%s was dropped: redacting or encoding it raised %s.", key, kind)
            continue
        if text:
            attributes[key] = text
        if truncated:
            attributes[TRUNCATED] = True
    if VALUE not in attributes and LABEL not in attributes:
        raise InvalidScore("its label could not be redacted")
    return ScoreEvent(target, time.time_ns(), attributes)
