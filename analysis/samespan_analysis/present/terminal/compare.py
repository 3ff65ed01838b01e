"""What `compare` prints."""

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from samespan_analysis.analyses.compare import Comparison, Group
from samespan_analysis.base import formatting
from samespan_analysis.present.comparison import TIME_PARTS, comparison_table
from samespan_analysis.present.tables import Table
from samespan_analysis.present.terminal.output import console, safe
from samespan_analysis.present.terminal.tables import draw_table

_BLOCKS = {"model_ms": ("█", "blue"), "tool_ms": ("▒", "yellow"), "own_ms": ("░", "magenta")}
_NAME_WIDTH = 24


def print_comparison(comparison: Comparison) -> None:
    screen = console()
    tables = _fitting_tables(screen, comparison)
    screen.print(safe(tables[0].title, style="bold"))
    screen.print(safe(tables[0].note, style="dim"))
    for table in tables:
        screen.print()
        screen.print(draw_table(table, _NAME_WIDTH))
    screen.print()
    screen.print(_time_bars(comparison.groups, screen.width))

    verdicts = comparison.verdicts.values()
    notes = [safe(verdict.text) for verdict in verdicts if verdict.winner]
    if verdicts and not notes:
        too_few = (verdict.reason for verdict in verdicts if verdict.result == "too_few")
        notes.append(Text(f"No winner: {next(too_few, 'no lead is beyond chance.')}"))
    notes += [Text.assemble(("Note: ", "yellow"), safe(warning, 600)) for warning in comparison.warnings]
    screen.print()
    for note in notes:
        screen.print(note)


def _fitting_tables(screen: Console, comparison: Comparison) -> list[Table]:
    """The groups, in as few tables as the screen's width allows."""
    unbounded = screen.options.update_width(10_000)
    batches: list[list[Group]] = [[]]
    for group in comparison.groups:
        wider = draw_table(comparison_table(comparison, [*batches[-1], group]), _NAME_WIDTH)
        if batches[-1] and screen.measure(wider, options=unbounded).maximum > screen.width:
            batches.append([])
        batches[-1].append(group)
    return [comparison_table(comparison, groups) for groups in batches]


def _time_bars(groups: list[Group], screen_width: int) -> RichTable:
    names = [safe(group.name, _NAME_WIDTH) for group in groups]
    room = max(10, min(60, screen_width - max(name.cell_len for name in names) - 13))
    totals = [group.metrics["duration_ms"].mean or 0 for group in groups]
    grid = RichTable.grid(padding=(0, 2))
    for name, group, total in zip(names, groups, totals, strict=True):
        bar, elapsed = Text(), 0.0
        for key, (block, colour) in _BLOCKS.items():
            elapsed += group.metrics[key].mean or 0
            bar.append(block * (round(room * elapsed / (max(totals) or 1)) - len(bar)), colour)
        grid.add_row(name, bar.append(f" {formatting.duration(total)}"))
    legend = Text("  ").join(
        Text.assemble((block, colour), f" {TIME_PARTS[key]}") for key, (block, colour) in _BLOCKS.items()
    )
    grid.add_row("", legend)
    return grid
