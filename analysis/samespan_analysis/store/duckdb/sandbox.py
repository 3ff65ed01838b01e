"""Runs a user's query over the documented tables, where it can change nothing and reach nothing else."""

import re
from concurrent.futures import ThreadPoolExecutor, wait

import duckdb

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Filter, Rows
from samespan_analysis.store.duckdb.database import DIALECT, Connection
from samespan_analysis.store.sql.expressions import SPAN_STATUS
from samespan_analysis.store.sql.filters import condition

_START = "make_timestamp(start_ns // 1000) AS start_time"
_COUNTED = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost")
_SPANS = f"""
    SELECT trace_id, span_id, parent_id, name, kind, {_START}, (end_ns - start_ns) / 1e6 AS duration_ms,
        {SPAN_STATUS} AS status, error_type, service, framework, session,
        if(kind = 'other', NULL, agent) AS agent, provider, model, tool, tool_call_id,
        counts_call AND kind IN ('model', 'embedding', 'tool') AS is_call,
        {", ".join(f"if(counts_tokens, {name}, NULL) AS {name}" for name in _COUNTED)}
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
# Some table functions change settings or write logs, which DuckDB counts as reading.
_TABLE_FUNCTIONS = {"unnest", "range", "generate_series", "json_each", "json_tree"}
# A WITH clause may also hold INSERT, UPDATE, DELETE or COPY, and the whole still counts as a SELECT.
_READING_CLAUSES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}
_ONLY_SELECT = "sql runs exactly one SELECT query, and changes nothing"


def may_read_attributes(query: str) -> bool:
    """Attributes take a second pass over the files, so only a query that names them gets them."""
    return re.search(r"\b(attributes|resource)\b", query, re.IGNORECASE) is not None


def run(connection: Connection, query: str, where: Filter) -> Rows:
    """The connection is of no further use afterwards."""
    # In a thread, because DuckDB does not always notice Ctrl-C, and this query may never end.
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(_run, connection, query, where)
        try:
            while not wait([answer], timeout=0.1).done:
                pass
        finally:
            while not answer.done():
                connection.interrupt()
                wait([answer], timeout=0.1)
        return answer.result()


def _run(connection: Connection, query: str, where: Filter) -> Rows:
    chosen, parameters = condition(where, DIALECT)
    connection.execute(
        f"CREATE TEMP TABLE chosen AS SELECT trace_id FROM run_rows WHERE {chosen}", parameters
    )
    spans = _SPANS_WITH_ATTRIBUTES if may_read_attributes(query) else _SPANS
    connection.execute(f"CREATE TEMP VIEW spans AS {spans}; CREATE TEMP VIEW runs AS {_RUNS}")
    connection.execute(
        "SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"
    )
    try:
        statements = connection.extract_statements(query)
        if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
            raise UserError(_ONLY_SELECT)
        _check_parts(connection, statements[0].query)
        result = connection.sql(statements[0].query)
        # A time with a zone would need pytz to reach Python.
        columns = [
            f"#{number}::VARCHAR" if "WITH TIME ZONE" in str(kind) else f"#{number}"
            for number, kind in enumerate(result.types, 1)
        ]
        return Rows(result.columns, result.project(", ".join(columns)).fetchall())
    except duckdb.Error as error:
        raise UserError(" ".join(str(error).split("\n\nLINE")[0].split())) from None


def _check_parts(connection: Connection, query: str) -> None:
    sql = """SELECT fullkey, atom ->> '$' FROM json_tree(json_serialize_sql($query::VARCHAR))
        WHERE fullkey = '$.error_message' OR ends_with(fullkey, '.function.function_name')
            OR ends_with(fullkey, '.query_node.type')"""
    for key, name in connection.execute(sql, {"query": query}).fetchall():
        if not key.endswith(".function_name"):
            if name not in _READING_CLAUSES:
                raise UserError(_ONLY_SELECT)
        elif name.lower() not in _TABLE_FUNCTIONS:
            raise UserError(f"sql reads only the tables spans and runs, so it cannot call {name}()")
