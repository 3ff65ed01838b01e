"""Rewrites one of our trace files while a program may still be appending to it.

The file is renamed first. A writer opens its file by name for each line, so it goes on in a new one. A line
that was already under way is waited for. At every moment the spans are in a file with one of our names, so a
kill loses none.
"""

import errno
import io
import os
import re
import secrets
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from samespan_analysis.ingest.formats.decryption import Identities, is_encrypted
from samespan_analysis.store.removal.folders import OUR_NAME
from samespan_core.base.files import replacing
from samespan_core.export.encryption import Recipients

if sys.platform != "win32":
    import fcntl

WAIT_SECONDS = 10.0
_GRACE_SECONDS = 1.0
# A header may also have made-up entries, which keep readers tolerant of unknown ones.
_RECIPIENT = re.compile(rb"^-> (?!\S*-grease\b)", re.MULTILINE)


class FileBusyError(OSError):
    """A program keeps the file open for writing."""


@contextmanager
def taken_from_writer(path: Path) -> Iterator[Path]:
    """Rename the file for the block, so that nothing writes to it. Gives the path that it has meanwhile."""
    name = OUR_NAME.fullmatch(path.name)
    assert name is not None
    taken = path.with_name(f"{name[1]}-{secrets.token_hex(4)}.jsonl")
    try:
        path.rename(taken)
        _wait_for_writers(taken)
        yield taken
    finally:
        with suppress(FileNotFoundError):
            taken.rename(path)


def rewrite(path: Path, lines: Iterable[bytes]) -> None:
    """Replace the file's lines, all or nothing. It keeps its owner, its mode and its time of last write."""
    status = path.stat()
    with replacing(path) as file:
        file.writelines(lines)
        file.flush()
        if sys.platform != "win32":
            os.fchmod(file.fileno(), status.st_mode & 0o777)
            if os.fstat(file.fileno()).st_uid != status.st_uid:
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            else:
                with suppress(PermissionError):  # a group that the owner is not in
                    os.fchown(file.fileno(), -1, status.st_gid)
        os.fsync(file.fileno())
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def recipients_of(path: Path, identities: Identities) -> Recipients | None:
    """The keys that the file is encrypted to, or `None` if it is plain. Raises `OSError` if they are unknown.

    Its header has only their number. The file lists them, unless it was encrypted by hand.
    """
    with path.open("rb") as file:
        if not is_encrypted(start := file.read(2**16)):
            return None
        file.seek(0)
        listed = Recipients.listed_in(io.BytesIO(identities.decrypt(file, str(path))).readline())
        own = identities.public_keys_of(file)
    count = len(_RECIPIENT.findall(start.partition(b"\n--- ")[0]))
    if listed and len(listed.keys) == count and set(own) <= set(listed.keys):
        return listed
    if len(own) == count:
        return Recipients(own)
    raise OSError(errno.EINVAL, "it does not say whom to encrypt it to again; give the --identity of each")


def _wait_for_writers(path: Path) -> None:
    """Wait until no line is under way. On Windows none is, or the file could not have been renamed."""
    if sys.platform == "win32":
        return
    deadline = time.monotonic() + WAIT_SECONDS
    with path.open("rb") as file:
        while _is_locked(file.fileno()) or (is_open := _is_open_for_writing(file.fileno())):
            if time.monotonic() > deadline:
                raise FileBusyError(errno.EBUSY, "a program keeps it open for writing")
            time.sleep(0.01)
    if is_open is None and time.time() - path.stat().st_mtime < 86_400:
        time.sleep(_GRACE_SECONDS)


def _is_locked(descriptor: int) -> bool:
    """Whether a writer holds the lock that `TraceFiles` takes for each line."""
    if sys.platform != "win32":
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False


def _is_open_for_writing(descriptor: int) -> bool | None:
    """Whether any process has the file open for writing, or `None` if the system cannot tell.

    Linux refuses a read lease on such a file. This finds the writers of earlier releases, which take no lock.
    """
    if sys.platform != "linux":
        return None
    try:
        # An open during the lease sends us a signal. The usual one, SIGIO, would end this process.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return True if isinstance(error, BlockingIOError) else None
    return False
