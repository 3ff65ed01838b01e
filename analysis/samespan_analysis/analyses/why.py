"""The answer to `why`: what fed a span, in its own run and in the runs that it links to."""

from collections.abc import Callable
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
    contexts: dict[str, RunContext]
    """Each run that was reached, by trace id."""


def explain(trace: Trace, start: Span, fetch: Callable[[str], Trace], warn: Warn) -> Explanation:
    contexts = {trace.trace_id: RunContext(trace, None)}
    feeds: list[Feed] = []
    unfollowed: list[Link] = []
    seen, asked = {start}, set[Span]()
    tries = 0
    entries = [(start, 0)]
    for entry, offset in entries:
        context = contexts[entry.trace_id]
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
                    source = _look_up(link, contexts, fetch) if tries <= _MAX_LINKS_FOLLOWED else None
                    if source is None:
                        unfollowed.append(link)
                    elif source not in seen:
                        seen.add(source)
                        feeds.append(Feed(DataLink(source, holder, "span_link"), span, distance + 1))
                        entries.append((source, distance + 1))
                holder = context.trace.parent(holder)

    installed = InstalledRules(warn)
    found = [finding for context in contexts.values() for finding in diagnose_run(context, installed)]
    on_the_way = [finding for finding in found if finding.span in seen]
    return Explanation(start, feeds, on_the_way, unfollowed, contexts)


def _look_up(link: Link, contexts: dict[str, RunContext], fetch: Callable[[str], Trace]) -> Span | None:
    if link.trace_id not in contexts:
        try:
            trace = fetch(link.trace_id)
        except TraceNotFoundError:
            return None
        if trace.trace_id != link.trace_id:
            return None
        contexts[link.trace_id] = RunContext(trace, None)
    return contexts[link.trace_id].trace.get(link.span_id)
