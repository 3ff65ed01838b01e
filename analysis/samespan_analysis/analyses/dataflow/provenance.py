"""Walks back along data links."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from samespan_analysis.analyses.dataflow.links import DataLink, data_links
from samespan_analysis.analyses.dataflow.origins import Origin
from samespan_analysis.analyses.failures import failures
from samespan_analysis.model.spans import AGENT_KINDS, Span
from samespan_analysis.model.steps import Steps
from samespan_analysis.model.traces import Trace


@dataclass(frozen=True, slots=True)
class Feed:
    link: DataLink
    """Its source is the span that fed. Its target is `into`, or a span around `into`."""
    into: Span
    distance: int
    """1 for what fed the span directly."""
    origin: Origin | None = None
    """The message, if the link leads into an earlier turn of the session."""


def starting_point(trace: Trace) -> Span:
    """Where a failed run's failure arose, or else the span that gave the answer."""
    fatal = next((failure for failure in failures(trace) if failure.fatal), None)
    if fatal:
        return fatal.origin
    outermost = Steps(trace).under(None)
    leads = [span for span in outermost if span.kind in AGENT_KINDS] or outermost or trace.roots
    return max(leads, key=lambda span: span.end_ns)


def fed_by(trace: Trace, span: Span, links: Sequence[DataLink] | None = None) -> list[Feed]:
    """Every span that fed this one, once, nearest first. Pass `links` if you have them already."""
    steps = Steps(trace)
    into: dict[Span, list[DataLink]] = {}
    for link in data_links(trace) if links is None else links:
        into.setdefault(link.target, []).append(link)

    feeds: list[Feed] = []
    seen, entered = {span}, set[Span]()
    queue = deque([(span, 1)])
    while queue:
        current, distance = queue.popleft()
        found = list(into.get(current, ()))
        # The first step in an agent or tool works on what that agent or tool was given.
        inner = current
        while (outer := trace.parent(inner)) and outer not in entered:
            if any(
                steps.contains(outer, k.source) and not steps.contains(inner, k.source)
                for k in into.get(inner, ())
            ):
                break
            entered.add(outer)
            found += [link for link in into.get(outer, ()) if not steps.contains(outer, link.source)]
            inner = outer
        for link in sorted(found, key=lambda link: -link.source.end_ns):
            if link.source not in seen:
                seen.add(link.source)
                feeds.append(Feed(link, current, distance))
                queue.append((link.source, distance + 1))
    return feeds
