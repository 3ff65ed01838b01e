"""The source for ClickHouse. It only reads the Collector's table, and writes only temporary ones."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from samespan_analysis.base import limits
from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.source import EVERYTHING, Filter, Rows
from samespan_analysis.model.spans import Span
from samespan_analysis.store.clickhouse import content, readable, session, statements
from samespan_analysis.store.clickhouse.connection import Connection
from samespan_analysis.store.duckdb import sandbox
from samespan_analysis.store.duckdb.database import Database
from samespan_analysis.store.duckdb.folders import temporary_folder
from samespan_analysis.store.duckdb.priced_views import create_priced_views, price_keys, rate_table
from samespan_analysis.store.duckdb.row_writer import RowWriter
from samespan_analysis.store.sql.dialect import Dialect, Parameters
from samespan_analysis.store.sql.filters import condition
from samespan_analysis.store.sql.source import RunKey, SqlSource, chunks
from samespan_analysis.store.sql.spooled_rows import spooled

_IDS_AT_ONCE = 500
_BYTES_AT_ONCE = 32 * 2**20


class ClickHouseSource(SqlSource):
    _dialect = Dialect(
        has="has({0}, {1})",
        mentions="positionCaseInsensitiveUTF8({0}, {1}) > 0",
        spans_with_text=readable.SPANS_WITH_TEXT,
        map_keys="CAST(mapKeys({0}), 'Array(String)')",
        quotient="intDiv({0}, {1})",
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
        self._session = session.Session(connection, prices, self._dialect)
        self._lock = self._session.lock
        self._seen: object = None

    def refresh(self) -> bool:
        with self._lock:
            has_logs = self._session.has_logs = self._connection.has_logs()
            tables = ["$named_table", "$logs"] if has_logs else ["$named_table"]
            seen = [
                self._connection.query(f"SELECT count(), max(Timestamp) FROM {table}") for table in tables
            ]
            changed, self._seen = seen != self._seen, seen
            if changed:
                self._session.expire()
            return changed

    def _query(self, sql: str, parameters: Parameters, where: Filter) -> Sequence[Sequence[Any]]:
        with self._session.serving(where):
            return self._session.select(sql, parameters)

    def _stream(self, sql: str, parameters: Parameters, where: Filter) -> Iterator[Sequence[Any]]:
        with self._session.serving(where):
            return spooled(self._session.blocks(sql, parameters))

    def _trace_ids(self, prefix: str) -> list[str]:
        test = "TraceId = $prefix" if len(prefix) == 32 else "startsWith(TraceId, $prefix)"
        with self._lock:
            rows = self._connection.query(
                f"SELECT DISTINCT TraceId FROM $table WHERE {test} LIMIT 2", {"prefix": prefix}
            )
        return [row[0] for row in rows]

    def _read(self, runs: Sequence[RunKey], where: Filter) -> Iterator[Batch]:
        for chunk in chunks(runs, session.PAGE_SPANS, _IDS_AT_ONCE):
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
        parameters = session.parameters(where) | {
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
                SELECT trace_id, span_id, run_id FROM {self._session.temporary}_spans
                WHERE has($split, run_id)
            ) AS split ON trace_id = TraceId AND span_id = SpanId
            WHERE {chosen} AND (run_id IS NOT NULL OR has($whole, TraceId)) {ending}"""
        with self._session.serving(where):
            return self._connection.query(sql, parameters)

    def _whole_scores(self, keys: Sequence[RunKey]) -> dict[str, list[Score]]:
        scores: dict[str, list[Score]] = {key.trace_id: [] for key in keys}
        sql = f"""SELECT {content.SCORE_COLUMNS}, {content.EXPLANATION} FROM {content.SCORES}
            WHERE TraceId IN $ids"""
        with self._lock:
            for row in self._connection.query(sql, {"ids": list(scores)}) if self._session.has_logs else ():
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
            extras = sandbox.extras_needed(query, where)
            with database.writing(content=bool(extras)) as copy:
                rows = RowWriter(copy, folder, extras=extras)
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
            self._session.drop_tables()
