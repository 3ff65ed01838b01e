"""`samespan summary`."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from samespan_analysis.analyses.summary import Summary, summarize
from samespan_analysis.base import formatting
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces
from samespan_analysis.model.source import Figures
from samespan_analysis.present.terminal.output import console, print_json, safe
from samespan_analysis.present.terminal.tables import table

Column = tuple[str, Callable[[Figures], str]]


def register(app: typer.Typer) -> None:
    app.command()(summary)


@reads_traces
def summary(
    sources: Sources = None,
    *,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Rows in each list.")] = 20,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Success, latency, tokens and cost, by agent, model, session and tool."""
    with reading.open(sources) as source:
        found = summarize(source, reading.where, top=top)
    if as_json:
        print_json(_as_json(found))
    elif found.overall.runs:
        _print(found, top)
    else:
        console().print("No runs found.")


def _as_json(found: Summary) -> dict[str, Any]:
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
            | {"failure_rate": _failure_rate(row), "latency": row.latency}
            for row in found.tools
        ],
        "cut_short": [f"{grouping}s" for grouping in found.cut_short],
    }


def _print(found: Summary, top: int) -> None:
    screen, overall = console(), found.overall
    totals = overall.totals
    unfinished = overall.count - overall.succeeded - overall.failed
    endings = f"{overall.succeeded:,} succeeded, {overall.failed:,} failed"
    if unfinished:
        endings += f", {unfinished:,} cancelled, paused or denied"
    cached = f" ({totals.cache_read_tokens:,} cached)" if totals.cache_read_tokens else ""
    head = Table.grid(padding=(0, 2))
    for label, text in {
        "Runs": f"{overall.runs:,}, with {formatting.plural(overall.spans, 'span')}",
        "Success": f"{formatting.percent(overall.success_rate)} ({endings})",
        "Latency": ", ".join(f"{name} {_time(name)(overall)}" for name in ("p50", "p95", "p99", "max")),
        "Calls": f"{totals.model_calls:,} to models, {totals.tool_calls:,} to tools",
        "Tokens": f"{_tokens_in(overall)} in{cached}, {_tokens_out(overall)} out",
        "Cost": _cost(overall),
    }.items():
        head.add_row(Text(label, "bold"), text)
    screen.print(head)

    percentiles: list[Column] = [(name, _time(name)) for name in ("p50", "p95")]
    usage: list[Column] = [("Success", lambda row: formatting.percent(row.success_rate)), *percentiles]
    usage += [("Tokens in", _tokens_in), ("Out", _tokens_out), ("Cost", _cost)]
    of_tools: list[Column] = [("Failed", lambda row: formatting.percent(_failure_rate(row))), *percentiles]
    for name, counted, rows, columns in (
        ("agent", "Turns", found.agents, usage),
        ("model", "Calls", found.models, usage),
        ("session", "Runs", found.sessions, usage),
        ("tool", "Calls", found.tools, [*of_tools, ("Total time", _time("total"))]),
    ):
        if rows:
            cells: list[list[str | Text]] = [
                [safe(row.name or "(unnamed)", 60), f"{row.count:,}", *(cell(row) for _, cell in columns)]
                for row in rows
            ]
            screen.print()
            screen.print(table([name.capitalize(), counted, *(header for header, _ in columns)], cells))
        if name in found.cut_short:
            screen.print(f"The top {top} only; --top shows more.", style="dim")

    unpriced = totals.calls_without_cost - totals.calls_without_tokens
    if totals.calls_without_cost:
        screen.print()
    if totals.calls_without_tokens:
        screen.print(
            f"Token counts are missing for {formatting.plural(totals.calls_without_tokens, 'call')}."
        )
    if unpriced:
        screen.print(
            f"No price is known for {formatting.plural(unpriced, 'call')}; give yours with --prices FILE."
        )


def _time(name: str) -> Callable[[Figures], str]:
    return lambda row: formatting.duration(getattr(row.latency, f"{name}_ms", None))


def _tokens_in(row: Figures) -> str:
    return formatting.count(row.totals.input_tokens, at_least=row.totals.calls_without_tokens > 0)


def _tokens_out(row: Figures) -> str:
    return formatting.count(row.totals.output_tokens, at_least=row.totals.calls_without_tokens > 0)


def _cost(row: Figures) -> str:
    return formatting.dollars(row.totals.cost, at_least=row.totals.calls_without_cost > 0)


def _failure_rate(row: Figures) -> float | None:
    return None if row.success_rate is None else row.failed / (row.failed + row.succeeded)
