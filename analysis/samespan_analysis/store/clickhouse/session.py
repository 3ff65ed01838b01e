"""A ClickHouse session with the temporary tables that the shared queries need."""

import secrets
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.ingest.prices.rates import PriceKey
from samespan_analysis.model.source import EVERYTHING, Filter
from samespan_analysis.model.traces import split_into_runs
from samespan_analysis.store.clickhouse import content, fields, readable, statements
from samespan_analysis.store.clickhouse.connection import Connection
from samespan_analysis.store.clickhouse.statements import SPAN_TYPES
from samespan_analysis.store.sql.dialect import Dialect
from samespan_analysis.store.sql.matching import LISTED, MATCHED, Matching
from samespan_analysis.store.sql.scores import score_rows
from samespan_analysis.store.sql.tables import run_row, span_from_row, span_row

PAGE_SPANS = 100_000
MAX_SPANS_STORED = 200_000
"""Up to here, planning a query costs more than running it, so the figures are worked out once and kept in the
server's memory. Beyond it, each query reads the Collector's table."""
MAX_SPANS_OF_STORED_RUNS = 2_000_000
"""Up to here the runs' figures are still kept, which is all that a list or a chart reads."""
# The server drops a session, and its temporary tables, after a minute without a query.
_SESSION_SECONDS = 45
_TABLES = {
    "rates": statements.RATE_TYPES,
    "complex": SPAN_TYPES,
    "spans": SPAN_TYPES,
    "runs": statements.RUN_TYPES,
    "given_scores": statements.GIVEN_SCORE_TYPES,
    "score_rows": statements.SCORE_TYPES,
    MATCHED: {"run_id": "String"},
    LISTED: {"listed_name": "String", "is_found": "Bool"},
}
_STORED = {"fields": statements.FIELD_TYPES, "span_rows": SPAN_TYPES, "run_rows": statements.RUN_TYPES}


