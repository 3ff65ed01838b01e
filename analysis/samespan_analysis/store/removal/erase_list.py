"""The spans and scores that `erase` has chosen, which it saves until all of them are gone.

Only some spans of a run may name its user. Once they are removed, a second try after a kill, or after a file
that could not be cleaned, would not find the rest. The saved list has hashes, and no id or text.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.erasure import Share, Subject
from samespan_analysis.model.scores import Score
from samespan_analysis.model.spans import Span
from samespan_analysis.store.removal.stored_lines import StoredScore, StoredSpan, is_half_written
from samespan_core.base.files import replacing
from samespan_core.export.files import folder_lock

_TRACE_ID = re.compile(rb"\b[0-9a-fA-F]{32}\b")

_Item = StoredSpan | StoredScore | Span | Score


class EraseList:
    """A `Choice`: the share of each trace, and what an unfinished erase of the subject left in these folders.

    That is read after the shares were found, so it covers what another erase has removed meanwhile.
    """

    def __init__(self, subject: Subject, shares: Mapping[str, Share], folders: Sequence[str]) -> None:
        self.subject = subject
        self.tops = {(trace_id, run.span_id) for trace_id, share in shares.items() for run in share.runs}
        self._paths = [Path(folder, f".samespan-erasing-{_hash(*subject)}") for folder in folders]
        spellings = f'"{subject.id}"', json.dumps(subject.id), json.dumps(subject.id, ensure_ascii=False)
        self._quoted_ids = {text.encode() for text in spellings}
        self._hashes = set(map(_hash, shares))
        for trace_id, share in shares.items():
            self._hashes.update(_hash(trace_id, span_id) for span_id in share.span_ids)
            self._hashes.update(_hash(trace_id, score.span_id or "", score.time_ns) for score in share.scores)
        for path in self._paths:
            with suppress(FileNotFoundError):
                self._hashes.update(path.read_text("ascii", "replace").split())

    def touches(self, trace_id: str) -> bool:
        return _hash(trace_id) in self._hashes

    def goes(self, item: _Item) -> bool:
        if _hash(item.trace_id, item.span_id or "") in self._hashes:
            return True
        if isinstance(item, StoredSpan | Span):
            return False
        return _hash(item.trace_id, item.span_id or "", item.time_ns) in self._hashes

    def count_in(self, lists: Iterable[Iterable[_Item]]) -> int:
        """How many of these spans and scores go."""
        return sum(self.goes(item) for items in lists for item in items)

    def is_mentioned_in(self, data: bytes) -> bool:
        """Whether bytes that cannot be read as traces have the subject's id, or that of one of its traces."""
        return any(one in data for one in self._quoted_ids) or any(
            self.touches(one.decode().lower()) for one in _TRACE_ID.findall(data)
        )

    def line_goes(self, line: bytes) -> bool:
        """Any other damaged line may hold others' runs, or be only a piece of the subject's."""
        return is_half_written(line) and self.is_mentioned_in(line)

    def start_file(self, path: Path) -> Callable[[bytes], bool]:
        return self.line_goes

    def save(self) -> None:
        for path in self._paths if self._hashes else ():
            try:
                # Without the lock, another prune or erase would remove the draft.
                with folder_lock(path.parent, wait=True), replacing(path) as file:
                    file.write("\n".join(sorted(self._hashes)).encode())
            except OSError as error:
                raise UserError(
                    f"cannot write in {path.parent}: {error.strerror}; nothing was erased"
                ) from None

    def discard(self) -> None:
        for path in self._paths:
            path.unlink(missing_ok=True)


def _hash(*parts: object) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:32]
