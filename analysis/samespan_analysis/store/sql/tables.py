"""The tables that both engines offer to the shared queries, and their rows in Python."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from samespan_analysis.model.runs import Run, TimeSplit, Totals
from samespan_analysis.model.spans import CACHE_LIFETIMES, Span


def _columns(**by_type: str) -> dict[str, str]:
    return {name: kind for kind, names in by_type.items() for name in names.split()}


SPAN_FIELDS = _columns(
    VARCHAR="trace_id span_id parent_id name kind error_type outcome service framework session user"
    " agent provider host service_tier model response_model response_id tool tool_call_id scope run_id",
    BIGINT="start_ns end_ns first_chunk_ns input_tokens output_tokens cache_read_tokens cache_write_tokens "
    + " ".join(f"cache_write_{lifetime}_tokens" for lifetime in CACHE_LIFETIMES),
    DOUBLE="chance sampling_rate weight",
    BOOLEAN="error timed is_request remote_parent nested chain counts_call counts_tokens lacks_tokens"
    " unpriceable usage_not_requested failed_in_reply",
)
"""Fields of `Span`, enough to build a `Trace` without content or cost."""
SPAN_COLUMNS = SPAN_FIELDS | {"cost": "DOUBLE"}
"""The columns of `span_rows`."""

TOTALS = [field.name for field in fields(Totals)]
RUN_LISTS = ("services", "frameworks", "agents", "models", "tools")
RUN_COSTS = {"cost": "DOUBLE", "calls_without_cost": "BIGINT"}
"""The columns of `run_rows` that depend on prices."""
_COUNTS = [name for name in TOTALS if name not in RUN_COSTS]
_RUN_FIELDS = _columns(
    VARCHAR="run_id trace_id span_id ending_span_id name status error_type service session user framework",
    BOOLEAN="is_run",
    BIGINT="start_ns end_ns spans",
    DOUBLE="duration_ms first_token_ms weight sampling_rate",
) | dict.fromkeys((*RUN_LISTS, "shared_span_ids"), "VARCHAR[]")
UNPRICED_RUN_COLUMNS = (
    _RUN_FIELDS
    | _columns(VARCHAR="model agent", DOUBLE="model_ms tool_ms own_ms")
    | dict.fromkeys(_COUNTS, "BIGINT")
)
RUN_COLUMNS = UNPRICED_RUN_COLUMNS | RUN_COSTS
"""The columns of `run_rows`."""

SCORE_FIELDS = _columns(VARCHAR="trace_id span_id name", BIGINT="time_ns", DOUBLE="value") | {
    "label": "VARCHAR"
}
"""The columns of `given_scores`, which may hold a score more than once."""

LABELS, ATTRIBUTES, TEXTS = EXTRAS = ("span_labels", "span_attributes", "span_texts")
"""The tables that may hold content, which a cache has only once a query has named them.

`span_attributes` has `trace_id`, `span_id`, `start_ns` and the maps `attributes` and `resource`.
`span_labels` is the same, but may lack messages, arguments and results. `span_texts` serves searches.
"""

score_row = operator.attrgetter(*SCORE_FIELDS)
_run_row = operator.attrgetter(*_RUN_FIELDS)
span_row = operator.attrgetter(*SPAN_FIELDS)
_counts_row = operator.attrgetter(*_COUNTS)


def extras_in(sql: str) -> frozenset[str]:
    """The `EXTRAS` that a query of ours reads."""
    return frozenset(name for name in EXTRAS if name in sql)


def span_from_row(row: Iterable[Any], columns: Iterable[str]) -> Span:
    """The span whose `columns` have these values. Any further values are ignored."""
    return Span(**dict(zip(columns, row, strict=False)))


def run_row(run: Run) -> tuple[Any, ...]:
    """The values of `UNPRICED_RUN_COLUMNS`."""
    return (
        *_run_row(run),
        *(" + ".join(run.models) or None, " + ".join(run.agents) or None),
        *((run.time.model_ms, run.time.tool_ms, run.time.own_ms) if run.time else (None, None, None)),
        *_counts_row(run.totals),
    )


def run_from_row(row: Sequence[Any], scores: Mapping[str, float]) -> Run:
    values = dict(zip(RUN_COLUMNS, row, strict=True))
    values |= {name: tuple(values[name]) for name in (*RUN_LISTS, "shared_span_ids")} | {"scores": scores}
    values["totals"] = Totals(*(values[name] for name in TOTALS))
    values["time"] = None
    if values["own_ms"] is not None:
        values["time"] = TimeSplit(values["model_ms"], values["tool_ms"], values["own_ms"])
    return Run(**{field.name: values[field.name] for field in fields(Run)})
