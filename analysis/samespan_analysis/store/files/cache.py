"""The cache of a set of trace files: a DuckDB file that can be thrown away at any time.

It holds figures, and where in which file each span is. Content is read from the files when a trace is shown,
and enters the cache only once a command needs to query attributes or to search.

A deleted row lingers in DuckDB's free blocks and log. So no file's rows are ever deleted: the rows of the
other files are copied to a new database, which replaces the old one.

Only a small update is made in place, and only if nobody is reading. Any other is made in a second file, which
then takes the place of the first. So a reader holds up no writer, and a long update no reader.
"""

import errno
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import duckdb

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Progress, Warn
from samespan_analysis.store.duckdb.database import BusyError, Connection, Database
from samespan_analysis.store.duckdb.extra_rows import ExtraWriter
from samespan_analysis.store.duckdb.folders import cache_folder
from samespan_analysis.store.duckdb.row_writer import TABLES, RowWriter
from samespan_analysis.store.files.locations import FileStat, FoundFile, Look
from samespan_analysis.store.files.manifest import (
    Manifest,
    lost_files,
    manifest_of,
    read_manifest,
    write_manifest,
)
from samespan_analysis.store.files.sync import (
    FileChangedError,
    State,
    load_state,
    read_extras,
    read_new,
    save_state,
)

_ROW_MEANING = "8"
"""Change it when rows or `State` come to mean something else. A change of the columns needs nothing."""
_IN_PLACE_BYTES = 4 * 2**20
_PART_BYTES = 256 * 2**20
_NO_ROOM = [os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)]

T = TypeVar("T")


def folder_for(locations: Sequence[str]) -> Path:
    """The cache folder of these files and folders. Raises `OSError` if it cannot be used."""
    layout = repr([(table.name, table.columns) for table in TABLES])
    sources = sorted({os.path.realpath(location) for location in locations})
    return cache_folder(_ROW_MEANING, layout, version("samespan"), duckdb.__version__, *sources)


