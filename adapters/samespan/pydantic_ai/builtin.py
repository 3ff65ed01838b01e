"""Steps over Pydantic AI's own spans and metrics for runs, models, tools and graphs."""

import copy
from contextlib import nullcontext
from typing import Any

from samespan_core.hooks import Call, Instead, Observer
from samespan_core.hooks.no_spans import NO_SPAN
from samespan_core.operations import ToolCall, running


def call_handler(argument: str | None, call: Call) -> Instead:
    """For a method of the `Instrumentation` capability that opens a span round its handler."""
    return Instead(_handled(call["handler"], *([call[argument]] if argument else [])))


def call_wrapped(call: Call) -> Instead:
    return Instead(getattr(call.instance.wrapped, call.site.method)(*call.args, **call.kwargs))


def pass_error_on(call: Call) -> Instead:
    return Instead(_raising(call["error"]))


def open_no_span(call: Call) -> Instead:
    return Instead(nullcontext())


def skip_mcp_span(call: Call) -> Instead | None:
    """FastMCP's client marks its request as a tool call too, and quotes the server's errors."""
    tool = running(ToolCall)
    is_same_call = tool is not None and tool.framework is call.framework and call.get("tool_name") is not None
    return Instead(NO_SPAN) if is_same_call else None


class SettingsForRun(Observer):
    """Keeps content off the spans that remain, such as a capability's. No redaction would reach it there."""

    def on_result(self, result: Any) -> None:
        if result is not self.call.instance:
            result.settings = copy.copy(result.settings)
            result.settings.include_content = False


async def _handled(handler: Any, *arguments: object) -> Any:
    return await handler(*arguments)


async def _raising(error: BaseException) -> None:
    raise error
