"""The comparison: groups side by side."""

from dataclasses import replace
from itertools import pairwise

from samespan_analysis.analyses.compare import Comparison, Group
from samespan_analysis.analyses.comparing.metrics import TIME, Metric
from samespan_analysis.base import formatting
from samespan_analysis.present.comparison import TIME_PARTS, comparison_table, shown_metrics, tasks_table
from samespan_analysis.present.pages.data import Data
from samespan_analysis.present.pages.tradeoffs import tradeoffs_view
from samespan_analysis.present.tables import Cell, Column, Table

_MAX_COLUMNS = 5
"""More groups than this are rows."""
_MAX_DOTS = 80


def comparison_view(comparison: Comparison) -> Data:
    groups = comparison.groups
    table, tasks = comparison_table(comparison, groups), tasks_table(comparison, groups)
    if tasks:  # its headings are cut for a terminal
        tasks = replace(tasks, columns=[tasks.columns[0], *(Column(Cell(group.name)) for group in groups)])
    as_rows = len(groups) > _MAX_COLUMNS
    drawn = [metric for metric in shown_metrics(comparison) if metric.unit != "rate" and metric.floor == 0]
    drawn.sort(key=lambda metric: not metric.is_amount)  # the page opens on the first, which is the time
    return {
        "by": comparison.by,
        "table": table,
        "sections": _sections(table, comparison) if as_rows else None,
        "warnings": comparison.warnings,
        "conclusions": comparison.conclusions,
        "tasks": _transposed(tasks) if tasks and as_rows else tasks,
        "tradeoffs": tradeoffs_view(comparison) if groups[1:] else None,
        "groups": [
            {
                "name": group.name,
                "time": TIME.format(group.metrics[TIME.key].mean, estimate=group.estimated),
                "split": [group.metrics[part].mean or 0 for part in TIME_PARTS],
                "split_text": [formatting.duration(group.metrics[part].mean) for part in TIME_PARTS],
            }
            for group in groups
        ],
        "distributions": [_distribution(metric, groups) for metric in drawn],
    }


def _sections(table: Table, comparison: Comparison) -> list[Data]:
    """The table with a row for each group, in parts that each fit the page, and each part's verdicts."""
    labels = [row[0].text for row in table.rows]
    calls = next(metric for metric in comparison.metrics if metric.key == "model_calls")
    starts = [0, labels.index(TIME.label), labels.index(calls.label), len(labels)]
    sections = []
    for title, (start, end) in zip(("Results", "Time", "Usage"), pairwise(starts), strict=True):
        rows = table.rows[start:end]
        figures = Table(table.columns[:-1], [row[:-1] for row in rows], title)
        verdicts = [[row[0].text, row[-1]] for row in rows if row[-1].text]
        sections.append({"table": _transposed(figures), "verdicts": verdicts})
    return sections


def _transposed(table: Table) -> Table:
    headings, *rows = zip([column.heading for column in table.columns], *table.rows, strict=True)
    columns = [Column(Cell(""), "left"), *map(Column, headings[1:])]
    return replace(table, columns=columns, rows=rows)


def _distribution(metric: Metric, groups: list[Group]) -> Data:
    estimates = [group.metrics[metric.key] for group in groups]
    write = metric.format
    largest = max((estimate.values[-1] for estimate in estimates if estimate.values), default=0)
    return {
        "key": metric.key,
        "label": metric.label,
        "largest": largest,
        "axis": [write(largest * share) for share in (0, 0.5, 1)],
        "estimates": [
            {
                "mean": estimate.mean,
                "low": estimate.low,
                "high": estimate.high,
                "text": write(estimate.mean, estimate=group.estimated),
                "spread": f"median {write(estimate.p50)}, p95 {write(estimate.p95)}",
                "dots": _spaced(estimate.values),
            }
            for group, estimate in zip(groups, estimates, strict=True)
        ],
    }


def _spaced(values: list[float]) -> list[float]:
    """Evenly spaced ranks, both extremes among them, which keep the distribution's shape."""
    if len(values) <= _MAX_DOTS:
        return values
    return [values[rank * (len(values) - 1) // (_MAX_DOTS - 1)] for rank in range(_MAX_DOTS)]
