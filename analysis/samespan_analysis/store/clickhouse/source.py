"""The source for ClickHouse. It only reads the Collector's table, and writes only temporary ones."""

import secrets
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from itertools import groupby
from typing import Any

import msgspec

from samespan_analysis.base import limits
from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.conventions.fields import fill_fields
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.ingest.prices.rates import PriceKey
from samespan_analysis.model.scores import Batch
from samespan_analysis.model.source import EVERYTHING, Filter, Rows
from samespan_analysis.model.spans import Event, Link, Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.store.clickhouse import fields, statements
from samespan_analysis.store.clickhouse.connection import Connection
from samespan_analysis.store.clickhouse.statements import RATE_TYPES, RUN_TYPES, SPAN_TYPES
from samespan_analysis.store.duckdb import sandbox
from samespan_analysis.store.duckdb.database import Database
from samespan_analysis.store.duckdb.folders import temporary_folder
from samespan_analysis.store.duckdb.priced_views import create_priced_views, price_keys, rate_table
from samespan_analysis.store.duckdb.row_writer import RowWriter
from samespan_analysis.store.sql.dialect import Dialect, Parameters
from samespan_analysis.store.sql.filters import condition
from samespan_analysis.store.sql.source import SqlSource, in_batches
from samespan_analysis.store.sql.tables import run_row, span_from_row, span_row

PAGE_SPANS = 100_000
_IDS_AT_ONCE = 500
# The server drops a session, and its temporary tables, after a minute without a query.
_SESSION_SECONDS = 45
# The Collector stores every value as text. These are the ones that rules and `diff` read as more than that.
_NOT_TEXT = frozenset(
    {"samespan.cache.hit", "samespan.content.truncated"}
    | {f"gen_ai.request.{name}" for name in ("max_tokens", "seed", "temperature", "top_p")}
)
_TEMPORARY = {"rates": RATE_TYPES, "complex": SPAN_TYPES, "spans": SPAN_TYPES, "runs": RUN_TYPES}
_WHOLE_SPANS = f"""
    SELECT TraceId, SpanId, ParentSpanId, SpanName, toUnixTimestamp64Nano(Timestamp), Duration,
        {fields.IS_ERROR}, StatusMessage, ServiceName, ScopeName, SpanAttributes, ResourceAttributes,
        `Events.Name`, arrayMap(time -> toUnixTimestamp64Nano(time), `Events.Timestamp`), `Events.Attributes`,
        `Links.TraceId`, `Links.SpanId`, `Links.Attributes`
    FROM $table WHERE TraceId IN $ids"""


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
    )

    def __init__(self, connection: Connection, prices: Prices) -> None:
        self._connection = connection
        self._prices = prices
        self._lock = threading.RLock()  # a session runs one query at a time
        self._temporary = f"samespan_{secrets.token_hex(4)}"
        self._prepared: Filter | None = None
        self._last_used = 0.0
        self._seen: object = None

    def refresh(self) -> bool:
        with self._lock:
            before, self._seen = (
                self._seen,
                self._connection.query("SELECT count(), max(Timestamp) FROM $table"),
            )
            if self._seen != before:
                self._prepared = None
            return self._seen != before

    def _query(
        self, sql: str, parameters: Parameters, where: Filter, *, attributes: bool = False
    ) -> Sequence[Sequence[Any]]:
        with self._lock:
            if where != self._prepared or time.monotonic() - self._last_used > _SESSION_SECONDS:
                self._prepared = None
                self._prepare(where)
                self._prepared = where
            rows = self._select(sql, where, parameters)
            self._last_used = time.monotonic()
            return rows

    def _trace_ids(self, prefix: str) -> list[str]:
        test = "TraceId = $prefix" if len(prefix) == 32 else "startsWith(TraceId, $prefix)"
        with self._lock:
            rows = self._connection.query(
                f"SELECT DISTINCT TraceId FROM $table WHERE {test} LIMIT 2", {"prefix": prefix}
            )
        return [row[0] for row in rows]

    def _read(self, traces: Sequence[tuple[str, int]], where: Filter) -> Iterator[Batch]:
        return in_batches(traces, lambda trace_ids: self._spans(trace_ids, where))

    def _spans(self, trace_ids: list[str], where: Filter) -> list[Span]:
        sql = f"{_WHOLE_SPANS} AND {statements.window(where)}"
        spans: list[Span] = []
        for start in range(0, len(trace_ids), _IDS_AT_ONCE):
            with self._lock:
                rows = self._connection.query(
                    sql, asdict(where) | {"ids": trace_ids[start : start + _IDS_AT_ONCE]}
                )
            spans += map(_whole_span, rows)
        for span in spans:
            span.cost = self._prices.cost(span)
        return spans

    @contextmanager
    def sql(self, query: str, where: Filter = EVERYTHING, *, limit: int | None = None) -> Iterator[Rows]:
        """Run it on a local copy: the dialect is then that of files, and it never reaches the server."""
        chosen, parameters = condition(where, self._dialect)
        runs = self._query(
            f"SELECT trace_id, spans FROM run_rows WHERE {chosen} LIMIT {limits.MAX_SPANS_COPIED + 1}",
            parameters,
            where,
        )
        if sum(spans for _, spans in runs) > limits.MAX_SPANS_COPIED:
            raise UserError(
                f"sql copies at most {limits.MAX_SPANS_COPIED:,} spans from ClickHouse: add a filter"
            )
        with temporary_folder() as folder:
            database = Database(folder, lambda message: None)
            with database.writing() as copy:
                rows = RowWriter(copy, folder, attributes=sandbox.may_read_attributes(query))
                for start in range(0, len(runs), _IDS_AT_ONCE):
                    trace_ids = [run[0] for run in runs[start : start + _IDS_AT_ONCE]]
                    rows.add(Batch(self._spans(trace_ids, where)), 0, 0)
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
            traces = [Trace(spans) for _, spans in by_trace]
            self._insert("spans", [(*span_row(span), span.cost) for trace in traces for span in trace.spans])
            runs = [trace.run for trace in traces]
            self._insert("runs", [(*run_row(r), r.totals.cost, r.totals.calls_without_cost) for r in runs])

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


def _parameters(where: Filter, own: Parameters) -> Mapping[str, Any]:
    return {**fields.PATTERNS, **asdict(where), **own}


def _whole_span(row: Sequence[Any]) -> Span:
    trace_id, span_id, parent_id, name, start, duration, error, message, service, scope, *rest = row
    span = Span(trace_id, span_id, parent_id if parent_id.strip("0") else None, name, start, start + duration)
    span.error, span.status_message = bool(error), (error and message) or None
    span.service, span.scope, span.attributes, span.resource = service or None, scope, rest[0], rest[1]
    for key in _NOT_TEXT.intersection(span.attributes):
        with suppress(msgspec.DecodeError):
            span.attributes[key] = msgspec.json.decode(span.attributes[key], type=bool | int | float)
    span.events = [Event(*event) for event in zip(*rest[2:5], strict=True)]
    span.links = [Link(*link) for link in zip(*rest[5:8], strict=True)]
    return fill_fields(span)
