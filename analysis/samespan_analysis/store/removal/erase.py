"""Removes the runs of one user or session from the trace files that samespan wrote.

Runs are looked for in every file of the folders, whoever wrote it, since one can be spread over several. What
is still there afterwards, or cannot be looked at, is an error.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from samespan_analysis.base import formatting
from samespan_analysis.ingest.formats.decryption import Identities, KeyNeededError
from samespan_analysis.ingest.formats.files import Position, UnreadableFileError, open_trace_file
from samespan_analysis.model.erasure import Share, Subject, share_of
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.source import Warn
from samespan_analysis.model.spans import Span
from samespan_analysis.store.files.locations import FileStat, is_hidden, is_other_kind, is_trace_name
from samespan_analysis.store.removal.erase_list import EraseList
from samespan_analysis.store.removal.folders import check_folders, is_ours, locked_files
from samespan_analysis.store.removal.leftovers import NOT_OURS, LeftoverError, check_other, check_ours
from samespan_analysis.store.removal.remover import Removed, Remover


@dataclass
class _File:
    """What reading a file as traces showed."""

    path: str
    stat: FileStat
    traces: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)
    """The traces in which a span has the subject's id."""
    is_whole: bool = False
    """Whether all of it could be read."""


def erase(
    folders: Sequence[str], subject: Subject, identities: Identities, warn: Warn, *, dry_run: bool
) -> Removed:
    """The caches' copies of the runs are left to the caller."""
    check_folders(folders)
    return _Eraser(folders, subject, identities, warn).erase(dry_run=dry_run)


class _Eraser:
    def __init__(self, folders: Sequence[str], subject: Subject, identities: Identities, warn: Warn) -> None:
        self._folders, self._subject, self._identities, self._warn = folders, subject, identities, warn
        self._known: dict[str, _File] = {}
        self._errors: dict[str, str] = {}
        """By path."""

    def erase(self, *, dry_run: bool) -> Removed:
        chosen = EraseList(self._subject, self._shares(), self._folders)
        if not dry_run:
            chosen.save()
        remover = Remover(chosen, self._identities, dry_run=dry_run)
        for file in self._files(remove_drafts=not dry_run):
            with self._noting_errors(file.path):
                self._clean(file, chosen, remover)
        remover.result.errors += [f"{path}: {reason}" for path, reason in self._errors.items()]
        if not (dry_run or remover.result.errors):
            chosen.discard()
        return remover.result

    def _shares(self) -> dict[str, Share]:
        """By trace."""
        traces = {trace for file in self._files() for trace in file.named}
        spans: dict[str, list[Span]] = {}
        scores: dict[str, list[Score]] = {}
        for file in self._files() if traces else ():
            with self._noting_errors(file.path):
                for batch in () if traces.isdisjoint(file.traces) else self._batches(file.path, Position()):
                    for span in (span for span in batch.spans if span.trace_id in traces):
                        span.attributes, span.events = {}, ()
                        spans.setdefault(span.trace_id, []).append(span)
                    for score in (score for score in batch.scores if score.trace_id in traces):
                        scores.setdefault(score.trace_id, []).append(score)
        return {trace: share_of(self._subject, spans[trace], scores.get(trace, ())) for trace in spans}

    def _clean(self, file: _File, chosen: EraseList, remover: Remover) -> None:
        path, is_touched = file.path, any(map(chosen.touches, file.traces))
        if not is_ours(path):
            if is_touched and any(map(chosen.count_in, self._batches(path, Position()))):
                raise LeftoverError(NOT_OURS)
            check_other(path, chosen, self._identities, is_read=file.is_whole)
        elif is_touched or not file.is_whole:
            remover.remove_from(path)
            # In a file that was whole, it is a line that is being written.
            if (damaged := check_ours(path, chosen, self._identities)) and not file.is_whole:
                kept = formatting.plural(len(damaged), "damaged line")
                self._warn(
                    f"{path}, line {damaged[0]}: kept {kept} with no sign of the {self._subject.field}"
                )

    def _files(self, *, remove_drafts: bool = False) -> Iterator[_File]:
        """Each as it is now. Between two rounds, files are merged, rotated and rewritten by others."""
        for path in locked_files(self._folders, remove_drafts=remove_drafts, on_error=self._note):
            file = None
            with self._noting_errors(path):
                file = self._read(path)
            if file:
                yield file

    def _read(self, path: str) -> _File | None:
        if os.path.islink(path) and self._is_reached(Path(os.path.realpath(path))):
            return None
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            raise LeftoverError("not searched: it is a link to a folder; give that too")
        if not stat.S_ISREG(status.st_mode) or is_other_kind(path):
            return None
        file, position = _File(path, FileStat.of(status)), Position()
        if (known := self._known.get(path)) and known.stat == file.stat:
            return known
        for batch in self._batches(path, position):
            file.traces.update(item.trace_id for items in batch for item in items)
            file.named.update(span.trace_id for span in batch.spans if self._subject.is_on(span))
        file.is_whole = not position.damage(path)
        self._known[path] = file
        return file

    def _is_reached(self, target: Path) -> bool:
        """Whether a link's target has a turn of its own."""
        return not is_other_kind(target.name) and any(
            target.is_relative_to(top) and not any(map(is_hidden, target.relative_to(top).parts))
            for top in (Path(folder).resolve() for folder in self._folders)
        )

    def _batches(self, path: str, position: Position) -> Iterator[Batch]:
        try:
            with open_trace_file(Path(path), path, self._identities) as reader:
                yield from (batch for _, batch in reader.pieces(position))
        except UnreadableFileError as error:
            position.last_fault = error.reason

    @contextmanager
    def _noting_errors(self, path: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            pass  # deleted meanwhile
        except OSError as error:
            self._note(path, error)
        except LeftoverError as error:
            self._errors[path] = str(error)
        except KeyNeededError:
            if is_trace_name(path):
                raise
            self._errors[path] = "not searched: no --identity opens it"

    def _note(self, path: str, error: OSError) -> None:
        self._errors[path] = f"not searched: {error.strerror}"
