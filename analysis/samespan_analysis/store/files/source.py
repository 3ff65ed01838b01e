"""The source for trace files, folders and standard input."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from samespan_analysis.base.errors import TraceFileError, UserError
from samespan_analysis.base.new_warnings import NewWarnings
from samespan_analysis.ingest.formats.decryption import SUFFIX, Identities, KeyNeededError
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.model.scores import Batch
from samespan_analysis.model.source import EVERYTHING, Filter, Progress, Rows, Warn
from samespan_analysis.store.duckdb import sandbox
from samespan_analysis.store.duckdb.database import DIALECT, BusyError, Connection
from samespan_analysis.store.duckdb.folders import temporary_folder
from samespan_analysis.store.duckdb.matched_runs import MatchedRuns, extras_for
from samespan_analysis.store.duckdb.priced_views import (
    FEW_RUN_ROWS,
    create_priced_views,
    price_keys,
    rate_table,
)
from samespan_analysis.store.files.cache import Cache, folder_for
from samespan_analysis.store.files.list_prices import load_list_prices, save_list_prices
from samespan_analysis.store.files.live_files import excuse_lines_under_way
from samespan_analysis.store.files.locations import (
    FileStat,
    FoundFile,
    copy_stream,
    find_files,
    is_stream,
    no_trace_files,
    passed_over,
)
from samespan_analysis.store.files.memory_cache import MemoryCache
from samespan_analysis.store.files.run_reader import RunReader
from samespan_analysis.store.files.stale_copies import remove_stale_copies
from samespan_analysis.store.files.sync import State, load_revision
from samespan_analysis.store.sql.dialect import Parameters
from samespan_analysis.store.sql.matching import MATCHED
from samespan_analysis.store.sql.source import RunKey, SqlSource
from samespan_analysis.store.sql.spooled_rows import spooled
from samespan_analysis.store.sql.tables import extras_in

_MAX_LOOKS = 5
_ROWS_AT_ONCE = 2048

T = TypeVar("T")


class FileSource(SqlSource):
    """Answers from a `Cache` of the files, or from a `MemoryCache` once one of them is encrypted.

    Nothing is read until the first `refresh`.
    """

    _dialect = DIALECT
    _few_run_rows = FEW_RUN_ROWS

    def __init__(
        self,
        locations: Sequence[str],
        prices: Prices,
        warn: Warn,
        progress: Progress,
        identities: Identities,
        *,
        allow_empty: bool,
        allow_missing: bool,
        extras: Collection[str],
    ) -> None:
        self._locations = [location for location in locations if not is_stream(location)]
        self._streams = [location for location in dict.fromkeys(locations) if is_stream(location)]
        self._prices, self._warn, self._progress, self._identities = prices, warn, progress, identities
        self._found: dict[str, FoundFile] = {}
        self._has_read = False
        self._refreshing = threading.Lock()
        self._copies: dict[str, FoundFile] = {}
        self._skipped = NewWarnings(warn)
        self._damaged: list[str] = []
        self._matched = MatchedRuns()
        self._rates: tuple[object, str] = None, ""
        """The revision of the rows that were last priced, and their rates."""
        found = find_files(self._locations, allow_missing=allow_missing)
        if not (found or self._streams or allow_empty or allow_missing):
            raise no_trace_files(locations)
        self._cleanup = ExitStack()
        folder = None if self._streams else self._cache_folder()
        # The cache may empty its folder, so the copies of streams lie beside it.
        self._folder = folder or self._cleanup.enter_context(temporary_folder()) / "cache"
        self._cache: Cache | MemoryCache = Cache(self._folder, self._look, warn, progress, extras=extras)
        prices.list_rates |= load_list_prices(self._folder)

    def refresh(self) -> bool:
        try:
            return self._refresh(wait=not self._has_read)
        except BusyError:
            return False  # another command is taking it in, and the next call will find it there

    def _refresh(self, *, wait: bool) -> bool:
        before = self._cache, self._cache.replacements
        with self._refreshing:
            self._copy_streams()
            found = self._look()
            if self._has_read and found == self._found:
                return False
            for _ in range(_MAX_LOOKS):
                state, self._found = self._refresh_cache(found, wait=wait)
                found = self._look()
                # A file that was renamed while it was being read, as by prune, may have been missed.
                if not _any_replaced(self._found, found):
                    break
            self._has_read = True
            self._warn_of_skipped(state, self._found)
        # The cache on disk is no longer kept in step once one in memory has taken its place.
        if (self._cache, self._cache.replacements) != before:
            remove_stale_copies(self._warn)
        return True

    def _refresh_cache(
        self, found: dict[str, FoundFile], *, wait: bool
    ) -> tuple[State, dict[str, FoundFile]]:
        if isinstance(self._cache, MemoryCache) or not self._identities:
            return self._cache.refresh(found, wait=wait)
        if not any(path.endswith(SUFFIX) for path in found):
            with suppress(KeyNeededError):  # from a file of another name
                return self._cache.refresh(found, wait=wait)
        cache = MemoryCache(self._look, self._progress, self._identities, extras=self._cache.extras)
        refreshed = cache.refresh(found, wait=wait)
        self._cache = cache
        self._cleanup.callback(cache.close)
        return refreshed

    def sql(
        self, query: str, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> AbstractContextManager[Rows]:
        return self._cache.reading(
            lambda connection: sandbox.run(self._priced(connection), query, where, limit),
            extras=sandbox.extras_needed(query, where),
        )

    def damaged(self) -> list[str]:
        return self._damaged

    def close(self) -> None:
        self._cleanup.close()

    def _query(self, sql: str, parameters: Parameters, where: Filter) -> Sequence[Sequence[Any]]:
        return self._fetch(sql, parameters, where, Connection.fetchall)

    def _stream(self, sql: str, parameters: Parameters, where: Filter) -> Iterator[Sequence[Any]]:
        def take(result: Connection) -> Iterator[Sequence[Any]]:
            blocks: Iterator[list[Any]] = iter(partial(result.fetchmany, _ROWS_AT_ONCE), [])
            return spooled(blocks, spill=self._cache.folder is not None)

        return self._fetch(sql, parameters, where, take)

    def _fetch(self, sql: str, parameters: Parameters, where: Filter, take: Callable[[Connection], T]) -> T:
        matching = where if MATCHED in sql else EVERYTHING

        def work(connection: Connection) -> T:
            self._matched.create_table(self._priced(connection), matching, self._rates[0])
            return take(connection.execute(sql, parameters))

        with self._cache.reading(work, extras=extras_in(sql) | extras_for(matching)) as result:
            return result

    def _trace_ids(self, prefix: str) -> list[str]:
        sql = "SELECT DISTINCT trace_id FROM unpriced_runs WHERE starts_with(trace_id, $prefix) LIMIT 2"
        with self._cache.reading(lambda held: held.execute(sql, {"prefix": prefix}).fetchall()) as rows:
            return [row[0] for row in rows]

    def _read(self, runs: Sequence[RunKey], where: Filter) -> Iterator[Batch]:
        done = failures = 0
        while True:
            found = self._found
            try:
                for batch in self._run_reader(runs[done:]).batches():
                    for span in batch.spans:
                        span.cost = self._prices.cost(span)
                    done, failures = done + 1, 0
                    yield batch
                return
            except (TraceFileError, FileNotFoundError):
                self._refresh(wait=True)
                if self._found == found or (failures := failures + 1) == _MAX_LOOKS:
                    raise

    def _run_reader(self, runs: Sequence[RunKey]) -> RunReader:
        cache = self._cache

        def work(connection: Connection) -> RunReader:
            return RunReader(connection, cache.state(connection), runs, cache.folder, self._identities)

        with cache.reading(work) as reader:
            return reader

    def _priced(self, connection: Connection) -> Connection:
        """Give the connection `span_rows` and `run_rows`, at this command's prices."""
        revision, list_rates = load_revision(connection), self._prices.list_rates
        if revision != self._rates[0]:
            keys, known = price_keys(connection), len(list_rates)
            self._rates = revision, rate_table(keys, self._prices)
            if len(list_rates) > known and self._cache.folder is not None:
                save_list_prices(self._folder, list_rates, keys)
        create_priced_views(connection, self._rates[1])
        return connection

    def _copy_streams(self) -> None:
        while self._streams:
            location, copy = self._streams.pop(), self._folder.with_name(f"stream-{len(self._copies)}")
            label = "standard input" if location == "-" else location
            try:
                copy_stream(location, copy)
            except OSError as error:
                raise UserError(f"cannot copy {label} to {copy.parent}: {error.strerror}") from None
            self._copies[str(copy)] = FoundFile(label, True, FileStat.of(copy.stat()))

    def _look(self) -> dict[str, FoundFile]:
        return find_files(self._locations, allow_missing=True) | self._copies

    def _cache_folder(self) -> Path | None:
        try:
            return folder_for(self._locations)
        except OSError as error:
            self._warn(f"nothing will be cached ({error}); set SAMESPAN_CACHE_DIR to a folder of your own")
            return None

    def _warn_of_skipped(self, state: State, found: dict[str, FoundFile]) -> None:
        excuse_lines_under_way(state, found.keys() - self._copies.keys())
        self._damaged = state.damaged(found)
        self._skipped.tell(state.warnings(found) + passed_over(self._locations, found))


def _any_replaced(before: dict[str, FoundFile], now: dict[str, FoundFile]) -> bool:
    """Whether a file has gone, or is another file under the same name."""
    return any(path not in now or now[path].stat.inode != file.stat.inode for path, file in before.items())
