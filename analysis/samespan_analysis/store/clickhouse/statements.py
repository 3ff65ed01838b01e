"""The SQL that makes `span_rows` and `run_rows` of the Collector's table.

In most traces each span counts for itself, and plain aggregates give the run's figures. In the others, the
complex traces, only the tree tells what counts. Those are left to `Trace`, whose rows come back through
temporary tables, so the rules of the tree are written once.
"""

from collections.abc import Mapping

from samespan_analysis.ingest.prices.rates import PriceKey
from samespan_analysis.model.source import Filter
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS, TOOL_KINDS
from samespan_analysis.store.clickhouse.fields import FIELDS, FRAMEWORK, SESSION, START
from samespan_analysis.store.sql.expressions import (
    LIFETIME_RATES,
    RATE_COLUMNS,
    RUN_TOTALS,
    SPAN_COST,
    SPAN_STATUS,
    kind_in,
)
from samespan_analysis.store.sql.tables import RUN_COLUMNS, SPAN_COLUMNS

LONGEST_RUN_NS = 86_400 * 10**9
"""A time filter looks this far beyond its ends for the rest of a run, so other partitions are never read."""

_TYPES = {"VARCHAR": "String", "BIGINT": "Int64", "DOUBLE": "Float64", "BOOLEAN": "Bool"}
_NEVER_NULL = ("trace_id", "span_id", "name", "kind", "start_ns", "end_ns", "scope")


def _typed(columns: Mapping[str, str]) -> dict[str, str]:
    def spelled(name: str, kind: str) -> str:
        if kind == "VARCHAR[]":
            return "Array(String)"
        return _TYPES[kind] if name in _NEVER_NULL or kind == "BOOLEAN" else f"Nullable({_TYPES[kind]})"

    return {name: spelled(name, kind) for name, kind in columns.items()}


SPAN_TYPES, RUN_TYPES = _typed(SPAN_COLUMNS), _typed(RUN_COLUMNS)
RATE_TYPES = {"rate_key": "UInt64"} | {name: _TYPES[kind] for name, kind in RATE_COLUMNS.items()}
RATE_TYPES |= dict.fromkeys(LIFETIME_RATES, "Nullable(Float64)")


_AGENT, _MODEL, _TOOL = map(kind_in, (AGENT_KINDS, MODEL_KINDS, TOOL_KINDS))
_IS_CALL = f"({_MODEL} OR {_TOOL})"
# This may name a trace that is not complex, but never misses one that is.
COMPLEX_TRACES = f"""
    SELECT trace_id FROM fields GROUP BY trace_id
    HAVING count() > uniqExact(span_id)
        OR countIf(counts_tokens AND NOT {_MODEL}) > 0
        OR (count(agent) > 0 AND countIf({_IS_CALL} AND agent IS NULL) > 0)
        OR countIf(
            cityHash64(trace_id, ifNull(parent_id, '')) IN (
                SELECT cityHash64(trace_id, span_id) FROM fields WHERE {_IS_CALL})
            AND (kind != 'other' OR cityHash64(trace_id, span_id) IN (
                SELECT cityHash64(trace_id, ifNull(parent_id, '')) FROM fields))) > 0"""

PRICES_NEEDED = f"SELECT DISTINCT price_key, {', '.join(PriceKey._fields)} FROM fields WHERE counts_tokens"

_ORDER = "start_ns, -end_ns, span_id"
_ENDING = f"({SPAN_STATUS}, error_type)"
_FAILED_ROOT = "error AND parent_id IS NULL"
_RUN_PARTS = f"""
    trace_id, argMin((name, service), (NOT {_AGENT}, {_ORDER})) AS lead,
    argMin({_ENDING}, (NOT {_AGENT}, -end_ns, start_ns, span_id)) AS last_ending,
    if(last_ending.1 = 'ok' AND countIf({_FAILED_ROOT}) > 0,
        argMinIf({_ENDING}, ({_ORDER}), {_FAILED_ROOT}), last_ending) AS ending,
    argMin(session, ({_ORDER})) AS first_session,
    {", ".join(f"arraySort(groupUniqArray({n})) AS {n}s" for n in ("service", "framework", "agent", "tool"))},
    arraySort(groupUniqArray(if(kind = 'model', model, NULL))) AS models,
    min(start_ns) AS first_ns, max(end_ns) - first_ns AS wall_ns, count() AS spans,
    toInt64(intervalLengthSumIf(start_ns, end_ns, {_MODEL})) AS model_ns,
    toInt64(intervalLengthSumIf(start_ns, end_ns, {_IS_CALL})) AS busy_ns,
    {", ".join(f"{total} AS its_{name}" for name, total in RUN_TOTALS.items())}"""


