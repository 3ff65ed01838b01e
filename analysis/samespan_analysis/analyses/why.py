"""The answer to `why`: what fed a span, in its own run, in those that it links to and in earlier turns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from samespan_analysis.analyses.dataflow.links import DataLink
from samespan_analysis.analyses.dataflow.origins import Origins
from samespan_analysis.analyses.dataflow.provenance import Feed, fed_by
from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.analyses.diagnose.rules.installed import InstalledRules
from samespan_analysis.analyses.diagnose.run import diagnose_run
from samespan_analysis.base.errors import TraceNotFoundError
from samespan_analysis.model.histories import Line
from samespan_analysis.model.source import Warn
from samespan_analysis.model.spans import Link, Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.model.transcript import Transcript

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
    turns_earlier: dict[Trace, int]
    """For the runs of the start's session."""


def explain(
    turns: Sequence[Trace], start: Span, find: Callable[[str], list[Trace]], warn: Warn
) -> Explanation:
    """`start` is in the last of a session's `turns`. `find` gives the runs of a trace."""
    runs = _Runs(turns, find)
    origins = Origins(Transcript(*turns) if turns[1:] else Transcript())
    quoted = set[Line]()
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
            for origin in origins.of(span):
                line = origin.line
                if line in quoted or (line.is_output and line.span in seen):
                    continue
                quoted.add(line)
                runs.reach(origin.trace)
                feeds.append(Feed(DataLink(line.span, span, "text"), span, distance + 1, origin))
                # What a span was given came from outside, so the walk ends there.
                if line.is_output:
                    seen.add(line.span)
                    entries.append((line.span, distance + 1))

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
    turns_earlier = {turn: back for back, turn in enumerate(reversed(turns))}
    return Explanation(start, feeds, on_the_way, unfollowed, contexts, turns_earlier)


class _Runs:
    """The runs that links have led to. Each trace is fetched once."""

    def __init__(self, turns: Sequence[Trace], find: Callable[[str], list[Trace]]) -> None:
        self._turns, self._find = turns, find
        self._by_trace: dict[str, list[Trace]] = {}
        self.reached: list[RunContext] = []
        self.contexts: dict[Span, RunContext] = {}
        self.reach(turns[-1])

    def look_up(self, link: Link) -> Span | None:
        for trace in self._candidates(link.trace_id):
            if trace.trace_id == link.trace_id and (span := trace.get(link.span_id)):
                self.reach(trace)
                return span
        return None

    def _candidates(self, trace_id: str) -> Iterator[Trace]:
        yield from [*self._turns, *(context.trace for context in self.reached)]
        if trace_id not in self._by_trace:
            try:
                self._by_trace[trace_id] = self._find(trace_id)
            except TraceNotFoundError:
                self._by_trace[trace_id] = []
        yield from self._by_trace[trace_id]

    def reach(self, trace: Trace) -> None:
        if trace.spans[0] not in self.contexts:
            self.reached.append(RunContext(trace, None))
            self.contexts.update(dict.fromkeys(trace.spans, self.reached[-1]))
