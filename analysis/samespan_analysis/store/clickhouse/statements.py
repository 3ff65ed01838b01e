"""The SQL that makes `span_rows`, `run_rows` and `score_rows` of the Collector's tables.

Most traces are one run in which each span counts for itself, and plain aggregates give its figures. In the
others, the complex traces, only the tree tells what counts. Those are left to `split_into_runs`, whose rows
come back through temporary tables, so the rules of the tree are written once.
"""

from collections.abc import Collection, Mapping

from samespan_analysis.ingest.prices.rates import PriceKey
from samespan_analysis.model.source import Filter
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS, TOOL_KINDS
from samespan_analysis.store.clickhouse.attributes import HAS_OTHER_NAMES
from samespan_analysis.store.clickhouse.fields import FRAMEWORK, SESSION, START, select
from samespan_analysis.store.clickhouse.readable import SPAN_TEXTS
from samespan_analysis.store.sql.expressions import (
    LIFETIME_RATES,
    RATE_COLUMNS,
    RUN_TOTALS,
    SPAN_COST,
    SPAN_STATUS,
    kind_in,
)
from samespan_analysis.store.sql.scores import SCORE_COLUMNS
from samespan_analysis.store.sql.tables import RUN_COLUMNS, SCORE_FIELDS, SPAN_COLUMNS

LONGEST_RUN_NS = 86_400 * 10**9
"""A time filter looks this far beyond its ends for the rest of a run, so other partitions are never read."""

_SCOPE_NAMES = ("service", "session", "framework", "run_id")
_TYPES = {"VARCHAR": "String", "BIGINT": "Int64", "DOUBLE": "Float64", "BOOLEAN": "Bool"}
_NEVER_NULL = (
    "trace_id",
    "span_id",
    "run_id",
    "name",
    "kind",
    "start_ns",
    "end_ns",
    "time_ns",
    "scope",
    "weight",
)


def _typed(columns: Mapping[str, str], *, nullable: tuple[str, ...] = ()) -> dict[str, str]:
    def spelled(name: str, kind: str) -> str:
        if kind == "VARCHAR[]":
            return "Array(String)"
        never_null = (name in _NEVER_NULL and name not in nullable) or kind == "BOOLEAN"
        return _TYPES[kind] if never_null else f"Nullable({_TYPES[kind]})"

    return {name: spelled(name, kind) for name, kind in columns.items()}


SPAN_TYPES, RUN_TYPES = _typed(SPAN_COLUMNS), _typed(RUN_COLUMNS)
FIELD_TYPES = {name: kind for name, kind in SPAN_TYPES.items() if name not in ("run_id", "weight", "cost")}
FIELD_TYPES |= {"price_key": "UInt64", "tokens_in": "Int64", "period": "Int64"}
GIVEN_SCORE_TYPES = _typed(SCORE_FIELDS, nullable=("span_id",))
SCORE_TYPES = _typed(SCORE_COLUMNS, nullable=("span_id", "run_id"))
RATE_TYPES = {"rate_key": "UInt64"} | {name: _TYPES[kind] for name, kind in RATE_COLUMNS.items()}
RATE_TYPES |= dict.fromkeys(LIFETIME_RATES, "Nullable(Float64)")

_AGENT, _MODEL, _TOOL = map(kind_in, (AGENT_KINDS, MODEL_KINDS, TOOL_KINDS))
_CALL, _OPERATION = f"({_MODEL} OR {_TOOL})", "kind != 'other'"
_ORDER = "start_ns, -end_ns, span_id"
_PARENT = "ifNull(parent_id, '')"

