"""What `sql` prints."""

from numbers import Number

from samespan_analysis.base import formatting
from samespan_analysis.model.source import Rows
from samespan_analysis.present.tables import Cell, Column, Table
from samespan_analysis.present.terminal.output import console
from samespan_analysis.present.terminal.tables import draw_table

_MAX_ROWS = 1000
_MAX_TEXT = 500


def print_rows(found: Rows) -> None:
    rows = found.rows[:_MAX_ROWS]
    columns = [
        Column(Cell(name), "right" if any(isinstance(row[index], Number) for row in rows) else "left")
        for index, name in enumerate(found.columns)
    ]
    screen = console()
    # With many columns, long lines read better than columns one letter wide.
    screen.width = max(screen.width, 16 * len(columns))
    screen.print(draw_table(Table(columns, [list(map(_cell, row)) for row in rows]), _MAX_TEXT))
    if len(rows) < len(found.rows):
        screen.print(
            f"The first {len(rows):,} of {formatting.plural(len(found.rows), 'row')}; --json prints all."
        )


def _cell(value: object) -> Cell:
    if value is None:
        return Cell("NULL", emphasis="muted")
    return Cell(f"{value:.10g}" if isinstance(value, float) else str(value))
