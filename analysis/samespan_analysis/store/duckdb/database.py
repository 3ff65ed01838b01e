"""Opens the DuckDB file for one piece of work at a time, so that other commands get their turn."""

import shutil
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from samespan_analysis.model.source import Warn
from samespan_analysis.store.duckdb.folders import make_private
from samespan_analysis.store.sql.dialect import Dialect

Connection = duckdb.DuckDBPyConnection

DIALECT = Dialect(
    has="list_contains({0}, {1})",
    mentions="contains(lower({0}), lower({1}))",
    any_mentions="contains(lower(array_to_string({0}, chr(0))), lower({1}))",
    map_values="map_values({0})",
    concat="flatten([{0}])",
    unnest="unnest({0})",
    quantiles="quantile_cont({0}, [0.5, 0.95, 0.99])",
    earliest="arg_min({0}, {1})",
)
_WARN_AFTER_SECONDS = 3
_LOCK = "lock"
# Within one process DuckDB cannot have a file open for reading and for writing at once.
_thread_locks: dict[Path, threading.RLock] = {}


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
        self._warn = warn
        self.thread_lock = _thread_locks.setdefault(folder, threading.RLock())

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.thread_lock, _interruptible(self._connect(read_only=True)) as connection:
            yield connection

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Keep other commands from writing. Hold it around `writing` and `discard`."""
        from filelock import FileLock, Timeout

        make_private(self.folder)
        lock = FileLock(self.folder / _LOCK, mode=0o600)
        with self.thread_lock:
            try:
                lock.acquire(timeout=_WARN_AFTER_SECONDS)
            except Timeout:
                self._warn_of_waiting()
                lock.acquire()
            try:
                yield
            finally:
                lock.release()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction for the caller to commit. A command that is stopped halfway changes nothing."""
        with _interruptible(self._connect(read_only=False)) as connection:
            self.path.chmod(0o600)
            connection.begin()
            yield connection

    def contents(self) -> list[Path]:
        """Everything in the folder but the lock: the database, its log, spilled data and scratch files."""
        return [path for path in self.folder.iterdir() if path.name != _LOCK]

    def discard(self, *, keep: Collection[Path] = ()) -> None:
        """Remove the folder's contents, except for `keep`."""
        for path in set(self.contents()).difference(keep):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)

    def _connect(self, *, read_only: bool) -> Connection:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": "512MB",
            "threads": 2,
            "temp_directory": str(self.folder / f"spill-{threading.get_native_id()}"),
        }
        warn_at = time.monotonic() + _WARN_AFTER_SECONDS
        while True:
            try:
                connection = duckdb.connect(self.path, read_only=read_only, config=settings)
            except duckdb.IOException as error:
                if not any(sign in str(error) for sign in ("Conflicting lock", "set lock", "already open")):
                    raise
            else:
                return connection.execute("SET enable_progress_bar = false")
            if time.monotonic() > warn_at:
                self._warn_of_waiting()
                warn_at = float("inf")
            time.sleep(0.05)

    def _warn_of_waiting(self) -> None:
        self._warn("waiting for another samespan command that is using the same cache")
