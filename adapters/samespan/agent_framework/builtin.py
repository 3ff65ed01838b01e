"""Switches Agent Framework's own spans off. Its settings, logs and providers stay as the program set them."""

import sys
import weakref
from collections.abc import Callable
from functools import partial
from inspect import isawaitable
from types import FrameType
from typing import Any

from samespan.agent_framework.classes import is_a
from samespan_core.hooks import Call, Instead, Observer
from samespan_core.hooks.no_spans import NO_SPAN, NO_TRACER


def bypass_layers(call: Call) -> Instead | None:
    """Tell the telemetry layers of agents and clients, and nobody else, that tracing is off."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("samespan", "wrapt")):
        frame = frame.f_back
    return Instead(False) if frame is not None and "TelemetryLayer." in frame.f_code.co_qualname else None


class StreamFinalizer(Observer):
    """Does what a bypassed layer does besides tracing: it finalizes even a stream that is closed early.

    That runs the result hooks, and so saves the question and the partial answer in the session.
    The agents' layer also makes a stream of what an `async def run` gives.
    """

    @staticmethod
    def is_due(call: Call) -> bool:
        settings = sys.modules["agent_framework.observability"].OBSERVABILITY_SETTINGS
        return bool(call["stream"] and settings.enable_instrumentation)

    def on_start(self) -> None:
        if execute := self.call.get("execute"):
            self.call.replace("execute", partial(_as_stream, execute))

    def on_result(self, result: Any) -> None:
        if is_a(result, "ResponseStream"):
            raises = is_a(self.call.instance, "ChatTelemetryLayer")
            result.with_cleanup_hook(partial(_finalize, weakref.ref(result), raises))


def _as_stream(execute: Callable[[], Any]) -> Any:
    result = execute()
    if isawaitable(result) and not is_a(result, "ResponseStream"):
        return sys.modules["agent_framework"].ResponseStream.from_awaitable(result)
    return result


async def _finalize(reference: weakref.ref[Any], raises: bool) -> None:
    if (stream := reference()) is not None and getattr(stream, "_stream_error", None) is None:
        try:
            await stream.get_final_response()
        except Exception:
            if raises:
                raise


def no_span(call: Call) -> Instead:
    return Instead(NO_SPAN)


def no_tool_span(call: Call) -> Instead:
    """Older releases give the span's attributes, a tool's arguments among them, to a histogram as well."""
    arguments = sys.modules["agent_framework.observability"].OtelAttr.TOOL_ARGUMENTS
    call["attributes"].pop(arguments, None)
    return Instead(NO_SPAN)


def no_tracer(call: Call) -> Instead:
    return Instead(NO_TRACER)
