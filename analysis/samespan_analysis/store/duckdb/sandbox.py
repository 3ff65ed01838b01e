"""Runs a user's query over the documented tables, where it can change nothing and reach nothing else."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

import duckdb

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Filter, Rows
from samespan_analysis.store.duckdb.database import Connection
from samespan_analysis.store.duckdb.matched_runs import MatchedRuns, extras_for
from samespan_analysis.store.duckdb.parsed_query import ParsedQuery
from samespan_analysis.store.duckdb.query_tables import create_tables, notes_on
from samespan_analysis.store.sql.tables import ATTRIBUTES

_ROWS_AT_ONCE = 256

T = TypeVar("T")


def may_read_attributes(query: str) -> bool:
    """Attributes take a second pass over the files, so only a query that names them gets them."""
    return re.search(r"\b(attributes|resource)\b", query, re.IGNORECASE) is not None


def extras_needed(query: str, where: Filter) -> frozenset[str]:
    return extras_for(where).union([ATTRIBUTES] if may_read_attributes(query) else [])


def run(connection: Connection, query: str, where: Filter, limit: int | None) -> Rows:
    """The rows can be read while the connection is open. It is of no other use afterwards."""
    MatchedRuns().create_table(connection, where)
    create_tables(connection, where, attributes=may_read_attributes(query))
    connection.execute(
        "SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"
    )
    return _interruptibly(connection, lambda: _start(connection, query, limit))


def _start(connection: Connection, query: str, limit: int | None) -> Rows:
    with _blaming_the_query():
        parsed = ParsedQuery(connection, query)
        result = connection.sql(parsed.text)
    notes, names = notes_on(connection, parsed), result.columns
    # A time with a zone would need pytz to reach Python.
    columns = [
        f"#{number}::VARCHAR" if "WITH TIME ZONE" in str(kind) else f"#{number}"
        for number, kind in enumerate(result.types, 1)
    ]
    sql = f"SELECT {', '.join(columns)} FROM query($query) LIMIT {'ALL' if limit is None else int(limit)}"
    with _blaming_the_query():
        connection.execute(sql, {"query": parsed.text})
    return Rows(names, _rows(connection), notes)


def _rows(connection: Connection) -> Iterator[tuple[object, ...]]:
    with _blaming_the_query():
        while rows := _interruptibly(connection, lambda: connection.fetchmany(_ROWS_AT_ONCE)):
            yield from rows


def _interruptibly(connection: Connection, work: Callable[[], T]) -> T:
    """In a thread, because DuckDB does not always notice Ctrl-C, and a user's query may never end."""
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(work)
        try:
            while not wait([answer], timeout=0.1).done:
                pass
        finally:
            while not answer.done():
                connection.interrupt()
                wait([answer], timeout=0.1)
        return answer.result()


@contextmanager
def _blaming_the_query() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise UserError(" ".join(str(error).split("\n\nLINE")[0].split())) from None
