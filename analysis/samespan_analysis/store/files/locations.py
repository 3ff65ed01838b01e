"""Finds the trace files that the user means."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from samespan_analysis.base.errors import UserError

_SUFFIXES = tuple(kind + packed for kind in (".json", ".jsonl", ".ndjson") for packed in ("", ".gz"))


class FileStat(NamedTuple):
    """What the file system says of a file. Any write changes it."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int

    @classmethod
    def of(cls, status: os.stat_result) -> "FileStat":
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


class FoundFile(NamedTuple):
    label: str
    """Its path as the user would write it."""
    named: bool
    """Whether the user named this file, and not just its folder."""
    stat: FileStat


def is_stream(location: str) -> bool:
    """Whether this is standard input or a pipe, which can be read only once."""
    return location == "-" or Path(location).is_fifo() or location == "/dev/stdin"


def copy_stream(location: str, target: Path) -> None:
    if location == "-" and sys.stdin.isatty():
        raise UserError("- reads standard input, but nothing is piped in")
    with target.open("wb") as copy:
        if location == "-":
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with open(location, "rb") as stream:
                shutil.copyfileobj(stream, copy)


def find_files(locations: Sequence[str], *, allow_missing: bool) -> dict[str, FoundFile]:
    """The files at these locations, by real path, so that a file reached in two ways is read once."""
    found: dict[str, FoundFile] = {}
    for location in locations:
        named = not os.path.isdir(location)
        if named and not os.path.isfile(location) and not allow_missing:
            raise UserError(f"{location}: no such file or folder")
        for path in [location] if named else walk(location):
            try:
                status = os.stat(path)
            except FileNotFoundError:
                continue
            if stat.S_ISREG(status.st_mode):
                found[os.path.realpath(path)] = FoundFile(path, named, FileStat.of(status))
    return found


def walk(top: str) -> Iterator[str]:
    for folder, folders, files in os.walk(top, onerror=_unless_gone):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                yield os.path.join(folder, name)


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
