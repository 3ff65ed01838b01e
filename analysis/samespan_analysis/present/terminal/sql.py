"""What `sql` prints."""

from collections import Counter
from datetime import datetime
from itertools import islice
from numbers import Number

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.text import plain
from samespan_analysis.model.source import Rows
from samespan_analysis.present.tables import Cell, Column, Table
from samespan_analysis.present.terminal.output import console, print_json_list, safe, warn
from samespan_analysis.present.terminal.tables import draw_table

_MAX_ROWS = 1000
_MAX_TEXT = 500
TABLE_NEEDS_ROWS = _MAX_ROWS + 1
"""The last tells whether there are more than the table shows."""


def print_rows(found: Rows) -> None:
    rows, numeric = [], set()
    for row in islice(found.rows, _MAX_ROWS):
        rows.append(list(map(_cell, row)))
        numeric |= {index for index, value in enumerate(row) if isinstance(value, Number)}
    more = next(found.rows, None) is not None
    columns = [
        Column(Cell(name), "right" if index in numeric else "left")
        for index, name in enumerate(found.columns)
    ]
    screen = console()
    # With many columns, long lines read better than columns one letter wide.
    screen.width = max(screen.width, 16 * len(columns))
    screen.print(draw_table(Table(columns, rows), _MAX_TEXT))
    if more:
        screen.print(f"These are the first {len(rows):,} rows; --json and --csv print all.")
    for note in found.notes.values():
        screen.print(safe(note, style="yellow"), soft_wrap=True)


def print_rows_as_json(found: Rows) -> None:
    """The notes are warnings, and each row names them, so that a figure is never without its mark."""
    marks = {"_notes": list(found.notes)} if found.notes else {}
    if repeated := [name for name, count in Counter([*found.columns, *marks]).items() if count > 1]:
        raise UserError(f"two columns are named {repeated[0]!r}: rename one with AS")
    print_json_list(dict(zip(found.columns, row, strict=True)) | marks for row in found.rows)
    for note in found.notes.values():
        warn(note)


def _cell(value: object) -> Cell:
    if value is None:
        return Cell("NULL", emphasis="muted")
    if isinstance(value, datetime):
        return Cell(f"{value} UTC")
    return Cell(f"{value:.10g}" if isinstance(value, float) else plain(value, _MAX_TEXT))
