"""Tool calls: one span for each request of a model, however often middleware runs the tool, or never."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.langchain import messages
from samespan.langchain.objects import LANGCHAIN, conversation_of, is_a, is_mcp_error_result
from samespan.langchain.steps import Step, report_pending
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks.old import Args, Kwargs, Watch, argument
from samespan_core.operations import Operation, ToolCall, current_operation, running

_REQUEST = create_key("samespan.langchain.tool_request")


class _Run(Step[ToolCall]):
    """A tool at work. If it serves a `request`, that ends the span."""

    def __init__(self, tool: Any, given: Any, kwargs: Kwargs, request: "Request | None") -> None:
        self.tool, self._given, self._request = tool, given, request
        if request is not None and request.run is not None:
            call = request.run.operation
            call.error = call.error_type = None
            call.source = self
        else:
            call = ToolCall(
                LANGCHAIN,
                tool.name,
                call_id=request.call["id"] if request else kwargs.get("tool_call_id"),
                description=tool.description,
                conversation_id=None if request else conversation_of(kwargs.get("config")),
                source=self,
            )
        super().__init__(call)
        if request is not None:
            request.run = self

    def on_start(self) -> None:
        if self.operation.wants_content:
            self.operation.record_arguments(self._arguments())

    def on_result(self, result: Any) -> None:
        _record_result(self.operation, result)

    def on_error(self, error: BaseException) -> None:
        if is_a(error, "GraphBubbleUp"):
            super().on_error(error)
        else:
            self.note(error)

    def on_end(self) -> None:
        if self._request is None:
            self.operation.end()
        self._request = None

    def note(self, error: BaseException) -> None:
        self.operation.error = error
        if is_mcp_error_result(error):
            self.operation.error_type = "tool_error"

    def _own_pending_tools(self) -> tuple[str, ...]:
        return (self.operation.name,)

    def _arguments(self) -> Any:
        given, request = self._given, self._request
        if isinstance(given, str):
            return {next(iter(self.tool.args), "input"): given}
        if not isinstance(given, dict) or (request and _are_same(given, request.call["args"])):
            return given
        arguments = self.tool._filter_injected_args(given)
        if request is not None:
            request.edited = not _are_same(arguments, request.call["args"])
        return arguments


class Request(Watch):
    """A model's call on its way through the tool node and the middleware round the tool."""

    run: _Run | None = None
    edited = False

    def __init__(self, call: Mapping[str, Any], tool: Any) -> None:
        self.call, self._tool, self._started = call, tool, time.time_ns()
        self.parent = current_operation()
        self.context = Context({**CURRENT.get(), _REQUEST: self})
        self._listing = _requests_of(self.parent)
        self._listing[call["id"]] = self

    def serves(self, call_id: str | None) -> bool:
        return bool(call_id == self.call["id"])

    def on_result(self, result: Any) -> None:
        if self.run is not None:
            # After an edit, the model is also told of that. The notice is no part of the result.
            if not self.edited:
                _record_result(self.run.operation, result)
            return
        refused = _is_error(_reply_in(result, self.call["id"]))
        if not refused and (resumed := getattr(self.parent and self.parent.source, "resumed", None)):
            # A person gave the result, so the call has lasted since the pause.
            self._started = resumed.time_ns
        call = self.unrun()
        try:
            if not refused:
                _record_result(call, result)
            elif self._tool is None:
                call.error_type = "tool_not_found"
            else:
                call.outcome = "denied"
        finally:
            call.end()

    def on_error(self, error: BaseException) -> None:
        if self.run is not None:
            Step.on_error(self.run, error)
        elif is_a(error, "GraphInterrupt"):
            report_pending(self.parent, (self.call["name"],))
        elif not is_a(error, "GraphBubbleUp"):
            self.unrun().fail(error)

    def on_end(self) -> None:
        run, self.run, self.context = self.run, None, None
        self._listing.pop(self.call["id"], None)
        if run is not None:
            run.operation.end()

    def unrun(self) -> ToolCall:
        return unrun_call(self.call, self._tool, self._started)


def open_request(node: Any, args: Args, kwargs: Kwargs) -> Watch:
    call = argument(args, kwargs, 0, "call")
    return Request(call, node.tools_by_name.get(call["name"]))