# Ids are hashed, as a group holds them all in memory. This may name a trace that is not complex, but never
# misses one that is.
COMPLEX_TRACES = f"""
    SELECT trace_id FROM (
        SELECT trace_id, count() AS size, uniqExact(cityHash64(span_id)) AS ids,
            arraySort(groupArrayIf(
                ({_ORDER}, cityHash64(span_id), cityHash64({_PARENT}), {SPAN_STATUS} = 'ok', nested), {_AGENT}
            )) AS turns,
            arrayMap(turn -> turn.4, turns) AS turn_ids, turns[1] AS top,
            groupUniqArrayIf(cityHash64({_PARENT}), {_CALL}) AS call_parents,
            groupArrayIf(cityHash64(span_id), {_CALL}) AS call_ids,
            groupArrayIf((cityHash64(span_id), cityHash64({_PARENT})), NOT {_OPERATION}) AS others,
            arrayMap(other -> other.1, others) AS other_ids,
            arrayMap(other -> other.1, arrayFilter(other -> has(call_ids, other.2), others)) AS inside_calls,
            countIf(chain OR NOT timed OR (counts_tokens AND NOT {_MODEL})) > 0
                OR uniqExactIf(scope, {_CALL}) > 1
                OR max(ifNull(chance, 0)) != if(countIf({_OPERATION}) > 0,
                    minIf(ifNull(chance, 0), {_OPERATION}), min(ifNull(chance, 0))) AS has_odd_spans,
            hasAny(call_ids, arrayConcat(call_parents, arrayMap(turn -> turn.5, turns)))
                OR hasAny(inside_calls, arrayMap(other -> other.2, others))
                OR hasAny(inside_calls, arrayMap(turn -> turn.5, turns)) AS has_steps_in_calls,
            countIf(error AND (parent_id IS NULL OR is_request) AND NOT {_OPERATION}) > 0 AS request_failed,
            NOT top.7 AND NOT has(turn_ids, top.5) AND hasAll(turn_ids, call_parents)
                AND arrayAll((turn, place) -> place = 1 OR indexOf(turn_ids, turn.5) BETWEEN 1 AND place - 1,
                    turns, arrayEnumerate(turns))
                AND minIf(start_ns, {_OPERATION}) = top.1 AND maxIf(end_ns, {_OPERATION}) = -top.2
                AND (NOT top.6 OR (arrayAll(turn -> turn.6, turns) AND NOT request_failed))
                AND countIf({_CALL} AND agent IS NULL) * count(agent) = 0 AS is_one_turn,
            empty(call_ids) OR (length(call_parents) = 1 AND uniqExactIf(ifNull(session, ''), {_CALL}) = 1
                AND countIf({_CALL} AND is_request) = 0 AND NOT request_failed
                AND (countIf(is_request) = 0
                    OR maxIf(start_ns, {_CALL} OR is_request) <= minIf(end_ns, is_request))
                AND (has(other_ids, call_parents[1]) OR call_parents[1] = cityHash64(''))
                AND count(agent) = 0) AS is_one_request
        FROM fields GROUP BY trace_id
    ) WHERE ids < size OR has_odd_spans OR has_steps_in_calls
        OR NOT if(empty(turns), is_one_request, is_one_turn)"""

PRICES_NEEDED = f"SELECT DISTINCT price_key, {', '.join(PriceKey._fields)} FROM fields WHERE counts_tokens"

_LEAD_FIRST = f"(NOT {_AGENT}, NOT {_OPERATION}, {_ORDER})"
_FIRST_CHUNK = "min(start_ns + first_chunk_ns)"
_RUN_PARTS = f"""
    trace_id, countIf({_OPERATION}) > 0 AS has_run,
    argMin((span_id, service, weight), {_LEAD_FIRST}) AS lead,
    argMin(name, (NOT {_AGENT}, {_ORDER})) AS lead_name,
    argMin((span_id, {SPAN_STATUS}, error_type), (NOT {_AGENT}, NOT {_OPERATION},
        if({_CALL}, -end_ns, start_ns), if({_CALL}, -start_ns, -end_ns), span_id)) AS ending,
    coalesce(argMin(tuple(session), {_LEAD_FIRST}).1, argMin(session, ({_ORDER}))) AS first_session,
    coalesce(argMin(tuple(user), {_LEAD_FIRST}).1, argMin(user, ({_ORDER}))) AS first_user,
    {", ".join(f"arraySort(groupUniqArray({n})) AS {n}s" for n in ("service", "framework", "agent", "tool"))},
    arraySort(groupUniqArray(if(kind = 'model', model, NULL))) AS models,
    if(has_run, minIf(start_ns, {_OPERATION}), min(start_ns)) AS first_ns,
    if(has_run, maxIf(end_ns, {_OPERATION}), max(end_ns)) AS last_ns,
    last_ns - first_ns AS wall_ns, count() AS spans, min(sampling_rate) AS lowest_rate,
    if({_FIRST_CHUNK} <= last_ns, {_FIRST_CHUNK} - first_ns, NULL) AS wait_ns,
    toInt64(intervalLengthSumIf(start_ns, end_ns, {_MODEL})) AS model_ns,
    toInt64(intervalLengthSumIf(start_ns, end_ns, {_CALL})) AS busy_ns,
    {", ".join(f"{total} AS its_{name}" for name, total in RUN_TOTALS.items())}"""


def _joined(names_list: str) -> str:
    return f"nullIf(arrayStringConcat({names_list}, ' + '), '')"


