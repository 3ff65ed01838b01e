"""What `compare` prints."""

from collections.abc import Callable
from dataclasses import replace

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from samespan_analysis.analyses.compare import Comparison, Group
from samespan_analysis.analyses.comparing.metrics import TIME
from samespan_analysis.present.comparison import (
    NAME_WIDTH,
    TIME_PARTS,
    brief_name,
    comparison_table,
    tasks_table,
)
from samespan_analysis.present.tables import Cell, Table
from samespan_analysis.present.terminal.output import console, safe
from samespan_analysis.present.terminal.tables import draw_table

_BLOCKS = {"model_ms": ("█", "blue"), "tool_ms": ("▒", "yellow"), "own_ms": ("░", "magenta")}


def print_comparison(comparison: Comparison) -> None:
    screen = console()
    _print_tables(screen, comparison.groups, lambda groups: comparison_table(comparison, groups))
    screen.print(_time_bars(comparison, screen.width))
    screen.print()
    _print_tables(screen, comparison.groups, lambda groups: tasks_table(comparison, groups))

    verdicts = comparison.verdicts.values()
    notes = [safe(verdict.text) for verdict in verdicts if verdict.winner]
    withheld: dict[str, list[str]] = {}
    for metric in comparison.metrics:
        if (verdict := comparison.verdicts.get(metric.key)) and verdict.withheld:
            withheld.setdefault(verdict.reason, []).append(metric.label)
    notes += [safe(f"{', '.join(labels)}: {reason}") for reason, labels in withheld.items()]
    if verdicts and not notes:
        too_few = (verdict.reason for verdict in verdicts if verdict.result == "too_few")
        notes.append(Text(f"No winner: {next(too_few, 'no group leads all others beyond chance.')}"))
    notes += [Text.assemble(("Note: ", "yellow"), safe(warning, 600)) for warning in comparison.warnings]
    for note in notes:
        screen.print(note)
    if notes and comparison.conclusions:
        screen.print()
    for sentence in comparison.conclusions:
        screen.print(safe(sentence, 2000, "bold"))


def _print_tables(
    screen: Console, groups: list[Group], table_of: Callable[[list[Group]], Table | None]
) -> None:
    """The groups, in as few tables as the screen's width allows."""
    unbounded = screen.options.update_width(10_000)

    def fits(table: Table) -> bool:
        return screen.measure(draw_table(table, NAME_WIDTH), options=unbounded).maximum <= screen.width

    if (whole := table_of(groups)) is None:
        return
    tables = [whole]
    if not fits(whole):
        tables = []
        batch: list[Group] = []
        for group in groups:
            batch.append(group)
            if batch[1:] and fits(wider := _stacked(table_of(batch) or whole)):
                tables[-1] = wider
            else:
                batch = [group]
                tables.append(_stacked(table_of(batch) or whole))
    screen.print(safe(whole.title, style="bold"))
    screen.print(safe(whole.note, style="dim"))
    screen.print()
    for table in tables:
        screen.print(draw_table(table, NAME_WIDTH))
        screen.print()


def _stacked(table: Table) -> Table:
    """Narrower: each interval stands below its figure."""
    rows = []
    for row in table.rows:
        cells = [cell.brief or cell for cell in row]
        rows.append([replace(cell, note="") for cell in cells])
        if any(cell.note for cell in cells):
            rows.append([Cell(cell.note, emphasis="muted") for cell in cells])
    return replace(table, rows=rows)


def _time_bars(comparison: Comparison, screen_width: int) -> RichTable:
    groups = comparison.groups
    names = [safe(brief_name(group.name, comparison.by), NAME_WIDTH) for group in groups]
    room = max(10, min(60, screen_width - max(name.cell_len for name in names) - 13))
    totals = [group.metrics[TIME.key].mean or 0 for group in groups]
    grid = RichTable.grid(padding=(0, 2))
    for name, group in zip(names, groups, strict=True):
        bar, elapsed = Text(), 0.0
        for key, (block, colour) in _BLOCKS.items():
            elapsed += group.metrics[key].mean or 0
            bar.append(block * (round(room * elapsed / (max(totals) or 1)) - len(bar)), colour)
        total = TIME.format(group.metrics[TIME.key].mean, estimate=group.estimated)
        grid.add_row(name, bar.append(f" {total}"))
    legend = Text("  ").join(
        Text.assemble((block, colour), f" {TIME_PARTS[key]}") for key, (block, colour) in _BLOCKS.items()
    )
    grid.add_row("", legend)
    return grid
