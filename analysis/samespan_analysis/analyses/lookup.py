"""Finds the runs or the span that a user named."""

import re
from dataclasses import replace

from samespan_analysis.base.errors import TraceNotFoundError, UserError
from samespan_analysis.model.source import EVERYTHING, Filter, Source
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace

LAST = "last"
_ID = re.compile(r"[0-9a-f]+(-[0-9a-f]*)?")
_MAX_IDS_LISTED = 10


def is_run_name(name: str) -> bool:
    wanted = name.strip().lower()
    return wanted == LAST or _ID.fullmatch(wanted) is not None


def find_runs(source: Source, name: str, where: Filter) -> list[Trace]:
    """`name` is `last`, a run or trace id, or the start of one. Only runs that pass the filters count."""
    wanted = name.strip().lower()
    if wanted == LAST:
        newest = source.runs(where, order="newest", limit=1).runs
        if not newest:
            raise TraceNotFoundError(
                "there is no run" + ("" if where == EVERYTHING else " that passes the filters")
            )
        return [source.trace(newest[0].run_id)]
    if not is_run_name(name):
        raise TraceNotFoundError(
            f"{name!r} names no run: give a run or trace id, its first characters or 'last', then the source"
        )
    if where == EVERYTHING:
        return source.find(wanted)

    start, hyphen, rest = wanted.partition("-")
    passing = source.runs(replace(where, trace_prefix=start), limit=2**60).runs
    trace_ids = sorted({run.trace_id for run in passing})
    if trace_ids[1:]:
        raise TraceNotFoundError(
            f"more than one id starts with {wanted}, such as {trace_ids[0]} and {trace_ids[1]}"
        )
    run_ids = {run.run_id for run in passing}
    named = source.find(trace_ids[0] + hyphen + rest) if trace_ids else []
    if found := [trace for trace in named if trace.run.is_run and trace.run.run_id in run_ids]:
        return found
    raise TraceNotFoundError(f"no run that passes the filters has an id that starts with {wanted}")


def choose_trace(source: Source, name: str, where: Filter) -> Trace:
    """The one run that `name` names."""
    found = find_runs(source, name, where)
    runs = [trace for trace in found if trace.run.is_run] or found
    if runs[1:]:
        listed = ", ".join(trace.run.run_id for trace in runs[:_MAX_IDS_LISTED])
        more = ", and others, which samespan show lists" if runs[_MAX_IDS_LISTED:] else ""
        raise TraceNotFoundError(f"{name} names {len(runs):,} runs; give one of {listed}{more}")
    return runs[0]


def choose_span(traces: list[Trace], name: str) -> tuple[Trace, Span]:
    """The span whose id starts with `name`, and the run that it is in."""
    wanted = name.strip().lower()
    matches = [(trace, span) for trace in traces for span in trace.spans if span.span_id.startswith(wanted)]
    if len(matches) != 1:
        holder = f"trace {traces[0].trace_id}" if traces[1:] else f"run {traces[0].run.run_id}"
        amount = "more than one span" if matches else "no span"
        raise UserError(f"{holder} has {amount} whose id starts with {name!r}")
    return matches[0]
