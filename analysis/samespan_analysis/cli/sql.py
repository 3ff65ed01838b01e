"""`samespan sql`."""

from typing import Annotated

import typer

from samespan_analysis.cli.formats import AsCsv, require_one_format
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces, require_text
from samespan_analysis.present.csv_text import csv_lines
from samespan_analysis.present.terminal.output import print_csv
from samespan_analysis.present.terminal.sql import TABLE_NEEDS_ROWS, print_rows, print_rows_as_json


@reads_traces
def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT, in DuckDB's SQL.")],
    sources: Sources = None,
    *,
    reading: ReadOptions,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Run a read-only query over the tables spans, runs and scores."""
    require_text(query)
    require_one_format(as_json, as_csv)
    with (
        reading.open(sources, query=query) as source,
        source.sql(query, reading.where, limit=None if as_json or as_csv else TABLE_NEEDS_ROWS) as found,
    ):
        if as_json:
            print_rows_as_json(found)
        elif as_csv:
            print_csv(csv_lines(found.columns, found.rows), found.notes.values())
        else:
            print_rows(found)
