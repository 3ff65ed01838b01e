"""Turns a stream of spans into rows, in bounded memory, however a trace's spans are spread over it."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from samespan_analysis.ingest.conventions.fields import as_text
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.store.duckdb.bulk import TEXT_MAP, Table
from samespan_analysis.store.duckdb.database import Connection
from samespan_analysis.store.sql.tables import RUN_COLUMNS, SPAN_FIELDS, run_row, span_from_row, span_row

_PLACE = {"file": "INTEGER", "place": "BIGINT"}
# A second copy of a span keeps a row too, to stand in if the file with the first is deleted.
SPANS = Table("span_copies", SPAN_FIELDS | _PLACE | {"is_repeat": "BOOLEAN"})
RUNS = Table("run_rows", RUN_COLUMNS)
ATTRIBUTES = Table(
    "span_attributes",
    {"trace_id": "VARCHAR", "span_id": "VARCHAR", "start_ns": "BIGINT", "file": "INTEGER"}
    | {"attributes": TEXT_MAP, "resource": TEXT_MAP},
)
SPANS_HELD = 40_000
_ATTRIBUTE_BYTES_HELD = 16 * 2**20


def create_tables(connection: Connection) -> None:
    for table in (SPANS, RUNS, ATTRIBUTES):
        table.create(connection)
    connection.execute("CREATE OR REPLACE VIEW span_rows AS FROM span_copies WHERE is_repeat IS NULL")


class RowWriter:
    """Holds a trace back until its spans have stopped coming. One that turns out to have more is redone."""

    def __init__(self, connection: Connection, folder: Path, *, attributes: bool) -> None:
        self._connection = connection
        self._folder = folder
        self._wants_attributes = attributes
        self._older: dict[str, list[Span]] = {}
        self._recent: dict[str, list[Span]] = {}
        self._places: dict[Span, tuple[int, int]] = {}
        self._arrived = 0
        self._attribute_rows: list[tuple[Any, ...]] = []
        self._attribute_bytes = 0
        connection.execute("CREATE TEMP TABLE stale (trace_id VARCHAR)")

    def forget(self, files: list[int]) -> None:
        of_files = "WHERE file IN (SELECT unnest($files))"
        for statement in (
            f"INSERT INTO stale SELECT DISTINCT trace_id FROM span_copies {of_files}",
            f"DELETE FROM span_copies {of_files}",
            f"DELETE FROM span_attributes {of_files}",
        ):
            self._connection.execute(statement, {"files": files})

    def add(self, spans: list[Span], file: int, place: int) -> None:
        if self._wants_attributes:
            self._add_attributes(spans, file)
        for span in spans:
            span.attributes, span.events = _NONE, ()
        self._hold(spans, [(file, place)] * len(spans))

    def finish(self) -> None:
        self._write_all()
        self._write_attributes()
        run = self._connection.execute
        run("INSERT INTO stale SELECT trace_id FROM run_rows GROUP BY trace_id HAVING count(*) > 1")
        if run("FROM stale LIMIT 1").fetchall():
            self._redo_stale()

    def _redo_stale(self) -> None:
        stale, parked = "WHERE trace_id IN (FROM stale)", self._folder / "stale.jsonl"
        run = self._connection.execute
        columns = ", ".join(SPAN_FIELDS | _PLACE)
        rows = f"SELECT {columns} FROM span_copies {stale} ORDER BY trace_id, file, place"
        try:
            run(f"COPY ({rows}) TO $path (FORMAT json)", {"path": str(parked)})
            run(f"DELETE FROM span_copies {stale}")
            run(f"DELETE FROM run_rows {stale}")
            with parked.open("rb") as lines:
                for _, group in groupby(map(msgspec.json.decode, lines), key=lambda row: row["trace_id"]):
                    found = list(group)
                    spans = [span_from_row(row.values()) for row in found]
                    self._hold(spans, [(row["file"], row["place"]) for row in found])
            self._write_all()
        finally:
            parked.unlink(missing_ok=True)

    def _hold(self, spans: list[Span], places: list[tuple[int, int]]) -> None:
        recent = self._recent
        self._places.update(zip(spans, places, strict=True))
        for span in spans:
            if span.trace_id not in recent:
                recent[span.trace_id] = self._older.pop(span.trace_id, [])
            recent[span.trace_id].append(span)
        self._arrived += len(spans)
        if self._arrived >= SPANS_HELD // 2:
            self._write(self._older.values())
            self._older, self._recent, self._arrived = recent, {}, 0

    def _write_all(self) -> None:
        self._write([*self._older.values(), *self._recent.values()])
        self._older, self._recent, self._arrived = {}, {}, 0

    def _write(self, traces: Iterable[list[Span]]) -> None:
        runs, rows = [], []
        place_of = self._places.pop
        for spans in traces:
            trace = Trace(spans)
            runs.append(run_row(trace))
            rows += [span_row(span) + place_of(span) for span in trace.spans]
            if len(trace.spans) < len(spans):
                rows += [(*span_row(s), *place_of(s), True) for s in spans if trace.get(s.span_id) is not s]
        self._insert(SPANS, rows)
        self._insert(RUNS, runs)

    def _add_attributes(self, spans: list[Span], file: int) -> None:
        for span in spans:
            attributes, resource = _texts(span.attributes), _texts(span.resource)
            self._attribute_rows.append(
                (span.trace_id, span.span_id, span.start_ns, file, attributes, resource)
            )
            self._attribute_bytes += 50 * (len(attributes) + len(resource)) + sum(
                map(len, attributes.values())
            )
            if self._attribute_bytes > _ATTRIBUTE_BYTES_HELD:
                self._write_attributes()

    def _write_attributes(self) -> None:
        self._insert(ATTRIBUTES, self._attribute_rows)
        self._attribute_rows, self._attribute_bytes = [], 0

    def _insert(self, table: Table, rows: list[tuple[Any, ...]]) -> None:
        table.insert(self._connection, rows, self._folder / "rows.jsonl")


_NONE: dict[str, Any] = {}


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {key: value if type(value) is str else as_text(value) for key, value in values.items()}
