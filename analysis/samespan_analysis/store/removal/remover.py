"""Takes chosen spans and scores out of our own files."""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from samespan_analysis.ingest.formats.decryption import SUFFIX, Identities
from samespan_analysis.store.removal.rewriting import recipients_of, rewrite, taken_from_writer
from samespan_analysis.store.removal.stored_lines import StoredScore, StoredSpan, read_lines, without


@dataclass
class Removed:
    """What was removed, or would be."""

    files: list[str] = field(default_factory=list)
    """The files that were deleted."""
    trimmed: list[str] = field(default_factory=list)
    """The files that lost some runs and kept others."""
    runs: int = 0
    scores: int = 0
    bytes: int = 0
    errors: list[str] = field(default_factory=list)
    """One message for each file that had to be left as it was."""


class Choice(Protocol):
    """What is to be removed."""

    tops: set[tuple[str, str]]
    """The trace id and span id of each run's top span, by which the removed runs are counted."""

    def goes(self, item: StoredSpan | StoredScore) -> bool: ...

    def start_file(self, path: Path) -> Callable[[bytes], bool]:
        """Called once nothing writes to the file. Gives the test of whether a line goes that has no item."""


@dataclass
class _Loss:
    runs: set[tuple[str, str]] = field(default_factory=set)
    scores: set[int] = field(default_factory=set)
    lines: int = 0


class Remover:
    def __init__(self, choice: Choice, identities: Identities | None, *, dry_run: bool) -> None:
        self._choice, self._identities, self._dry_run = choice, identities, dry_run
        self._lost = _Loss()
        self.result = Removed()

    def remove_from(self, label: str) -> None:
        """Call it under the folder's lock. If the file has to stay as it was, `result` gets an error."""
        try:
            is_appended_to = not (self._dry_run or label.endswith(SUFFIX))
            with taken_from_writer(Path(label)) if is_appended_to else nullcontext(Path(label)) as path:
                self._remove(path, label)
        except FileNotFoundError:
            pass  # deleted meanwhile
        except OSError as error:
            self.note_error(label, error)

    def note_error(self, label: str, error: OSError) -> None:
        self.result.errors.append(f"{label}: left as it was: {error.strerror}")

    def _remove(self, path: Path, label: str) -> None:
        line_goes, size, lost = self._choice.start_file(path), os.path.getsize(path), _Loss()
        kept = sum(map(len, self._kept_lines(path, line_goes, lost)))
        if kept and not lost.lines:
            return
        if kept:
            lines = self._kept_lines(path, line_goes, _Loss())
            if self._identities and (recipients := recipients_of(path, self._identities)):
                encrypted = recipients.encrypt(b"".join(lines))
                lines, kept = iter([encrypted]), len(encrypted)
            if not self._dry_run:
                rewrite(path, lines)
        elif not self._dry_run:
            path.unlink()
        (self.result.trimmed if kept else self.result.files).append(label)
        self._lost.runs |= lost.runs
        self._lost.scores |= lost.scores
        self.result.runs, self.result.scores = len(self._lost.runs), len(self._lost.scores)
        self.result.bytes += max(size - kept, 0)

    def _kept_lines(self, path: Path, line_goes: Callable[[bytes], bool], lost: _Loss) -> Iterator[bytes]:
        """The file's lines without what goes, which is added to `lost`."""
        goes = self._choice.goes
        for line, held in read_lines(path, self._identities):
            spans, scores = (held.spans(), held.scores()) if held else ([], [])
            gone_spans, gone_scores = list(filter(goes, spans)), list(filter(goes, scores))
            if not (gone_spans or gone_scores or (not spans and not scores and line_goes(line))):
                if line.strip():
                    yield line
                continue
            lost.runs |= {(span.trace_id, span.span_id) for span in gone_spans} & self._choice.tops
            lost.scores.update(score.fingerprint for score in gone_scores)
            lost.lines += 1
            if (gone_spans, gone_scores) != (spans, scores):
                yield without(line, goes)
