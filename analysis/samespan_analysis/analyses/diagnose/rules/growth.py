"""The rule about a context that keeps growing. It needs token counts, not content."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.model.spans import TOOL_KINDS, Span
from samespan_analysis.model.steps import label

_MIN_TOKENS = 20_000
_MIN_FACTOR = 5


def runaway_context(context: RunContext) -> Iterator[Finding]:
    climbs: dict[tuple[str | None, str | None], list[list[Span]]] = {}
    for span in context.steps.all:
        if span.kind == "model" and span.input_tokens:
            of_agent = climbs.setdefault((span.agent, span.model), [[]])
            climb = of_agent[-1]
            if climb and (_size(span) < _size(climb[-1]) or span.start_ns < climb[-1].end_ns):
                of_agent.append([span])
            else:
                climb.append(span)

    for of_agent in climbs.values():
        if runaways := [climb for climb in of_agent if _ran_away(context, climb)]:
            yield _finding(context, max(runaways, key=lambda climb: _size(climb[-1])))


def _size(call: Span) -> int:
    return call.input_tokens or 0


def _ran_away(context: RunContext, climb: list[Span]) -> bool:
    first, last = climb[0], climb[-1]
    # Two calls in different turns may be a small task and a large one.
    one_conversation = len(climb) > 2 or context.steps.owner(first) is context.steps.owner(last)
    return one_conversation and _size(last) >= max(_MIN_TOKENS, _MIN_FACTOR * _size(first))


def _finding(context: RunContext, climb: list[Span]) -> Finding:
    first, last = climb[0], climb[-1]
    before, after = max(pairwise(climb), key=lambda pair: _size(pair[1]) - _size(pair[0]))
    siblings = context.steps.under(context.steps.owner(after))
    begin, end = (bisect_left(siblings, call.start_ns, key=lambda s: s.start_ns) for call in (before, after))
    between = [span for span in siblings[begin:end] if span.kind in TOOL_KINDS]
    names = ", ".join(list(dict.fromkeys(map(label, between)))[:3])
    cause = f"came after {names}" if names else "followed no tool call"
    return Finding(
        "runaway_context",
        "warning",
        last,
        f"the context of {f'agent {last.agent[:80]}' if last.agent else label(last)} ran away",
        f"Its input grew from {_size(first):,} to {_size(last):,} tokens over {len(climb):,} model calls. "
        f"The largest rise, {_size(after) - _size(before):,} tokens, {cause}.",
        "Shorten or page large tool results, and trim or summarise the history.",
        (first, *between),
    )
