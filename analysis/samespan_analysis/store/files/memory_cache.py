"""The database of a set of trace files of which some are encrypted. Nothing of it reaches the disk."""

import os
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import TypeVar

import duckdb

from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.formats.decryption import SUFFIX, Identities
from samespan_analysis.model.source import Progress
from samespan_analysis.store.duckdb.database import Connection, MemoryDatabase
from samespan_analysis.store.duckdb.extra_rows import ExtraWriter
from samespan_analysis.store.duckdb.row_writer import RowWriter
from samespan_analysis.store.files.locations import FileStat, FoundFile, Look
from samespan_analysis.store.files.manifest import Manifest, lost_files, manifest_of
from samespan_analysis.store.files.sync import FileChangedError, State, read_extras, read_new, save_state

_MAX_REREADS = 50

T = TypeVar("T")


class MemoryCache:
    """Used as `Cache` is. An update is one transaction, beside which questions are answered."""

    folder = None

    def __init__(
        self, look: Look, progress: Progress, identities: Identities, *, extras: Collection[str]
    ) -> None:
        self._database = MemoryDatabase()
        self._look, self._progress, self._identities = look, progress, identities
        self.extras = frozenset(extras)
        self.replacements = 0
        """How often a plain file was deleted or rewritten, whose text a cache on disk may still hold."""
        self._state: State | None = None
        self._manifest: Manifest = {}
        self._reading, self._writing = threading.RLock(), threading.Lock()

    @contextmanager
    def reading(self, work: Callable[[Connection], T], *, extras: Collection[str] = ()) -> Iterator[T]:
        self.extras = self.extras.union(extras)
        if self._state is None or self._state.lacks(extras):
            self.refresh(self._look(), wait=True)
        with self._reading, _as_user_error(), self._database.connection() as connection:
            yield work(connection)

    def state(self, connection: Connection) -> State:
        assert self._state is not None
        return self._state

    def refresh(self, found: dict[str, FoundFile], *, wait: bool) -> tuple[State, dict[str, FoundFile]]:
        with self._writing, _as_user_error():
            state = self._take_in(found)
            # A writer may have merged a file that was yet to be read into one that had been. It merges into
            # a file only once, so this comes to an end, which looking for new files too would not.
            for _ in range(_MAX_REREADS):
                if not (rewritten := _rewritten(found)):
                    break
                found = found | rewritten
                state = self._take_in(found)
            return state, found

    def close(self) -> None:
        self._database.close()

    def _take_in(self, found: dict[str, FoundFile]) -> State:
        former = self._state or State()
        if self._state and former.covers(found) and not former.lacks(self.extras):
            return former
        dropped = {*lost_files(self._manifest), *former.cannot_resume(found), *(former.files.keys() - found)}
        self.replacements += not all(path.endswith(SUFFIX) for path in dropped)
        with suppress(FileChangedError):
            return self._update(former, found, dropped)
        return self._update(former, found, former.files.keys())

    def _update(self, former: State, found: dict[str, FoundFile], dropped: Collection[str]) -> State:
        """After an error, the rows and the state are as they were."""
        manifest = manifest_of(found, self._manifest)
        kept = {
            path: known if former.is_current(path, found[path]) else deepcopy(known)
            for path, known in former.files.items()
            if path not in dropped
        }
        gained = former.lacks(self.extras)
        state = State(former.extras + gained, kept)
        with self._database.connection() as connection:
            connection.begin()
            rows = RowWriter(connection, None, extras=state.extras)
            rows.remove([known.number for path, known in former.files.items() if path in dropped])
            if gained:
                read_extras(ExtraWriter(connection, None, gained), state, self._progress, self._identities)
            read_new(rows, state, found, self._progress, self._identities)
            with self._reading:
                save_state(connection, None)
                self._state, self._manifest = state, manifest
                self._database.compact(connection)
        return state


def _rewritten(found: dict[str, FoundFile]) -> dict[str, FoundFile]:
    """The encrypted files whose names are now those of other files."""
    rewritten = {}
    for path, file in found.items():
        with suppress(OSError):
            if path.endswith(SUFFIX) and (status := os.stat(path)).st_ino != file.stat.inode:
                rewritten[path] = file._replace(stat=FileStat.of(status))
    return rewritten


@contextmanager
def _as_user_error() -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise UserError(
            "out of memory: the figures of encrypted traces are kept only there; read fewer files at a time"
        ) from None
    except duckdb.Error as error:
        raise UserError(f"the database in memory failed: {str(error).splitlines()[0]}") from None
