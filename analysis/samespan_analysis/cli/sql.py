"""`samespan sql`."""

from typing import Annotated

import typer

from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces, require_text
from samespan_analysis.present.terminal.sql import TABLE_NEEDS_ROWS, print_rows, print_rows_as_json


@reads_traces
def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT, in DuckDB's SQL.")],
    sources: Sources = None,
    *,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Run a read-only query over the tables spans, runs and scores."""

    require_text(query)
    with (
        reading.open(sources, query=query) as source,
        source.sql(query, reading.where, limit=None if as_json else TABLE_NEEDS_ROWS) as found,
    ):
        if as_json:
            print_rows_as_json(found)
        else:
            print_rows(found)
