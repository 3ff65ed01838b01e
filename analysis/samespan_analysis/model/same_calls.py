"""Finds the calls that two instrumentors each gave a span, in different branches of a trace.

Two spans are one call if their scopes differ, one lasts throughout the other, and nothing tells them apart.
Each span pairs with at most one inside it, so parallel calls that look alike stay as many as they were.
"""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from samespan_analysis.model.spans import Span

_CLOCK_NS = 2_000_000
"""Some instrumentors round their times to milliseconds."""
_CLOSE_NS = 50_000_000
_MOST_TRIED = 64
"""Of the spans around a call, so that thousands of parallel calls take no quadratic time."""
_MADE_UP_IDS = ("run-", "lc_run-", "aitxt-", "aiobj-")
"""LangChain and the Vercel AI SDK give a reply such an id in place of the provider's."""


def same_calls(calls: Sequence[Span], enclosing: Mapping[Span, Span]) -> list[list[Span]]:
    """The groups of two or more `calls` that stand for one."""
    calls = sorted(
        (call for call in calls if call.timed), key=lambda call: (call.start_ns, -call.end_ns, call.span_id)
    )
    # One scope's spans are the outer ones throughout. Among parallel calls, a pair the other way round would
    # take two calls' spans and leave the rest of both single. So try either order, and keep the better.
    scopes = sorted({call.scope for call in calls})
    found = _group(calls, enclosing, scopes)
    if sum(map(len, found)) < len(calls):
        found = max(found, _group(calls, enclosing, scopes[::-1]), key=_spans_saved)
    return found


def _group(calls: Sequence[Span], enclosing: Mapping[Span, Span], scopes: list[str]) -> list[list[Span]]:
    """Pairs whose outer span has the earlier scope are made first, and those with proof before all others."""
    groups = {call: [call] for call in calls}
    rank = {scope: place for place, scope in enumerate(scopes)}
    outers: set[Span] = set()
    inners: set[Span] = set()
    for needs_proof, direction in product((True, False), (1, -1)):
        waiting = deque(call for call in calls if call not in outers)
        started: dict[str, list[Span]] = {}  # by scope, and then by end
        for inner in (call for call in calls if call not in inners):
            while waiting and waiting[0].start_ns <= inner.start_ns + _CLOCK_NS:
                insort(started.setdefault(waiting[0].scope, []), waiting.popleft(), key=_end)
            own = rank[inner.scope]
            for outer in _around(inner, (started[s] for s in started if (own - rank[s]) * direction > 0)):
                group = groups[outer] + groups[inner]
                is_new = len({call.scope for call in group}) == len(group)
                if is_new and _are_one(outer, inner, enclosing, needs_proof):
                    groups |= dict.fromkeys(group, group)
                    outers.add(outer)
                    inners.add(inner)
                    ends = started[outer.scope]
                    del ends[ends.index(outer, bisect_left(ends, outer.end_ns, key=_end))]
                    break
    return [group for call, group in groups.items() if len(group) > 1 and call is group[0]]


def usage_span(call: Span, enclosing: Mapping[Span, Span]) -> Span:
    """The span with the call's tokens: itself, or else another instrumentor's span right above it."""
    span = call
    while span.input_tokens is None and span.output_tokens is None:
        if span not in enclosing or enclosing[span].kind != call.kind:
            return call
        span = enclosing[span]
    return span


def _end(span: Span) -> int:
    return span.end_ns


def _spans_saved(groups: list[list[Span]]) -> int:
    return sum(map(len, groups)) - len(groups)


def _around(inner: Span, started: Iterable[list[Span]]) -> Iterator[Span]:
    """The spans that last until `inner` ends. To take the first to end leaves the most for others."""
    for spans in started:
        first = bisect_left(spans, inner.end_ns - _CLOCK_NS, key=_end)
        yield from spans[first : first + _MOST_TRIED]


def _are_one(outer: Span, inner: Span, enclosing: Mapping[Span, Span], needs_proof: bool) -> bool:
    if (outer.kind, outer.tool, outer.service) != (inner.kind, inner.tool, inner.service):
        return False
    ids = _call_id(outer), _call_id(inner)
    if all(ids):
        return ids[0] == ids[1] and not _is_nested(outer, inner, enclosing)
    if outer.model and inner.model and not _same_model(outer, inner):
        return False
    first, second = usage_span(outer, enclosing), usage_span(inner, enclosing)
    if first.input_tokens is not None and second.input_tokens is not None:
        alike = _same_tokens(first, second)
    else:
        alike = (
            not needs_proof
            and bool(outer.tool or (outer.model and inner.model))
            and (outer.error == inner.error or outer.kind == "tool")
            and outer.end_ns - inner.end_ns <= max(_CLOSE_NS, outer.duration_ns // 10)
        )
    return alike and not _is_nested(outer, inner, enclosing) and not _of_two_agents(outer, inner, enclosing)


def _call_id(call: Span) -> str | None:
    found = call.tool_call_id or call.response_id
    return None if found is None or found.startswith(_MADE_UP_IDS) else found


def _same_model(one: Span, other: Span) -> bool:
    """One may have the name that was asked for, and the other that with a date or a provider."""
    mine, theirs = ([name for name in (span.model, span.response_model) if name] for span in (one, other))
    return any(first in second or second in first for first in mine for second in theirs)


def _same_tokens(one: Span, other: Span) -> bool:
    def inputs(span: Span) -> set[int]:
        """With the cached tokens and without, as an instrumentor that ignores the cache would count."""
        whole = span.input_tokens or 0
        return {whole, whole - (span.cache_read_tokens or 0) - (span.cache_write_tokens or 0) or whole}

    outputs = one.output_tokens, other.output_tokens
    return (outputs[0] == outputs[1] or None in outputs) and not inputs(one).isdisjoint(inputs(other))


def _is_nested(one: Span, other: Span, enclosing: Mapping[Span, Span]) -> bool:
    return _is_within(one, other, enclosing) or _is_within(other, one, enclosing)


def _of_two_agents(one: Span, other: Span, enclosing: Mapping[Span, Span]) -> bool:
    """Whether agents of different names made them, of which neither is inside the other."""
    if not (one.agent and other.agent and one in enclosing and other in enclosing):
        return False
    return one.agent != other.agent and not _is_nested(enclosing[one], enclosing[other], enclosing)


def _is_within(span: Span, top: Span, enclosing: Mapping[Span, Span]) -> bool:
    while span is not top and span in enclosing:
        span = enclosing[span]
    return span is top
