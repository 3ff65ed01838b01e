"""Which spans of a trace count towards totals.

Several instrumentors may see one call, and agents may repeat the tokens of their calls.
"""

from collections.abc import Mapping, Sequence

from samespan_analysis.model.same_calls import same_calls, usage_span
from samespan_analysis.model.spans import CACHE_LIFETIMES, MODEL_KINDS, Span

_CALL_KINDS = MODEL_KINDS | {"tool"}
_USAGE = (
    *("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
    *(f"cache_write_{lifetime}_tokens" for lifetime in CACHE_LIFETIMES),
    *("provider", "host", "service_tier", "model", "response_model", "unpriceable", "cost"),
)
"""A call's tokens, and all that sets their price."""


def count_once(
    top_down: Sequence[Span], parents: Mapping[Span, Span], enclosing: Mapping[Span, Span]
) -> None:
    """Set `counts_call`, `counts_tokens` and `lacks_tokens`.

    `top_down` has each span after its parent, and `enclosing` the nearest operation above each.
    """
    scope, may_repeat = top_down[0].scope, False
    for span in top_down:
        kind, outer = span.kind, enclosing.get(span)
        span.counts_call = True
        span.counts_tokens = span.input_tokens is not None or span.output_tokens is not None
        span.lacks_tokens = kind in MODEL_KINDS and _lacks_tokens(span)
        if span.scope != scope or (span.counts_tokens and kind not in MODEL_KINDS):
            may_repeat = True
        if outer is not None and kind == outer.kind:
            if kind in MODEL_KINDS:
                outer.counts_call, may_repeat = False, True
            elif kind == "tool" and _same_tool_call(span, outer):
                span.counts_call = False
    if may_repeat:
        _count_tokens_once(top_down, parents, enclosing, _count_across_branches(top_down, enclosing))


def _count_tokens_once(
    top_down: Sequence[Span],
    parents: Mapping[Span, Span],
    enclosing: Mapping[Span, Span],
    elsewhere: set[Span],
) -> None:
    # Spans whose tokens, if they report any, are reported further down or in another branch.
    repeats = set(elsewhere)
    above_tokens: set[Span] = set()
    for span in reversed(top_down):
        reports = span.input_tokens is not None or span.output_tokens is not None or span in elsewhere
        repeated = span in (repeats if span.kind in MODEL_KINDS else above_tokens)
        span.counts_tokens = reports and not repeated
        if span in parents and (reports or span in above_tokens):
            above_tokens.add(parents[span])
            if (reports or repeated) and span in enclosing and enclosing[span].kind == span.kind:
                repeats.add(enclosing[span])

    covered: set[Span] = set()  # spans below one that reports their tokens for them
    for span in top_down:
        outer = enclosing.get(span)
        if outer in covered or (
            outer and outer.counts_tokens and (outer.kind == span.kind or outer.kind not in MODEL_KINDS)
        ):
            covered.add(span)
        span.lacks_tokens = span.kind in MODEL_KINDS and span not in covered and _lacks_tokens(span)


def _count_across_branches(spans: Sequence[Span], enclosing: Mapping[Span, Span]) -> set[Span]:
    """Leave each call to one of its spans, and return the others if the call has tokens."""
    calls = [span for span in spans if span.counts_call and span.kind in _CALL_KINDS]
    elsewhere: set[Span] = set()
    if len({call.scope for call in calls}) < 2:
        return elsewhere
    for group in same_calls(calls, enclosing):
        # The deepest is in the agent that made the call. A client's span often hangs outside of it.
        kept, *others = sorted(
            group, key=lambda call: (-_depth(call, enclosing), call.scope != "samespan", call.scope)
        )
        fullest = max((usage_span(call, enclosing) for call in (kept, *others)), key=_fullness)
        if fullest is not usage_span(kept, enclosing):
            for name in _USAGE:
                setattr(kept, name, getattr(fullest, name))
        for other in others:
            other.counts_call = False
            if kept.first_chunk_ns is None and other.first_chunk_ns is not None:
                kept.first_chunk_ns = max(other.start_ns + other.first_chunk_ns - kept.start_ns, 0)
        if kept.kind in MODEL_KINDS and (fullest.input_tokens, fullest.output_tokens) != (None, None):
            elsewhere.update(others)
    return elsewhere


def _depth(call: Span, enclosing: Mapping[Span, Span]) -> int:
    """How many operations are above it, other spans of the same call aside."""
    depth, span = 0, call
    while span in enclosing:
        span = enclosing[span]
        depth += span.kind != call.kind
    return depth


def _fullness(span: Span) -> tuple[int, ...]:
    counts = span.input_tokens, span.output_tokens, span.cache_read_tokens, span.cache_write_tokens
    return tuple(count or 0 for count in counts)


def _same_tool_call(inner: Span, outer: Span) -> bool:
    ids = inner.tool_call_id, outer.tool_call_id
    return inner.tool == outer.tool and (ids[0] == ids[1] or None in ids)


def _lacks_tokens(call: Span) -> bool:
    if call.counts_tokens:
        return call.input_tokens is None or (call.output_tokens is None and call.kind == "model")
    # A request that the provider refused with an HTTP status used nothing.
    refused = call.error_type is not None and call.error_type.isascii() and call.error_type.isdigit()
    return call.counts_call and (call.failed_in_reply or not refused)