class Session:
    """Gives the server what only Python knows: prices, and the runs of complex traces."""

    def __init__(self, connection: Connection, prices: Prices, dialect: Dialect) -> None:
        self._connection, self._prices, self._dialect = connection, prices, dialect
        self.lock = threading.RLock()
        """A session runs one query at a time."""
        self.temporary = f"samespan_{secrets.token_hex(4)}"
        """The start of each temporary table's name."""
        self.has_logs = False
        self._prepared = self._scope = EVERYTHING
        """The scope that the tables were made for, and that of the present query, which it covers."""
        self._matched: tuple[Matching, Filter] | None = None
        self._other_names = False
        self._fresh_until = 0.0
        self._tables: list[str] = []

    def expire(self) -> None:
        self._fresh_until = 0.0

    @contextmanager
    def serving(self, where: Filter) -> Iterator[None]:
        """Hold the session, with temporary tables that serve this filter."""
        with self.lock:
            scope = self._scope = statements.scope_of(where)
            if not statements.covers(self._prepared, scope) or time.monotonic() > self._fresh_until:
                self._prepared, self._fresh_until = scope, 0.0
                self._prepare()
            if matching := Matching.of(where):
                self._match(matching)
            yield
            self._fresh_until = time.monotonic() + _SESSION_SECONDS

    def select(self, sql: str, own: Mapping[str, Any] | None = None) -> Sequence[Sequence[Any]]:
        """Run a query over `span_rows`, `run_rows` and the others, within `serving`."""
        return self._connection.query(self._prelude() + sql, parameters(self._scope) | dict(own or {}))

    def blocks(self, sql: str, own: Mapping[str, Any]) -> Iterator[Sequence[Sequence[Any]]]:
        """The same, a block of rows at a time."""
        return self._connection.blocks(self._prelude() + sql, parameters(self._scope) | dict(own))

    def drop_tables(self) -> None:
        while self._tables:
            self._connection.command(f"DROP TEMPORARY TABLE IF EXISTS {self.temporary}_{self._tables.pop()}")

    def _prepare(self) -> None:
        self._matched = None
        self.drop_tables()
        for name, columns in _TABLES.items():
            self._create(name, columns)
        ((size, self._other_names),) = self._connection.query(
            statements.survey(self._scope), parameters(self._scope)
        )
        if size <= MAX_SPANS_STORED:
            self._store("fields")
        needed = self.select(statements.PRICES_NEEDED)
        rates = [(key, *rate) for key, *call in needed for rate in self._prices.rates(PriceKey(*call))]
        self._insert("rates", rates)
        self._split_complex_traces()
        if size <= MAX_SPANS_STORED:
            self._store("span_rows")
        if size <= MAX_SPANS_OF_STORED_RUNS:
            self._store("run_rows")
        if self.has_logs:
            self._place_scores()

    def _match(self, matching: Matching) -> None:
        if (
            self._matched
            and self._matched[0] == matching
            and statements.covers(self._matched[1], self._scope)
        ):
            return
        self._matched = None
        for name in (MATCHED, LISTED):
            self._connection.command(f"DROP TEMPORARY TABLE IF EXISTS {self.temporary}_{name}")
            self._create(name, _TABLES[name])
        self._insert(LISTED, matching.listed_names)
        self._fill(MATCHED, *matching.query(self._dialect))
        self._matched = matching, self._scope

    def _split_complex_traces(self) -> None:
        chosen = f"trace_id IN ({statements.COMPLEX_TRACES})"
        pages = -(
            -self._fill("complex", f"SELECT {', '.join(SPAN_TYPES)} FROM priced WHERE {chosen}") // PAGE_SPANS
        )
        for page in range(pages):
            sql = f"""SELECT * FROM {self.temporary}_complex
                WHERE cityHash64(trace_id) % {pages} = {page} ORDER BY trace_id"""
            by_trace = groupby(
                (span_from_row(row, SPAN_TYPES) for row in self._connection.query(sql)),
                key=lambda span: span.trace_id,
            )
            traces = [trace for _, spans in by_trace for trace in split_into_runs(spans)]
            self._insert("spans", [(*span_row(span), span.cost) for trace in traces for span in trace.spans])
            runs = [trace.run for trace in traces]
            self._insert("runs", [(*run_row(r), r.totals.cost, r.totals.calls_without_cost) for r in runs])

    def _place_scores(self) -> None:
        # A score can come any time after its run.
        since = statements.window(replace(self._scope, until_ns=None))
        if self._fill("given_scores", f"SELECT {content.SCORE_COLUMNS} FROM {content.SCORES} WHERE {since}"):
            placed = score_rows(self._dialect, runs="run_rows", spans=f"{self.temporary}_spans")
            self._fill("score_rows", f"SELECT * FROM ({placed})")

    def _prelude(self) -> str:
        return statements.prelude(self._scope, self.temporary, self._tables, other_names=self._other_names)

    def _create(self, name: str, columns: Mapping[str, str], query: str = "") -> None:
        listed = ", ".join(f"{column} {kind}" for column, kind in columns.items())
        sql = f"CREATE TEMPORARY TABLE {self.temporary}_{name} ({listed}) {query}"
        self._connection.command(sql, parameters(self._scope))
        if name not in self._tables:
            self._tables.append(name)

    def _store(self, name: str) -> None:
        self._create(
            name, _STORED[name], f"AS {self._prelude()} SELECT {', '.join(_STORED[name])} FROM {name}"
        )

    def _fill(self, name: str, query: str, own: Mapping[str, Any] | None = None) -> int:
        """Insert the query's rows, and return their number."""
        table = f"{self.temporary}_{name}"
        bound = parameters(self._scope) | dict(own or {})
        self._connection.command(f"INSERT INTO {table} {self._prelude()} {query}", bound)
        return int(self._connection.query(f"SELECT count() FROM {table}")[0][0])

    def _insert(self, name: str, rows: Sequence[Sequence[Any]]) -> None:
        self._connection.insert(f"{self.temporary}_{name}", _TABLES[name], rows)


def parameters(where: Filter) -> dict[str, Any]:
    """The values that the statements for this filter bind."""
    return {**fields.PATTERNS, **readable.PATTERNS, **vars(where)}
