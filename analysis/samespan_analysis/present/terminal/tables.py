"""The look that the commands' tables share."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text


def table(headers: Sequence[str | Text], rows: Iterable[Sequence[RenderableType]]) -> Table:
    """Names on the left, which give way on a narrow screen, and figures on the right, which do not."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    grid.add_column(headers[0], overflow="fold")
    for header in headers[1:]:
        grid.add_column(header, justify="right", overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid
