"""Opens the source that a list of locations names."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.formats.decryption import NO_IDENTITIES, Identities
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.model.source import EVERYTHING, Filter, Progress, Source, Warn
from samespan_analysis.store.sql.tables import LABELS, TEXTS


def open_source(
    locations: Sequence[str | Path],
    *,
    prices: Path | None = None,
    identities: Identities = NO_IDENTITIES,
    warn: Warn = lambda message: None,
    progress: Progress = lambda done, total: None,
    allow_empty: bool = False,
    allow_missing: bool = False,
    where: Filter = EVERYTHING,
    attributes: bool = False,
    search: bool = False,
    query: str = "",
) -> Source:
    """Open files, folders and `-` (standard input), or one `clickhouse://` address, and read what is new.

    `allow_empty` accepts folders that hold no trace file yet, and `allow_missing` also those that do not
    exist yet. The other arguments say what will be asked, which saves reading the files again then: this
    filter, any `attributes`, any `search`, or this SQL `query`.
    """
    # These are imported late because DuckDB and the ClickHouse client are slow to import.
    from samespan_analysis.store.duckdb.sandbox import extras_needed
    from samespan_analysis.store.files.source import FileSource
    from samespan_analysis.store.files.stale_copies import remove_stale_copies

    names = [str(location) for location in locations]
    source: Source
    with ExitStack() as on_failure:
        try:
            if address := clickhouse_address(names):
                from samespan_analysis.store.clickhouse.connection import connect
                from samespan_analysis.store.clickhouse.source import ClickHouseSource

                source = ClickHouseSource(connect(address), Prices(prices))
            else:
                extras = {*extras_needed(query, where), *[LABELS] * attributes, *[TEXTS] * search}
                source = FileSource(
                    names,
                    Prices(prices),
                    warn,
                    progress,
                    identities,
                    allow_empty=allow_empty,
                    allow_missing=allow_missing,
                    extras=extras,
                )
            on_failure.callback(source.close)
            source.refresh()
        finally:
            # Also after an error: the folder that was named may be the one that was deleted.
            remove_stale_copies(warn)
        on_failure.pop_all()
    return source


def clickhouse_address(locations: Sequence[str]) -> str | None:
    """The address, if that is what the locations are."""
    if not any(name.startswith(("clickhouse://", "clickhouses://")) for name in locations):
        return None
    if len(locations) > 1:
        raise UserError("a ClickHouse address cannot be combined with other sources")
    return locations[0]
