"""The spans and scores that `erase` has chosen, which it saves until all of them are gone.

Only some spans of a run may name its user. Once they are removed, a second try after a kill, or after a file
that could not be cleaned, would not find the rest. The saved list has hashes, and no id or text.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.erasure import Share, Subject
from samespan_analysis.model.scores import Score
from samespan_analysis.model.spans import Span
from samespan_analysis.store.removal.stored_lines import StoredScore, StoredSpan
from samespan_core.base.files import replacing

_TRACE_ID = re.compile(rb"\b[0-9a-fA-F]{32}\b")


class EraseList:
    """A `Choice`. It starts with what an unfinished erase of the same subject left in these folders."""

    def __init__(self, subject: Subject, folders: Sequence[str]) -> None:
        self._paths = [Path(folder, f".samespan-erasing-{_hash(*subject)}") for folder in folders]
        self._quoted_id = f'"{subject.id}"'.encode()
        self._hashes: set[str] = set()
        self.tops: set[tuple[str, str]] = set()
        for path in self._paths:
            with suppress(FileNotFoundError):
                self._hashes.update(path.read_text("ascii", "replace").split())

    def add(self, trace_id: str, share: Share) -> None:
        self.tops |= {(trace_id, run.span_id) for run in share.runs}
        self._hashes.add(_hash(trace_id))
        self._hashes.update(_hash(trace_id, span_id) for span_id in share.span_ids)
        self._hashes.update(_hash(trace_id, score.span_id or "", score.time_ns) for score in share.scores)

    def touches(self, trace_id: str) -> bool:
        return _hash(trace_id) in self._hashes

    def goes(self, item: StoredSpan | StoredScore | Span | Score) -> bool:
        if _hash(item.trace_id, item.span_id or "") in self._hashes:
            return True
        if isinstance(item, StoredSpan | Span):
            return False
        return _hash(item.trace_id, item.span_id or "", item.time_ns) in self._hashes

    def is_mentioned_in(self, data: bytes) -> bool:
        """Whether bytes that cannot be read as traces have the subject's id, or that of one of its traces."""
        return self._quoted_id in data or any(
            self.touches(one.decode().lower()) for one in _TRACE_ID.findall(data)
        )

    def start_file(self, path: Path) -> Callable[[bytes], bool]:
        return self.is_mentioned_in

    def save(self) -> None:
        for path in self._paths if self._hashes else ():
            try:
                with replacing(path) as file:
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
