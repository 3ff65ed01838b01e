"""Finds the run or span that a user named."""

from samespan_analysis.base.errors import TraceNotFoundError, UserError
from samespan_analysis.model.source import EVERYTHING, Filter, Source
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace

LAST = "last"
_PAGE = 1000


def choose_trace(source: Source, name: str, where: Filter) -> Trace:
    """`name` is `last`, or the start of an id. Only runs that pass the filters count."""
    wanted = name.strip().lower()
    if wanted == LAST:
        newest = source.runs(where, order="newest", limit=1).runs
        if not newest:
            raise TraceNotFoundError(
                "there is no run" + ("" if where == EVERYTHING else " that passes the filters")
            )
        return source.trace(newest[0].trace_id)
    if not wanted or wanted.strip("0123456789abcdef"):
        raise UserError(
            f"{name!r} names no run: give a trace id, its first characters or 'last', then the source"
        )
    if where == EVERYTHING:
        return source.trace(wanted)

    matches: list[str] = []
    offset = 0
    while len(matches) < 2 and (runs := source.runs(where, search=wanted, offset=offset, limit=_PAGE).runs):
        matches += [run.trace_id for run in runs if run.trace_id.startswith(wanted)]
        offset += _PAGE
    if not matches:
        raise TraceNotFoundError(f"no run that passes the filters has an id that starts with {wanted}")
    if matches[1:]:
        raise TraceNotFoundError(
            f"more than one id starts with {wanted}, such as {matches[0]} and {matches[1]}"
        )
    return source.trace(matches[0])


def choose_span(trace: Trace, name: str) -> Span:
    """`name` is the start of a span id."""
    wanted = name.strip().lower()
    matches = [span for span in trace.spans if span.span_id.startswith(wanted)]
    if len(matches) != 1:
        amount = "more than one span" if matches else "no span"
        raise UserError(f"run {trace.trace_id} has {amount} whose id starts with {name!r}")
    return matches[0]
