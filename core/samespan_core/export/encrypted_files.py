"""One process's series of encrypted trace files.

An age file cannot be appended to, so each write is a file of its own, which appears whole or not at all.
That would be 86,400 files a day. So the lines of the last small ones stay in memory, and are then written
again as one file. A crash in between leaves them twice, and readers count a span once.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from samespan_core.base.files import replacing
from samespan_core.export.encryption import Recipients
from samespan_core.export.files import TraceFiles, folder_lock, make_directory

# pyrage holds the interpreter for 1.7 ms a megabyte.
_FILE_BYTES = 2 * 2**20
MERGED_AT_ONCE = 64
_FEWEST_MERGED = 8
# A file's time of last write stands for the age of its spans when there is no key to read them.
_MERGED_WITHIN_SECONDS = 3600


class _Written(NamedTuple):
    path: Path
    identity: tuple[int, ...]
    time: float
    lines: bytes


class EncryptedFiles(TraceFiles):
    recipients: Recipients

    def __init__(self, directory: Path, max_file_bytes: int, recipients: Recipients) -> None:
        super().__init__(directory, max_file_bytes)
        self.recipients = recipients

    def _start_in_this_process(self) -> None:
        super()._start_in_this_process()
        self._unmerged: list[_Written] = []

    def capacity(self) -> int:
        return max(min(self.recipients.room_in(super().capacity()), _FILE_BYTES), 1)

    def _write(self, lines: bytes) -> None:
        if sum(len(one.lines) for one in self._unmerged) + len(lines) > self.capacity():
            self._merge()
        path, inode = self._create(self.recipients.encrypt(lines))
        # Erase may have rewritten the file already.
        if len(lines) <= self.capacity() // 2 and (identity := _identity(path))[:1] == (inode,):
            self._unmerged.append(_Written(path, identity, time.time(), lines))
        if len(self._unmerged) >= MERGED_AT_ONCE:
            self._merge()

    def _create(self, data: bytes) -> tuple[Path, int]:
        """The path and inode of a new file."""
        # Prune and erase remove drafts, which they cannot tell from those that a kill left.
        for tries_left in reversed(range(5)):
            make_directory(self.directory)
            path = self._new_path(".jsonl.age")
            try:
                with replacing(path) as file:
                    file.write(data)
                    inode = os.fstat(file.fileno()).st_ino
                break
            except FileNotFoundError:
                if not tries_left:
                    raise
        return path, inode

    def _merge(self) -> None:
        """Put the recent files' lines into the first of them. If that fails, the files stay as they are."""
        oldest = time.time() - _MERGED_WITHIN_SECONDS
        written, self._unmerged = [one for one in self._unmerged if one.time > oldest], []
        if len(written) < _FEWEST_MERGED:
            return
        with suppress(OSError), folder_lock(self.directory, wait=False) as is_locked:
            # What was erased, pruned or moved away must not come back.
            unchanged = [one for one in written if is_locked and _identity(one.path) == one.identity]
            if len(unchanged) > 1:
                # Under a name that exists, so that a reader who lists the folder meanwhile misses no line.
                with replacing(unchanged[0].path) as file:
                    file.write(self.recipients.encrypt(b"".join(one.lines for one in unchanged)))
                    file.flush()
                    os.fsync(file.fileno())
                for one in unchanged[1:]:
                    one.path.unlink()


def trace_files(directory: Path, max_file_bytes: int, recipients: Recipients | None) -> TraceFiles:
    if recipients is None:
        return TraceFiles(directory, max_file_bytes)
    return EncryptedFiles(directory, max_file_bytes, recipients)


def _identity(path: Path) -> tuple[int, ...]:
    """Values that change when the file is rewritten. Empty if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns
