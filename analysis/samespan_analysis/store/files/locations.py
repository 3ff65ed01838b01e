"""Finds the trace files that the user means."""

import functools
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from samespan_analysis.base.errors import UserError

# Rotation adds a number or a date, before or after compressing.
_TRACE_NAME = re.compile(
    r".*\.(?:jsonl?|ndjson|pb|binpb|otlp|parquet)(?:[-._][0-9][-0-9_:TZ]*+|\.(?:gz|zstd?|age))*", re.I
)
_OTHER_NAME = re.compile(
    r".*\.(?:md|rst|html|css|js|ts|pyc?|ipynb|sh|toml|ya?ml|ini|cfg|lock|png|jpe?g|gif|svg|pdf)", re.I
)
_MAX_NAMED = 10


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


Look = Callable[[], dict[str, FoundFile]]
"""Lists the files as they are now."""


def is_stream(location: str) -> bool:
    """Whether this is standard input or a pipe, which can be read only once."""
    return location == "-" or Path(location).is_fifo() or location == "/dev/stdin"


def copy_stream(location: str, target: Path) -> None:
    if location == "-" and sys.stdin.isatty():
        raise UserError("- reads standard input, but nothing is piped in")
    stream: Any
    with (
        target.open("wb") as copy,
        nullcontext(sys.stdin.buffer) if location == "-" else open(location, "rb") as stream,
    ):
        # `read` would wait for more without acting on a signal that came meanwhile.
        while piece := stream.read1(2**16):
            copy.write(piece)


def find_files(locations: Sequence[str], *, allow_missing: bool) -> dict[str, FoundFile]:
    """The files at these locations, by real path, so that a file reached in two ways is read once."""
    found: dict[str, FoundFile] = {}
    # An encrypted folder has thousands of files, and this is the slowest step for each.
    real_folder = functools.cache(os.path.realpath)
    for location in locations:
        named = not os.path.isdir(location)
        if named and not os.path.isfile(location) and not allow_missing:
            raise UserError(f"{location}: no such file or folder")
        for path in [location] if named else _walk(location):
            try:
                folder, name = os.path.split(path)
                real, status = os.path.join(real_folder(folder), name), os.lstat(path)
                if stat.S_ISLNK(status.st_mode):
                    real, status = os.path.realpath(path), os.stat(path)
            except FileNotFoundError:
                continue
            if stat.S_ISREG(status.st_mode):
                found[real] = FoundFile(path, named, FileStat.of(status))
    return found


def no_trace_files(locations: Sequence[str]) -> UserError:
    kinds = ".json, .jsonl, .ndjson, .pb, .binpb, .otlp or .parquet, also rotated or as .gz, .zst or .age"
    return UserError(
        "; ".join([f"no trace files ({kinds}) in {', '.join(locations)}", *passed_over(locations, {})])
    )


def passed_over(locations: Sequence[str], found: Mapping[str, FoundFile]) -> list[str]:
    """For each folder, a message that names what is in it and might hold traces, but was not looked at."""
    messages = []
    for location in filter(os.path.isdir, dict.fromkeys(locations)):
        names = [
            os.path.relpath(path, location)
            for path, is_read in _entries(location)
            if not is_read and not is_other_kind(path) and not _is_covered(path, locations, found)
        ]
        if names:
            more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
            messages.append(
                f"{location}: skipped {', '.join(names[:_MAX_NAMED])}{more}; to read one, give it as a source"
            )
    return messages


def is_hidden(name: str) -> bool:
    """At the top of a volume is a `lost+found`, which only root can open."""
    return name.startswith(".") or name == "lost+found"


def is_trace_name(path: str) -> bool:
    return _TRACE_NAME.fullmatch(path) is not None


def is_other_kind(path: str) -> bool:
    """Whether the name is that of a document, an image or code, in which nobody expects traces."""
    return _OTHER_NAME.fullmatch(path) is not None


def _walk(top: str) -> Iterator[str]:
    """The files in a folder whose names are those of trace files."""
    return (path for path, is_read in _entries(top) if is_read)


def _entries(top: str) -> Iterator[tuple[str, bool]]:
    """Each file or link to a folder that is not hidden, and whether it is to be read."""
    for folder, folders, files in os.walk(top, onerror=_unless_gone):
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        for name in sorted(files):
            if not is_hidden(name):
                yield os.path.join(folder, name), is_trace_name(name)
        for name in folders:
            if os.path.islink(path := os.path.join(folder, name)):
                yield path, False


def _is_covered(path: str, locations: Sequence[str], found: Mapping[str, FoundFile]) -> bool:
    """Whether it is read after all, by another way to it."""
    real = os.path.realpath(path)
    if os.path.isdir(real):
        return any(Path(real).is_relative_to(os.path.realpath(location)) for location in locations)
    return real in found


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
