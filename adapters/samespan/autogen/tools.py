"""Tool calls. One passes an agent, a workbench, `run_json` and `run`, and may start at any of them."""

import inspect
import json
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from samespan.autogen import errors, messages
from samespan.autogen.agents import Turn
from samespan.autogen.classes import is_a, text_of, unless_default
from samespan_core.base.messages import ToolRequest
from samespan_core.context.current import CURRENT
from samespan_core.hooks import Call, Ending, Progress, ToolCallState, ToolReader
from samespan_core.hooks.threads import carried_into_threads

_NOT_FOUND = ("Error: tool '{}' not found in any workbench", "Tool {} not found.", "Unknown tool: {}")


def request_of(function_call: Any) -> ToolRequest:
    return ToolRequest(function_call.id, function_call.name, function_call.arguments)


class _Layer(ToolReader):
    """What all layers share: how to tell one call from the next, and what results and exceptions mean."""

    layer: ClassVar[Literal["requested", "reached", "entered"]] = "requested"
    is_known = True
    """The tool exists, for all that we know."""

    def belongs_to(self, state: ToolCallState) -> bool:
        # A workbench may know the tool by another name, and code need give no id.
        return (not state.entered and self.request.id == state.request.id) or super().belongs_to(state)

    def error(self, error: BaseException) -> Ending | None:
        if super().error(error) is None:
            return None
        error, error_type = errors.classify(error)
        if not self.state.entered and type(error).__name__ == "ValidationError":
            error_type = "invalid_arguments"
        elif type(error) is Exception and is_a(self.state.tool, "McpToolAdapter"):
            # How the adapter passes on a server's error result.
            error_type = "tool_error"
        return Ending(error=error, error_type=error_type)

    def on_end(self) -> None:
        error = self.operation.error
        if self.state.owner is self and error is not None and errors.is_from_team(error):
            self.operation.fail(error, because_of_child=True)

    def completed(self, value: Any) -> Ending:
        if self.operation.error is not None:
            # An override has recovered from what the tool raised.
            self.retry()
        return Ending.completed(value, self.to_text)

    def to_text(self, value: Any) -> str:
        return messages.without_media(value)

    def failed(self, text: str) -> Ending:
        """The ending for an error result. An exception that an inner layer has seen comes first."""
        if any(text == pattern.format(self.request.name) for pattern in _NOT_FOUND):
            return Ending.not_found()
        if _parses(self.request.arguments):
            return Ending.failed()
        # An agent gives up on malformed arguments before it looks for the tool.
        return Ending.invalid_arguments() if self.is_known else Ending.not_found()


def _parses(arguments: object) -> bool:
    try:
        return not isinstance(arguments, str) or isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        return False


def _description(tools: Any, name: str) -> str | None:
    """The description of the tool of that name, or None if it is not among them."""
    for tool in tools:
        if isinstance(tool, Mapping):
            if tool.get("name") == name:
                return tool.get("description") or ""
        elif tool.name == name:
            return tool.description or ""
    return None


class AssistantRequest(_Layer):
    """Reads an AssistantAgent acting on one call that its model asked for."""

    def start(self, call: Call) -> ToolRequest:
        request = request_of(call["tool_call"])
        if turn := Turn.running():
            self.description = _description(turn.offered_tools, request.name)
            self.is_known = self.description is not None or not turn.operation.own_model_calls
        return request

    def on_start(self) -> None:
        turn = Turn.of(self.operation.parent)
        handoff = turn and getattr(turn.call.instance, "_handoffs", {}).get(self.request.name)
        # Of several handoffs, only the first takes effect.
        if turn and handoff and not turn.handed_off:
            turn.handed_off = True
            self.operation.transfers("pass_control", handoff.target)

    def result(self, value: Any) -> Ending:
        _, result = value
        return self.failed(result.content) if result.is_error else self.completed(result.content)


class ToolAgentRequest(_Layer):
    """Reads a ToolAgent of autogen-core handling a call."""

    def start(self, call: Call) -> ToolRequest:
        request = request_of(call["message"])
        self.description = _description(call.instance.tools, request.name)
        return request

    def result(self, value: Any) -> Ending | None:
        if not is_a(value, "FunctionExecutionResult"):
            return None
        return self.failed(value.content) if value.is_error else self.completed(value.content)


def has_new_id(call: Call) -> bool:
    """False where a workbench serves the call under way, about which it has nothing to add."""
    outer = _Layer.running()
    return outer is None or not outer.request.id or outer.request.id != call.get("call_id")


class WorkbenchCall(_Layer):
    """Reads `call_tool` and `call_tool_stream`."""

    follows_result = True

    def start(self, call: Call) -> ToolRequest:
        return ToolRequest(call.get("call_id"), call["name"], call.get("arguments"))

    def on_item(self, item: Any) -> Progress:
        return Progress.FINAL if is_a(item, "ToolResult") else Progress.SKIP_CLASS

    def result(self, value: Any) -> Ending | None:
        if self.state.owner is not self or not is_a(value, "ToolResult"):
            return None
        return self.failed(self.to_text(value)) if value.is_error else self.completed(value)

    def to_text(self, value: Any) -> str:
        return messages.without_media(value.to_text(replace_image="[Image]"))


class JsonRun(_Layer):
    """Reads a tool's `run_json` and `run_json_stream`. The last item of a stream is the tool's value."""

    layer: ClassVar[Literal["reached", "entered"]] = "reached"
    _last_item: Any = None

    def start(self, call: Call) -> ToolRequest:
        # What an `async def` returns is the tool's value, even a generator or a coroutine.
        self.follows_result = not call.site.is_coroutine
        self.description = text_of(call.instance, "description")
        return ToolRequest(call.get("call_id"), call.instance.name, call["args"])

    def on_start(self) -> None:
        if is_a(tool := self.call.instance, "TaskRunnerTool"):
            self.operation.transfers("return_to_caller", unless_default(tool._task_runner, "name"))

    def on_item(self, item: Any) -> Progress | None:
        if self.state.owner is not self:
            return Progress.SKIP_CLASS
        self._last_item = item
        is_final = is_a(item, "TaskResult") and is_a(self.call.instance, "TaskRunnerTool")
        return Progress.FINAL if is_final else None

    def result(self, value: Any) -> Ending | None:
        if self.state.owner is not self:
            return None
        return self.completed(value if self._last_item is None else self._last_item)

    def to_text(self, value: Any) -> str:
        return messages.without_media(self.call.instance.return_value_as_string(value))


class Run(JsonRun):
    """Reads a tool's `run` and `run_stream`, which only arguments that fit can reach."""

    layer = "entered"

    def belongs_to(self, state: ToolCallState) -> bool:
        is_first_tool = state.tool is None and not state.entered and self.request.name == state.request.name
        return is_first_tool or state.tool is self.call.instance

    def on_start(self) -> None:
        super().on_start()
        tool = self.call.instance
        if is_a(tool, "FunctionTool") and not inspect.iscoroutinefunction(tool._func):
            self.context = carried_into_threads(self.context or CURRENT.get())
