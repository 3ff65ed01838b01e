"""The cache of a set of trace files: a DuckDB file that can be thrown away at any time.

It holds figures, and where in which file each span is. Content is read from the files when a trace is shown,
and enters the cache only once a command needs to query attributes.

A deleted row lingers in DuckDB's free blocks and log. So no file's rows are ever deleted: the rows of the
other files are copied to a new database, which replaces the old one.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import duckdb

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Progress, Warn
from samespan_analysis.store.duckdb.database import Connection, Database
from samespan_analysis.store.duckdb.folders import cache_folder
from samespan_analysis.store.duckdb.row_writer import TABLES, RowWriter
from samespan_analysis.store.files.locations import FoundFile
from samespan_analysis.store.files.manifest import (
    Manifest,
    lost_files,
    manifest_of,
    read_manifest,
    write_manifest,
)
from samespan_analysis.store.files.sync import State, load_state, read_new

_ROW_MEANING = "2"
"""Change it when rows or `State` come to mean something else. A change of the columns needs nothing."""

T = TypeVar("T")
Look = Callable[[], dict[str, FoundFile]]
"""Lists the files as they are now."""


def folder_for(locations: Sequence[str]) -> Path:
    """The cache folder of these files and folders. Raises `OSError` if it cannot be used."""
    layout = repr([(table.name, table.columns) for table in TABLES])
    sources = sorted({os.path.realpath(location) for location in locations})
    return cache_folder(_ROW_MEANING, layout, version("samespan"), duckdb.__version__, *sources)


class Cache:
    """Keeps the database in `folder` in step with the files that `look` lists."""

    def __init__(self, folder: Path, look: Look, warn: Warn, progress: Progress, *, attributes: bool) -> None:
        self.database = Database(folder, warn)
        self._look, self._warn, self._progress = look, warn, progress
        self._attributes = attributes
        self.replacements = 0
        """How often a deleted or rewritten file has made it replace the database."""

    def read(self, work: Callable[[Connection], T], *, attributes: bool = False) -> T:
        """Run `work`. The database is built first if it is missing, damaged or lacks `attributes`."""
        with self.database.thread_lock:
            self._attributes |= attributes
            damaged = False
            try:
                with self.database.reading() as connection:
                    if not attributes or load_state(connection).attributes:
                        return work(connection)
            except duckdb.Error:
                damaged = True
            self._update(afresh=damaged)
            try:
                with self.database.reading() as connection:
                    return work(connection)
            except duckdb.Error as error:
                raise self._failure(error) from None

    def refresh(self, found: dict[str, FoundFile]) -> tuple[State, dict[str, FoundFile]]:
        """Bring the database up to date with `found` or a later listing, and return its state and that."""
        state, manifest = self._load()
        return (state, found) if state and _is_current(state, manifest, found) else self._update()

    def _load(self) -> tuple[State | None, Manifest]:
        """The database's state, or `None` if it is of no use, and the manifest."""
        manifest = read_manifest(self.database.folder)
        if manifest is not None:
            with suppress(duckdb.Error), self.database.reading() as connection:
                state = load_state(connection)
                if state.attributes >= self._attributes:
                    return state, manifest
        return None, {}

    def _update(self, *, afresh: bool = False) -> tuple[State, dict[str, FoundFile]]:
        database = self.database
        with database.write_lock():
            state, manifest = (None, {}) if afresh else self._load()
            found = self._look()
            if state is not None:
                if _is_current(state, manifest, found):
                    return state, found
                dropped = {*lost_files(manifest), *(manifest.keys() - found), *state.cannot_resume(found)}
                with suppress(duckdb.Error):
                    if dropped:
                        self._replace(state, found, manifest_of(found, manifest), dropped)
                    else:
                        self._append(state, found, manifest_of(found, manifest))
                    return state, found
            database.discard()
            state = State(self._attributes)
            try:
                self._append(state, found, manifest_of(found, manifest))
            except duckdb.Error as error:
                raise self._failure(error) from None
            return state, found

    def _append(self, state: State, found: dict[str, FoundFile], manifest: Manifest) -> None:
        write_manifest(self.database.folder, manifest)
        with self.database.writing() as connection:
            rows = RowWriter(connection, self.database.folder, attributes=state.attributes)
            read_new(connection, rows, state, found, self._progress)

    def _replace(
        self, state: State, found: dict[str, FoundFile], manifest: Manifest, dropped: set[str]
    ) -> None:
        """Swap in a database that never held the `dropped` files' rows. If that fails, keep neither."""
        old, new = self.database, Database(self.database.folder, self._warn, "next.duckdb")
        self.replacements += 1
        numbers = [state.files.pop(path).number for path in dropped & state.files.keys()]
        try:
            # The manifest goes too, so that the next command removes whatever a kill leaves here.
            old.discard(keep=list(old.folder.glob(f"{old.path.name}*")))
            with new.writing() as connection:
                rows = RowWriter(connection, new.folder, attributes=state.attributes)
                rows.copy_from(old.path, without_files=numbers)
                read_new(connection, rows, state, found, self._progress)
                connection.execute("CHECKPOINT")
            old.discard(keep=[old.path, new.path])
            new.path.replace(old.path)
            write_manifest(old.folder, manifest)
        except BaseException:
            old.discard()
            raise

    def _failure(self, error: duckdb.Error) -> UserError:
        return UserError(f"the cache in {self.database.folder} failed: {str(error).splitlines()[0]}")


def _is_current(state: State, manifest: Manifest, found: dict[str, FoundFile]) -> bool:
    listed = {path: entry.stat for path, entry in manifest.items()}
    return state.covers(found) and listed == {path: file.stat for path, file in found.items()}
