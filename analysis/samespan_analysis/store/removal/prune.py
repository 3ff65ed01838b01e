"""Removes old runs from the trace files that samespan wrote."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from samespan_analysis.base import formatting
from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.formats.decryption import Identities
from samespan_analysis.model.source import Warn
from samespan_analysis.store.removal.folders import check_folders, is_ours, locked_files
from samespan_analysis.store.removal.old_runs import OldRuns
from samespan_analysis.store.removal.remover import Removed, Remover


def prune(
    folders: Sequence[str], before_ns: int, identities: Identities | None, warn: Warn, *, dry_run: bool
) -> Removed:
    """Remove the runs that ended before `before_ns`. The caches' copies of them are left to the caller.

    With `identities` as `None`, an encrypted file is not read, and goes whole once its last write is old.
    """
    if any("://" in folder for folder in folders):
        raise UserError("prune deletes only trace files; give the ClickHouse table a TTL instead")
    check_folders(folders)
    old = OldRuns(before_ns, identities)
    # Recent runs are looked for in all files before anything is removed from one.
    traces: dict[str, set[str]] = {}
    inodes: dict[str, int] = {}
    for path in filter(is_ours, locked_files(folders, remove_drafts=False, on_error=_stop)):
        with suppress(FileNotFoundError):
            inodes[path] = os.stat(path).st_ino
            traces[path], damaged_lines = old.scan(Path(path))
            if damaged_lines:
                kept = formatting.plural(len(damaged_lines), "damaged line")
                warn(f"{path}, line {damaged_lines[0]}: kept {kept} of unknown age")
    old.find_runs(traces)

    remover = Remover(old, identities, dry_run=dry_run)
    for path in filter(
        is_ours, locked_files(folders, remove_drafts=not dry_run, on_error=remover.note_error)
    ):
        with suppress(FileNotFoundError):
            if path in traces and (
                any(map(old.loses_something, traces[path]))
                or old.is_old_file(Path(path))
                or os.stat(path).st_ino != inodes[path]
            ):
                remover.remove_from(path)
    return remover.result


def _stop(path: str, error: OSError) -> None:
    """A folder that cannot be read may hold the recent part of a run."""
    raise error
