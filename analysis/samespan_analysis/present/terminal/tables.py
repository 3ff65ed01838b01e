"""Draws a table in the terminal."""

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from samespan_analysis.base.text import shortened
from samespan_analysis.present.tables import Cell, Table
from samespan_analysis.present.terminal.output import console, safe

_STYLES = {"": "", "good": "bold green", "bad": "bold red", "warning": "yellow", "muted": "dim"}


def draw_table(table: Table, max_text: int = 60) -> RichTable:
    """The table's headings and rows, with each text cut to `max_text` characters."""

    def draw(cell: Cell) -> Text:
        cell = cell.brief or cell
        text = Text.assemble(Text(shortened(cell.text, max_text), _STYLES[cell.emphasis]))
        return text.append_text(safe(f" {cell.note}", max_text, "dim")) if cell.note else text

    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column in table.columns:
        grid.add_column(draw(column.heading), justify=column.align, overflow="fold")
    for row in table.rows:
        grid.add_row(*map(draw, row))
    return grid


def print_unfolded(table: Table) -> None:
    """One line for each row, however narrow the terminal, so that an id or a time can be copied whole."""
    screen, grid = console(), draw_table(table)
    screen.width = max(
        screen.width, screen.measure(grid, options=screen.options.update_width(10_000)).maximum
    )
    screen.print(grid)
