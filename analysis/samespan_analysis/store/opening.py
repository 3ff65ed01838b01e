"""Opens the source that a list of locations names."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.model.source import Progress, Source, Warn


def open_source(
    locations: Sequence[str | Path],
    *,
    prices: Path | None = None,
    warn: Warn = lambda message: None,
    progress: Progress = lambda done, total: None,
    allow_empty: bool = False,
    attributes: bool = False,
) -> Source:
    """Open files, folders and `-` (standard input), or one `clickhouse://` address, and read what is new.

    `allow_empty` accepts folders that hold no trace file yet. `attributes` says that attributes will be
    queried (by `search_content`, or by an attribute in `samples`), which saves reading the files again then.
    """
    # These are imported late because DuckDB and the ClickHouse client are slow to import.
    from samespan_analysis.store.files.source import FileSource
    from samespan_analysis.store.files.stale_copies import remove_stale_copies

    names = [str(location) for location in locations]
    source: Source
    with ExitStack() as on_failure:
        try:
            if any(name.startswith(("clickhouse://", "clickhouses://")) for name in names):
                if len(names) > 1:
                    raise UserError("a ClickHouse address cannot be combined with other sources")
                from samespan_analysis.store.clickhouse.connection import connect
                from samespan_analysis.store.clickhouse.source import ClickHouseSource

                source = ClickHouseSource(connect(names[0]), Prices(prices))
            else:
                source = FileSource(
                    names, Prices(prices), warn, progress, allow_empty=allow_empty, attributes=attributes
                )
            on_failure.callback(source.close)
            source.refresh()
        finally:
            # Also after an error: the folder that was named may be the one that was deleted.
            remove_stale_copies(warn)
        on_failure.pop_all()
    return source
