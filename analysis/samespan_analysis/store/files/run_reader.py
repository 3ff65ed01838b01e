"""Reads the content of runs from trace files, in any order, with each piece of a file parsed once.

What a piece holds of later runs waits in a `Spool`. So memory holds one block and one run, and a fixed
amount besides.
"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from samespan_analysis.base.errors import TraceFileError
from samespan_analysis.ingest.formats.decryption import Identities
from samespan_analysis.ingest.formats.files import open_trace_file
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.spans import Span
from samespan_analysis.store.duckdb.database import Connection
from samespan_analysis.store.files.spool import Spool
from samespan_analysis.store.files.sync import State
from samespan_analysis.store.sql.source import RunKey

BLOCK_BYTES = 2**20
"""Pieces that start in one block of this size are read in one go, which saves seeking back for each."""
_BLOCKS = """
    WITH asked AS (
        SELECT unnest(string_split($traces, ' ')) AS trace_id, unnest(string_split($runs, ' ')) AS run_id),
    wanted AS (
        SELECT trace_id AS holder, span_id, file, place FROM unpriced_spans
        WHERE trace_id IN (SELECT run_id FROM asked)
        UNION ALL
        SELECT run_id, span_id, file, place FROM unpriced_spans
        WHERE run_id != trace_id AND run_id IN (SELECT run_id FROM asked)
        UNION ALL
        SELECT trace_id || $scores, NULL, file, place FROM score_copies
        WHERE trace_id IN (SELECT trace_id FROM asked)),
    parts AS (
        SELECT file, place // $block AS block, holder, list(DISTINCT place) AS places,
            string_agg(span_id, ' ') AS span_ids
        FROM wanted GROUP BY ALL)
    SELECT file, block, list_sort(list_distinct(flatten(list(places)))), list(holder), list(span_ids)
    FROM parts GROUP BY ALL ORDER BY file, block"""
_SCORES = "-scores"


class _Block(NamedTuple):
    """What is wanted of one block of a file."""

    places: list[int]
    holders: list[str]
    """Each is a run's id, or a trace's id and `_SCORES`."""
    span_ids: list[str | None]
    """For each holder that is a run, the ids of its spans here, separated by spaces."""


class RunReader:
    """Notes where the runs are, and needs the connection no longer. It can be read once."""

    def __init__(
        self,
        connection: Connection,
        state: State,
        runs: Sequence[RunKey],
        folder: Path | None,
        identities: Identities,
    ) -> None:
        self._runs, self._spool, self._identities = runs, Spool(folder), identities
        self._files = {known.number: (path, known.stat) for path, known in state.files.items()}
        self._unread: dict[int, dict[int, _Block]] = {}
        """By the numbers of file and block, in ascending order."""
        self._blocks_of: dict[str, list[tuple[int, int]]] = {}
        ids = {"traces": " ".join(run.trace_id for run in runs), "runs": " ".join(run.run_id for run in runs)}
        rows = connection.execute(_BLOCKS, ids | {"scores": _SCORES, "block": BLOCK_BYTES}).fetchall()
        for file, number, *wanted in rows:
            block = self._unread.setdefault(file, {})[number] = _Block(*wanted)
            for holder in block.holders:
                self._blocks_of.setdefault(holder, []).append((file, number))

    def batches(self) -> Iterator[Batch]:
        """One for each run. Raises `TraceFileError` or `FileNotFoundError` if a file has changed since."""
        runs_left = Counter(run.trace_id for run in self._runs)
        scores: dict[str, list[Score]] = {}
        with self._spool:
            for run in self._runs:
                spans: list[Span] = self._take(run.run_id)
                if run.trace_id not in scores:
                    scores[run.trace_id] = self._take(run.trace_id + _SCORES)
                runs_left[run.trace_id] -= 1
                yield Batch(
                    spans, scores[run.trace_id] if runs_left[run.trace_id] else scores.pop(run.trace_id)
                )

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
        with open_trace_file(Path(path), path, self._identities) as reader:
            # A packed file can only be read from its start, so all that is wanted of it is read now.
            for number in list(blocks) if reader.packed else [wanted]:
                self._spool.make_room()
                block = blocks.pop(number)
                try:
                    self._hand_out(block, list(map(reader.piece, block.places)))
                except KeyError:
                    raise changed from None

    def _hand_out(self, block: _Block, pieces: list[Batch]) -> None:
        """Raises `KeyError` if the pieces lack something. Of a repeated span, the first counts."""
        spans: dict[tuple[str, str], Span] = {}
        scores: dict[str, list[Score]] = {}
        for piece in pieces:
            for span in piece.spans:
                spans.setdefault((span.trace_id, span.span_id), span)
            for score in piece.scores:
                scores.setdefault(score.trace_id, []).append(score)
        for holder, span_ids in zip(block.holders, block.span_ids, strict=True):
            trace_id = holder.partition("-")[0]
            if span_ids is None:
                self._spool.put(holder, scores[trace_id])
            else:
                self._spool.put(holder, [spans[trace_id, span_id] for span_id in span_ids.split(" ")])
