"""Opens DuckDB for one piece of work at a time, so that other commands get their turn.

DuckDB lets either one process write a file, or many read it.
"""

import os
import shutil
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import duckdb

from samespan_analysis.model.source import Warn
from samespan_analysis.store.duckdb.folders import make_private
from samespan_analysis.store.sql.dialect import Dialect

Connection = duckdb.DuckDBPyConnection
T = TypeVar("T")

DIALECT = Dialect(
    has="list_contains({0}, {1})",
    mentions="contains(lower({0}), lower({1}))",
    spans_with_text="""
        SELECT trace_id, unnest(string_split(span_ids, ' ')) AS span_id FROM span_texts
        WHERE contains(text, $needle)""",
    map_keys="map_keys({0})",
    quotient="({0} // {1})",
    concat="flatten([{0}])",
    unnest="unnest({0})",
    quantiles="quantile_cont({0}, [0.5, 0.95, 0.99])",
    earliest="arg_min({0}, {1})",
    collect="list({0})",
    among="{0} IN (SELECT unnest(string_split({1}, ' ')))",
    max_ids=20_000,
)
_WARN_AFTER_SECONDS = 3
_PATIENCE_SECONDS = 0.5
_LOCK = "lock"
# DuckDB holds a row group in memory until it is full, and its usual size is too large for content.
# Without content, small ones would take more disk, and more memory at a checkpoint.
_USUAL_ROW_GROUP, _CONTENT_ROW_GROUP = 122_880, 16_384
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "threads": 2,
}
# Within one process DuckDB cannot have a file open for reading and for writing at once.
_thread_locks: dict[Path, threading.RLock] = {}


class BusyError(Exception):
    """Another command is using the database, and the caller would rather not wait."""


@contextmanager
def _interruptible(connection: Connection) -> Iterator[Connection]:
    """Close the connection afterwards, and turn DuckDB's error for Ctrl-C back into `KeyboardInterrupt`."""
    try:
        yield connection
    except RuntimeError as error:
        if "interrupted" in str(error):
            raise KeyboardInterrupt from None
        raise
    finally:
        connection.close()


class Database:
    """A DuckDB file in a folder that it has to itself."""

    def __init__(self, folder: Path, warn: Warn, name: str = "spans.duckdb") -> None:
        self.folder = folder
        self.path = folder / name
        self.log = folder / f"{name}.wal"
        self._literal = "'" + str(self.path).replace("'", "''") + "'"
        """The path in SQL, since ATTACH takes no parameter."""
        self._warn = warn
        self.thread_lock = _thread_locks.setdefault(self.path, threading.RLock())

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.thread_lock, _interruptible(self._once_free(self._open_to_read)) as connection:
            yield connection

    @contextmanager
    def write_lock(self, *, wait: bool = True) -> Iterator[None]:
        """Keep other commands and threads from writing. Hold it around every change, and take it first."""
        from filelock import FileLock, Timeout

        make_private(self.folder)
        lock = FileLock(self.folder / _LOCK, mode=0o600)
        try:
            lock.acquire(timeout=_WARN_AFTER_SECONDS if wait else _PATIENCE_SECONDS)
        except Timeout:
            if not wait:
                raise BusyError from None
            self._warn_of_waiting()
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def writing(self, *, content: bool = False) -> Iterator[Connection]:
        """A transaction for the caller to commit. A command that is stopped halfway changes nothing.

        Raises `BusyError` if another command does not stop reading within a moment.
        """
        opening = partial(self._open_to_write, _CONTENT_ROW_GROUP if content else _USUAL_ROW_GROUP)
        with self.thread_lock, _interruptible(self._once_free(opening, wait=False)) as connection:
            self.path.chmod(0o600)
            connection.begin()
            yield connection

    def attach_to(self, connection: Connection, name: str) -> None:
        """To be read. DuckDB 1.4 refuses while a thread has it open, and then keeps those threads waiting."""
        with self.thread_lock:
            connection.execute(f"ATTACH {self._literal} AS {name} (READ_ONLY)")

    def copy_to(self, other: "Database") -> None:
        shutil.copy(self.path, other.path)
        with suppress(FileNotFoundError):
            shutil.copy(self.log, other.log)

    def replace_with(self, other: "Database") -> None:
        """Put another database, which has no log, in this one's place. Who is reading this one reads on."""
        with self.thread_lock:
            self.log.unlink(missing_ok=True)
            self._once_free(lambda: other.path.replace(self.path))

    def remove(self) -> None:
        self.log.unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)

    def contents(self) -> list[Path]:
        """Everything in the folder but the lock: the database, its log, spilled data and scratch files."""
        return [path for path in self.folder.iterdir() if path.name != _LOCK]

    def discard(self, *, keep: Collection[Path] = ()) -> None:
        """Remove the folder's contents, except for `keep`."""
        with self.thread_lock:
            for path in set(self.contents()).difference(keep):
                if path.is_dir():
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    path.unlink(missing_ok=True)

    def _open_to_read(self) -> Connection:
        connection = duckdb.connect(self.path, read_only=True, config=self._settings())
        return connection.execute("SET enable_progress_bar = false")

    def _open_to_write(self, row_group: int) -> Connection:
        connection = duckdb.connect(config=self._settings())
        try:
            # Only ATTACH takes a size for row groups.
            connection.execute(f"ATTACH {self._literal} AS written (ROW_GROUP_SIZE {row_group})")
            with suppress(duckdb.CatalogException):  # DuckDB 1.4.0 has no such buffer
                connection.execute("SET write_buffer_row_group_count = 1")
            return connection.execute("USE written; SET enable_progress_bar = false")
        except BaseException:
            connection.close()
            raise

    def _settings(self) -> dict[str, str | bool | int | float | list[str]]:
        spill = self.folder / f"spill-{threading.get_native_id()}"
        return _SETTINGS | {"memory_limit": "512MB", "temp_directory": str(spill)}

    def _once_free(self, attempt: Callable[[], T], *, wait: bool = True) -> T:
        deadline = time.monotonic() + (_WARN_AFTER_SECONDS if wait else _PATIENCE_SECONDS)
        while True:
            try:
                return attempt()
            except (duckdb.IOException, duckdb.BinderException, PermissionError) as error:
                if not _is_in_use(error):
                    raise
            if time.monotonic() > deadline:
                if not wait:
                    raise BusyError
                self._warn_of_waiting()
                deadline = float("inf")
            time.sleep(0.05)

    def _warn_of_waiting(self) -> None:
        self._warn("waiting for another samespan command that is using the same cache")


class MemoryDatabase:
    """A database that can open no file, not even to spill."""

    def __init__(self) -> None:
        self._owner = duckdb.connect(config=_SETTINGS | {"temp_directory": ""})
        self._owner.execute(f"ATTACH ':memory:' AS held (COMPRESS, ROW_GROUP_SIZE {_CONTENT_ROW_GROUP})")
        self._owner.execute("SET enable_external_access = false")

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """It has temporary tables of its own. What it has not committed is lost."""
        with _interruptible(self._owner.cursor()) as connection:
            yield connection.execute("USE held; SET enable_progress_bar = false")

    def compact(self, connection: Connection) -> None:
        """Compress new rows and free deleted ones. No other connection may be at work."""
        connection.execute("CHECKPOINT held")

    def close(self) -> None:
        self._owner.close()


def _is_in_use(error: Exception) -> bool:
    if isinstance(error, PermissionError):
        return os.name == "nt"  # which cannot replace a file that is open
    return any(
        sign in str(error) for sign in ("Conflicting lock", "set lock", "already open", "already attached")
    )
