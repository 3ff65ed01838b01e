"""Tool calls, at each layer that they pass: the request, the middleware, the tool and its function."""

import traceback
from collections.abc import Mapping
from typing import Any

from samespan.agent_framework import messages
from samespan.agent_framework.classes import CLASSES, is_a, name_of
from samespan_core.base.guard import attribute
from samespan_core.base.messages import ToolRequest
from samespan_core.hooks import Call, Ending, Observer, Progress, ToolCalls, ToolReader


class _Layer(ToolReader):
    def result(self, value: Any) -> Ending | None:
        items = [item for item in messages.listed(value) if is_a(item, "Content")]
        if any(item.type == "error" for item in items):
            return Ending.failed()
        if self.state.owner is not self:
            return None
        return Ending.completed(items, messages.result_text) if items else Ending.completed(value)

    def error(self, error: BaseException) -> Ending | None:
        if is_a(error, "UserInputRequiredException") or is_a(error, "_FunctionArgumentsChangedAfterApproval"):
            self.progress = Progress.PAUSED
        elif is_a(error, "_FunctionArgumentValidationError") and not self.state.entered:
            return Ending.invalid_arguments()
        elif not is_a(error, "MiddlewareTermination"):
            return Ending.failed(None if _is_mcp_error_result(error) else error)
        return None


class Request(_Layer):
    """Reads the call that a model asked for. The framework turns most failures into a result here."""

    layer = "requested"

    def start(self, call: Call) -> ToolRequest | None:
        content = call["function_call_content"]
        request = messages.request(content)
        self._tool = call["tool_map"].get(request.name)
        self.description = attribute(self._tool, "description")
        # The approval of a hosted tool is only passed on.
        return request if self._tool is not None or content.type == "function_call" else None

    def result(self, value: Any) -> Ending | None:
        if self._tool is None:
            return Ending.not_found()
        if not is_a(value, "Content") or value.type != "function_result":
            self.progress = Progress.PAUSED if attribute(value, "user_input_request") else self.progress
            return None
        if value.exception is not None:
            return Ending.failed() if self.state.entered else Ending.invalid_arguments()
        return super().result(value.items or value.result)

    def error(self, error: BaseException) -> Ending | None:
        return self.result(error.result) if is_a(error, "MiddlewareTermination") else super().error(error)  # type: ignore[attr-defined]


class Pipeline(_Layer):
    """Reads the function middleware, which may fail, refuse the call or hand the conversation on."""

    layer = "requested"

    def start(self, call: Call) -> ToolRequest | None:
        outer = Request.running()
        return outer.request if outer is not None and outer.state.tool is None else None

    def on_start(self) -> None:
        if self.operation.wants_content:
            self.state.owner.before_middleware = dict(self.call["context"].arguments)  # type: ignore[union-attr]

    def result(self, value: Any) -> Ending | None:
        return Ending.denied() if self.state.tool is None and _is_refusal(value) else None

    def error(self, error: BaseException) -> Ending | None:
        if not is_a(error, "MiddlewareTermination") or self.state.tool is not None:
            return super().error(error)
        for layer in self.call.instance._middleware:
            if is_a(layer, "_AutoHandoffMiddleware") and self.request.name in layer._handoff_functions:
                self.operation.transfers("pass_control", layer._handoff_functions[self.request.name])
                return None
        given = self.call["context"].result or attribute(error, "result")
        return None if attribute(given, "user_input_request") else Ending.denied()


class Invocation(_Layer):
    """Reads a tool's `invoke`, which checks the arguments and sees what the function raises."""

    layer = "reached"

    def start(self, call: Call) -> ToolRequest:
        self.description, arguments = call.instance.description, call.get("arguments")
        if arguments is None:
            arguments = attribute(call.get("context"), "arguments")
        if arguments is None:
            arguments = {
                name: value for name, value in call.kwargs.items() if name not in call.site.parameters
            }
        return ToolRequest(call.get("tool_call_id"), call.instance.name, arguments)

    def on_start(self) -> None:
        if (agent := _agent_of(self.call.instance)) is not None:
            self.operation.transfers("return_to_caller", name_of(agent))
            self.operation.reader.delegates = True

    def read_input(self, call: Call) -> None:
        before, now = getattr(self.state.owner, "before_middleware", None), self.request.arguments
        is_changed = before is not None and (
            not isinstance(now, Mapping)
            or {*map(_identity, now.items())} != {*map(_identity, before.items())}
        )
        if self.opened_span or is_changed:
            self.operation.record_arguments(now)


class DirectCall(_Layer):
    """Reads a tool that code calls like a function."""

    follows_result = True

    def start(self, call: Call) -> ToolRequest:
        tool = call.instance
        self.description = tool.description
        names = [*tool.parameters().get("properties", ())] if call.args else []
        return ToolRequest(None, tool.name, dict(zip(names, call.args, strict=False)) | call.kwargs)


def is_direct(call: Call) -> bool:
    """Whether a tool's function is called outside its `invoke`. Inside it, this notes that it begins."""
    outer, tool = ToolReader.running(), call.instance
    if outer is None:
        return True
    if outer.state.entered or outer.state.tool is not tool:
        # A tool may be made of another.
        return attribute(outer.state.tool, "func") is not tool
    outer.state.entered = True
    if tool.max_invocations is not None and tool.invocation_count >= tool.max_invocations:
        outer.record(Ending.denied())
    return False


class McpCall(_Layer):
    """Reads a call to an MCP server's tool, unless that is the body of a function tool."""

    def start(self, call: Call) -> ToolRequest | None:
        outer = ToolReader.running()
        tool = None if outer is None else outer.state.tool
        if tool is call.instance or "_mcp_remote_name" in (attribute(tool, "additional_properties") or ()):
            return None
        arguments = {name: value for name, value in call.kwargs.items() if name != "tool_name"}
        return ToolRequest(None, call["tool_name"], arguments)


class Batch(Observer):
    """Gives a span to the unknown tool that stops a run under `terminate_on_unknown_calls`."""

    def on_error(self, error: BaseException) -> None:
        if isinstance(error, KeyError):
            known = {attribute(tool, "name") for tool in messages.listed(self.call["tools"])}
            for request in map(messages.request, self.call["function_calls"]):
                if request.name not in known:
                    ToolCalls.settle(self.call.framework, request, Ending.not_found())


def stops_at_unknown(call: Call) -> bool:
    return bool(call["config"].get("terminate_on_unknown_calls"))


def _is_refusal(result: Any) -> bool:
    """Whether middleware gave nothing or an error in a tool's place. The framework's own gives a dict."""
    if isinstance(result, dict):
        return bool(result.get("error"))
    return result is None or any(
        is_a(item, "Content") and item.type == "error" for item in messages.listed(result)
    )


def _identity(item: tuple[str, object]) -> tuple[str, int]:
    return item[0], id(item[1])


def _agent_of(tool: Any) -> Any:
    """The agent behind a tool that `as_tool()` made."""
    function = attribute(tool, "func")
    if attribute(function, "__qualname__") != "BaseAgent.as_tool.<locals>._agent_wrapper":
        return None
    return function.__closure__[function.__code__.co_freevars.index("self")].cell_contents


def _is_mcp_error_result(error: BaseException) -> bool:
    """Whether the framework raised this only to pass on a result that an MCP server marked as an error."""
    if CLASSES.name_of(error) != "ToolExecutionException" or error.__cause__ is not None:
        return False
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_code.co_name == "_call_tool_with_retries" and "result" in frame.f_locals
