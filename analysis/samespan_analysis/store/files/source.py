"""The engine for files: a DuckDB cache that can be thrown away at any time.

It holds figures and where in which file each span is. Content is read from the files when a trace is shown,
and enters the cache only once a command needs to query attributes.
"""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.formats.files import open_trace_file
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.model.source import Filter, Progress, Rows, Warn
from samespan_analysis.model.spans import Span
from samespan_analysis.store.duckdb import sandbox
from samespan_analysis.store.duckdb.database import DIALECT, Connection, Database
from samespan_analysis.store.duckdb.row_writer import create_tables
from samespan_analysis.store.files import folders
from samespan_analysis.store.files.locations import Found, copy_stream, find_files, is_stream
from samespan_analysis.store.files.sync import State, follow, load_state
from samespan_analysis.store.sql.dialect import Parameters

_LAYOUT = "1"
"""Change it when the tables or the meaning of their rows change."""

T = TypeVar("T")


class Cache:
    dialect = DIALECT

    def __init__(
        self,
        locations: Sequence[str],
        prices: Prices,
        warn: Warn,
        progress: Progress,
        *,
        allow_empty: bool,
        attributes: bool,
    ) -> None:
        self._locations = [location for location in locations if not is_stream(location)]
        self._streams = [location for location in dict.fromkeys(locations) if is_stream(location)]
        self._prices, self._warn, self._progress = prices, warn, progress
        self._attributes = attributes
        self._found: dict[str, Found] | None = None
        self._copies: dict[str, Found] = {}
        self._warned: set[str] = set()
        if not find_files(self._locations, allow_missing=False) and not self._streams and not allow_empty:
            raise UserError(
                f"no trace files (.json, .jsonl, .ndjson, or these as .gz) in {', '.join(locations)}"
            )
        lasting = None if self._streams else self._lasting_folder()
        self._passing = lasting is None
        self._database = Database(lasting or folders.passing_folder(), warn)

    def refresh(self) -> bool:
        with self._database.turn:
            while self._streams:
                location, copy = self._streams.pop(), self._database.folder / f"stream-{len(self._copies)}"
                copy_stream(location, copy)
                label = "standard input" if location == "-" else location
                self._copies[str(copy)] = Found(label, True, copy.stat().st_size, 0)
            found = self._look()
            if found == self._found:
                return False
            state = None
            with suppress(duckdb.Error), self._database.reading() as connection:
                state = load_state(connection)
            if state is None or not state.covers(found) or self._attributes > state.attributes:
                state, found = self._update()
            self._found = found
            self._report(state, found)
            return True

    def query(
        self, sql: str, parameters: Parameters, where: Filter, *, attributes: bool = False
    ) -> Sequence[Sequence[Any]]:
        return self._read(lambda connection: connection.execute(sql, parameters).fetchall(), attributes)

    def trace_ids(self, prefix: str) -> list[str]:
        sql = "SELECT trace_id FROM run_rows WHERE starts_with(trace_id, $prefix) LIMIT 2"
        return [row[0] for row in self.query(sql, {"prefix": prefix}, Filter())]

    def spans(self, trace_ids: list[str], where: Filter) -> list[Span]:
        try:
            return self._spans(trace_ids)
        except (UserError, FileNotFoundError):
            if not self.refresh():
                raise
            return self._spans(trace_ids)

    def sql(self, query: str, where: Filter) -> Rows:
        attributes = sandbox.may_read_attributes(query)
        return self._read(lambda connection: sandbox.run(connection, query, where), attributes)

    def close(self) -> None:
        if self._passing:
            shutil.rmtree(self._database.folder, ignore_errors=True)

    def _spans(self, trace_ids: list[str]) -> list[Span]:
        sql = """SELECT DISTINCT file, place FROM span_rows
            WHERE trace_id IN (SELECT unnest(string_split($ids, ' '))) ORDER BY ALL"""
        ids = {"ids": " ".join(trace_ids)}
        state, places = self._read(lambda c: (load_state(c), c.execute(sql, ids).fetchall()), False)
        paths = {known.number: path for path, known in state.files.items()}
        wanted, spans = set(trace_ids), []
        for number, group in groupby(places, key=lambda row: row[0]):
            with open_trace_file(Path(paths[number]), paths[number]) as reader:
                for _, place in group:
                    spans += [span for span in reader.piece(place) if span.trace_id in wanted]
        for span in spans:
            span.cost = self._prices.cost(span)
        return spans

    def _read(self, work: Callable[[Connection], T], attributes: bool) -> T:
        with self._database.turn:
            self._attributes |= attributes
            damaged = False
            try:
                with self._database.reading() as connection:
                    if not attributes or load_state(connection).attributes:
                        return work(connection)
            except duckdb.Error:
                damaged = True
            self._update(afresh=damaged)
            try:
                with self._database.reading() as connection:
                    return work(connection)
            except duckdb.Error as error:
                raise self._failure(error) from None

    def _update(self, *, afresh: bool = False) -> tuple[State, dict[str, Found]]:
        with self._database.sole_writer():
            state = None
            if not afresh:
                with suppress(duckdb.Error), self._database.reading() as connection:
                    state = load_state(connection)
            found = self._look()
            if state is not None and state.attributes >= self._attributes:
                if state.covers(found):
                    return state, found
                with suppress(duckdb.Error), self._database.writing() as connection:
                    follow(connection, self._database.folder, state, found, self._prices, self._progress)
                    connection.commit()
                    return state, found
            self._database.discard()
            state = State(self._attributes)
            try:
                with self._database.writing() as connection:
                    create_tables(connection)
                    follow(connection, self._database.folder, state, found, self._prices, self._progress)
                    connection.commit()
            except duckdb.Error as error:
                raise self._failure(error) from None
            return state, found

    def _failure(self, error: duckdb.Error) -> UserError:
        return UserError(f"the cache in {self._database.folder} failed: {str(error).splitlines()[0]}")

    def _look(self) -> dict[str, Found]:
        return find_files(self._locations, allow_missing=True) | self._copies

    def _lasting_folder(self) -> Path | None:
        sources = sorted({os.path.realpath(location) for location in self._locations})
        versions = _LAYOUT, version("samespan"), duckdb.__version__, self._prices.fingerprint()
        try:
            return folders.lasting_folder(*versions, *sources)
        except OSError as error:
            self._warn(f"nothing will be cached ({error}); set SAMESPAN_CACHE_DIR to a folder of your own")
            return None

    def _report(self, state: State, found: dict[str, Found]) -> None:
        messages = []
        for path, known in state.files.items():
            if known.position.half_written:
                messages.append(
                    f"{found[path].label}, line {known.position.line}: skipped a half-written last line"
                )
            elif known.foreign:
                messages.append(
                    f"{found[path].label}: skipped, as it is not OTLP, Jaeger or Tempo trace data"
                )
        for message in messages:
            if message not in self._warned:
                self._warn(message)
        self._warned = set(messages)