_RUN_VALUES = {
    "run_id": "trace_id",
    "span_id": "lead.1",
    "ending_span_id": "ending.1",
    "shared_span_ids": "[]",
    "is_run": "has_run",
    "name": "lead_name",
    "status": "ending.2",
    "error_type": "ending.3",
    "service": "lead.2",
    "session": "first_session",
    "user": "first_user",
    "framework": _joined("arrayFilter(one -> one != 'custom' OR length(frameworks) = 1, frameworks)"),
    "model": _joined("models"),
    "agent": _joined("agents"),
    "start_ns": "first_ns",
    "end_ns": "last_ns",
    "weight": "lead.3",
    "sampling_rate": "lowest_rate",
    "duration_ms": "wall_ns / 1e6",
    "first_token_ms": "wait_ns / 1e6",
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
    # A span whose start is unset lies at the epoch.
    return f"({' AND '.join(tests)} OR Timestamp = toDateTime64(0, 9))" if tests[1:] else "true"


def scope_of(where: Filter) -> Filter:
    """The part of a filter that decides which rows are read."""
    return Filter(where.since_ns, where.until_ns, **{name: getattr(where, name) for name in _SCOPE_NAMES})


def covers(wide: Filter, narrow: Filter) -> bool:
    """Whether the rows of one scope include those of another."""
    since, until = wide.since_ns, wide.until_ns
    return (
        (since is None or (narrow.since_ns is not None and narrow.since_ns >= since))
        and (until is None or (narrow.until_ns is not None and narrow.until_ns <= until))
        and all(getattr(wide, name) in (None, getattr(narrow, name)) for name in _SCOPE_NAMES)
    )


def _scope(where: Filter) -> str:
    """Whole traces that may meet the filter. The shared queries then apply it exactly."""
    hints = [] if where.since_ns is None and where.until_ns is None else [_between(where, 0)]
    for name, value in (("service", "ServiceName"), ("session", SESSION), ("framework", FRAMEWORK)):
        if getattr(where, name) is not None:
            hints.append(f"{window(where)} AND {value} = ${name}")
    tests = [
        window(where),
        *(f"TraceId IN (SELECT TraceId FROM $named_table WHERE {hint})" for hint in hints),
    ]
    return " AND ".join(tests + ["TraceId = substring($run_id, 1, 32)"] * (where.run_id is not None))


def survey(where: Filter) -> str:
    """The number of spans within the filter's times, and whether any has another tool's attribute names."""
    return f"SELECT count(), max({HAS_OTHER_NAMES}) FROM $named_table WHERE {window(where)}"


def prelude(where: Filter, temporary: str, stored: Collection[str], *, other_names: bool) -> str:
    """The WITH clause before every query.

    `temporary` starts the names of the temporary tables, and `stored` names the parts that have one.
    """
    span_columns = ", ".join(SPAN_TYPES)
    run_values = ", ".join(
        f"CAST({_RUN_VALUES.get(name, name)}, '{kind}')" for name, kind in RUN_TYPES.items()
    )
    parts = {
        "fields": select(_scope(where), other_names=other_names),
        "priced": f"""
            SELECT fields.*, {SPAN_COST} AS cost, trace_id AS run_id, 1 / ifNull(chance, 1) AS weight
            FROM fields ASOF LEFT JOIN {temporary}_rates AS rates
                ON price_key = rate_key AND tokens_in >= from_tokens""",
        "plain": f"SELECT * FROM priced WHERE trace_id NOT IN (SELECT trace_id FROM {temporary}_runs)",
        "span_rows": f"""
            SELECT {span_columns} FROM {temporary}_spans UNION ALL SELECT {span_columns} FROM plain""",
        "run_rows": f"""
            SELECT * FROM {temporary}_runs
            UNION ALL SELECT {run_values} FROM (SELECT {_RUN_PARTS} FROM plain GROUP BY trace_id)""",
        "span_attributes": f"""
            SELECT toString(TraceId) AS trace_id, toString(SpanId) AS span_id, {START} AS start_ns,
                SpanAttributes AS attributes, ResourceAttributes AS resource
            FROM $table WHERE {_scope(where)}""",
        "span_labels": "SELECT * FROM span_attributes",
        "span_texts": f"SELECT {SPAN_TEXTS} FROM $table WHERE {_scope(where)}",
        "unpriced_runs": "SELECT * FROM run_rows",
        "split_spans": f"SELECT * FROM {temporary}_spans WHERE run_id != trace_id",
    } | {name: f"SELECT * FROM {temporary}_{name}" for name in stored}
    return f"WITH {', '.join(f'{name} AS ({query})' for name, query in parts.items())} "
