"""Switches Agent Framework's own spans off. Its settings, logs and providers stay as the program set them."""

import sys
from contextlib import nullcontext
from types import FrameType, SimpleNamespace

from opentelemetry.trace import INVALID_SPAN

from samespan_core.hooks import Call, Instead

_NO_SPAN = Instead(nullcontext(INVALID_SPAN))
# OpenTelemetry's NoOpTracer would hide the current span behind one of its own.
_NO_TRACER = SimpleNamespace(
    start_as_current_span=lambda *args, **kwargs: _NO_SPAN.value,
    start_span=lambda *args, **kwargs: INVALID_SPAN,
)


def bypass_layers(call: Call) -> Instead | None:
    """Tell the telemetry layers of agents and clients, and nobody else, that tracing is off."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("samespan", "wrapt")):
        frame = frame.f_back
    return Instead(False) if frame is not None and "TelemetryLayer." in frame.f_code.co_qualname else None


def no_span(call: Call) -> Instead:
    return _NO_SPAN


def no_tracer(call: Call) -> Instead:
    return Instead(_NO_TRACER)
