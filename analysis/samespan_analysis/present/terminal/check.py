"""What `check` prints."""

from collections.abc import Callable, Sequence

from samespan_analysis.analyses.check import Check
from samespan_analysis.base import formatting
from samespan_analysis.present.tables import Cell, Emphasis, figure_table
from samespan_analysis.present.terminal.output import console
from samespan_analysis.present.terminal.tables import draw_table

_EMPHASES: dict[str, Emphasis] = {"passed": "good", "failed": "bad", "unknown": "warning"}


def print_checks(checks: Sequence[Check]) -> None:
    screen = console()
    screen.print(draw_table(figure_table(["Threshold", "Limit", "Found", "Result"], map(_row, checks))))
    if any(check.result == "unknown" for check in checks):
        screen.print("\nAn unknown value does not pass. `samespan summary` shows what is missing.")


def _row(check: Check) -> list[str | Cell]:
    write = _format_of(check.name)
    value = ("≥" if check.at_least and check.value is not None else "") + write(check.value)
    result = Cell(check.result, emphasis=_EMPHASES[check.result])
    return [f"--{check.name.replace('_', '-')}", write(check.limit), value, result]


def _format_of(name: str) -> Callable[[float | None], str]:
    if "cost" in name:
        return formatting.dollars
    return (
        formatting.percent
        if "rate" in name
        else formatting.duration
        if name.startswith("max_p")
        else formatting.count
    )
