"""Draws a table in Markdown."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from samespan_analysis.present.report.escaping import markdown
from samespan_analysis.present.tables import Cell, Headline, Table, figure_table


def markdown_table(table: Table) -> Markup:
    """The table's headings and rows, with all text escaped."""
    rule = "".join("---|" if column.align == "left" else "---:|" for column in table.columns)
    lines = [_row(column.heading for column in table.columns), f"|{rule}", *map(_row, table.rows)]
    return Markup("\n".join(lines))


def markdown_headlines(headlines: Sequence[Headline]) -> Markup:
    rows = ([headline.value for headline in headlines], [headline.note for headline in headlines])
    return markdown_table(figure_table([headline.label for headline in headlines], rows))


def _row(cells: Iterable[Cell]) -> str:
    return "|" + "".join(f" {markdown(f'{cell.text} {cell.note}')} |" for cell in cells)
