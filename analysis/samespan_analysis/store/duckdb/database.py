"""Opens the DuckDB file for one piece of work at a time, so that other commands get their turn."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from samespan_analysis.model.source import Warn
from samespan_analysis.store.files.folders import DATABASE, make_private
from samespan_analysis.store.sql.dialect import Dialect

Connection = duckdb.DuckDBPyConnection

DIALECT = Dialect(
    has="list_contains({0}, {1})",
    mentions="contains(lower({0}), lower({1}))",
    any_mentions="contains(lower(array_to_string({0}, chr(0))), lower({1}))",
    map_values="map_values({0})",
    quantiles="quantile_cont({0}, [0.5, 0.95, 0.99])",
    earliest="arg_min({0}, {1})",
)
_PATIENCE_SECONDS = 3
# Within one process DuckDB cannot have a file open for reading and for writing at once.
_turns: dict[Path, threading.RLock] = {}


@contextmanager
def _stoppable(connection: Connection) -> Iterator[Connection]:
    """DuckDB turns Ctrl-C into an error of its own."""
    try:
        yield connection
    except RuntimeError as error:
        if "interrupted" in str(error):
            raise KeyboardInterrupt from None
        raise
    finally:
        connection.close()


class Database:
    def __init__(self, folder: Path, warn: Warn) -> None:
        self.folder = folder
        self.path = folder / DATABASE
        self._warn = warn
        self.turn = _turns.setdefault(folder, threading.RLock())

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.turn, _stoppable(self._connect(read_only=True)) as connection:
            yield connection

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """Around `writing` and `discard`: no other command does either meanwhile."""
        from filelock import FileLock, Timeout

        make_private(self.folder)
        lock = FileLock(self.folder / "lock", mode=0o600)
        with self.turn:
            try:
                lock.acquire(timeout=_PATIENCE_SECONDS)
            except Timeout:
                self._say_waiting()
                lock.acquire()
            try:
                yield
            finally:
                lock.release()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction for the caller to commit. A command that is stopped halfway changes nothing."""
        with _stoppable(self._connect(read_only=False)) as connection:
            self.path.chmod(0o600)
            connection.begin()
            yield connection

    def discard(self) -> None:
        for path in (*self.folder.glob(f"{DATABASE}*"), *self.folder.glob("*.jsonl")):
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
        warn_at = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                connection = duckdb.connect(self.path, read_only=read_only, config=settings)
            except duckdb.IOException as error:
                if not any(sign in str(error) for sign in ("Conflicting lock", "set lock", "already open")):
                    raise
            else:
                return connection.execute("SET enable_progress_bar = false")
            if time.monotonic() > warn_at:
                self._say_waiting()
                warn_at = float("inf")
            time.sleep(0.05)

    def _say_waiting(self) -> None:
        self._warn("waiting for another samespan command that is using the same cache")
