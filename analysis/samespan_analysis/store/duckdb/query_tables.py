"""The tables that docs/sql.md promises to a user's query, and what a total over them leaves out."""

from samespan_analysis.base.formatting import plural
from samespan_analysis.model.source import Filter
from samespan_analysis.store.duckdb.database import DIALECT, Connection
from samespan_analysis.store.duckdb.parsed_query import ParsedQuery
from samespan_analysis.store.sql.expressions import SPAN_STATUS, SPAN_TOTALS
from samespan_analysis.store.sql.filters import condition

_TIME = "make_timestamp({0} // 1000)"
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_LEFT_OUT = ("calls_without_tokens", "calls_without_cost")
_SPANS = f"""
    SELECT trace_id, span_id, parent_id, name, kind, {_TIME.format("start_ns")} AS start_time,
        if(timed, (end_ns - start_ns) / 1e6, NULL) AS duration_ms,
        {SPAN_STATUS} AS status, error_type, service, framework, session,
        if(kind = 'other', NULL, agent) AS agent, provider, model, tool, tool_call_id,
        counts_call AND kind IN ('model', 'embedding', 'tool') AS is_call,
        {", ".join(f"if(counts_tokens, {name}, NULL) AS {name}" for name in (*_TOKENS, "cost"))},
        {", ".join(f"coalesce({SPAN_TOTALS[name]}, 0) AS {name}" for name in _LEFT_OUT)},
        first_chunk_ns / 1e6 AS first_token_ms, weight,
        if(run_id IN (SELECT run_id FROM unpriced_runs WHERE NOT is_run), NULL, run_id) AS run_id
    FROM span_rows WHERE {{chosen}}"""
# Joined in this order, the attributes stream past the spans and are never all in memory.
_SPANS_WITH_ATTRIBUTES = """
    SELECT spans.* EXCLUDE (first_copy), attributes, resource FROM span_attributes JOIN (
        FROM temp.plain_spans JOIN (
            SELECT trace_id, span_id, min(rowid) AS first_copy FROM span_attributes GROUP BY ALL
        ) USING (trace_id, span_id)
    ) AS spans ON span_attributes.rowid = first_copy"""
_RUNS = f"""
    SELECT trace_id, name, {_TIME.format("start_ns")} AS start_time, duration_ms, model_ms, tool_ms, own_ms,
        status, error_type, service, session, framework, agents, models, tools, spans, model_calls,
        tool_calls, input_tokens, output_tokens, cache_read_tokens, cost, {", ".join(_LEFT_OUT)},
        failed_tool_calls, first_token_ms, weight, run_id, user
    FROM run_rows WHERE is_run AND {{chosen}}"""
_SCORES = f"""
    SELECT trace_id, span_id, run_id, name, value, label, {_TIME.format("time_ns")} AS time, is_latest
    FROM score_rows WHERE {{chosen}}"""


def create_tables(connection: Connection, where: Filter, *, attributes: bool) -> None:
    """With no filter they also hold the spans and scores that belong to no run."""
    tests, parameters = condition(where, DIALECT, runs_only=False)
    chosen = "true"
    if tests != chosen:  # a view cannot take parameters
        connection.execute(
            f"CREATE TEMP TABLE chosen AS SELECT run_id FROM run_rows WHERE {tests}", parameters
        )
        chosen = "run_id IN (FROM temp.chosen)"
    views = {"plain_spans": _SPANS, "runs": _RUNS, "scores": _SCORES}
    views["spans"] = _SPANS_WITH_ATTRIBUTES if attributes else "FROM temp.plain_spans"
    for name, query in views.items():
        connection.execute(f"CREATE TEMP VIEW {name} AS {query.format(chosen=chosen)}")


def notes_on(connection: Connection, query: ParsedQuery) -> dict[str, str]:
    """Each note by its name. They speak of the tables, so they are true whatever the query does with them."""
    if query.tables.isdisjoint(("spans", "runs", "scores")):
        return {}
    notes = {}
    for name, columns, lacking, count in (
        ("unknown_tokens", _TOKENS, "token counts", "calls_without_tokens"),
        ("unknown_cost", ("cost",), "cost", "calls_without_cost"),
    ):
        if query.may_read(*columns) and (calls := _one(connection, f"SELECT sum({count}) FROM plain_spans")):
            notes[name] = (
                f"Unknown {lacking} for {plural(calls, 'call')}: a sum that includes such a call is a lower "
                f"bound (≥). Add sum({count}) to the query to see where."
            )
    if _one(connection, "SELECT count(*) FROM plain_spans WHERE weight > 1"):
        notes["sampled"] = (
            "These tables hold only the runs that sampling kept. Plain counts, sums and means are of those; "
            "with weights, as in sum(weight) or sum(cost * weight), they are estimates (≈) for all runs."
        )
    return notes


def _one(connection: Connection, sql: str) -> int:
    return int(connection.execute(sql).fetchall()[0][0] or 0)
