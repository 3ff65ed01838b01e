"""The overview: totals, breakdowns and the rows of the run list."""

from typing import Any

from samespan_analysis.analyses.summary import Summary
from samespan_analysis.base import formatting
from samespan_analysis.model.runs import Run, Totals
from samespan_analysis.model.source import Figures, Grouping
from samespan_analysis.present.log_links import LogLinks

Data = dict[str, Any]

PAGE_SIZE = 25


def overview_view(summary: Summary) -> Data:
    breakdowns: list[tuple[Grouping, str, list[Figures]]] = [
        ("agent", "Turns", summary.agents),
        ("model", "Calls", summary.models),
        ("tool", "Calls", summary.tools),
        ("session", "Runs", summary.sessions),
    ]
    return {
        "tiles": _tiles(summary.overall),
        "breakdowns": [
            _breakdown(by, counted, entries, by in summary.cut_short)
            for by, counted, entries in breakdowns
            if any(entry.name for entry in entries)
        ],
    }


def run_row(run: Run, logs: LogLinks) -> Data:
    return {
        "id": run.trace_id,
        "name": run.name,
        "label": run.name.removeprefix("invoke_agent ").removeprefix("invoke_workflow "),
        "started": formatting.moment(run.start_ns),
        "start_ms": run.start_ns / 1e6,
        "duration": formatting.duration(run.duration_ms),
        "duration_ms": run.duration_ms,
        "split": [run.time.model_ms, run.time.tool_ms, run.time.own_ms],
        "status": run.status,
        "failed": run.failed,
        "error_type": run.error_type,
        "service": run.service,
        "session": run.session,
        "framework": run.framework,
        "frameworks": run.frameworks,
        "agents": run.agents,
        "models": run.models,
        "tools": run.tools,
        "spans": run.spans,
        "tokens": tokens(run.totals),
        "cost": cost(run.totals),
        "log_url": logs.to(run),
    }


def tokens(totals: Totals) -> str:
    known = [part for part in (totals.input_tokens, totals.output_tokens) if part is not None]
    return formatting.count(sum(known) if known else None, at_least=totals.calls_without_tokens > 0)


def cost(totals: Totals) -> str:
    return formatting.dollars(totals.cost, at_least=totals.calls_without_cost > 0)


def tile(label: str, value: str, note: str = "") -> Data:
    return {"label": label, "value": value, "note": note}


def spending_tiles(totals: Totals) -> list[Data]:
    sent, received = (
        formatting.count(part, at_least=totals.calls_without_tokens > 0)
        for part in (totals.input_tokens, totals.output_tokens)
    )
    priced = f"for {formatting.plural(totals.model_calls, 'model call')}"
    if totals.calls_without_cost:
        priced = f"{formatting.plural(totals.calls_without_cost, 'call')} not priced"
    return [tile("Tokens", tokens(totals), f"{sent} in, {received} out"), tile("Cost", cost(totals), priced)]


def _tiles(overall: Figures) -> list[Data]:
    latency = overall.latency
    return [
        tile("Runs", formatting.count(overall.runs), formatting.plural(overall.spans, "span")),
        tile("Success rate", formatting.percent(overall.success_rate), f"{overall.failed:,} failed"),
        tile(
            "Median latency",
            formatting.duration(latency.p50_ms if latency else None),
            f"p95 {formatting.duration(latency.p95_ms)}" if latency else "",
        ),
        *spending_tiles(overall.totals),
    ]


def _breakdown(by: Grouping, counted: str, entries: list[Figures], cut_short: bool) -> Data:
    spends = by != "tool"
    rows = []
    for entry in entries:
        latency = entry.latency
        row = [
            entry.name or "(none)",
            formatting.count(entry.count),
            formatting.percent(entry.success_rate),
            formatting.duration(latency.p50_ms if latency else None),
            formatting.duration(latency.p95_ms if latency else None),
        ]
        if spends:
            row += [tokens(entry.totals), cost(entry.totals)]
        else:
            row.append(formatting.duration(latency.total_ms if latency else None))
        rows.append(row)
    return {
        "title": f"By {by}",
        "columns": [by.title(), counted, "Success", "Median", "p95"]
        + (["Tokens", "Cost"] if spends else ["Total time"]),
        "rows": rows,
        "note": f"Only the top {len(rows)} are shown." if cut_short else None,
    }