def open_run(tool: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if is_a(tool, "InvalidTool") or is_a(tool, "ExceptionTool"):
        # With these `AgentExecutor` only words its complaints to the model.
        return None
    request = _request_for(kwargs.get("tool_call_id"))
    if request and (last := request.run) and (last.tool.name != tool.name or last.operation.ended):
        # Middleware has turned to another tool, or gave up on the first try.
        last.operation.end()
        request.run = None
    return _Run(tool, argument(args, kwargs, 0, "tool_input"), kwargs, request)


def _request_for(call_id: str | None) -> Request | None:
    """The open request that a tool starting here answers. A tool inside a tool answers none."""
    context: Any = CURRENT.get()
    request: Request | None = context.get(_REQUEST)
    operation = context.get(OPERATION)
    if request is not None and request.context is not None and request.serves(call_id):
        # Middleware may have started operations of its own.
        above = operation
        while not (above is request.parent or above is None or isinstance(above, ToolCall)):
            above = above.parent
        if above is request.parent:
            return request
    # Middleware may run the tool in a thread of its own, where only the graph's run is known.
    return _requests_of(operation).get(call_id) if call_id else None


def _requests_of(operation: Operation | None) -> dict[str | None, Request]:
    source = operation and operation.source
    return source.requests if isinstance(source, Step) else {}


def running_tool() -> Any:
    """The `BaseTool` whose own code is running, if any."""
    run = _running()
    return run and run.tool


def unrun_call(request: Mapping[str, Any], tool: Any, start_time: int | None) -> ToolCall:
    """Starts the span of a call that no tool of this process answered."""
    call = ToolCall(
        LANGCHAIN,
        request["name"],
        call_id=request.get("id"),
        description=getattr(tool, "description", None),
        start_time=start_time,
    )
    call.record_arguments(request.get("args"))
    return call


def note_invalid_arguments(wrapped: Callable[..., Any], tool: Any, args: Args, kwargs: Kwargs) -> Any:
    try:
        return wrapped(*args, **kwargs)
    except Exception:
        if (run := _running()) is not None and run.tool is tool:
            run.operation.error_type = "invalid_arguments"
        raise


def note_handled_error(_: None, args: Args, kwargs: Kwargs) -> None:
    """A tool with `handle_tool_error` or `handle_validation_error` swallows the exception."""
    if (run := _running()) is not None:
        run.note(argument(args, kwargs, 0, "e"))


def _running() -> _Run | None:
    call = running(ToolCall)
    return call.source if call is not None and isinstance(call.source, _Run) else None


def _are_same(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """By identity, because `==` would run the code of the program's objects."""
    return first.keys() == second.keys() and all(value is second[key] for key, value in first.items())


def _is_error(reply: Any) -> bool:
    return reply is not None and reply.status == "error"


def _reply_in(result: Any, call_id: str | None) -> Any:
    """The `ToolMessage` that is the result, or is in its command."""
    for item in result if type(result) is list else (result,):
        if is_a(item, "ToolMessage"):
            return item
        if is_a(item, "Command"):
            for written in reversed(messages.listed(messages.field(item.update, "messages"))):
                if (message := messages.tool_message(written)) and message.tool_call_id == call_id:
                    return message
        else:
            break
    return None


def _note_handoff(call: ToolCall, result: Any) -> None:
    for item in result if type(result) is list else (result,):
        if is_a(item, "Command"):
            if item.graph == item.PARENT and item.goto:
                target = item.goto[0] if isinstance(item.goto, list | tuple) else item.goto
                call.transfers("pass_control", getattr(target, "node", target))
        elif not is_a(item, "ToolMessage"):
            break


def _record_result(call: ToolCall, result: Any) -> None:
    reply = result
    if not is_a(result, "ToolMessage"):
        _note_handoff(call, result)
        reply = _reply_in(result, call.call_id)
    if _is_error(reply):
        if call.error is None and call.error_type is None:
            call.error_type = "tool_error"
    elif call.wants_content and (reply is not None or not is_a(result, "Command")):
        call.record_result(messages.bare_result(result) if reply is None else messages.text_of(reply))
