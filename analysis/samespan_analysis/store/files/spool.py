"""Lists of objects that wait for their turn, in bounded memory."""

import pickle
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from samespan_analysis.base.errors import UserError
from samespan_analysis.store.duckdb.folders import make_private

MEMORY_BYTES = 16 * 2**20


class _OnDisk(NamedTuple):
    offset: int
    size: int


class Spool:
    """Older lists are pickled, and past `MEMORY_BYTES` go to a file with no name in `folder`, if given."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._recent: dict[str, list[Any]] = {}
        self._older: dict[str, list[bytes | _OnDisk]] = {}
        self._bytes = 0
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            with suppress(OSError):  # a write that failed has been reported
                self._file.close()

    def put(self, key: str, items: list[Any]) -> None:
        self._recent.setdefault(key, []).extend(items)

    def make_room(self) -> None:
        """Set aside all that was put so far and not taken."""
        while self._recent:
            key, items = self._recent.popitem()
            data = pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
            if self._folder is not None and self._bytes + len(data) > MEMORY_BYTES:
                kept: bytes | _OnDisk = self._write(data, self._folder)
            else:
                kept, self._bytes = data, self._bytes + len(data)
            self._older.setdefault(key, []).append(kept)

    def take(self, key: str) -> list[Any]:
        """All that was put under `key`, in order."""
        items = []
        for kept in self._older.pop(key, ()):
            if isinstance(kept, bytes):
                self._bytes -= len(kept)
                items += pickle.loads(kept)
            else:
                assert self._file is not None
                self._file.seek(kept.offset)
                items += pickle.loads(self._file.read(kept.size))
        return items + self._recent.pop(key, [])

    def _write(self, data: bytes, folder: Path) -> _OnDisk:
        try:
            if self._file is None:
                make_private(folder)
                self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            offset = self._file.seek(0, 2)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise UserError(
                f"cannot write a temporary file in {folder}: {error.strerror}; "
                "make room there, or set SAMESPAN_CACHE_DIR to another folder"
            ) from None
        return _OnDisk(offset, len(data))
