"""Removes old runs from the trace files that samespan wrote."""

import codecs
import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from samespan_analysis.base import formatting
from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Warn
from samespan_analysis.store.files.line_ages import ScoreAge, SpanAge, read_lines
from samespan_analysis.store.files.locations import walk
from samespan_analysis.store.files.old_runs import OldRuns
from samespan_analysis.store.files.rewriting import OUR_NAME, rewrite, taken_from_writer
from samespan_analysis.store.files.stale_copies import remove_stale_copies

_LISTS = ({"resourceSpans", "resourceLogs"}, {"scopeSpans", "scopeLogs"}, {"spans", "logRecords"})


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
    runs: set[tuple[str, str]] = field(default_factory=set)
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
        self._old, self._warn, self._dry_run = OldRuns(before_ns), warn, dry_run
        self._removed: set[tuple[str, str]] = set()
        self._result = Pruned()

    def prune(self, paths: list[str]) -> Pruned:
        # Recent runs are looked for in all files before anything is removed from one.
        files = {}
        for path in paths:
            with suppress(FileNotFoundError):
                files[path], damaged_lines = self._old.scan(Path(path))
                if damaged_lines:
                    kept = formatting.plural(len(damaged_lines), "damaged line")
                    self._warn(f"{path}, line {damaged_lines[0]}: kept {kept} of unknown age")
        self._old.find_runs(files)
        for path, traces in files.items():
            try:
                if any(map(self._old.loses_something, traces)) or self._old.is_old_file(Path(path)):
                    self._prune_file(path)
            except FileNotFoundError:
                pass  # deleted meanwhile
            except OSError as error:
                self._result.errors.append(f"{path}: left as it was: {error.strerror}")
        self._result.runs = len(self._removed)
        return self._result

    def _prune_file(self, label: str) -> None:
        with nullcontext(Path(label)) if self._dry_run else taken_from_writer(Path(label)) as path:
            if not self._old.is_old_file(path):
                self._old.scan(path)  # it may have grown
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
        self._removed |= lost.runs

    def _kept_lines(self, path: Path, lost: _Lost) -> Iterator[bytes]:
        """The file's lines without the old runs and their scores, which are added to `lost`."""
        file_is_old = self._old.is_old_file(path)
        for line, ages in read_lines(path):
            spans, scores = (ages.spans(), ages.scores()) if ages else ([], [])
            old_spans, old_scores = list(filter(self._old.goes, spans)), list(filter(self._old.goes, scores))
            lost.runs |= {(span.trace_id, span.span_id) for span in old_spans} & self._old.tops
            lost.scores += len(old_scores)
            if not spans and not scores:
                if line.strip() and not file_is_old:
                    yield line
            elif not old_spans and not old_scores:
                yield line
            elif (old_spans, old_scores) != (spans, scores):
                yield _without(line, self._old)


def _without(line: bytes, old: OldRuns) -> bytes:
    """The line without its old spans and scores, and the resources and scopes that are left empty."""

    # The values that stay are copied byte for byte.
    def filtered(text: msgspec.Raw, key: str, depth: int) -> msgspec.Raw | None:
        if depth == len(_LISTS):
            kind: type[SpanAge | ScoreAge] = SpanAge if key == "spans" else ScoreAge
            return None if old.goes(msgspec.json.decode(text, type=kind, strict=False)) else text
        fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        kept = {
            key: [
                rest
                for item in msgspec.json.decode(fields[key], type=list[msgspec.Raw])
                if (rest := filtered(item, key, depth + 1)) is not None
            ]
            for key in fields.keys() & _LISTS[depth]
        }
        return msgspec.Raw(msgspec.json.encode({**fields, **kept})) if any(kept.values()) else None

    return bytes(filtered(msgspec.Raw(line.removeprefix(codecs.BOM_UTF8)), "", 0) or b"") + b"\n"
