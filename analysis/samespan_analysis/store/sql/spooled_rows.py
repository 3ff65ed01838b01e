"""Rows that are fetched at once and read later, so that a slow reader holds no connection."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from samespan_analysis.base.errors import UserError

_MEMORY_BYTES = 16 * 2**20


def spooled(blocks: Iterable[Sequence[Sequence[Any]]], *, spill: bool = True) -> Iterator[Sequence[Any]]:
    """Take all blocks of rows now. Past `_MEMORY_BYTES` they may `spill` to a file that has no name."""
    file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES if spill else 0)  # noqa: SIM115 (`_read` closes it)
    rows = _read(file)
    next(rows)  # from here on, dropping `rows` closes the file
    try:
        for block in blocks:
            pickle.dump(block, file, pickle.HIGHEST_PROTOCOL)
    except OSError as error:
        raise UserError(
            f"cannot write a temporary file: {error.strerror}; make room, or set TMPDIR"
        ) from None
    return rows


def _read(file: IO[bytes]) -> Iterator[Sequence[Any]]:
    with file:
        yield ()
        end = file.tell()
        file.seek(0)
        while file.tell() < end:
            yield from pickle.load(file)
