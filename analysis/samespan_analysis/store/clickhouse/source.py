"""The source for ClickHouse. It only reads the Collector's table, and writes only temporary ones."""

import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any

from samespan_analysis.base import limits
from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.ingest.prices.rates import PriceKey
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.source import EVERYTHING, Filter, Rows
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import split_into_runs
from samespan_analysis.store.clickhouse import content, fields, statements
from samespan_analysis.store.clickhouse.connection import Connection
from samespan_analysis.store.clickhouse.statements import (
    GIVEN_SCORE_TYPES,
    RATE_TYPES,
    RUN_TYPES,
    SCORE_TYPES,
    SPAN_TYPES,
)
from samespan_analysis.store.duckdb import sandbox
from samespan_analysis.store.duckdb.database import Database
from samespan_analysis.store.duckdb.folders import temporary_folder
from samespan_analysis.store.duckdb.priced_views import create_priced_views, price_keys, rate_table
from samespan_analysis.store.duckdb.row_writer import RowWriter
from samespan_analysis.store.sql.dialect import Dialect, Parameters
from samespan_analysis.store.sql.filters import condition
from samespan_analysis.store.sql.scores import score_rows
from samespan_analysis.store.sql.source import RunKey, SqlSource, chunks
from samespan_analysis.store.sql.tables import run_row, span_from_row, span_row

PAGE_SPANS = 100_000
_IDS_AT_ONCE = 500
# The server drops a session, and its temporary tables, after a minute without a query.
_SESSION_SECONDS = 45
_BYTES_AT_ONCE = 32 * 2**20
_TEMPORARY = {
    "rates": RATE_TYPES,
    "complex": SPAN_TYPES,
    "spans": SPAN_TYPES,
    "runs": RUN_TYPES,
    "given": GIVEN_SCORE_TYPES,
    "scores": SCORE_TYPES,
}


