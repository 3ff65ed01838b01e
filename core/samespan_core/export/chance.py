"""The chance that sampling had of keeping a span, which lets a reader estimate totals."""

from opentelemetry.sdk.trace import ReadableSpan, Span
from opentelemetry.sdk.trace.sampling import ParentBased, TraceIdRatioBased

from samespan_core.export.span_copy import SpanCopy

CHANCE = "samespan.sampling.chance"
RATE = "samespan.sampling.rate"


def head_rate(span: Span) -> float:
    """The rate at which the SDK's ratio sampler let this span start, or 1 if it did not decide."""
    # A processor has no public way to its provider's sampler.
    sampler = getattr(span, "_sampler", None)
    if isinstance(sampler, ParentBased) and span.parent is None:
        sampler = getattr(sampler, "_root", None)
    # A subclass may decide in some other way.
    return sampler.rate if type(sampler) is TraceIdRatioBased else 1.0


def mark_head_rate(span: Span) -> None:
    """Put the head sampler's rate on a local root that is starting."""
    if (span.parent is None or span.parent.is_remote) and (rate := head_rate(span)) < 1:
        span.set_attribute(CHANCE, rate)


def with_chance(span: ReadableSpan, chance: float, rate: float | None) -> ReadableSpan:
    """A copy with its chance, and with the `rate` that it escaped if it was kept for an error."""
    attributes = dict(span.attributes or {})
    if rate is not None:
        attributes[RATE] = float(rate)
    # A sampler before ours went by the same bits of the trace id, so the lower chance holds.
    earlier = attributes.get(CHANCE)
    attributes[CHANCE] = min(chance, earlier) if isinstance(earlier, float) else float(chance)
    return SpanCopy(span, attributes=attributes)