def _joined(names_list: str) -> str:
    return f"nullIf(arrayStringConcat({names_list}, ' + '), '')"


_RUN_VALUES = {
    "name": "lead.1",
    "status": "ending.1",
    "error_type": "ending.2",
    "service": "lead.2",
    "session": "first_session",
    "framework": _joined("arrayFilter(one -> one != 'custom' OR length(frameworks) = 1, frameworks)"),
    "model": _joined("models"),
    "agent": _joined("agents"),
    "start_ns": "first_ns",
    "duration_ms": "wall_ns / 1e6",
    "model_ms": "model_ns / 1e6",
    "tool_ms": "(busy_ns - model_ns) / 1e6",
    "own_ms": "(wall_ns - busy_ns) / 1e6",
    **{name: f"its_{name}" for name in RUN_TOTALS},
}


def window(where: Filter) -> str:
    """The rows that can belong to a run that starts within the filter's times."""
    return _between(where, LONGEST_RUN_NS)


def _between(where: Filter, margin: int) -> str:
    tests = ["true"]
    if where.since_ns is not None:
        tests.append(f"Timestamp >= fromUnixTimestamp64Nano($since_ns) - toIntervalNanosecond({margin})")
    if where.until_ns is not None and where.until_ns < 2**63 - margin:
        tests.append(f"Timestamp < fromUnixTimestamp64Nano($until_ns) + toIntervalNanosecond({margin})")
    return " AND ".join(tests)


def _scope(where: Filter) -> str:
    """Whole traces that may meet the filter. The shared queries then apply it exactly."""
    hints = [] if where.since_ns is None and where.until_ns is None else [_between(where, 0)]
    for name, value in (("service", "ServiceName"), ("session", SESSION), ("framework", FRAMEWORK)):
        if getattr(where, name) is not None:
            hints.append(f"{window(where)} AND {value} = ${name}")
    return " AND ".join(
        [window(where), *(f"TraceId IN (SELECT TraceId FROM $table WHERE {h})" for h in hints)]
    )


def prelude(where: Filter, temporary: str) -> str:
    """The WITH clause before every query. `temporary` starts the names of the temporary tables."""
    span_columns = ", ".join(SPAN_TYPES)
    run_values = ", ".join(
        f"CAST({_RUN_VALUES.get(name, name)}, '{kind}')" for name, kind in RUN_TYPES.items()
    )
    return f"""
    WITH fields AS (SELECT {FIELDS} FROM $table WHERE {_scope(where)}),
    priced AS (
        SELECT fields.*, {SPAN_COST} AS cost FROM fields
        ASOF LEFT JOIN {temporary}_rates AS rates ON price_key = rate_key AND tokens_in >= from_tokens),
    plain AS (SELECT * FROM priced WHERE trace_id NOT IN (SELECT trace_id FROM {temporary}_runs)),
    span_rows AS (SELECT {span_columns} FROM {temporary}_spans UNION ALL SELECT {span_columns} FROM plain),
    run_rows AS (
        SELECT * FROM {temporary}_runs
        UNION ALL SELECT {run_values} FROM (SELECT {_RUN_PARTS} FROM plain GROUP BY trace_id)),
    span_attributes AS (
        SELECT toString(TraceId) AS trace_id, toString(SpanId) AS span_id, {START} AS start_ns,
            SpanAttributes AS attributes, ResourceAttributes AS resource
        FROM $table WHERE {_scope(where)})
    """
