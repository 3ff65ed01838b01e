"""A list of runs as a table."""

from collections.abc import Callable, Sequence

from samespan_analysis.base import formatting
from samespan_analysis.base.text import distinct_width
from samespan_analysis.model.runs import Run
from samespan_analysis.present import totals
from samespan_analysis.present.scores import run_scores
from samespan_analysis.present.tables import Cell, Column, Table

_SHORTEST_ID = 12
_TIME_WITHOUT_ZONE = len("2026-05-01 09:00:00")
_FIGURES: dict[str, Callable[[Run], str]] = {
    "Time": lambda run: formatting.duration(run.duration_ms),
    "Tokens": lambda run: totals.all_tokens(run.totals),
    "Cost": lambda run: totals.cost(run.totals),
}
_NAMES: dict[str, Callable[[Run], str | None]] = {
    "Session": lambda run: run.session,
    "User": lambda run: run.user,
    "Scores": lambda run: run_scores(run.scores),
}


def run_table(runs: Sequence[Run]) -> Table:
    """Columns that would be empty are left out."""
    columns = {
        "Run": list(map(Cell, _short_ids(runs))),
        **_start_times(runs),
        "Name": [Cell(run.label) for run in runs],
        "Status": [Cell(run.status, run.error_type or "", "bad" if run.failed else "") for run in runs],
        **{title: [Cell(text(run) or "") for run in runs] for title, text in (_FIGURES | _NAMES).items()},
    }
    shown = {title: cells for title, cells in columns.items() if any(cell.text for cell in cells)}
    headings = [Column(Cell(title), "right" if title in _FIGURES else "left") for title in shown]
    return Table(headings, list(zip(*shown.values(), strict=True)))


def _short_ids(runs: Sequence[Run]) -> list[str]:
    """What `show` takes: the start of a trace's id, or the whole id of one of a trace's several runs."""
    width = distinct_width((run.trace_id for run in runs), _SHORTEST_ID)
    return [run.run_id[:width] if run.run_id == run.trace_id else run.run_id for run in runs]


def _start_times(runs: Sequence[Run]) -> dict[str, list[Cell]]:
    """The heading names the zone, unless the clocks changed among these runs."""
    times = [formatting.moment(run.start_ns) for run in runs]
    zones = {time[_TIME_WITHOUT_ZONE:].strip() for time in times} - {""}
    if len(zones) != 1:
        return {"Started": list(map(Cell, times))}
    return {f"Started, {zones.pop()}": [Cell(time[:_TIME_WITHOUT_ZONE]) for time in times]}
