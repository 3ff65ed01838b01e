"""Deletes our own old trace files, and what the caches hold of them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Warn
from samespan_analysis.store.duckdb.database import Database
from samespan_analysis.store.files.folders import all_caches
from samespan_analysis.store.files.locations import walk
from samespan_analysis.store.files.sync import load_state

_OUR_NAME = re.compile(r"samespan-[0-9]{8}T[0-9]{6}-[0-9]+-[0-9a-f]+\.jsonl")


@dataclass(frozen=True)
class OldFile:
    path: str
    bytes: int
    modified_ns: int


def old_files(folders: Sequence[str], before_ns: int) -> list[OldFile]:
    """A file that was last written before then holds no later span. Links are not followed."""
    found = {}
    for folder in folders:
        if "://" in folder:
            raise UserError("prune deletes only trace files; give the ClickHouse table a TTL instead")
        if not os.path.isdir(folder):
            raise UserError(f"{folder}: no such folder")
        for path in walk(folder):
            if (
                _OUR_NAME.fullmatch(os.path.basename(path))
                and os.path.isfile(path)
                and not os.path.islink(path)
            ):
                status = os.stat(path)
                if status.st_mtime_ns < before_ns:
                    found[os.path.realpath(path)] = OldFile(path, status.st_size, status.st_mtime_ns)
    return list(found.values())


def delete(files: Sequence[OldFile], warn: Warn) -> list[OldFile]:
    """Returns those that it deleted, which leaves out any that was written to meanwhile."""
    deleted, real_paths = [], set()
    try:
        for file in files:
            path = Path(file.path)
            if path.exists() and path.stat().st_mtime_ns == file.modified_ns:
                real_paths.add(os.path.realpath(path))
                path.unlink(missing_ok=True)
                deleted.append(file)
    finally:
        if real_paths:
            _discard_caches_of(real_paths, warn)
    return deleted


def _discard_caches_of(paths: set[str], warn: Warn) -> None:
    """Deleted rows would linger in the database's free blocks, so the whole cache goes, to be rebuilt."""
    for folder in all_caches():
        database = Database(folder, warn)
        with database.sole_writer():
            try:
                with database.reading() as connection:
                    unaffected = paths.isdisjoint(load_state(connection).files)
            except (duckdb.Error, ValueError):
                unaffected = False
            if not unaffected:
                database.discard()