class Cache:
    """Keeps the database in `folder` in step with the files that `look` lists. It can decrypt none."""

    def __init__(
        self, folder: Path, look: Look, warn: Warn, progress: Progress, *, extras: Collection[str]
    ) -> None:
        self.folder = folder
        self.database = Database(folder, warn)
        self._next = Database(folder, warn, "next.duckdb")
        self._look, self._warn, self._progress = look, warn, progress
        self.extras = frozenset(extras)
        self.replacements = 0
        """How often a deleted or rewritten file has made it replace the database."""

    @contextmanager
    def reading(self, work: Callable[[Connection], T], *, extras: Collection[str] = ()) -> Iterator[T]:
        """The result of `work`, whose connection stays open until the block ends.

        The database is built first if it is missing, damaged or lacks one of `extras`.
        """
        self.extras = self.extras.union(extras)
        with ExitStack() as stack:
            for last_try in (False, True):
                opened, damaged = self._identity(), None
                try:
                    connection = stack.enter_context(self.database.reading())
                    if last_try or not extras or not load_state(connection).lacks(extras):
                        result = work(connection)
                        break
                except duckdb.Error as error:
                    if last_try or _lacks_room(error):
                        raise self._failure(error) from None
                    damaged = opened
                stack.close()
                self._update(damaged=damaged)
            yield result

    def state(self, connection: Connection) -> State:
        """What a connection of `reading` holds."""
        return load_state(connection)

    def refresh(self, found: dict[str, FoundFile], *, wait: bool) -> tuple[State, dict[str, FoundFile]]:
        """Bring the database up to date with `found` or a later listing, and return its state and that.

        Unless it is to `wait`, it raises `BusyError` while another command is doing so.
        """
        state, manifest = self._load()
        if state and not state.lacks(self.extras) and _is_current(state, manifest, found):
            return state, found
        return self._update(wait=wait)

    def _identity(self) -> FileStat | None:
        try:
            return FileStat.of(self.database.path.stat())
        except OSError:
            return None

    def _load(self) -> tuple[State | None, Manifest]:
        """The database's state, or `None` if it is of no use, and the manifest."""
        manifest = read_manifest(self.folder)
        if manifest is not None:
            with suppress(duckdb.Error), self.database.reading() as connection:
                return load_state(connection), manifest
        return None, {}

    def _update(
        self, *, damaged: FileStat | None = None, wait: bool = True
    ) -> tuple[State, dict[str, FoundFile]]:
        """`damaged` is a database that failed. Another command may have replaced it since."""
        try:
            with self.database.write_lock(wait=wait):
                state, manifest = (None, {}) if damaged and damaged == self._identity() else self._load()
                found = self._look()
                return self._take_in(state, manifest, found), found
        except duckdb.Error as error:
            raise self._failure(error) from None
        except OSError as error:
            if _lacks_room(error) or str(error.filename).startswith(str(self.folder)):
                raise self._failure(error) from None
            raise

    def _take_in(self, state: State | None, former: Manifest, found: dict[str, FoundFile]) -> State:
        manifest = manifest_of(found, former)
        if state is not None:
            dropped = {*lost_files(former), *(former.keys() - found), *state.cannot_resume(found)}
            try:
                if dropped:
                    self._replace(state, found, manifest, dropped)
                elif state.lacks(self.extras):
                    self._add_extras(state, found, manifest)
                elif not _is_current(state, former, found):
                    self._append(state, found, manifest)
                return state
            except (duckdb.Error, FileChangedError) as error:
                if _lacks_room(error):
                    raise
        self.database.discard()
        return self._build(found, manifest)

    def _build(self, found: dict[str, FoundFile], manifest: Manifest) -> State:
        state = State(sorted(self.extras))
        write_manifest(self.folder, manifest)
        with self._next_database():
            self._write(self._next, state, found)
        return state

    def _add_extras(self, state: State, found: dict[str, FoundFile], manifest: Manifest) -> None:
        """Copy the figures, which is quicker than working them out again."""
        write_manifest(self.folder, manifest)
        with self._next_database():
            self._write(self._next, state, found, without_files=[])

    def _append(self, state: State, found: dict[str, FoundFile], manifest: Manifest) -> None:
        write_manifest(self.folder, manifest)
        if state.unread_bytes(found) <= _IN_PLACE_BYTES:
            with suppress(BusyError):
                self._write(self.database, state, found)
                return
        with self._next_database():
            self.database.copy_to(self._next)
            # DuckDB keeps what it has written in memory, up to its limit, until it is closed.
            part: dict[str, FoundFile] = {}
            size = 0
            for path, file in found.items():
                if size > _PART_BYTES:
                    self._write(self._next, state, part)
                    part, size = {}, 0
                part[path], size = file, size + state.unread_bytes({path: file})
            self._write(self._next, state, part)

    def _replace(
        self, state: State, found: dict[str, FoundFile], manifest: Manifest, dropped: set[str]
    ) -> None:
        """Swap in a database that never held the `dropped` files' rows. If that fails, keep neither."""
        old = self.database
        self.replacements += 1
        numbers = [state.files.pop(path).number for path in dropped & state.files.keys()]
        try:
            # The manifest goes too, so that the next command removes whatever a kill leaves here.
            old.discard(keep=[old.path, old.log])
            with self._next_database():
                self._write(self._next, state, found, without_files=numbers)
            old.discard(keep=[old.path])
            write_manifest(old.folder, manifest)
        except BaseException:
            old.discard()
            raise

    @contextmanager
    def _next_database(self) -> Iterator[None]:
        """The block writes `_next`, which then becomes the database."""
        self._next.remove()
        try:
            yield
            self.database.replace_with(self._next)
        finally:
            self._next.remove()

    def _write(
        self,
        database: Database,
        state: State,
        found: dict[str, FoundFile],
        without_files: list[int] | None = None,
    ) -> None:
        """Add what `state` lacks. With `without_files`, begin with the present rows of all other files."""
        # Only a copy gains extras, since they need row groups of another size.
        gained = [] if without_files is None else state.lacks(self.extras)
        state.extras += gained
        with database.writing(content=bool(state.extras)) as connection:
            rows = RowWriter(connection, database.folder, extras=state.extras)
            if without_files is not None:
                rows.copy_from(self.database, without_files=without_files)
            if gained:
                read_extras(ExtraWriter(connection, database.folder, gained), state, self._progress)
            read_new(rows, state, found, self._progress)
            save_state(connection, state)
            if database is self._next:
                connection.execute("CHECKPOINT")

    def _failure(self, error: Exception) -> UserError:
        reason = next((text for text in _NO_ROOM if text in str(error)), None)
        if reason is None and isinstance(error, duckdb.Error):
            return UserError(f"the cache in {self.folder} failed: {str(error).splitlines()[0]}")
        return UserError(
            f"cannot write the cache in {self.folder}: {reason or error}; "
            "make room there, or set SAMESPAN_CACHE_DIR to another folder"
        )


def _lacks_room(error: Exception) -> bool:
    """Whether disk or memory ran out, which building the database again would not cure."""
    return isinstance(error, duckdb.OutOfMemoryException) or any(text in str(error) for text in _NO_ROOM)


def _is_current(state: State, manifest: Manifest, found: dict[str, FoundFile]) -> bool:
    listed = {path: entry.stat for path, entry in manifest.items()}
    return state.covers(found) and listed == {path: file.stat for path, file in found.items()}
