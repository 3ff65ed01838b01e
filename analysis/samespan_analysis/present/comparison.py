"""A comparison as tables and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from samespan_analysis.analyses.compare import BY_SOURCE, Comparison, Estimate, Group
from samespan_analysis.analyses.comparing.metrics import COST, FIRST_TOKEN, SUCCESS, TIME, Metric
from samespan_analysis.analyses.comparing.verdicts import Verdict
from samespan_analysis.base import formatting
from samespan_analysis.base.text import shortened
from samespan_analysis.model.spans import FAILED_STATUSES
from samespan_analysis.present.tables import Cell, Column, Table, figure_table

TIME_PARTS = {"model_ms": "model", "tool_ms": "tools", "own_ms": "framework"}
"""The metrics that add up to a run's time, and their short names."""
NAME_WIDTH = 26
"""The most characters of a cell in a terminal."""

_ENDINGS = {
    "Failed": FAILED_STATUSES,
    "Cancelled": ("cancelled",),
    "Incomplete": ("incomplete",),
    "Paused": ("paused",),
    "Denied": ("denied",),
}
_BRIEF_VERDICTS = {"same": "same", "unclear": "unclear", "too_few": "too few runs", "unknown": ""}
_BRIEF_WINNER_WIDTH = 14


def shown_metrics(comparison: Comparison) -> list[Metric]:
    """All, but for the time to the first token where nothing streamed."""
    streamed = any(group.metrics[FIRST_TOKEN.key].n for group in comparison.groups)
    return [metric for metric in comparison.metrics if streamed or metric != FIRST_TOKEN]


def comparison_table(comparison: Comparison, groups: Sequence[Group]) -> Table:
    """A row for each metric, and a column for each of `groups`. Verdicts are those among all groups."""
    rows = [_row("Runs", [f"{group.runs:,}" for group in groups])]
    if several_turns := any(group.tries != group.runs for group in comparison.groups):
        rows.append(_row("Tries", [f"{group.tries:,}" for group in groups]))
    for metric in shown_metrics(comparison):
        verdict = comparison.verdicts.get(metric.key)
        label = Cell(
            metric.label, brief=Cell(f"  {TIME_PARTS[metric.key]}") if metric.key in TIME_PARTS else None
        )
        rows.append(
            [
                label,
                *(_estimate_cell(metric, group, verdict) for group in groups),
                _verdict_cell(verdict, comparison.by),
            ]
        )
        rows += _rows_below(metric, comparison, groups)
    columns = [
        Column(Cell(""), "left"),
        *(
            Column(
                Cell(group.name, " · ".join(group.models), brief=Cell(brief_name(group.name, comparison.by)))
            )
            for group in groups
        ),
        Column(Cell("Verdict", brief=Cell("Best")) if comparison.verdicts else Cell(""), "left"),
    ]
    note = f"Means for one {'try' if several_turns else 'run'}, with their 95% confidence intervals"
    if comparison.pair_by:
        note += f", paired over {formatting.plural(comparison.pairs or 0, 'value')} of {comparison.pair_by}"
    return Table(columns, rows, f"Comparison by {comparison.by}", note + ".")


def tasks_table(comparison: Comparison, groups: Sequence[Group]) -> Table | None:
    """The tasks on which the groups differ most, if they differ on any."""
    if not comparison.differing_tasks:
        return None
    metric = next(one for one in comparison.metrics if one.key == comparison.differing_tasks[0].metric)
    rows = [
        [one.task, *(metric.format(one.means[group.name], estimate=group.estimated) for group in groups)]
        for one in comparison.differing_tasks
    ]
    headings = [comparison.pair_by or "", *(brief_name(group.name, comparison.by) for group in groups)]
    return figure_table(
        headings, rows, title="Where they differ most", note=f"{metric.label}, for each {headings[0]}."
    )


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    def without(record: object, *names: str) -> dict[str, Any]:
        return {key: value for key, value in vars(record).items() if key not in names}

    groups = [
        vars(group)
        | {"metrics": {key: without(estimate, "values") for key, estimate in group.metrics.items()}}
        for group in comparison.groups
    ]
    verdicts = {
        key: without(verdict, "reason", "withheld", "behind") for key, verdict in comparison.verdicts.items()
    }
    return without(comparison, "metrics") | {"groups": groups, "verdicts": verdicts}


