"""A cache's manifest: the files whose text may be anywhere in its bytes, and what they held.

It is written before the files are read, so it also covers what a failed or killed command left behind.
It lies beside the database, so any command can check it without opening that.
"""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from samespan_analysis.store.files.locations import FileStat, FoundFile
from samespan_core.base.files import replacing

_NAME = "manifest.json"
CHECKED_BYTES = 64 * 2**20
"""The checksum covers this much of each end of a file."""


class Entry(NamedTuple):
    stat: FileStat
    checksum: int


Manifest = dict[str, Entry]
"""By real path."""


def read_manifest(folder: Path) -> Manifest | None:
    """The manifest in a cache's folder, or `None` if it is missing or damaged."""
    try:
        # The standard library's JSON can hold a file name that is not valid text.
        return msgspec.convert(json.loads((folder / _NAME).read_bytes()), Manifest)
    except (OSError, ValueError, msgspec.ValidationError):
        return None


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with replacing(folder / _NAME) as file:
        file.write(json.dumps(manifest).encode())


def manifest_of(found: Mapping[str, FoundFile], former: Manifest) -> Manifest:
    """The manifest of these files. `former` saves reading those that have not changed."""
    return {
        path: former[path]
        if path in former and former[path].stat == file.stat
        else Entry(file.stat, _checksum(path, file.stat.size))
        for path, file in found.items()
    }


def lost_files(manifest: Manifest) -> Iterator[str]:
    """The files that were deleted or rewritten since. One that only grew is not among them."""
    for path, (then, checksum) in manifest.items():
        try:
            now = FileStat.of(os.stat(path))
        except (OSError, UnicodeEncodeError):  # the second: a name that was saved under another locale
            yield path
            continue
        if now == then:
            continue
        # A file that is too large to check whole counts as rewritten if it changed without growing.
        least_size = then.size + (then.size > 2 * CHECKED_BYTES)
        if now.inode != then.inode or now.size < least_size or _checksum(path, then.size) != checksum:
            yield path


def _checksum(path: str, size: int) -> int:
    """The CRC-32 of a file's first `size` bytes, or -1 if it cannot be read."""
    checksum = 0
    head = min(size, CHECKED_BYTES)
    try:
        with open(path, "rb") as file:
            for start, end in ((0, head), (max(head, size - CHECKED_BYTES), size)):
                file.seek(start)
                for offset in range(start, end, 2**20):
                    checksum = zlib.crc32(file.read(min(2**20, end - offset)), checksum)
    except OSError:
        return -1
    return checksum
