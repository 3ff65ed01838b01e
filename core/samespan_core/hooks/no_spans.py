"""What an adapter puts in place of a framework's own tracer and spans, which would double ours."""

from contextlib import nullcontext
from types import SimpleNamespace

from opentelemetry.trace import INVALID_SPAN

NO_SPAN = nullcontext(INVALID_SPAN)
"""Stands for `start_as_current_span(...)`."""

NO_TRACER = SimpleNamespace(
    start_as_current_span=lambda *args, **kwargs: NO_SPAN, start_span=lambda *args, **kwargs: INVALID_SPAN
)
"""OpenTelemetry's own NoOpTracer would hide the current span behind one of its own."""