def _row(label: str, texts: Sequence[str], brief: str | None = None) -> list[Cell]:
    return [Cell(label, brief=Cell(brief) if brief else None), *map(Cell, texts), Cell("")]


def _rows_below(metric: Metric, comparison: Comparison, groups: Sequence[Group]) -> Iterator[list[Cell]]:
    """Figures that go with a metric, and have no verdict of their own."""

    def written(unit: Metric, read: Callable[[Group], float | None]) -> list[str]:
        return [unit.format(read(group), estimate=group.estimated) for group in groups]

    if metric == SUCCESS:
        if any(group.successes_after_tool_errors for group in comparison.groups):
            texts = [f"{group.successes_after_tool_errors:,}" for group in groups]
            yield _row("Went on after a tool error", texts, "  after a tool error")
        for label, statuses in _ENDINGS.items():
            if any(status in group.statuses for group in comparison.groups for status in statuses):
                counts = (sum(group.statuses.get(status, 0) for status in statuses) for group in groups)
                yield _row(label, [f"{count:,}" for count in counts], f"  {label.lower()}")
    elif metric.key == "own_ms":
        yield _row("Time, p50", written(TIME, lambda group: group.metrics[TIME.key].p50))
        yield _row("Time, p95", written(TIME, lambda group: group.metrics[TIME.key].p95))
    elif metric == COST and (key := next(iter(groups[0].cost_per_right_answer), None)):
        costs = written(COST, lambda group: group.cost_per_right_answer[key])
        texts = [
            "none right" if group.metrics[key].mean == 0 else cost
            for group, cost in zip(groups, costs, strict=True)
        ]
        yield _row("Cost per right answer", texts, "  per right answer")


def brief_name(name: str, by: str, width: int = NAME_WIDTH) -> str:
    """Paths differ at their end, so that is all that a narrow column keeps of them."""
    return f"…{name[1 - width :]}" if by == BY_SOURCE and len(name) > width else shortened(name, width)


def _estimate_cell(metric: Metric, group: Group, verdict: Verdict | None) -> Cell:
    estimate = group.metrics[metric.key]
    interval = brief_interval = ""
    alike = metric.is_amount and verdict is not None and verdict.result == "same"
    if not alike and (bounds := _bounds(metric, estimate)):
        low, high = bounds
        interval = f"({low} to {high})"
        unit = high.lstrip("0123456789.,")  # said once, if both have it
        brief_interval = f"({low.removesuffix(unit)}–{high.removeprefix('$')})"
    known = f" n={estimate.n:,}" if 0 < estimate.n < group.tries else ""
    wins = verdict is not None and verdict.winner == group.name
    cell = Cell(metric.format(estimate.mean, estimate=group.estimated), emphasis="good" if wins else "")
    return replace(
        cell, note=(interval + known).strip(), brief=replace(cell, note=(brief_interval + known).strip())
    )


def _bounds(metric: Metric, estimate: Estimate) -> tuple[str, str] | None:
    """None where they would say nothing: around an amount that never varied, or if both read the same."""
    if estimate.low is None or (metric.is_amount and estimate.values[0] == estimate.values[-1]):
        return None
    low, high = metric.format(estimate.low), metric.format(estimate.high)
    return None if low == high else (low, high)


def _verdict_cell(verdict: Verdict | None, by: str) -> Cell:
    if verdict is None:
        return Cell("")
    if verdict.winner is not None:  # the reason begins with the winner's name, whose case must stay
        return Cell(
            verdict.reason, brief=Cell(brief_name(verdict.winner, by, _BRIEF_WINNER_WIDTH), emphasis="good")
        )
    sentence = verdict.reason[0].upper() + verdict.reason[1:]
    return Cell(sentence, emphasis="muted", brief=Cell(_BRIEF_VERDICTS[verdict.result], emphasis="muted"))
