"""`samespan sql`."""

from collections import Counter
from numbers import Number
from typing import Annotated

import typer
from rich.text import Text

from samespan_analysis.base import formatting
from samespan_analysis.base.errors import UserError
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces, require_text
from samespan_analysis.model.source import Rows
from samespan_analysis.present.terminal.output import console, print_json, safe
from samespan_analysis.present.terminal.tables import table

_ROWS_SHOWN = 1000


def register(app: typer.Typer) -> None:
    app.command()(sql)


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
        _print(found)
    elif repeated := [name for name, count in Counter(found.columns).items() if count > 1]:
        raise UserError(f"two columns are named {repeated[0]!r}: rename one with AS")
    else:
        print_json([dict(zip(found.columns, row, strict=True)) for row in found.rows])


def _print(found: Rows) -> None:
    rows = found.rows[:_ROWS_SHOWN]
    grid = table([safe(name) for name in found.columns], ([_cell(value) for value in row] for row in rows))
    for index, column in enumerate(grid.columns):
        column.justify = "right" if any(isinstance(row[index], Number) for row in rows) else "left"
    screen = console()
    # With many columns, long lines read better than columns one letter wide.
    screen.width = max(screen.width, 16 * len(found.columns))
    screen.print(grid)
    if len(rows) < len(found.rows):
        screen.print(
            f"The first {len(rows):,} of {formatting.plural(len(found.rows), 'row')}; --json prints all."
        )


def _cell(value: object) -> Text:
    if value is None:
        return Text("NULL", "dim")
    return safe(f"{value:.10g}" if isinstance(value, float) else value, 500)
