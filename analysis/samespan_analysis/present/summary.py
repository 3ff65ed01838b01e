"""A summary as headlines, tables, notes and JSON."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from samespan_analysis.analyses.summary import Summary
from samespan_analysis.base import formatting
from samespan_analysis.model.source import DAY, Figures, Latency
from samespan_analysis.present import totals
from samespan_analysis.present.scores import score_table
from samespan_analysis.present.tables import Cell, Column, Headline, Table, figure_table

_Columns = dict[str, Callable[[Figures], str]]


def _time(latency: Latency | None, name: str, estimate: bool, *, at_least: bool = False) -> str:
    return formatting.duration(getattr(latency, f"{name}_ms", None), at_least=at_least, estimate=estimate)


def _usage(write: Callable[..., str]) -> Callable[[Figures], str]:
    """Blank without calls of its own: a workflow whose agents make them all is not free."""
    return lambda row: (
        write(row.totals, estimate=row.estimated) if row.totals.model_calls or row.totals.tokens != 0 else ""
    )


_PERCENTILES: _Columns = {
    "p50": lambda row: _time(row.latency, "p50", row.estimated),
    "p95": lambda row: _time(row.latency, "p95", row.estimated),
}
_USAGE_COLUMNS: _Columns = {
    "Success": lambda row: formatting.percent(row.success_rate, estimate=row.estimated),
    **_PERCENTILES,
    "Tokens in": _usage(totals.input_tokens),
    "Out": _usage(totals.output_tokens),
    "Cost": _usage(totals.cost),
}
_TOOL_COLUMNS: _Columns = {
    "Failed": lambda row: formatting.percent(row.failure_rate, estimate=row.estimated),
    **_PERCENTILES,
    "Total time": lambda row: _time(row.latency, "total", row.estimated, at_least=row.untimed > 0),
}


def summary_headlines(summary: Summary) -> list[Headline]:
    overall, estimate = summary.overall, summary.overall.estimated
    count, used = partial(formatting.count, estimate=estimate), overall.totals
    size = f"{formatting.plural(overall.spans, 'span')} in {formatting.plural(overall.traces, 'trace')}"
    calls = f"{count(used.model_calls)} to models, {count(used.tool_calls)} to tools"
    if used.tool_calls:
        calls += f" ({count(used.failed_tool_calls)} failed)"
    times = [_time_headline("Median latency", overall.latency, estimate)]
    if overall.first_token:
        times.append(_time_headline("Median first token", overall.first_token, estimate))
    return [
        Headline("Runs", count(overall.runs), size),
        Headline(
            "Success rate", formatting.percent(overall.success_rate, estimate=estimate), _endings(overall)
        ),
        *times,
        Headline("Calls", count(used.model_calls + used.tool_calls), calls),
        *totals.usage_headlines(used, estimate=estimate),
    ]


def _endings(figures: Figures) -> str:
    always = {"succeeded": figures.succeeded, "failed": figures.failed}
    others = {"cancelled": figures.cancelled, "incomplete": figures.incomplete}
    rest = figures.count - sum((always | others).values())
    # Estimates are rounded one by one, which can leave a rest of 2.
    others["paused or denied"] = rest if rest > 2 or not figures.estimated else 0
    shown = always | {ending: runs for ending, runs in others.items() if runs}
    return ", ".join(
        f"{formatting.count(runs, estimate=figures.estimated)} {ending}" for ending, runs in shown.items()
    )


def _time_headline(label: str, latency: Latency | None, estimate: bool) -> Headline:
    tail = ", ".join(f"{name} {_time(latency, name, estimate)}" for name in ("p95", "p99", "max"))
    return Headline(label, _time(latency, "p50", estimate), tail if latency else "")


def damage_note(damaged: Sequence[str]) -> str | None:
    """It quotes no file, so anyone may see it."""
    if not damaged:
        return None
    return (
        "Part of the input is damaged and was left out, so runs or spans may be missing. "
        "The command's warnings say where."
    )


def summary_notes(summary: Summary) -> list[str]:
    """What a reader must know of the figures: which are estimates, and what they leave out."""
    overall, used = summary.overall, summary.overall.totals
    plural = partial(formatting.plural, estimate=overall.estimated)
    notes = []
    if overall.estimated:
        notes.append(
            f"Figures with ≈ are estimates from {formatting.plural(overall.recorded_runs, 'recorded run')}, "
            "each weighted by the chance that sampling kept it."
        )
    if overall.biased:
        notes.append(
            "These runs are no fair sample: sampling kept those with an error, and none here stands for the "
            "ones that it dropped."
        )
    if overall.traces_without_runs:
        notes.append(
            f"Left out: {formatting.plural(overall.traces_without_runs, 'trace')} with no agent, model or "
            "tool call, such as health probes."
        )
    if overall.untimed:
        notes.append(f"Latency leaves out {formatting.plural(overall.untimed, 'run')} of unknown duration.")
    if used.calls_without_tokens:
        notes.append(f"Token counts are missing for {plural(used.calls_without_tokens, 'call')}.")
    if unpriced := used.calls_without_cost - used.calls_without_tokens:
        notes.append(f"No price is known for {plural(unpriced, 'call')}; give yours with --prices FILE.")
    return notes


def summary_tables(summary: Summary, *, how_to_see_more: str = "") -> list[Table]:
    """The scores, and one table for each grouping that has entries."""

    def note(by: str, rows: Sequence[Figures], noun: str) -> str:
        notes = [f"The top {len(rows):,} only.", how_to_see_more] if by in summary.cut_short else []
        if untimed := sum(row.untimed for row in rows):
            notes.append(f"The times leave out {formatting.plural(untimed, noun)} of unknown duration.")
        return " ".join(filter(None, notes))

    scores = [score_table(summary.scores, estimate=summary.overall.estimated)] if summary.scores else []
    if summary.groups:
        return [*scores, _group_table(summary)]
    return scores + [
        figure_table(
            [by.capitalize(), f"{noun.capitalize()}s", *columns],
            (
                [
                    row.name or "(unnamed)",
                    formatting.count(row.count, estimate=row.estimated),
                    *(cell(row) for cell in columns.values()),
                ]
                for row in rows
            ),
            title=f"By {by}",
            note=note(by, rows, noun),
        )
        for by, noun, rows, columns in (
            ("agent", "turn", summary.agents, _USAGE_COLUMNS),
            ("model", "call", summary.models, _USAGE_COLUMNS),
            ("session", "run", summary.sessions, _USAGE_COLUMNS),
            ("tool", "call", summary.tools, _TOOL_COLUMNS),
        )
        if rows
    ]


def _group_table(summary: Summary) -> Table:
    columns = [Column(Cell(name), "left") for name in summary.by]
    columns += [Column(Cell(heading)) for heading in ("Runs", *_USAGE_COLUMNS)]
    rows = [
        [
            *(Cell("(none)", emphasis="muted") if value is None else Cell(value) for value in group.values),
            Cell(formatting.count(group.figures.runs, estimate=group.figures.estimated)),
            *(Cell(cell(group.figures)) for cell in _USAGE_COLUMNS.values()),
        ]
        for group in summary.groups
    ]
    note = f"Days are those of the local zone, now {formatting.local_zone()}." if DAY in summary.by else ""
    return Table(columns, rows, f"By {' and '.join(summary.by)}", note)


def summary_json(found: Summary) -> dict[str, Any]:
    def pick(row: Figures, *keys: str) -> dict[str, Any]:
        return {key: getattr(row, key) for key in keys}

    def entry(row: Figures, **counts: int) -> dict[str, Any]:
        endings = pick(row, "succeeded", "failed", "cancelled", "incomplete", "success_rate")
        return counts | asdict(row.totals) | endings | pick(row, "latency", "untimed", "estimated")

    return {
        **pick(found.overall, "spans", "traces", "traces_without_runs", "runs", "recorded_runs", "biased"),
        **entry(found.overall),
        "first_token": found.overall.first_token,
        "scores": found.scores,
        "agents": [{"name": row.name, **entry(row, runs=row.runs, turns=row.count)} for row in found.agents],
        "models": [{"name": row.name, **entry(row, runs=row.runs, calls=row.count)} for row in found.models],
        "sessions": [{"name": row.name, **entry(row, runs=row.runs)} for row in found.sessions],
        "tools": [
            {"name": row.name, "runs": row.runs, "calls": row.count, "failed": row.failed}
            | pick(row, "cancelled", "failure_rate", "latency", "untimed", "estimated")
            for row in found.tools
        ],
        "groups": [
            {"by": dict(zip(found.by, group.values, strict=True))}
            | entry(group.figures, runs=group.figures.runs)
            for group in found.groups
        ],
        "cut_short": [f"{grouping}s" for grouping in found.cut_short],
        "streams_without_usage": [asdict(streams) for streams in found.streams_without_usage],
        "damaged": found.damaged,
    }
