"""A comparison as a table and as JSON."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from samespan_analysis.analyses.compare import METRICS, Comparison, Group, Metric, Verdict
from samespan_analysis.base import formatting
from samespan_analysis.base.text import excerpt
from samespan_analysis.present.tables import Cell, Column, Table

TIME_PARTS = {"model_ms": "model", "tool_ms": "tools", "own_ms": "framework"}
"""The metrics that add up to a run's time, and their short names."""

_BRIEF_VERDICTS = {"same": "same", "unclear": "unclear", "too_few": "too few runs", "unknown": ""}
_BRIEF_WINNER_WIDTH = 14


def comparison_table(comparison: Comparison, groups: Sequence[Group]) -> Table:
    """A row for each metric, and a column for each of `groups`. Verdicts are those among all groups."""
    rows = [[Cell("Runs"), *(Cell(f"{group.runs:,}") for group in groups), Cell("")]]
    for metric in METRICS:
        verdict = comparison.verdicts.get(metric.key)
        label = Cell(
            metric.label, brief=Cell(f"  {TIME_PARTS[metric.key]}") if metric.key in TIME_PARTS else None
        )
        rows.append(
            [label, *(_estimate_cell(metric, group, verdict) for group in groups), _verdict_cell(verdict)]
        )
        if metric.key == "own_ms":
            for name in ("p50", "p95"):
                times = (formatting.duration(getattr(group.metrics["duration_ms"], name)) for group in groups)
                rows.append([Cell(f"Time, {name}"), *map(Cell, times), Cell("")])
    columns = [
        Column(Cell(""), "left"),
        *(Column(Cell(group.name, " · ".join(group.models), brief=Cell(group.name))) for group in groups),
        Column(Cell("Verdict", brief=Cell("Best")) if comparison.verdicts else Cell(""), "left"),
    ]
    note = "Means for one run, with their 95% confidence intervals"
    if comparison.pair_by:
        note += f", paired over {formatting.plural(comparison.pairs or 0, 'value')} of {comparison.pair_by}"
    return Table(columns, rows, f"Comparison by {comparison.by}", note + ".")


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    def without(record: object, name: str) -> dict[str, Any]:
        return {key: value for key, value in vars(record).items() if key != name}

    groups = [
        vars(group)
        | {"metrics": {key: without(estimate, "values") for key, estimate in group.metrics.items()}}
        for group in comparison.groups
    ]
    verdicts = {key: without(verdict, "reason") for key, verdict in comparison.verdicts.items()}
    return vars(comparison) | {"groups": groups, "verdicts": verdicts}


def _estimate_cell(metric: Metric, group: Group, verdict: Verdict | None) -> Cell:
    estimate = group.metrics[metric.key]
    mean, low, high = estimate.mean, estimate.low, estimate.high
    interval = brief_interval = ""
    if mean is not None and low is not None and high is not None:
        if metric.format(low) != metric.format(high):
            interval = f"({metric.format(low)} to {metric.format(high)})"
        if metric.unit == "rate":
            brief_interval = f"({low * 100:.0f}–{high * 100:.0f})"
        elif not (verdict and verdict.result == "same") and mean and (high - mean) / mean >= 0.005:
            brief_interval = f"±{(high - mean) / mean:.0%}"
    known = f" n={estimate.n:,}" if 0 < estimate.n < group.runs else ""
    cell = Cell(metric.format(mean), emphasis="good" if verdict and verdict.winner == group.name else "")
    return replace(
        cell, note=(interval + known).strip(), brief=replace(cell, note=(brief_interval + known).strip())
    )


def _verdict_cell(verdict: Verdict | None) -> Cell:
    if verdict is None:
        return Cell("")
    if verdict.winner is not None:  # the reason begins with the winner's name, whose case must stay
        return Cell(verdict.reason, brief=Cell(excerpt(verdict.winner, _BRIEF_WINNER_WIDTH), emphasis="good"))
    sentence = verdict.reason[0].upper() + verdict.reason[1:]
    return Cell(sentence, emphasis="muted", brief=Cell(_BRIEF_VERDICTS[verdict.result], emphasis="muted"))
