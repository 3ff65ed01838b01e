"""Turns a stream of spans into rows, in bounded memory, however a trace's spans are spread over it."""

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from samespan_analysis.model.scores import Batch
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import split_into_runs
from samespan_analysis.store.duckdb.bulk import BulkTable
from samespan_analysis.store.duckdb.database import Connection, Database
from samespan_analysis.store.duckdb.extra_rows import EXTRA_TABLES, ExtraWriter
from samespan_analysis.store.sql.tables import (
    SCORE_FIELDS,
    SPAN_FIELDS,
    UNPRICED_RUN_COLUMNS,
    run_row,
    score_row,
    span_from_row,
    span_row,
)

# Where the span is, and whether it leaves it to its ancestors to name the agent.
_ORIGIN = {"file": "INTEGER", "place": "BIGINT", "inherits_agent": "BOOLEAN"}
_FLAGS = {
    name: name in ("timed", "counts_call")
    for name, kind in (SPAN_FIELDS | _ORIGIN).items()
    if kind == "BOOLEAN"
}
# A second copy of a span keeps a row too, to stand in if the file with the first is deleted.
SPANS = BulkTable("span_copies", SPAN_FIELDS | _ORIGIN | {"is_repeat": "BOOLEAN"}, usual=_FLAGS)
# `is_first` marks one row each time that a trace is written.
RUNS = BulkTable("unpriced_runs", UNPRICED_RUN_COLUMNS | {"is_first": "BOOLEAN"})
SCORES = BulkTable("score_copies", SCORE_FIELDS | {"file": "INTEGER", "place": "BIGINT"})
TABLES = (SPANS, RUNS, SCORES, *EXTRA_TABLES.values())
SPANS_HELD = 40_000
_STALE_AT_ONCE = 8192
_FROM_FILES = "file IN (SELECT unnest($files::INTEGER[]))"
_OWN_AGENT = "if(inherits_agent, NULL, agent)"


class RowWriter:
    """Writes the rows of spans and their runs.

    A trace is held back until its spans stop coming. If more come later, its rows are stale and `finish`
    writes them again. Without a `folder` for scratch files, nothing is written but the database.
    """

    def __init__(self, connection: Connection, folder: Path | None, *, extras: Collection[str]) -> None:
        self._connection = connection
        self._folder = folder
        self._extras = ExtraWriter(connection, folder, extras)
        self._older: dict[str, list[Span]] = {}
        self._recent: dict[str, list[Span]] = {}
        self._origins: dict[Span, tuple[int, int, bool]] = {}
        self._arrived = 0
        self._scores: list[tuple[Any, ...]] = []
        for table in TABLES:
            table.create(connection)
        connection.execute(
            "CREATE VIEW IF NOT EXISTS unpriced_spans AS FROM span_copies WHERE is_repeat IS NULL"
        )
        connection.execute("CREATE TEMP TABLE stale (trace_id VARCHAR)")

    def copy_from(self, database: Database, *, without_files: list[int]) -> None:
        """Take over another database's rows, except for all that came from these files, and commit."""
        run = self._connection.execute
        database.attach_to(self._connection, "former")
        for statement in (
            f"INSERT INTO stale SELECT DISTINCT trace_id FROM former.span_copies WHERE {_FROM_FILES}",
            f"""INSERT INTO span_copies
                SELECT * REPLACE (if(trace_id IN (FROM stale), {_OWN_AGENT}, agent) AS agent)
                FROM former.span_copies WHERE NOT {_FROM_FILES}""",
            *(
                f"INSERT INTO {name} FROM former.{name} WHERE NOT {_FROM_FILES}"
                for name in (SCORES.name, *EXTRA_TABLES)
            ),
        ):
            run(statement, {"files": without_files})
        run("INSERT INTO unpriced_runs FROM former.unpriced_runs WHERE trace_id NOT IN (FROM stale)")
        # While it is attached, DuckDB 1.4 lets no other thread open it.
        run("COMMIT; DETACH former; BEGIN")

    def remove(self, files: list[int]) -> None:
        """Delete the rows that came from these files. In a database on disk, their bytes would linger."""
        if files:
            run, named = self._connection.execute, {"files": files}
            run(f"INSERT INTO stale SELECT DISTINCT trace_id FROM span_copies WHERE {_FROM_FILES}", named)
            for name in (SPANS.name, SCORES.name, *EXTRA_TABLES):
                run(f"DELETE FROM {name} WHERE {_FROM_FILES}", named)

    def add(self, batch: Batch, file: int, place: int) -> None:
        spans = batch.spans
        self._scores += [(*score_row(score), file, place) for score in batch.scores]
        if len(self._scores) >= SPANS_HELD:
            self._write_scores()
        self._extras.add(spans, file)
        for span in spans:
            span.attributes, span.events = _NONE, ()
        self._hold(spans, [(file, place, span.agent is None) for span in spans])

    def finish(self) -> None:
        self._write_all()
        self._write_scores()
        self._extras.finish()
        run = self._connection.execute
        run("INSERT INTO stale SELECT trace_id FROM unpriced_runs GROUP BY ALL HAVING count(is_first) > 1")
        if run("FROM stale LIMIT 1").fetchall():
            self._rewrite_stale()

    def _rewrite_stale(self) -> None:
        run, stale = self._connection.execute, "WHERE trace_id IN (FROM stale)"
        columns = ", ".join(
            f"{_OWN_AGENT} AS agent" if name == "agent" else name for name in SPAN_FIELDS | _ORIGIN
        )
        run(f"""CREATE TEMP TABLE stale_spans AS SELECT {columns},
            row_number() OVER (ORDER BY trace_id, file, place, rowid) AS number
            FROM span_copies {stale} ORDER BY number""")
        run(f"DELETE FROM span_copies {stale}")
        run(f"DELETE FROM unpriced_runs {stale}")
        for _, group in groupby(self._stale_rows(), key=lambda row: row[0]):
            rows = list(group)
            spans = [span_from_row(row, SPAN_FIELDS) for row in rows]
            self._hold(spans, [row[len(SPAN_FIELDS) : -1] for row in rows])
        self._write_all()

    def _stale_rows(self) -> Iterator[tuple[Any, ...]]:
        """A query for each part, since the connection also inserts meanwhile."""
        sql, last = "FROM stale_spans WHERE number > $1 AND number <= $2 ORDER BY number", 0
        while rows := self._connection.execute(sql, [last, last + _STALE_AT_ONCE]).fetchall():
            yield from rows
            last = rows[-1][-1]

    def _hold(self, spans: list[Span], origins: list[tuple[int, int, bool]]) -> None:
        recent = self._recent
        self._origins.update(zip(spans, origins, strict=True))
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
        runs: list[tuple[Any, ...]] = []
        rows: list[tuple[Any, ...]] = []
        origin_of = self._origins.pop
        for spans in traces:
            before = len(rows)
            for number, trace in enumerate(split_into_runs(spans)):
                runs.append((*run_row(trace.run), None if number else True))
                rows += [span_row(span) + origin_of(span) for span in trace.spans]
            if len(rows) - before < len(spans):
                rows += [(*span_row(span), *origin_of(span), True) for span in spans if span in self._origins]
        self._insert(SPANS, rows)
        self._insert(RUNS, runs)

    def _write_scores(self) -> None:
        self._insert(SCORES, self._scores)
        self._scores = []

    def _insert(self, table: BulkTable, rows: list[tuple[Any, ...]]) -> None:
        table.insert(self._connection, rows, self._folder)


_NONE: dict[str, Any] = {}
