"""Removes old runs from the trace files that samespan wrote.

A run is old if all of its spans, in any of the files, ended before the cut-off. So no run is left in part.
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


class _Request(OtlpObject):
    """As much of a line as tells the age of its spans."""

    resource_spans: tuple[_ResourceSpans, ...] = ()


_decoder = msgspec.json.Decoder(_Request, strict=False)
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
    bytes: int = 0
    errors: list[str] = field(default_factory=list)
    """One message for each file that had to be left as it was."""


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
        self._removed: set[str] = set()
        self._result = Pruned()

    def prune(self, paths: list[str]) -> Pruned:
        # Recent runs are looked for in all files before anything is removed from one.
        scans = {}
        for path in paths:
            with suppress(FileNotFoundError):
                scans[path] = self._scan(Path(path))
        for path, (old_traces, damaged_lines) in scans.items():
            if damaged_lines:
                kept = formatting.plural(len(damaged_lines), "damaged line")
                self._warn(f"{path}, line {damaged_lines[0]}: kept {kept} of unknown age")
            try:
                if old_traces - self._recent or self._is_old(Path(path)):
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

    def _scan(self, path: Path) -> tuple[set[str], list[int]]:
        """Note the file's recent traces. Returns those with an old span, and the damaged lines' numbers."""
        old_traces: set[str] = set()
        damaged_lines: list[int] = []
        if self._is_old(path):
            return old_traces, damaged_lines
        for number, (line, spans) in enumerate(_lines(path), 1):
            if spans is None and line.endswith(b"\n"):
                damaged_lines.append(number)
            for span in spans or ():
                is_old = 0 < max(span.start_time_unix_nano, span.end_time_unix_nano) < self._before_ns
                (old_traces if is_old else self._recent).add(span.trace_id)
        return old_traces, damaged_lines

    def _prune_file(self, label: str) -> None:
        with nullcontext(Path(label)) if self._dry_run else taken_from_writer(Path(label)) as path:
            self._scan(path)  # it may have grown
            size, removed = path.stat().st_size, set[str]()
            kept = sum(map(len, self._kept_lines(path, removed)))
            if kept and kept == size:
                return
            if not self._dry_run:
                if kept:
                    rewrite(path, self._kept_lines(path, removed))
                else:
                    path.unlink()
        (self._result.trimmed if kept else self._result.files).append(label)
        self._result.bytes += size - kept
        self._removed |= removed

    def _kept_lines(self, path: Path, removed: set[str]) -> Iterator[bytes]:
        """The file's lines without the old runs, whose ids are added to `removed`."""
        file_is_old = self._is_old(path)
        for line, spans in _lines(path):
            traces = {span.trace_id for span in spans or ()}
            old = traces - self._recent
            removed |= old
            if not traces:
                if line.strip() and not file_is_old:
                    yield line
            elif not old:
                yield line
            elif old != traces:
                yield _without(line, old)


def _lines(path: Path) -> Iterator[tuple[bytes, list[_Span] | None]]:
    """Each line with its spans, or with `None` if it is damaged."""
    with path.open("rb") as file:
        for line in file:
            try:
                request = _decoder.decode(line.removeprefix(codecs.BOM_UTF8).strip() or b"{}")
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                yield line, None
            else:
                scopes = (scope for resource in request.resource_spans for scope in resource.scope_spans)
                yield line, [span for scope in scopes for span in scope.spans]


def _without(line: bytes, traces: set[str]) -> bytes:
    """The line without these traces' spans, and without the resources and scopes that this leaves empty."""

    # The values that stay are copied byte for byte.
    def filtered(text: bytes | msgspec.Raw, path: Sequence[str]) -> msgspec.Raw | None:
        fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        if not path:
            return None if msgspec.json.decode(fields["traceId"]) in traces else msgspec.Raw(bytes(text))
        items = msgspec.json.decode(fields.get(path[0], b"[]"), type=list[msgspec.Raw])
        kept = [rest for item in items if (rest := filtered(item, path[1:])) is not None]
        return msgspec.Raw(msgspec.json.encode({**fields, path[0]: kept})) if kept else None

    request = filtered(line.removeprefix(codecs.BOM_UTF8), ("resourceSpans", "scopeSpans", "spans"))
    return bytes(request or b"") + b"\n"
