"""Reads the content of runs from trace files, in any order, with each piece of a file parsed once.

What a piece holds of later runs waits in a `Spool`. So memory holds one piece and one run, and a fixed
amount besides.
"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from samespan_analysis.base.errors import TraceFileError
from samespan_analysis.ingest.formats.files import open_trace_file
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.spans import Span
from samespan_analysis.store.duckdb.database import Connection
from samespan_analysis.store.files.spool import Spool
from samespan_analysis.store.files.sync import load_state
from samespan_analysis.store.sql.source import RunKey

_BLOCK_BYTES = 2**20
"""Pieces that start this close together are read in one go, which saves seeking back for each."""
_PARTS = """
    WITH asked AS (
        SELECT unnest(string_split($traces, ' ')) AS trace_id, unnest(string_split($runs, ' ')) AS run_id),
    spans AS (
        SELECT trace_id AS holder, trace_id, span_id, file, place FROM unpriced_spans
        WHERE trace_id IN (SELECT run_id FROM asked)
        UNION ALL
        SELECT run_id, trace_id, span_id, file, place FROM unpriced_spans
        WHERE run_id != trace_id AND run_id IN (SELECT run_id FROM asked))
    SELECT file, place, holder, trace_id, string_agg(span_id, ' ') FROM spans GROUP BY ALL
    UNION ALL
    SELECT DISTINCT file, place, 'scores ' || trace_id, trace_id, NULL FROM score_copies
    WHERE trace_id IN (SELECT trace_id FROM asked)
    ORDER BY 1, 2"""

_Block = tuple[int, int]
"""A file's number, and which of its blocks."""


class _Part(NamedTuple):
    """What one piece holds of one run's spans, or of one trace's scores."""

    holder: str
    """The run's id, or `scores` and the trace's."""
    trace_id: str
    span_ids: str | None
    """Separated by spaces. `None` for scores."""


class RunReader:
    """Notes where the runs are, and needs the connection no longer. It can be read once."""

    def __init__(self, connection: Connection, runs: Sequence[RunKey], folder: Path) -> None:
        self._runs, self._spool = runs, Spool(folder)
        self._files = {known.number: (path, known.stat) for path, known in load_state(connection).files.items()}
        self._unread: dict[int, dict[int, dict[int, list[_Part]]]] = {}
        """By file, block and place, in ascending order."""
        self._blocks_of: dict[str, list[_Block]] = {}
        ids = {"traces": " ".join(run.trace_id for run in runs), "runs": " ".join(run.run_id for run in runs)}
        connection.execute(_PARTS, ids)
        while rows := connection.fetchmany(10_000):
            for file, place, holder, trace_id, span_ids in rows:
                block = place // _BLOCK_BYTES
                places = self._unread.setdefault(file, {}).setdefault(block, {})
                places.setdefault(place, []).append(_Part(holder, trace_id, span_ids))
                self._blocks_of.setdefault(holder, []).append((file, block))

    def batches(self) -> Iterator[Batch]:
        """One for each run. Raises `TraceFileError` or `FileNotFoundError` if a file has changed since."""
        runs_left = Counter(run.trace_id for run in self._runs)
        scores: dict[str, list[Score]] = {}
        with self._spool:
            for run in self._runs:
                spans: list[Span] = self._take(run.run_id)
                if run.trace_id not in scores:
                    scores[run.trace_id] = self._take(f"scores {run.trace_id}")
                runs_left[run.trace_id] -= 1
                yield Batch(spans, scores[run.trace_id] if runs_left[run.trace_id] else scores.pop(run.trace_id))

    def _take(self, holder: str) -> list[Any]:
        for file, block in self._blocks_of.pop(holder, ()):
            if block in self._unread[file]:
                self._read(file, block)
        return self._spool.take(holder)

    def _read(self, file: int, wanted: int) -> None:
        path, stat = self._files[file]
        changed = TraceFileError(f"{path}: the file was replaced while it was being read; try again")
        if stat and os.stat(path).st_ino != stat.inode:
            raise changed
        blocks = self._unread[file]
        with open_trace_file(Path(path), path) as reader:
            # A packed file can only be read from its start, so all that is wanted of it is read now.
            for block in list(blocks) if reader.packed else [wanted]:
                self._spool.make_room()
                for place, parts in blocks.pop(block).items():
                    try:
                        self._hand_out(reader.piece(place), parts)
                    except KeyError:
                        raise changed from None

    def _hand_out(self, piece: Batch, parts: list[_Part]) -> None:
        spans = {(span.trace_id, span.span_id): span for span in reversed(piece.spans)}
        scores: dict[str, list[Score]] = {}
        for score in piece.scores:
            scores.setdefault(score.trace_id, []).append(score)
        for holder, trace_id, span_ids in parts:
            if span_ids is None:
                self._spool.put(holder, scores[trace_id])
            else:
                self._spool.put(holder, [spans[trace_id, span_id] for span_id in span_ids.split(" ")])
