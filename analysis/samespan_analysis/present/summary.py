"""A summary as headlines, tables and JSON."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from samespan_analysis.analyses.summary import Summary
from samespan_analysis.base import formatting
from samespan_analysis.model.source import Figures
from samespan_analysis.present import totals
from samespan_analysis.present.tables import Headline, Table, figure_table

_Columns = dict[str, Callable[[Figures], str]]


def _latency(name: str) -> Callable[[Figures], str]:
    return lambda row: formatting.duration(getattr(row.latency, f"{name}_ms", None))


_PERCENTILES: _Columns = {name: _latency(name) for name in ("p50", "p95")}
_USAGE_COLUMNS: _Columns = {
    "Success": lambda row: formatting.percent(row.success_rate),
    **_PERCENTILES,
    "Tokens in": lambda row: totals.input_tokens(row.totals),
    "Out": lambda row: totals.output_tokens(row.totals),
    "Cost": lambda row: totals.cost(row.totals),
}
_TOOL_COLUMNS: _Columns = {
    "Failed": lambda row: formatting.percent(row.failure_rate),
    **_PERCENTILES,
    "Total time": _latency("total"),
}


def summary_headlines(summary: Summary) -> list[Headline]:
    overall = summary.overall
    endings = f"{overall.succeeded:,} succeeded, {overall.failed:,} failed"
    if unfinished := overall.count - overall.succeeded - overall.failed:
        endings += f", {unfinished:,} cancelled, paused or denied"
    tail = ", ".join(f"{name} {_latency(name)(overall)}" for name in ("p95", "p99", "max"))
    calls = overall.totals.model_calls, overall.totals.tool_calls
    return [
        Headline("Runs", f"{overall.runs:,}", formatting.plural(overall.spans, "span")),
        Headline("Success rate", formatting.percent(overall.success_rate), endings),
        Headline("Median latency", _latency("p50")(overall), tail if overall.latency else ""),
        Headline("Calls", f"{sum(calls):,}", "{:,} to models, {:,} to tools".format(*calls)),
        *totals.usage_headlines(overall.totals),
    ]


def summary_tables(summary: Summary) -> list[Table]:
    """One table for each grouping that has entries."""
    return [
        figure_table(
            [by.capitalize(), counted, *columns],
            (
                [row.name or "(unnamed)", f"{row.count:,}", *(cell(row) for cell in columns.values())]
                for row in rows
            ),
            title=f"By {by}",
            note=f"The top {len(rows):,} only." if by in summary.cut_short else "",
        )
        for by, counted, rows, columns in (
            ("agent", "Turns", summary.agents, _USAGE_COLUMNS),
            ("model", "Calls", summary.models, _USAGE_COLUMNS),
            ("session", "Runs", summary.sessions, _USAGE_COLUMNS),
            ("tool", "Calls", summary.tools, _TOOL_COLUMNS),
        )
        if rows
    ]


def summary_json(found: Summary) -> dict[str, Any]:
    def entry(row: Figures, **counts: int) -> dict[str, Any]:
        return {
            **counts,
            **asdict(row.totals),
            "succeeded": row.succeeded,
            "failed": row.failed,
            "success_rate": row.success_rate,
            "latency": row.latency,
        }

    return {
        **entry(found.overall, spans=found.overall.spans, traces=found.overall.runs),
        "agents": [{"name": row.name, **entry(row, runs=row.runs, turns=row.count)} for row in found.agents],
        "models": [{"name": row.name, **entry(row, runs=row.runs, calls=row.count)} for row in found.models],
        "sessions": [{"name": row.name, **entry(row, runs=row.runs)} for row in found.sessions],
        "tools": [
            {"name": row.name, "runs": row.runs, "calls": row.count, "failed": row.failed}
            | {"failure_rate": row.failure_rate, "latency": row.latency}
            for row in found.tools
        ],
        "cut_short": [f"{grouping}s" for grouping in found.cut_short],
        "streams_without_usage": [asdict(streams) for streams in found.streams_without_usage],
    }
