"""`samespan compare`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from samespan_analysis.analyses import compare as comparing
from samespan_analysis.analyses.compare import METRICS, Comparison, Estimate, Group, Metric, Verdict
from samespan_analysis.base import formatting
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces, require_text
from samespan_analysis.present.terminal.output import console, print_json, safe
from samespan_analysis.present.terminal.tables import table

_PARTS = {
    "model_ms": ("model", "█", "blue"),
    "tool_ms": ("tools", "▒", "yellow"),
    "own_ms": ("framework", "░", "magenta"),
}
_VERDICTS = {"same": "same", "unclear": "unclear", "too_few": "too few runs", "unknown": ""}
_NAME_WIDTH = 24


def register(app: typer.Typer) -> None:
    app.command()(compare)


@reads_traces
def compare(
    sources: Sources = None,
    *,
    by: Annotated[
        str, typer.Option(metavar="NAME", help="framework, model, service, agent, session, or any attribute.")
    ] = "framework",
    pair_by: Annotated[
        str | None,
        typer.Option(metavar="ATTRIBUTE", help="Compare only runs that share its value, such as a task id."),
    ] = None,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """The same figures side by side, with confidence intervals."""
    require_text(by, pair_by)
    with reading.open(sources, attributes=comparing.needs_attributes(by, pair_by)) as source:
        found = comparing.compare(source, by, reading.where, pair_by=pair_by)
    if as_json:
        print_json(_as_json(found))
    else:
        _print(console(), found)


def _as_json(found: Comparison) -> dict[str, Any]:
    def estimate(values: Estimate) -> dict[str, Any]:
        return {key: value for key, value in vars(values).items() if key != "values"}

    groups = [vars(g) | {"metrics": {key: estimate(e) for key, e in g.metrics.items()}} for g in found.groups]
    return vars(found) | {"groups": groups, "verdicts": {key: asdict(v) for key, v in found.verdicts.items()}}


def _print(screen: Console, found: Comparison) -> None:
    paired = (
        f", paired by {found.pair_by} ({formatting.plural(found.pairs or 0, 'value')})"
        if found.pair_by
        else ""
    )
    screen.print(safe(f"By {found.by}{paired}", style="bold"))
    screen.print("Means for one run, with their 95% confidence intervals", style="dim")
    for groups in _side_by_side(screen, found):
        screen.print()
        screen.print(_table(found, groups))
    screen.print()
    screen.print(_time_bars(found.groups, screen.width))

    notes = [safe(verdict.text) for verdict in found.verdicts.values() if verdict.winner]
    if found.verdicts and not notes:
        too_few = [verdict.text for verdict in found.verdicts.values() if verdict.result == "too_few"]
        reason = too_few[0].partition(": ")[2] if too_few else "no lead is beyond chance."
        notes.append(Text(f"No winner: {reason}"))
    notes += [Text.assemble(("Note: ", "yellow"), safe(warning, 600)) for warning in found.warnings]
    screen.print()
    for note in notes:
        screen.print(note)


def _side_by_side(screen: Console, found: Comparison) -> list[list[Group]]:
    """The groups, in as few tables as the screen's width allows."""
    unbounded = screen.options.update_width(10_000)
    tables: list[list[Group]] = [[]]
    for group in found.groups:
        wider = _table(found, [*tables[-1], group])
        if tables[-1] and screen.measure(wider, options=unbounded).maximum > screen.width:
            tables.append([])
        tables[-1].append(group)
    return tables


def _table(found: Comparison, groups: list[Group]) -> Table:
    rows: list[list[str | Text]] = [["Runs", *(f"{group.runs:,}" for group in groups), ""]]
    for metric in METRICS:
        verdict = found.verdicts.get(metric.key)
        winner = verdict.winner if verdict else None
        label = f"  {_PARTS[metric.key][0]}" if metric.key in _PARTS else metric.label
        cells = [_cell(metric, group, verdict) for group in groups]
        best = (
            safe(winner, 14, "bold green")
            if winner
            else Text(_VERDICTS[verdict.result] if verdict else "", "dim")
        )
        rows.append([label, *cells, best])
        if metric.key == "own_ms":
            for name in ("p50", "p95"):
                times = (getattr(group.metrics["duration_ms"], name) for group in groups)
                rows.append([f"Time, {name}", *map(formatting.duration, times), ""])
    headers: list[str | Text] = ["", *(safe(group.name, _NAME_WIDTH) for group in groups)]
    grid = table([*headers, "Best" if found.verdicts else ""], rows)
    grid.columns[-1].justify = "left"
    return grid


def _cell(metric: Metric, group: Group, verdict: Verdict | None) -> Text:
    best = verdict is not None and verdict.winner == group.name
    same = verdict is not None and verdict.result == "same"
    estimate = group.metrics[metric.key]
    mean, low, high = estimate.mean, estimate.low, estimate.high
    cell = Text.assemble((metric.format(mean), "bold green" if best else ""))
    if mean is not None and low is not None and high is not None:
        if metric.unit == "rate":
            cell.append(f" ({low * 100:.0f}–{high * 100:.0f})", "dim")
        elif not same and (share := (high - mean) / mean if mean else 0) >= 0.005:
            cell.append(f" ±{share:.0%}", "dim")
    if 0 < estimate.n < group.runs:
        cell.append(f" n={estimate.n:,}", "dim")
    return cell


def _time_bars(groups: list[Group], screen_width: int) -> Table:
    names = [safe(group.name, _NAME_WIDTH) for group in groups]
    room = max(10, min(60, screen_width - max(name.cell_len for name in names) - 13))
    totals = [group.metrics["duration_ms"].mean or 0 for group in groups]
    grid = Table.grid(padding=(0, 2))
    for name, group, total in zip(names, groups, totals, strict=True):
        bar, elapsed = Text(), 0.0
        for key, (_, block, colour) in _PARTS.items():
            elapsed += group.metrics[key].mean or 0
            bar.append(block * (round(room * elapsed / (max(totals) or 1)) - len(bar)), colour)
        grid.add_row(name, bar.append(f" {formatting.duration(total)}"))
    key_text = Text("  ").join(
        Text.assemble((block, colour), f" {label}") for label, block, colour in _PARTS.values()
    )
    grid.add_row("", key_text)
    return grid
