"""Tool calls: one span for each request of a model, however often middleware runs the tool, or never."""

from collections.abc import Mapping
from traceback import walk_tb
from typing import Any

from samespan.langchain import messages
from samespan.langchain.interrupts import Interruptible, report_pending
from samespan.langchain.objects import conversation_of, is_a, is_mcp_error_result
from samespan_core.base.messages import ToolRequest
from samespan_core.hooks import Call, Ending, ToolCallState, ToolReader


class _Layer(Interruptible, ToolReader):
    def belongs_to(self, state: ToolCallState) -> bool:
        """What a tool calls is another call, even if it passes its own id on."""
        return False

    def on_result(self, result: Any) -> None:
        self.record(self.result(result))
        if not is_a(result, "ToolMessage") and (target := _handoff_target(result)) is not None:
            self.operation.transfers("pass_control", target)

    def result(self, value: Any) -> Ending | None:
        reply = _reply_in(value, self.state.request.id)
        if reply is not None:
            return Ending.failed() if reply.status == "error" else Ending(reply, messages.text_of)
        return Ending.completed() if is_a(value, "Command") else Ending(value, messages.bare_result)

    def _own_pending_tools(self) -> tuple[str, ...]:
        return (self.operation.name,)


class RequestedTool(_Layer):
    """A model's call on its way through the tool node and the middleware round the tool."""

    layer, defers_span = "requested", True
    edited = False
    """Middleware has changed the arguments."""

    def start(self, call: Call) -> ToolRequest:
        request = to_request(call["call"])
        self._tool = call.instance.tools_by_name.get(request.name)
        self.description = getattr(self._tool, "description", None)
        return request

    def result(self, value: Any) -> Ending | None:
        state, ending = self.state, super().result(value)
        if state.operation is not None:
            # After an edit, the model is also told of that. The notice is no part of the result.
            return None if self.edited else ending
        if ending is not None and ending.error_type:
            return Ending.not_found() if self._tool is None else Ending.denied()
        if resumed := getattr(state.parent and state.parent.reader, "resumed", None):
            # A person gave the result, so the call has lasted since the pause.
            state.start_time = resumed.time_ns
        return ending

    def on_error(self, error: BaseException) -> None:
        if self.state.operation is not None or not is_a(error, "GraphBubbleUp"):
            super().on_error(error)
        elif is_a(error, "GraphInterrupt"):
            report_pending(self.state.parent, (self.request.name,))


class ToolRun(_Layer):
    """One attempt of a tool, whether a tool node or the program calls it."""

    layer = "reached"

    def start(self, call: Call) -> ToolRequest | None:
        tool = call.instance
        if is_a(tool, "InvalidTool") or is_a(tool, "ExceptionTool"):
            # With these `AgentExecutor` only words its complaints to the model.
            return None
        self.description, self.conversation_id = tool.description, conversation_of(call["config"])
        return ToolRequest(call["tool_call_id"], tool.name, call["tool_input"])

    def read_input(self, call: Call) -> None:
        given, owner = self.request.arguments, self.state.owner
        asked = owner.request.arguments if isinstance(owner, RequestedTool) else None
        if isinstance(given, str):
            given = {next(iter(call.instance.args), "input"): given}
        elif isinstance(given, dict) and not _are_same(given, asked):
            given = call.instance._filter_injected_args(given)
            if isinstance(owner, RequestedTool):
                owner.edited = not _are_same(given, asked)
        self.operation.record_arguments(given)

    def error(self, error: BaseException) -> Ending:
        if isinstance(error, Exception) and _came_from_parsing(error, self.state.tool):
            return Ending(error=error, error_type="invalid_arguments")
        return Ending(error=error, error_type="tool_error" if is_mcp_error_result(error) else None)


def note_handled_error(call: Call) -> None:
    """A tool with `handle_tool_error` or `handle_validation_error` swallows the exception."""
    if (run := ToolRun.running()) is not None:
        run.record(run.error(call["e"]))


def to_request(call: Mapping[str, Any]) -> ToolRequest:
    return ToolRequest(call.get("id"), call["name"], call.get("args"))


def _came_from_parsing(error: Exception, tool: Any) -> bool:
    """Only the place tells arguments that do not fit from a validation error in the tool's own code."""
    return any(
        frame.f_code.co_name == "_parse_input" and frame.f_locals.get("self") is tool
        for frame, _ in walk_tb(error.__traceback__)
    )


def _are_same(given: Mapping[str, Any], asked: object) -> bool:
    """By identity, because `==` would run the code of the program's objects."""
    return (
        isinstance(asked, dict)
        and given.keys() == asked.keys()
        and all(value is asked[key] for key, value in given.items())
    )


def _reply_in(result: Any, call_id: str | None) -> Any:
    """The `ToolMessage` that is the result, or is in its command."""
    for item in result if type(result) is list else (result,):
        if is_a(item, "ToolMessage"):
            return item
        if not is_a(item, "Command"):
            break
        for written in reversed(messages.listed(messages.field(item.update, "messages"))):
            if (message := messages.tool_message(written)) and message.tool_call_id == call_id:
                return message
    return None


def _handoff_target(result: Any) -> Any:
    """The node of the parent graph to which the result's last such command goes."""
    target = None
    for item in result if type(result) is list else (result,):
        if is_a(item, "Command") and item.graph == item.PARENT and item.goto:
            target = item.goto[0] if isinstance(item.goto, list | tuple) else item.goto
        elif not (is_a(item, "Command") or is_a(item, "ToolMessage")):
            break
    return getattr(target, "node", target)
