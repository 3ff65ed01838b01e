"""Tables and headline figures as values. The terminal, Markdown and the page each draw these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Emphasis = Literal["", "good", "bad", "warning", "muted"]


@dataclass(frozen=True)
class Cell:
    """A cell or a heading. Its text may come from a trace, so whoever draws it escapes it."""

    text: str
    note: str = ""
    """Drawn after the text and fainter, such as an interval."""
    emphasis: Emphasis = ""
    brief: "Cell | None" = None
    """What stands in its place where room is short, as in a terminal."""


@dataclass(frozen=True)
class Column:
    heading: Cell
    align: Literal["left", "right"] = "right"


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    note: str = ""
    """What a reader must know of the table as a whole, such as that rows were left out."""


@dataclass(frozen=True)
class Headline:
    """One figure that stands by itself, such as the total cost."""

    label: str
    value: str
    note: str = ""


def figure_table(
    headings: Sequence[str], rows: Iterable[Sequence[str | Cell]], *, title: str = "", note: str = ""
) -> Table:
    """The usual table: a name on the left, and figures to its right."""
    columns = [Column(Cell(heading), "right" if index else "left") for index, heading in enumerate(headings)]
    cells = [[Cell(one) if isinstance(one, str) else one for one in row] for row in rows]
    return Table(columns, cells, title, note)
