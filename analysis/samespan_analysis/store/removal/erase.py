"""Removes the runs of one user or session from the trace files that samespan wrote.

Runs are looked for in every file of the folders, whoever wrote it, since one can be spread over several. What
is still there afterwards, or cannot be looked at, is an error.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from samespan_analysis.ingest.formats.decryption import Identities, KeyNeededError, is_encrypted
from samespan_analysis.ingest.formats.files import Position, UnreadableFileError, open_trace_file
from samespan_analysis.model.erasure import Subject, share_of
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.source import Warn
from samespan_analysis.model.spans import Span
from samespan_analysis.store.files.locations import FileStat, is_other_kind, is_trace_name
from samespan_analysis.store.removal.erase_list import EraseList
from samespan_analysis.store.removal.folders import check_folders, is_ours, locked_files
from samespan_analysis.store.removal.remover import Removed, Remover

_SEARCHED_AT_ONCE = 2**20


@dataclass
class _Seen:
    """What a first look at a file showed."""

    stat: FileStat
    traces: set[str] = field(default_factory=set)
    is_whole: bool = False
    """Whether all of it could be read as traces."""


def erase(
    folders: Sequence[str], subject: Subject, identities: Identities, warn: Warn, *, dry_run: bool
) -> Removed:
    """The caches' copies of the runs are left to the caller."""
    check_folders(folders)
    return _Eraser(folders, subject, identities, warn).erase(dry_run=dry_run)


class _Eraser:
    def __init__(self, folders: Sequence[str], subject: Subject, identities: Identities, warn: Warn) -> None:
        self._folders, self._subject, self._identities, self._warn = folders, subject, identities, warn
        self._chosen = EraseList(subject, folders)
        self._seen: dict[str, _Seen] = {}
        self._errors: dict[str, str] = {}
        """By path."""

    def erase(self, *, dry_run: bool) -> Removed:
        self._choose(self._find_traces())
        if not dry_run:
            self._chosen.save()
        remover = Remover(self._chosen, self._identities, dry_run=dry_run)
        for path in self._files(remove_drafts=not dry_run):
            seen = self._seen.get(path)
            if seen and (
                not seen.is_whole or _is_replaced(path, seen) or any(map(self._chosen.touches, seen.traces))
            ):
                is_rewritten = is_ours(path) and remover.remove_from(path)
                if not is_ours(path) or (is_rewritten and not dry_run):
                    self._check(path)
        remover.result.errors += [f"{path}: {reason}" for path, reason in self._errors.items()]
        if not (dry_run or remover.result.errors):
            self._chosen.discard()
        return remover.result

    def _files(self, *, remove_drafts: bool = False) -> Iterator[str]:
        def note(error: OSError) -> None:
            self._errors[error.filename] = f"not searched: {error.strerror}"

        tops = [Path(folder).resolve() for folder in self._folders]
        for path in locked_files(self._folders, remove_drafts=remove_drafts, on_error=note):
            if os.path.islink(path) and any(map(Path(os.path.realpath(path)).is_relative_to, tops)):
                continue
            if os.path.isdir(path):
                self._errors[path] = "not searched: it is a link to a folder; give that too"
            elif os.path.isfile(path) and not is_other_kind(path):
                yield path

    def _find_traces(self) -> set[str]:
        """The traces in which a span has the subject's id."""
        found = set()
        for path in self._files():
            try:
                seen = self._seen[path] = _Seen(FileStat.of(os.stat(path)))
            except FileNotFoundError:
                continue
            for batch in self._batches(path, seen):
                seen.traces.update(item.trace_id for items in batch for item in items)
                found |= {
                    span.trace_id for span in batch.spans if self._subject.id_on(span) == self._subject.id
                }
        return found

    def _choose(self, traces: set[str]) -> None:
        spans: dict[str, list[Span]] = {}
        scores: dict[str, list[Score]] = {}
        for path in self._files() if traces else ():
            seen = self._seen.get(path)
            if seen and (_is_replaced(path, seen) or not traces.isdisjoint(seen.traces)):
                for batch in self._batches(path, seen):
                    for span in (span for span in batch.spans if span.trace_id in traces):
                        span.attributes, span.events = {}, ()
                        spans.setdefault(span.trace_id, []).append(span)
                    for score in (score for score in batch.scores if score.trace_id in traces):
                        scores.setdefault(score.trace_id, []).append(score)
        for trace_id, its_spans in spans.items():
            self._chosen.add(trace_id, share_of(self._subject, its_spans, scores.get(trace_id, ())))

    def _check(self, path: str) -> None:
        """Note an error if the file has, or may have, something of the subject's."""
        seen, position = self._seen[path], Position()
        batches = self._batches(path, seen, position)
        if any(self._chosen.goes(item) for batch in batches for items in batch for item in items):
            cause = "it is not as samespan wrote it" if is_ours(path) else "samespan did not write it"
            self._errors[path] = f"holds runs that are to be erased, but {cause}"
        elif seen.is_whole or path in self._errors or not os.path.exists(path):
            return
        elif is_ours(path) and position.has_data:
            for message in position.damage(path):
                self._warn(f"{message}; it stays, since it does not name the {self._subject.field}")
        elif reason := self._search(path):
            self._errors[path] = reason

    def _batches(self, path: str, seen: _Seen, position: Position | None = None) -> Iterator[Batch]:
        seen.is_whole, position = False, position or Position()
        try:
            with open_trace_file(Path(path), path, self._identities) as reader:
                yield from (batch for _, batch in reader.pieces(position))
            seen.is_whole = not position.damage(path)
        except (UnreadableFileError, FileNotFoundError):
            pass
        except KeyNeededError:
            if is_trace_name(path):
                raise
        except OSError as error:
            self._errors[path] = f"not searched: {error.strerror}"

    def _search(self, path: str) -> str | None:
        """Why a file that cannot be read whole as traces may hold some of the subject's."""
        with open(path, "rb") as file:
            text = b""
            while piece := file.read(_SEARCHED_AT_ONCE):
                text = text[-1024:] + piece
                if self._chosen.is_mentioned_in(text):
                    return (
                        f"names the {self._subject.field} or one of its traces, but cannot be read as traces"
                    )
                if b"\0" in text or is_encrypted(text):
                    return "not searched: it cannot be read whole as traces or as text"
        return None


def _is_replaced(path: str, seen: _Seen) -> bool:
    """As when its writer has merged other files into it."""
    return os.path.exists(path) and os.stat(path).st_ino != seen.stat.inode
