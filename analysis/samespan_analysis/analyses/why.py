"""The answer to `why`: what fed a span, in its own run and in the runs that it links to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from samespan_analysis.analyses.dataflow.links import DataLink
from samespan_analysis.analyses.dataflow.provenance import Feed, fed_by
from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.analyses.diagnose.rules.installed import InstalledRules
from samespan_analysis.analyses.diagnose.run import diagnose_run
from samespan_analysis.base.errors import TraceNotFoundError
from samespan_analysis.model.source import Warn
from samespan_analysis.model.spans import Link, Span
from samespan_analysis.model.traces import Trace

_MAX_LINKS_FOLLOWED = 20


@dataclass(frozen=True)
class Explanation:
    start: Span
    feeds: list[Feed]
    findings: list[Finding]
    """Those about the start, or about a span that fed it."""
    unfollowed: list[Link]
    """Links to spans that are not in the source, or are past the number that is followed."""
    contexts: dict[Span, RunContext]
    """The run of each span in the runs that were reached."""


def explain(trace: Trace, start: Span, find: Callable[[str], list[Trace]], warn: Warn) -> Explanation:
    """`find` gives the runs of a trace."""
    runs = _Runs(trace, find)
    contexts = runs.contexts
    feeds: list[Feed] = []
    unfollowed: list[Link] = []
    seen, asked = {start}, set[Span]()
    tries = 0
    entries = [(start, 0)]
    for entry, offset in entries:
        context = contexts[entry]
        reached = [(entry, offset)]
        for feed in fed_by(context.trace, entry, context.links):
            if feed.link.source not in seen:
                seen.add(feed.link.source)
                feeds.append(Feed(feed.link, feed.into, offset + feed.distance))
                reached.append((feed.link.source, offset + feed.distance))

        for span, distance in reached:
            holder: Span | None = span
            while holder and holder not in asked:
                asked.add(holder)
                for link in holder.links:
                    if link.trace_id == holder.trace_id and context.trace.get(link.span_id):
                        continue
                    tries += 1
                    source = runs.look_up(link) if tries <= _MAX_LINKS_FOLLOWED else None
                    if source is None:
                        unfollowed.append(link)
                    elif source not in seen:
                        seen.add(source)
                        feeds.append(Feed(DataLink(source, holder, "span_link"), span, distance + 1))
                        entries.append((source, distance + 1))
                holder = context.trace.parent(holder)

    installed = InstalledRules(warn)
    found = [finding for context in runs.reached for finding in diagnose_run(context, installed)]
    on_the_way = [finding for finding in found if finding.span in seen]
    return Explanation(start, feeds, on_the_way, unfollowed, contexts)


class _Runs:
    """The runs that links have led to. Each trace is fetched once."""

    def __init__(self, home: Trace, find: Callable[[str], list[Trace]]) -> None:
        self._find = find
        self._by_trace: dict[str, list[Trace]] = {}
        self.reached: list[RunContext] = []
        self.contexts: dict[Span, RunContext] = {}
        self._reach(home)

    def look_up(self, link: Link) -> Span | None:
        for trace in self._candidates(link.trace_id):
            if trace.trace_id == link.trace_id and (span := trace.get(link.span_id)):
                if span not in self.contexts:
                    self._reach(trace)
                return span
        return None

    def _candidates(self, trace_id: str) -> Iterator[Trace]:
        yield from [context.trace for context in self.reached]
        if trace_id not in self._by_trace:
            try:
                self._by_trace[trace_id] = self._find(trace_id)
            except TraceNotFoundError:
                self._by_trace[trace_id] = []
        yield from self._by_trace[trace_id]

    def _reach(self, trace: Trace) -> None:
        self.reached.append(RunContext(trace, None))
        self.contexts.update(dict.fromkeys(trace.spans, self.reached[-1]))
