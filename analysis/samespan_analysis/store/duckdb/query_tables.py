"""The tables that docs/sql.md promises to a user's query, and what a total over them leaves out."""

from samespan_analysis.base.formatting import plural
from samespan_analysis.model.source import Filter
from samespan_analysis.store.duckdb.database import DIALECT, Connection
from samespan_analysis.store.duckdb.parsed_query import ParsedQuery
from samespan_analysis.store.sql.expressions import SPAN_STATUS, SPAN_TOTALS
from samespan_analysis.store.sql.filters import condition

_START = "make_timestamp(start_ns // 1000) AS start_time"
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_LEFT_OUT = ("calls_without_tokens", "calls_without_cost")
_SPANS = f"""
    SELECT trace_id, span_id, parent_id, name, kind, {_START}, (end_ns - start_ns) / 1e6 AS duration_ms,
        {SPAN_STATUS} AS status, error_type, service, framework, session,
        if(kind = 'other', NULL, agent) AS agent, provider, model, tool, tool_call_id,
        counts_call AND kind IN ('model', 'embedding', 'tool') AS is_call,
        {", ".join(f"if(counts_tokens, {name}, NULL) AS {name}" for name in (*_TOKENS, "cost"))},
        {", ".join(f"coalesce({SPAN_TOTALS[name]}, 0) AS {name}" for name in _LEFT_OUT)}
    FROM span_rows WHERE trace_id IN (FROM chosen)"""
_SPANS_WITH_ATTRIBUTES = f"""
    FROM ({_SPANS}) LEFT JOIN (
        SELECT trace_id, span_id, attributes, resource FROM span_attributes
        WHERE rowid IN (SELECT min(rowid) FROM span_attributes GROUP BY trace_id, span_id)
    ) USING (trace_id, span_id)"""
_RUNS = f"""
    SELECT trace_id, name, {_START}, duration_ms, model_ms, tool_ms, own_ms, status, error_type, service,
        session, framework, agents, models, tools, spans, model_calls, tool_calls, input_tokens,
        output_tokens, cache_read_tokens, cost, calls_without_tokens, calls_without_cost
    FROM run_rows WHERE trace_id IN (FROM chosen)"""


def create_tables(connection: Connection, where: Filter, *, attributes: bool) -> None:
    chosen, parameters = condition(where, DIALECT)
    connection.execute(
        f"CREATE TEMP TABLE chosen AS SELECT trace_id FROM run_rows WHERE {chosen}", parameters
    )
    spans = _SPANS_WITH_ATTRIBUTES if attributes else _SPANS
    connection.execute(f"CREATE TEMP VIEW spans AS {spans}; CREATE TEMP VIEW runs AS {_RUNS}")


def notes_on(connection: Connection, query: ParsedQuery) -> list[str]:
    """They speak of the tables and not of the result, so they are true whatever the query does with them."""
    if query.tables.isdisjoint(("spans", "runs")):
        return []
    notes = []
    for columns, lacking, count in (
        (_TOKENS, "token counts", "calls_without_tokens"),
        (("cost",), "cost", "calls_without_cost"),
    ):
        if query.may_read(*columns) and (calls := _one(connection, f"SELECT sum({count}) FROM ({_SPANS})")):
            notes.append(
                f"Unknown {lacking} for {plural(calls, 'call')}: a sum that includes such a call is a lower "
                f"bound (≥). Add sum({count}) to the query to see where."
            )
    return notes


def _one(connection: Connection, sql: str) -> int:
    return int(connection.execute(sql).fetchall()[0][0] or 0)
