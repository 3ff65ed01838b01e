"""Which spans of a trace count towards totals.

Several instrumentors may see one call, and agents may repeat the tokens of their calls.
"""

from collections.abc import Mapping, Sequence

from samespan_analysis.model.spans import MODEL_KINDS, Span


def count_once(
    top_down: Sequence[Span], parents: Mapping[Span, Span], enclosing: Mapping[Span, Span]
) -> None:
    """Set `counts_call`, `counts_tokens` and `lacks_tokens`.

    `top_down` has each span after its parent, and `enclosing` the nearest operation above each.
    """
    for span in top_down:
        span.counts_call = True
        outer = enclosing.get(span)
        if outer is not None and span.kind == outer.kind:
            if span.kind in MODEL_KINDS:
                outer.counts_call = False
            elif span.kind == "tool" and _same_tool_call(span, outer):
                span.counts_call = False

    repeats: set[Span] = set()  # spans whose tokens, if they report any, are reported further down
    above_tokens: set[Span] = set()
    for span in reversed(top_down):
        reports = span.input_tokens is not None or span.output_tokens is not None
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


def _same_tool_call(inner: Span, outer: Span) -> bool:
    ids = inner.tool_call_id, outer.tool_call_id
    return inner.tool == outer.tool and (ids[0] == ids[1] or None in ids)


def _lacks_tokens(call: Span) -> bool:
    if call.counts_tokens:
        return call.input_tokens is None or (call.output_tokens is None and call.kind == "model")
    # A request that the provider refused with an HTTP status used nothing.
    refused = call.error_type is not None and call.error_type.isascii() and call.error_type.isdigit()
    return call.counts_call and (call.failed_in_reply or not refused)
