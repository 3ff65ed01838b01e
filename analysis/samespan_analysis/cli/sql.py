"""`samespan sql`."""

from collections import Counter
from typing import Annotated

import typer

from samespan_analysis.base.errors import UserError
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces, require_text
from samespan_analysis.present.terminal.output import print_json
from samespan_analysis.present.terminal.sql import print_rows


@reads_traces
def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT, in DuckDB's SQL.")],
    sources: Sources = None,
    *,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Run a read-only query over the tables spans and runs."""
    from samespan_analysis.store.duckdb.sandbox import may_read_attributes

    require_text(query)
    with reading.open(sources, attributes=may_read_attributes(query)) as source:
        found = source.sql(query, reading.where)
    if not as_json:
        print_rows(found)
    elif repeated := [name for name, count in Counter(found.columns).items() if count > 1]:
        raise UserError(f"two columns are named {repeated[0]!r}: rename one with AS")
    else:
        print_json([dict(zip(found.columns, row, strict=True)) for row in found.rows])
