"""Goes through folders of trace files so that nobody else moves lines from file to file meanwhile."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from samespan_analysis.base.errors import UserError
from samespan_analysis.store.files.locations import is_hidden
from samespan_core.base.files import DRAFT_PREFIX
from samespan_core.export.files import folder_lock

OUR_NAME = re.compile(r"(samespan-[0-9]{8}T[0-9]{6}-[0-9]+)-[0-9a-f]+\.jsonl(?:\.age)?")


def check_folders(folders: Sequence[str]) -> None:
    for folder in folders:
        if not os.path.isdir(folder):
            raise UserError(f"{folder}: no such folder")


def is_ours(path: str) -> bool:
    """Whether it is a file, and no link, with a name that `TraceFiles` gives."""
    has_name = OUR_NAME.fullmatch(os.path.basename(path)) is not None
    return has_name and os.path.isfile(path) and not os.path.islink(path)


def locked_files(
    tops: Sequence[str], *, remove_drafts: bool, on_error: Callable[[str, OSError], None]
) -> Iterator[str]:
    """Each file and link that is not hidden, once. Its folder is locked until the next folder's turn.

    The lock keeps out other commands that rewrite files, and a writer that would merge encrypted ones. So a
    draft that is there was left by a kill, or is one that its writer will write again.
    """
    seen: set[str] = set()
    pending = list(reversed(tops))
    while pending:
        if (real := os.path.realpath(folder := pending.pop())) in seen:
            continue
        seen.add(real)
        try:
            with folder_lock(Path(folder), wait=True):
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
                for entry in entries:
                    if remove_drafts and entry.name.startswith(DRAFT_PREFIX):
                        try:
                            Path(entry.path).unlink(missing_ok=True)
                        except OSError as error:
                            on_error(entry.path, error)
                shown = [entry for entry in entries if not is_hidden(entry.name)]
                pending += [entry.path for entry in reversed(shown) if entry.is_dir(follow_symlinks=False)]
                yield from (entry.path for entry in shown if not entry.is_dir(follow_symlinks=False))
        except FileNotFoundError:
            pass  # deleted meanwhile
        except OSError as error:
            on_error(folder, error)
