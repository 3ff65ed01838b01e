"""Removes old runs from the trace files that samespan wrote.

A run is old if all of its spans, in any of the files, ended before the cut-off. So no run is left in part.
A score goes with its run, however late it was given. One with no run in the files goes by its own age.
"""

import codecs
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from samespan_analysis.base import formatting
from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.formats.otlp import OtlpObject
from samespan_analysis.model.source import Warn
from samespan_analysis.store.files.locations import walk
from samespan_analysis.store.files.rewriting import OUR_NAME, rewrite, taken_from_writer
from samespan_analysis.store.files.stale_copies import remove_stale_copies


class _Span(OtlpObject):
    trace_id: str
    start_time_unix_nano: int = 0
    end_time_unix_nano: int = 0


class _ScopeSpans(OtlpObject):
    spans: tuple[_Span, ...] = ()


class _ResourceSpans(OtlpObject):
    scope_spans: tuple[_ScopeSpans, ...] = ()


class _Score(OtlpObject):
    trace_id: str = ""
    time_unix_nano: int = 0
    observed_time_unix_nano: int = 0


class _ScopeLogs(OtlpObject):
    log_records: tuple[_Score, ...] = ()


class _ResourceLogs(OtlpObject):
    scope_logs: tuple[_ScopeLogs, ...] = ()


class _Request(OtlpObject):
    """As much of a line as tells the age of its spans and scores."""

    resource_spans: tuple[_ResourceSpans, ...] = ()
    resource_logs: tuple[_ResourceLogs, ...] = ()

    def spans(self) -> list[_Span]:
        return [span for one in self.resource_spans for scope in one.scope_spans for span in scope.spans]

    def scores(self) -> list[_Score]:
        return [
            score for one in self.resource_logs for scope in one.scope_logs for score in scope.log_records
        ]


_decoder = msgspec.json.Decoder(_Request, strict=False)
_LISTS = ({"resourceSpans", "resourceLogs"}, {"scopeSpans", "scopeLogs"}, {"spans", "logRecords"})
# A writer creates its file just before the first line.
_EMPTY_FILE_KEPT_NS = 3600 * 10**9


@dataclass
class Pruned:
    """What `prune` removed, or would remove."""

    files: list[str] = field(default_factory=list)
    """The files that were deleted."""
    trimmed: list[str] = field(default_factory=list)
    """The files that lost some runs and kept others."""
    runs: int = 0
    scores: int = 0
    bytes: int = 0
    errors: list[str] = field(default_factory=list)
    """One message for each file that had to be left as it was."""


@dataclass
class _Lost:
    traces: set[str] = field(default_factory=set)
    scores: int = 0


def prune(folders: Sequence[str], before_ns: int, warn: Warn, *, dry_run: bool) -> Pruned:
    """Remove the runs that ended before `before_ns`, and the caches' copies of them."""
    try:
        return _Pruner(before_ns, warn, dry_run=dry_run).prune(_our_files(folders))
    finally:
        if not dry_run:
            remove_stale_copies(warn)


def _our_files(folders: Sequence[str]) -> list[str]:
    """The files with a name that `TraceFiles` gives, each once. Links are not followed."""
    found = {}
    for folder in folders:
        if "://" in folder:
            raise UserError("prune deletes only trace files; give the ClickHouse table a TTL instead")
        if not os.path.isdir(folder):
            raise UserError(f"{folder}: no such folder")
        for path in walk(folder):
            if (
                OUR_NAME.fullmatch(os.path.basename(path))
                and os.path.isfile(path)
                and not os.path.islink(path)
            ):
                found[os.path.realpath(path)] = path
    return list(found.values())


