"""One process's series of trace files.

`samespan prune` and `erase` rename a file before they rewrite it, and then wait for the file's lock. So a
writer holds that lock while it appends, and checks under the lock that the file still has its name.
"""

import errno
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from samespan_core.export.encryption import Recipients
from samespan_core.export.otlp_json import Line

if sys.platform != "win32":
    import fcntl
    import resource

DEFAULT_FILE_BYTES = 64 * 2**20
# Log shippers cut long lines, often at 1 MiB.
_LINE_BYTES = 1_000_000
# After each system call the writer waits its turn for the interpreter, so a backlog goes out in large writes.
_WRITE_BYTES = 8 * 2**20
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


def make_directory(directory: Path) -> None:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextmanager
def folder_lock(directory: Path, *, wait: bool) -> Iterator[bool]:
    """The lock of whoever rewrites files in the folder. Gives False if it cannot be had."""
    if sys.platform == "win32":
        yield False
        return
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        is_locked = False
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            is_locked = True
        yield is_locked
    finally:
        _unlock(descriptor)
        os.close(descriptor)


class TraceFiles:
    """Appends whole lines to the current file, and starts a new one when that is full or gone.

    No file stays open between writes: a fork inherits none, and a file may be moved or deleted at any time.
    """

    recipients: Recipients | None = None

    def __init__(self, directory: Path, max_file_bytes: int) -> None:
        self.directory = directory
        self.max_file_bytes = max_file_bytes
        self._start_in_this_process()

    def _start_in_this_process(self) -> None:
        self._lock = threading.Lock()
        self._path: Path | None = None
        self._pid = os.getpid()

    def capacity(self) -> int:
        """The most bytes that a file takes: `max_file_bytes`, or less under `ulimit -f`."""
        if sys.platform != "win32" and (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) >= 0:
            return min(limit, self.max_file_bytes)
        return self.max_file_bytes

    def line_bytes(self) -> int:
        """The longest line of several spans."""
        return min(_LINE_BYTES, self.capacity())

    def groups(self, lines: Sequence[Line]) -> Iterator[list[Line]]:
        """Consecutive lines that fit one `append`. A longer line is a group of its own."""
        group: list[Line] = []
        size, max_bytes = 0, min(_WRITE_BYTES, self.capacity())
        for line in lines:
            if group and size + len(line.data) > max_bytes:
                yield group
                group, size = [], 0
            group.append(line)
            size += len(line.data)
        if group:
            yield group

    def append(self, lines: Sequence[Line]) -> None:
        """Write all of the lines, or raise OSError and leave none of them."""
        if self._pid != os.getpid():
            self._start_in_this_process()
        with self._lock:
            self._write(b"".join(line.data for line in lines))

    def _write(self, lines: bytes) -> None:
        try:
            self._append(lines)
        except OSError as error:
            # A file system can have a size limit of its own. Then the current file has been given up.
            if error.errno != errno.EFBIG or self._path is not None:
                raise
            self._append(lines)

    def _append(self, lines: bytes) -> None:
        path, descriptor = self._open(len(lines))
        # The file is used again only once it is known to end in a whole line.
        self._path = None
        with open(descriptor, "ab", buffering=0) as file:
            size = os.fstat(descriptor).st_size
            try:
                rest = memoryview(lines)
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError as error:
                with suppress(OSError):
                    file.truncate(size)
                    if not (size and error.errno == errno.EFBIG):
                        self._path = path
                raise
            finally:
                _unlock(descriptor)
        self._path = path

    def _new_path(self, suffix: str) -> Path:
        now = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
        return self.directory / f"samespan-{now}-{self._pid}-{os.urandom(4).hex()}{suffix}"

    def _open(self, room: int) -> tuple[Path, int]:
        if self._path is not None:
            # It may be gone, or belong to the user that this process was before it gave up its rights.
            with suppress(FileNotFoundError, PermissionError):
                size = self._path.stat().st_size
                if size == 0 or size + room <= self.capacity():
                    descriptor = os.open(self._path, _APPEND)
                    if _lock(descriptor) and _is_named(descriptor, self._path):
                        return self._path, descriptor
                    _unlock(descriptor)
                    os.close(descriptor)
        make_directory(self.directory)
        path = self._new_path(".jsonl")
        descriptor = os.open(path, _APPEND | os.O_CREAT | os.O_EXCL, 0o600)
        # No check is needed here: prune leaves a new, empty file alone.
        _lock(descriptor)
        return path, descriptor


def _lock(descriptor: int) -> bool:
    """Lock the file without waiting. False if another process holds the lock.

    Windows needs none, because an open file cannot be renamed there.
    """
    if sys.platform != "win32":
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # A file system without locks is still written to.
            return not isinstance(error, BlockingIOError)
    return True


def _unlock(descriptor: int) -> None:
    """Release the lock. Closing would not, if a fork has copied the descriptor meanwhile."""
    if sys.platform != "win32":
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)


def _is_named(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except OSError:
        return False
