"""The two tables that both engines offer to the shared queries, and their rows in Python."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from samespan_analysis.model.runs import Run, TimeSplit, Totals
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace


def _columns(**by_type: str) -> dict[str, str]:
    return {name: kind for kind, names in by_type.items() for name in names.split()}


SPAN_FIELDS = _columns(
    VARCHAR="trace_id span_id parent_id name kind error_type outcome service framework session agent"
    " provider model tool tool_call_id",
    BIGINT="start_ns end_ns input_tokens output_tokens cache_read_tokens cache_write_tokens",
    DOUBLE="cost",
    BOOLEAN="error counts_call counts_tokens lacks_tokens",
)
"""The columns of `span_rows`: fields of `Span`, enough to build a `Trace` without content."""

TOTALS = [field.name for field in fields(Totals)]
RUN_COLUMNS = (
    _columns(VARCHAR="trace_id name status error_type service session framework model agent")
    | dict.fromkeys(("services", "frameworks", "agents", "models", "tools"), "VARCHAR[]")
    | _columns(BIGINT="start_ns spans", DOUBLE="duration_ms model_ms tool_ms own_ms")
    | {name: "DOUBLE" if name == "cost" else "BIGINT" for name in TOTALS}
)
"""The columns of `run_rows`."""

span_row = operator.attrgetter(*SPAN_FIELDS)
_totals_row = operator.attrgetter(*TOTALS)


def span_from_row(row: Iterable[Any]) -> Span:
    """Columns after those of `SPAN_FIELDS` are ignored."""
    return Span(**dict(zip(SPAN_FIELDS, row, strict=False)))


def run_row(trace: Trace) -> tuple[Any, ...]:
    run = trace.run
    return (
        *(run.trace_id, run.name, run.status, run.error_type, run.service, run.session),
        *(run.framework, " + ".join(run.models) or None, " + ".join(run.agents) or None),
        sorted({span.service for span in trace.spans if span.service}),
        *(run.frameworks, run.agents, run.models, run.tools),
        *(run.start_ns, run.spans, run.duration_ms, run.time.model_ms, run.time.tool_ms, run.time.own_ms),
        *_totals_row(run.totals),
    )


def run_from_row(row: Sequence[Any]) -> Run:
    values = dict(zip(RUN_COLUMNS, row, strict=True))
    values |= {name: tuple(values[name]) for name in ("frameworks", "agents", "models", "tools")}
    values["totals"] = Totals(*(values[name] for name in TOTALS))
    values["time"] = TimeSplit(values["model_ms"], values["tool_ms"], values["own_ms"])
    return Run(**{field.name: values[field.name] for field in fields(Run)})
