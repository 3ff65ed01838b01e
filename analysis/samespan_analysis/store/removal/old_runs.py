"""Decides which spans and scores of our files `prune` removes.

A run is old if all of its spans, in any of the files, ended before the cut-off. So no run is left in part.
A score goes with its run, however late it was given. One with no run in the files goes by its own age.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from samespan_analysis.ingest.formats.decryption import Identities
from samespan_analysis.model.scores import Score
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import split_into_runs
from samespan_analysis.model.tree import SpanTree
from samespan_analysis.store.removal.stored_lines import (
    StoredLine,
    StoredScore,
    StoredSpan,
    batch_in,
    read_lines,
)

# A writer creates its file just before the first line.
_EMPTY_FILE_KEPT_NS = 3600 * 10**9

ScoreKey = tuple[str, int]
"""Within a trace: the id of the judged span, if any, and the time."""


class OldRuns:
    """A `Choice`. Call `scan` for every file, then `find_runs`, and then ask what `goes`."""

    def __init__(self, before_ns: int, identities: Identities | None) -> None:
        self._before_ns, self._identities = before_ns, identities
        self._recent: set[str] = set()
        """The traces that have a span which is not old."""
        self._with_old_span: set[str] = set()
        self._with_recent_score: set[str] = set()
        self._span_counts = Counter[str]()
        self._scores: dict[str, set[ScoreKey]] = {}
        self._old_parts: dict[str, set[str | ScoreKey]] = {}
        """For a trace that stays in part, the spans and scores that go."""
        self.tops: set[tuple[str, str]] = set()
        """The trace id and span id of each run's top span, in the traces that have an old span."""

    def is_old_file(self, path: Path) -> bool:
        """Whether the file was last written before the cut-off, which makes all that it holds old."""
        status = path.stat()
        is_new_and_empty = not status.st_size and status.st_mtime_ns > time.time_ns() - _EMPTY_FILE_KEPT_NS
        return status.st_mtime_ns < self._before_ns and not is_new_and_empty

    def scan(self, path: Path) -> tuple[set[str], list[int]]:
        """Note the ages in the file. Returns its traces, and the numbers of its damaged lines."""
        traces: set[str] = set()
        damaged_lines: list[int] = []
        file_is_old = self.is_old_file(path)
        for number, (line, ages) in enumerate(read_lines(path, self._identities), 1):
            if ages is None:
                if line.endswith(b"\n") and not file_is_old:
                    damaged_lines.append(number)
                continue
            for span in ages.spans():
                traces.add(span.trace_id)
                self._span_counts[span.trace_id] += 1
                is_old = file_is_old or self._is_old(span.start_time_unix_nano, span.end_time_unix_nano)
                (self._with_old_span if is_old else self._recent).add(span.trace_id)
            for score in ages.scores():
                traces.add(score.trace_id)
                self._scores.setdefault(score.trace_id, set()).add((score.span_id, score.time_ns))
                if not (file_is_old or self._is_old(score.time_ns)):
                    self._with_recent_score.add(score.trace_id)
        return traces, damaged_lines

    def find_runs(self, files: dict[str, set[str]]) -> None:
        """Split the traces that have an old span into runs. `files` has the traces of each path."""
        waiting: dict[str, dict[Span, bool]] = {}
        paths = [Path(path) for path, traces in files.items() if not traces.isdisjoint(self._with_old_span)]
        for span, is_old in self._spans_of_old_traces(paths):
            spans = waiting.setdefault(span.trace_id, {})
            spans[span] = is_old
            if len(spans) == self._span_counts[span.trace_id]:
                self._split(span.trace_id, waiting.pop(span.trace_id))
        # These changed since the scan or have a damaged line, so they go only whole.
        for trace_id in waiting.keys() - self._recent:
            self._split(trace_id, waiting[trace_id])

    def loses_something(self, trace: str) -> bool:
        return self._goes_whole(trace) or trace in self._old_parts

    def goes(self, item: StoredSpan | StoredScore) -> bool:
        key = item.span_id if isinstance(item, StoredSpan) else (item.span_id, item.time_ns)
        return self._goes_whole(item.trace_id) or key in self._old_parts.get(item.trace_id, ())

    def start_file(self, path: Path) -> Callable[[bytes], bool]:
        """A line of unknown age is as old as its file."""
        if not (file_is_old := self.is_old_file(path)):
            self.scan(path)  # it may have grown
        return lambda line: file_is_old

    def _goes_whole(self, trace: str) -> bool:
        if trace in self._recent:
            return False
        return trace in self._with_old_span or trace not in self._with_recent_score

    def _is_old(self, *times_ns: int) -> bool:
        return 0 < max(times_ns) < self._before_ns

    def _spans_of_old_traces(self, paths: Iterable[Path]) -> Iterator[tuple[Span, bool]]:
        """Each without its content, and whether it is old."""
        for path in paths:
            with suppress(FileNotFoundError):
                file_is_old = self.is_old_file(path)
                lines = (line for line, held in read_lines(path, self._identities) if self._may_be_old(held))
                for span in (span for line in lines for span in _spans(line)):
                    if span.trace_id in self._with_old_span:
                        span.attributes, span.events = {}, ()
                        yield span, file_is_old or self._is_old(span.end_ns)

    def _may_be_old(self, held: StoredLine | None) -> bool:
        """Whether a line is worth the slow, full reading."""
        traces = {span.trace_id for span in held.spans()} if held else set()
        return not traces or not traces.isdisjoint(self._with_old_span)

    def _split(self, trace_id: str, is_old: dict[Span, bool]) -> None:
        scores = [Score(trace_id, span, "", given) for span, given in self._scores.get(trace_id, ())]
        parts = split_into_runs(is_old, scores)
        self.tops |= {(trace_id, part.run.span_id) for part in parts if part.run.is_run}
        if trace_id not in self._recent:
            return
        recent = {span.span_id for span, old in is_old.items() if not old}
        runs = [{span.span_id for span in part.spans} for part in parts if part.run.is_run]
        kept = recent.union(*(run for run in runs if not run.isdisjoint(recent)))
        # A span of no run, such as a socket, stays for the sake of those below it.
        in_runs, tree = set().union(*runs), SpanTree(is_old)
        for span in reversed(tree.top_down):
            if span.span_id in kept and (parent := tree.parent(span)) and parent.span_id not in in_runs:
                kept.add(parent.span_id)
        gone: set[str | ScoreKey] = {span.span_id for span in tree.spans if span.span_id not in kept}
        for part in (part for part in parts if part.run.span_id in gone):
            gone |= {(score.span_id or "", score.time_ns) for score in part.scores}
        if gone:
            self._old_parts[trace_id] = gone


def _spans(line: bytes) -> list[Span]:
    batch = batch_in(line)
    return [] if batch is None else batch.spans
