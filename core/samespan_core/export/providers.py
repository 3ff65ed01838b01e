"""Finds the program's tracer provider, and its span processors. The SDK has no public list of them."""

from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import SpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ALWAYS_ON, Sampler, SamplingResult

from samespan_core.config import settings
from samespan_core.context.current import CURRENT, scope_of


class DefaultSampler(Sampler):
    """For the provider that `record()` makes: keeps all spans but those that a scorer causes.

    The SDK's default would also drop every run whose caller sent an unsampled `traceparent`.
    """

    def should_sample(self, parent_context: Context | None, *args: Any, **kwargs: Any) -> SamplingResult:
        sampler = ALWAYS_ON if scope_of(CURRENT.get()).judged is None else ALWAYS_OFF
        return sampler.should_sample(parent_context, *args, **kwargs)

    def get_description(self) -> str:
        return "SamespanDefaultSampler"


def current_provider() -> Any:
    """The provider given to `configure()`, or else the global one, or None if there is neither."""
    for provider in (settings.current().tracer_provider, trace.get_tracer_provider()):
        if provider is not None and not isinstance(provider, trace.ProxyTracerProvider):
            return provider
    return None


def processors_of(provider: object) -> tuple[SpanProcessor, ...]:
    return getattr(getattr(provider, "_active_span_processor", None), "_span_processors", ())


def remove_processor(provider: Any, processor: SpanProcessor) -> None:
    """Take a processor off and shut it down. Left on, it would log that it ignores each later span."""
    chain = provider._active_span_processor
    with chain._lock:
        chain._span_processors = tuple(other for other in chain._span_processors if other is not processor)
    processor.shutdown()
