"""Two runs, step by step."""

from itertools import groupby

from samespan_analysis.analyses.diff import Difference, Pair
from samespan_analysis.base import formatting
from samespan_analysis.model.steps import label
from samespan_analysis.model.traces import Trace
from samespan_analysis.present.terminal.lines import CONTENT_HINT, Lines, fixed_width

_MAX_UNFOLDED = 8


def print_difference(a: Trace, b: Trace, found: Difference) -> None:
    lines = Lines()
    for title, trace in ("A", a), ("B", b):
        lines.run_heading(trace, title)
        lines.line()
    lines.paragraph((_verdict(found), "bold"))
    if not found.content_compared:
        lines.paragraph((f"Content was not compared, because a run has none. {CONTENT_HINT}", "dim"))
    lines.line()

    width = min(lines.width, 100) - 22
    lines.line((f"{'':{width + 2}}{'A':>10}{'B':>10}", "bold"))
    for differs, group in groupby(found.pairs, key=lambda pair: pair.differs):
        pairs = list(group)
        folded = not differs and len(pairs) > _MAX_UNFOLDED
        for position, pair in enumerate(pairs):
            if not folded or position < 2 or position >= len(pairs) - 2:
                _write_pair(lines, pair, width, first=pair is found.parting)
            elif position == 2:
                lines.line((f"  … {len(pairs) - 4:,} steps that are the same", "dim"))
    if found.parting:
        lines.line(("~ changed   - only in A   + only in B", "dim"))


def _name(pair: Pair) -> str:
    return next(label(span) for span in (pair.a, pair.b) if span)


def _verdict(found: Difference) -> str:
    pair = found.parting
    if pair is None:
        return "The runs took the same steps" + (
            ", with the same content." if found.content_compared else "."
        )
    if not pair.changes:
        return f"The runs part at {_name(pair)}, which only {'A' if pair.a else 'B'} has."
    return f"The runs part at {_name(pair)}, where the {pair.changes[0].field.replace('_', ' ')} differs."


def _write_pair(lines: Lines, pair: Pair, width: int, *, first: bool) -> None:
    sign, style = ("+", "green") if not pair.a else ("-", "red") if not pair.b else ("~", "yellow")
    if not pair.differs:
        sign, style = " ", ""
    indent = "  " * min(pair.depth, 8)
    times = "".join(
        f"{formatting.duration(span.duration_ms) if span else '':>10}" for span in (pair.a, pair.b)
    )
    pointer = "  ← first difference" if first else ""
    lines.line(
        (f"{sign} ", style), fixed_width(width, (indent + _name(pair), style), (pointer, "bold")), times
    )
    for change in pair.changes:
        for side, value in ("A", change.a), ("B", change.b):
            shown = "(none)" if value is None else value or "(empty)"
            lines.line((f"    {indent}{change.field} {side}: ", "dim"), shown)
