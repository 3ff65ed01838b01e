"""What the commands print as CSV, and the dashboard downloads. The columns are public.

Each function asks its source at the call, so that a refusal comes before the first line.
"""

from collections.abc import Iterator
from dataclasses import asdict, fields
from datetime import tzinfo
from itertools import islice

from samespan_analysis.analyses.compare import Comparison
from samespan_analysis.analyses.records import run_record
from samespan_analysis.analyses.summary import Summary
from samespan_analysis.base.formatting import local_time
from samespan_analysis.model.runs import Run, Totals
from samespan_analysis.model.source import Figures, Filter, Order, Source
from samespan_analysis.present.csv_text import csv_lines

_RUN_COLUMNS = (
    *("run_id", "start_time", "name", "status", "error_type", "service", "session", "user", "framework"),
    *("duration_ms", "first_token_ms", "model_calls", "tool_calls", "failed_tool_calls", "input_tokens"),
    *("output_tokens", "cost", "calls_without_tokens", "calls_without_cost", "weight"),
)
_ENDINGS = ("succeeded", "failed", "cancelled", "incomplete", "success_rate")
_TOTALS = tuple(field.name for field in fields(Totals))
_TIMES = ("mean_ms", "p50_ms", "p95_ms", "p99_ms", "max_ms")
_FIGURES = (*_ENDINGS, *_TOTALS, *_TIMES, "untimed", "estimated")
_COMPARED = ("metric", "unit", "n", "mean", "low", "high", "p50", "p95", "estimated", "verdict", "winner")


def runs_csv(
    source: Source,
    where: Filter,
    *,
    order: Order = "newest",
    limit: int | None = None,
    zone: tzinfo | None = None,
) -> Iterator[str]:
    """A row for each run, with a column for each score."""
    scores = [score.name for score in source.score_totals(where) if score.mean is not None]

    def row(run: Run) -> list[object]:
        known = run_record(run) | {"start_time": local_time(run.start_ns, zone)}
        return [*map(known.get, _RUN_COLUMNS), *map(run.scores.get, scores)]

    runs = islice(source.all_runs(where, order=order), limit)
    return csv_lines([*_RUN_COLUMNS, *(f"score.{name}" for name in scores)], map(row, runs))


def summary_csv(summary: Summary) -> Iterator[str]:
    """A row for each group. With no grouping, the total and then the rows of each list."""
    if summary.by:
        rows = ([*group.values, group.figures.runs, *_figures(group.figures)] for group in summary.groups)
        return csv_lines([*summary.by, "runs", *_FIGURES], rows)
    lists = {"total": [summary.overall], "agent": summary.agents, "model": summary.models}
    lists |= {"session": summary.sessions, "tool": summary.tools}
    rows = (
        [title, row.name, row.runs, row.count, *_figures(row, has_usage=title != "tool")]
        for title, listed in lists.items()
        for row in listed
    )
    return csv_lines(["list", "name", "runs", "count", *_FIGURES], rows)


def comparison_csv(comparison: Comparison) -> Iterator[str]:
    """A row for each group and metric."""

    def rows() -> Iterator[list[object]]:
        for group in comparison.groups:
            for metric in comparison.metrics:
                found, verdict = group.metrics[metric.key], comparison.verdicts.get(metric.key)
                yield [
                    *(group.name, group.runs, group.tries, metric.key, metric.unit),
                    *(found.n, found.mean, found.low, found.high, found.p50, found.p95, group.estimated),
                    *((None, None) if verdict is None else (verdict.result, verdict.winner)),
                ]

    return csv_lines([comparison.by, "runs", "tries", *_COMPARED], rows())


def _figures(row: Figures, *, has_usage: bool = True) -> list[object]:
    return [
        *(getattr(row, name) for name in _ENDINGS),
        *(value if has_usage else None for value in asdict(row.totals).values()),
        *(getattr(row.latency, name, None) for name in _TIMES),
        row.untimed,
        row.estimated,
    ]
