"""The critical path: at each moment, the span that the end of the run was waiting for."""

from dataclasses import dataclass

from samespan_analysis.model.spans import MODEL_KINDS, TOOL_KINDS, Span
from samespan_analysis.model.traces import Trace

_HEAD_START = 0.1
"""Steps count as started together if their starts differ by no more than this part of the slower one."""

_Windows = list[tuple[int, int]]
"""Starts and ends, the latest first."""


@dataclass(frozen=True, slots=True)
class Segment:
    span: Span
    start_ns: int
    end_ns: int


def critical_path(trace: Trace) -> list[Segment]:
    """Stretches in order of time. They never overlap, and leave out the time when no span was open."""
    # A span is waited for until all below it has ended, so work that outlives its parent is not lost.
    reach = {span: span.end_ns for span in trace.spans}
    begin = {span: span.start_ns for span in trace.spans}
    working = {span for span in trace.spans if span.kind in MODEL_KINDS or span.kind in TOOL_KINDS}
    for span, _ in reversed(list(trace.walk())):
        # Nothing waited for a span that came after the run, such as feedback.
        if (parent := trace.parent(span)) and begin[span] < trace.end_ns:
            reach[parent] = max(reach[parent], reach[span])
            if not parent.timed:
                begin[parent] = min(begin[parent], begin[span])
            if span in working:
                working.add(parent)

    path: list[Segment] = []
    pending: list[tuple[Span | None, _Windows]] = [(None, [(trace.start_ns, trace.end_ns)])]
    while pending:
        owner, windows = pending.pop()
        below = trace.roots if owner is None else trace.children(owner)
        # Calls choose first. A listener that stays open beside them ends last, yet nothing waits for it.
        for is_working in True, False:
            spans = [span for span in below if (span in working) == is_working]
            taken, windows = _share(windows, _slowest(spans, begin, reach) if owner else spans, begin, reach)
            pending += taken.items()
        if owner is not None:
            path += [
                Segment(owner, start, min(end, owner.end_ns))
                for start, end in windows
                if start < owner.end_ns
            ]
    return sorted(path, key=lambda segment: segment.start_ns)


def _slowest(spans: list[Span], begin: dict[Span, int], reach: dict[Span, int]) -> list[Span]:
    """Of steps that were started together, the one that ended last. A head start holds nothing up."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (-reach[span], begin[span])):
        if kept and (slow := kept[-1]).kind == span.kind:
            head_start = begin[slow] - begin[span]
            if begin[slow] < reach[span] and head_start <= (reach[slow] - begin[slow]) * _HEAD_START:
                continue
        kept.append(span)
    return kept


def _share(
    windows: _Windows, spans: list[Span], begin: dict[Span, int], reach: dict[Span, int]
) -> tuple[dict[Span, _Windows], _Windows]:
    """Going backwards, give the time to whichever span ends last. Also returns the time left over."""
    waiting = sorted(spans, key=lambda span: (reach[span], -begin[span]))
    taken: dict[Span, _Windows] = {}
    left: _Windows = []
    for start, cursor in windows:
        while waiting and start < min(cursor, reach[waiting[-1]]):
            span = waiting[-1]
            begins, ends = max(begin[span], start), min(reach[span], cursor)
            if begins < ends:
                taken.setdefault(span, []).append((begins, ends))
                left.append((ends, cursor))
                cursor = begins
            if begin[span] >= start:
                waiting.pop()
        left.append((start, cursor))
    return taken, [(start, end) for start, end in left if start < end]