class ClickHouseSource(SqlSource):
    _dialect = Dialect(
        has="has({0}, {1})",
        mentions="positionCaseInsensitiveUTF8({0}, {1}) > 0",
        any_mentions="arrayExists(text -> positionCaseInsensitiveUTF8(text, {1}) > 0, {0})",
        map_values="mapValues({0})",
        concat="arrayConcat({0})",
        unnest="arrayJoin({0})",
        quantiles="quantilesExactInclusive(0.5, 0.95, 0.99)({0})",
        earliest="argMin({0}, {1})",
        collect="groupArray({0})",
        among="{0} IN (SELECT arrayJoin(splitByChar(' ', {1})))",
        max_ids=_IDS_AT_ONCE,
    )

    def __init__(self, connection: Connection, prices: Prices) -> None:
        self._connection = connection
        self._prices = prices
        self._lock = threading.RLock()  # a session runs one query at a time
        self._temporary = f"samespan_{secrets.token_hex(4)}"
        self._prepared: Filter | None = None
        self._last_used = 0.0
        self._seen: object = None
        self._has_logs = False

    def refresh(self) -> bool:
        with self._lock:
            self._has_logs = self._connection.has_logs()
            seen = [self._connection.query("SELECT count(), max(Timestamp) FROM $table")]
            if self._has_logs:
                seen.append(self._connection.query("SELECT count(), max(Timestamp) FROM $logs"))
            changed, self._seen = seen != self._seen, seen
            if changed:
                self._prepared = None
            return changed

    def _query(
        self, sql: str, parameters: Parameters, where: Filter, *, attributes: bool = False
    ) -> Sequence[Sequence[Any]]:
        with self._preparing(where):
            return self._select(sql, where, parameters)

    @contextmanager
    def _preparing(self, where: Filter) -> Iterator[None]:
        """Hold the session, with temporary tables that serve this filter."""
        scope = statements.scope_of(where)
        with self._lock:
            if scope != self._prepared or time.monotonic() - self._last_used > _SESSION_SECONDS:
                self._prepared = None
                self._prepare(scope)
                self._prepared = scope
            yield
            self._last_used = time.monotonic()

    def _trace_ids(self, prefix: str) -> list[str]:
        test = "TraceId = $prefix" if len(prefix) == 32 else "startsWith(TraceId, $prefix)"
        with self._lock:
            rows = self._connection.query(
                f"SELECT DISTINCT TraceId FROM $table WHERE {test} LIMIT 2", {"prefix": prefix}
            )
        return [row[0] for row in rows]

    def _read(self, runs: Sequence[RunKey], where: Filter) -> Iterator[Batch]:
        for chunk in chunks(runs, PAGE_SPANS, _IDS_AT_ONCE):
            sizes = dict(map(tuple, self._of_runs(f"sum({content.SPAN_BYTES})", chunk, where, "GROUP BY 1")))
            by_size = [key._replace(spans=sizes.get(key.run_id, 0)) for key in chunk]
            for keys in chunks(by_size, _BYTES_AT_ONCE, _IDS_AT_ONCE):
                spans: dict[str, list[Span]] = {key.run_id: [] for key in keys}
                for run_id, *row in self._of_runs(content.SPAN_COLUMNS, keys, where):
                    span = content.whole_span(row)
                    span.cost = self._prices.cost(span)
                    spans[run_id].append(span)
                scores = self._whole_scores(keys)
                yield from (Batch(spans.pop(key.run_id), scores[key.trace_id]) for key in keys)

    def _of_runs(
        self, columns: str, keys: Sequence[RunKey], where: Filter, ending: str = ""
    ) -> Sequence[Sequence[Any]]:
        """The run's id and these columns, over the rows of the runs' spans."""
        whole = [key.trace_id for key in keys if key.run_id == key.trace_id]
        split = [key.run_id for key in keys if key.run_id != key.trace_id]
        chosen = f"TraceId IN $ids AND {statements.window(where)}"
        parameters = _parameters(where, {}) | {
            "ids": [key.trace_id for key in keys],
            "whole": whole,
            "split": split,
        }
        if not split:
            with self._lock:
                sql = f"SELECT toString(TraceId), {columns} FROM $table WHERE {chosen} {ending}"
                return self._connection.query(sql, parameters)
        sql = f"""
            SELECT ifNull(run_id, toString(TraceId)), {columns} FROM $table AS stored LEFT JOIN (
                SELECT trace_id, span_id, run_id FROM {self._temporary}_spans WHERE has($split, run_id)
            ) AS split ON trace_id = TraceId AND span_id = SpanId
            WHERE {chosen} AND (run_id IS NOT NULL OR has($whole, TraceId)) {ending}"""
        with self._preparing(where):
            return self._connection.query(sql, parameters)

    def _whole_scores(self, keys: Sequence[RunKey]) -> dict[str, list[Score]]:
        scores: dict[str, list[Score]] = {key.trace_id: [] for key in keys}
        sql = f"""SELECT {content.SCORE_COLUMNS}, {content.EXPLANATION} FROM {content.SCORES}
            WHERE TraceId IN $ids"""
        with self._lock:
            for row in self._connection.query(sql, {"ids": list(scores)}) if self._has_logs else ():
                scores[row[0]].append(Score(*row))
        return scores

    @contextmanager
    def sql(self, query: str, where: Filter = EVERYTHING, *, limit: int | None = None) -> Iterator[Rows]:
        """Run it on a local copy: the dialect is then that of files, and it never reaches the server."""
        chosen, parameters = condition(where, self._dialect, runs_only=False)
        # Whole traces, so that the copy finds the same runs in them.
        sql = f"""SELECT trace_id, trace_id, sum(spans) FROM run_rows
            WHERE trace_id IN (SELECT trace_id FROM run_rows WHERE {chosen})
            GROUP BY trace_id LIMIT {limits.MAX_SPANS_COPIED + 1}"""
        traces = list(map(RunKey._make, self._query(sql, parameters, where)))
        if sum(key.spans for key in traces) > limits.MAX_SPANS_COPIED:
            raise UserError(
                f"sql copies at most {limits.MAX_SPANS_COPIED:,} spans from ClickHouse: add a filter"
            )
        with temporary_folder() as folder:
            database = Database(folder, lambda message: None)
            with database.writing() as copy:
                rows = RowWriter(copy, folder, attributes=sandbox.may_read_attributes(query))
                for batch in self._read(traces, where):
                    rows.add(Batch(batch.spans), 0, 0)
                rows.add(Batch([], list(self.scores(where))), 0, 0)
                rows.finish()
                copy.commit()
            with database.reading() as copy:
                create_priced_views(copy, rate_table(price_keys(copy), self._prices))
                yield sandbox.run(copy, query, where, limit)

    def close(self) -> None:
        with self._lock, closing(self._connection), suppress(UserError):
            self._drop_temporary_tables()

    def _prepare(self, where: Filter) -> None:
        """Give the server what only Python knows: prices, and what counts in complex traces."""
        self._drop_temporary_tables()
        for name, columns in _TEMPORARY.items():
            listed = ", ".join(f"{column} {kind}" for column, kind in columns.items())
            self._connection.command(f"CREATE TEMPORARY TABLE {self._temporary}_{name} ({listed})")
        needed = self._select(statements.PRICES_NEEDED, where)
        rates = [(key, *rate) for key, *call in needed for rate in self._prices.rates(PriceKey(*call))]
        self._insert("rates", rates)

        table = f"{self._temporary}_complex"
        self._connection.command(
            f"INSERT INTO {table} {statements.prelude(where, self._temporary)}"
            f" SELECT {', '.join(SPAN_TYPES)} FROM priced WHERE trace_id IN ({statements.COMPLEX_TRACES})",
            _parameters(where, {}),
        )
        pages = -(-self._connection.query(f"SELECT count() FROM {table}")[0][0] // PAGE_SPANS)
        for page in range(pages):
            sql = f"SELECT * FROM {table} WHERE cityHash64(trace_id) % {pages} = {page} ORDER BY trace_id"
            by_trace = groupby(
                (span_from_row(row, SPAN_TYPES) for row in self._connection.query(sql)),
                key=lambda span: span.trace_id,
            )
            traces = [trace for _, spans in by_trace for trace in split_into_runs(spans)]
            self._insert("spans", [(*span_row(span), span.cost) for trace in traces for span in trace.spans])
            runs = [trace.run for trace in traces]
            self._insert("runs", [(*run_row(r), r.totals.cost, r.totals.calls_without_cost) for r in runs])
        if self._has_logs:
            self._place_scores(where)

    def _place_scores(self, where: Filter) -> None:
        # A score can come any time after its run.
        late = statements.window(replace(where, until_ns=None))
        run, parameters = self._connection.command, _parameters(where, {})
        given = f"SELECT {content.SCORE_COLUMNS} FROM {content.SCORES} WHERE {late}"
        run(f"INSERT INTO {self._temporary}_given {given}", parameters)
        if self._connection.query(f"SELECT count() FROM {self._temporary}_given")[0][0]:
            placed = score_rows(self._dialect, runs="run_rows", spans=f"{self._temporary}_spans")
            prelude = statements.prelude(where, self._temporary)
            run(f"INSERT INTO {self._temporary}_scores {prelude} SELECT * FROM ({placed})", parameters)

    def _select(
        self, sql: str, where: Filter, parameters: Parameters | None = None
    ) -> Sequence[Sequence[Any]]:
        prelude = statements.prelude(where, self._temporary)
        return self._connection.query(prelude + sql, _parameters(where, parameters or {}))

    def _insert(self, name: str, rows: Sequence[Sequence[Any]]) -> None:
        self._connection.insert(f"{self._temporary}_{name}", _TEMPORARY[name], rows)

    def _drop_temporary_tables(self) -> None:
        for name in _TEMPORARY:
            self._connection.command(f"DROP TEMPORARY TABLE IF EXISTS {self._temporary}_{name}")


def _parameters(where: Filter, own: Parameters) -> dict[str, Any]:
    return {**fields.PATTERNS, **asdict(where), **own}