class _Pruner:
    def __init__(self, before_ns: int, warn: Warn, *, dry_run: bool) -> None:
        self._before_ns, self._warn, self._dry_run = before_ns, warn, dry_run
        self._recent: set[str] = set()
        """The traces that have a span which is not old."""
        self._with_old_span: set[str] = set()
        self._with_recent_score: set[str] = set()
        self._removed: set[str] = set()
        self._result = Pruned()

    def prune(self, paths: list[str]) -> Pruned:
        # Recent runs are looked for in all files before anything is removed from one.
        scans = {}
        for path in paths:
            with suppress(FileNotFoundError):
                scans[path] = self._scan(Path(path))
        for path, (traces, damaged_lines) in scans.items():
            if damaged_lines:
                kept = formatting.plural(len(damaged_lines), "damaged line")
                self._warn(f"{path}, line {damaged_lines[0]}: kept {kept} of unknown age")
            try:
                if any(map(self._goes, traces)) or self._is_old(Path(path)):
                    self._prune_file(path)
            except FileNotFoundError:
                pass  # deleted meanwhile
            except OSError as error:
                self._result.errors.append(f"{path}: left as it was: {error.strerror}")
        self._result.runs = len(self._removed)
        return self._result

    def _is_old(self, path: Path) -> bool:
        """Whether the file was last written before the cut-off, which makes all that it holds old."""
        status = path.stat()
        is_new_and_empty = not status.st_size and status.st_mtime_ns > time.time_ns() - _EMPTY_FILE_KEPT_NS
        return status.st_mtime_ns < self._before_ns and not is_new_and_empty

    def _goes(self, trace: str) -> bool:
        if trace in self._recent:
            return False
        return trace in self._with_old_span or trace not in self._with_recent_score

    def _scan(self, path: Path) -> tuple[set[str], list[int]]:
        """Note the ages in the file. Returns the traces that it may lose, and the damaged lines' numbers."""
        traces: set[str] = set()
        damaged_lines: list[int] = []
        file_is_old = self._is_old(path)
        for number, (line, request) in enumerate(_lines(path), 1):
            if request is None:
                if line.endswith(b"\n") and not file_is_old:
                    damaged_lines.append(number)
                continue
            for span in request.spans():
                if (
                    file_is_old
                    or 0 < max(span.start_time_unix_nano, span.end_time_unix_nano) < self._before_ns
                ):
                    self._with_old_span.add(span.trace_id)
                    traces.add(span.trace_id)
                else:
                    self._recent.add(span.trace_id)
            for score in request.scores():
                traces.add(score.trace_id)
                given_ns = score.time_unix_nano or score.observed_time_unix_nano
                if not (file_is_old or 0 < given_ns < self._before_ns):
                    self._with_recent_score.add(score.trace_id)
        return traces, damaged_lines

    def _prune_file(self, label: str) -> None:
        with nullcontext(Path(label)) if self._dry_run else taken_from_writer(Path(label)) as path:
            if not self._is_old(path):
                self._scan(path)  # it may have grown
            size, lost = path.stat().st_size, _Lost()
            kept = sum(map(len, self._kept_lines(path, lost)))
            if kept and kept == size:
                return
            if not self._dry_run:
                if kept:
                    rewrite(path, self._kept_lines(path, _Lost()))
                else:
                    path.unlink()
        (self._result.trimmed if kept else self._result.files).append(label)
        self._result.bytes += size - kept
        self._result.scores += lost.scores
        self._removed |= lost.traces

    def _kept_lines(self, path: Path, lost: _Lost) -> Iterator[bytes]:
        """The file's lines without the old runs and their scores, which are added to `lost`."""
        file_is_old = self._is_old(path)
        for line, request in _lines(path):
            of_spans = {span.trace_id for span in request.spans()} if request else set()
            of_scores = [score.trace_id for score in request.scores()] if request else []
            traces = of_spans.union(of_scores)
            old = set(filter(self._goes, traces))
            lost.traces |= old & of_spans
            lost.scores += sum(trace in old for trace in of_scores)
            if not traces:
                if line.strip() and not file_is_old:
                    yield line
            elif not old:
                yield line
            elif old != traces:
                yield _without(line, old)


def _lines(path: Path) -> Iterator[tuple[bytes, _Request | None]]:
    """Each line with what it holds, or with `None` if it is damaged."""
    with path.open("rb") as file:
        for line in file:
            try:
                request = _decoder.decode(line.removeprefix(codecs.BOM_UTF8).strip() or b"{}")
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                request = None
            yield line, request


def _without(line: bytes, traces: set[str]) -> bytes:
    """The line without these traces' spans and scores, and the resources and scopes that are left empty."""

    # The values that stay are copied byte for byte.
    def filtered(text: bytes | msgspec.Raw, depth: int) -> msgspec.Raw | None:
        fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        if depth == len(_LISTS):
            return (
                None
                if msgspec.json.decode(fields.get("traceId", b'""')) in traces
                else msgspec.Raw(bytes(text))
            )
        kept = {
            key: [
                rest
                for item in msgspec.json.decode(fields[key], type=list[msgspec.Raw])
                if (rest := filtered(item, depth + 1)) is not None
            ]
            for key in fields.keys() & _LISTS[depth]
        }
        return msgspec.Raw(msgspec.json.encode({**fields, **kept})) if any(kept.values()) else None

    return bytes(filtered(line.removeprefix(codecs.BOM_UTF8), 0) or b"") + b"\n"
