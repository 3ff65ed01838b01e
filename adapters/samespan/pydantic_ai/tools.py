"""Tool calls: those that run, those that give the answer, and those that are refused or run elsewhere."""

import time
from traceback import walk_tb
from typing import Any

from samespan.pydantic_ai import messages
from samespan.pydantic_ai.framework import is_a
from samespan.pydantic_ai.turns import Turn, last_response
from samespan_core.base.messages import ToolRequest
from samespan_core.hooks import Call, Ending, Observer, ToolCalls, ToolReader
from samespan_core.operations import current_operation

_GO_BETWEENS = ("WrapperToolset", "CombinedToolset", "DynamicToolset")
_MISFITS = ("ToolRetryError", "ModelRetry", "UnexpectedModelBehavior")


def _is_new(manager: Any, request: Any) -> bool:
    """Note that a call has its span. A streamed answer's tool is read again and again."""
    if (turn := Turn.current()) is None:
        return True
    step: int = manager.ctx.run_step
    is_new = turn.seen_calls.get(request.tool_call_id) != step
    turn.seen_calls[request.tool_call_id] = step
    return is_new


def _settle(call: Call, manager: Any, request: Any, ending: Ending, start_time: int | None = None) -> None:
    tool = manager.get_tool_def(request.tool_name)
    if _is_new(manager, request) or tool is None or tool.kind != "output":
        ToolCalls.settle(
            call.framework,
            messages.request_of(request),
            ending,
            description=tool and tool.description,
            start_time=start_time,
        )


def _is_deferral(error: object) -> bool:
    return is_a(error, "ApprovalRequired") or is_a(error, "CallDeferred")


def _is_timeout(error: BaseException) -> bool:
    """Whether the toolset, and not the tool's own code, has turned a timeout into a `ModelRetry`."""
    if not (is_a(error, "ModelRetry") and isinstance(error.__context__, TimeoutError)):
        return False
    frame = list(walk_tb(error.__traceback__))[-1][0]
    return frame.f_globals.get("__name__") == "pydantic_ai.toolsets.function"


def _of_result(value: Any) -> Ending:
    return Ending.denied() if is_a(value, "ToolDenied") else Ending.completed(value, messages.result_text)


def _of_error(error: BaseException) -> Ending:
    if is_a(error, "ToolRetryError") or is_a(error, "ToolFailedError"):
        error = error.__cause__ or error
    if is_a(error, "RunCancelled"):
        return Ending.cancelled()
    # `ToolFailed` is how a tool gives an error result.
    return Ending.failed(None if is_a(error, "ToolFailed") else error)


def is_whole(call: Call) -> bool:
    return not call.get("allow_partial")


class Validation(Observer):
    """Gives its span to a call that never reaches its tool."""

    def on_result(self, result: Any) -> None:
        if not result.args_valid:
            self.on_error(result.validation_error)

    def on_error(self, error: BaseException) -> None:
        manager, request = self.call.instance, self.call["call"]
        if manager.get_tool_def(request.tool_name) is None:
            ending = Ending.not_found()
        elif any(is_a(error, name) for name in _MISFITS) or type(error).__name__ == "ValidationError":
            ending = Ending.invalid_arguments()
        else:
            ending = _of_error(error)
        _settle(self.call, manager, request, ending)


def is_runnable(call: Call) -> bool:
    validated = call["validated"]
    return bool(validated.args_valid) and getattr(validated, "deferral", None) is None


class Execution(ToolReader):
    """Reads a call with all its capabilities and wrappers, of which any may yet make it wait for approval."""

    layer = "requested"
    defers_span = True

    def start(self, call: Call) -> ToolRequest:
        validated = call["validated"]
        self.description = validated.tool.tool_def.description
        _is_new(call.instance, validated.call)
        return messages.request_of(validated.call)

    def result(self, value: Any) -> Ending:
        return _of_result(value)

    def error(self, error: BaseException) -> Ending | None:
        if not _is_deferral(error):
            return _of_error(error)
        if (operation := self.state.operation) is not None:
            operation.pause([operation.name])
        return None


def runs_tools_itself(call: Call) -> bool:
    return not any(is_a(call.instance, name) for name in _GO_BETWEENS)


class ToolsetCall(ToolReader):
    """Reads the tool's own code. Only here is an exception seen before a capability can replace it."""

    def start(self, call: Call) -> ToolRequest:
        call_id, self.description = call["ctx"].tool_call_id, call["tool"].tool_def.description
        # A wrapper may have changed the name under which the model knows the tool.
        asked = ToolCalls.of(current_operation()).deferred.get(call_id)
        return ToolRequest(call_id, call["name"], call["tool_args"]) if asked is None else asked.request

    def result(self, value: Any) -> Ending | None:
        return _of_result(value) if self.state.owner is self else None

    def error(self, error: BaseException) -> Ending | None:
        if is_a(error, "ModelRetry") and is_a(self.call.instance, "MCPToolset"):
            # It stands for the server's error result, or else for a failure of the protocol.
            return Ending.failed(None if type(error.__cause__).__name__ == "ToolError" else error.__cause__)
        if _is_timeout(error):
            return Ending.failed(error.__context__)
        return None if _is_deferral(error) else _of_error(error)


class OutputCall(ToolReader):
    """Reads the call with which a model gives its answer. Output functions and validators run in it."""

    def start(self, call: Call) -> ToolRequest | None:
        validated = call["validated"]
        if validated.ctx.partial_output or not _is_new(call.instance, validated.call):
            return None
        self.description = validated.tool.tool_def.description
        return messages.request_of(validated.call)

    def result(self, value: Any) -> Ending:
        return Ending.completed()

    def error(self, error: BaseException) -> Ending:
        is_last_retry = is_a(error, "UnexpectedModelBehavior") and is_a(error.__cause__, "ModelRetry")
        return _of_error(error.__cause__ if is_last_retry and error.__cause__ else error)


def has_outside_result(call: Call) -> bool:
    return (result := call["tool_call_result"]) is not None and not is_a(result, "ToolApproved")


def record_outside_result(call: Call) -> None:
    """A person has refused the call, or it has run elsewhere. Then its span covers the wait."""
    manager, request, result = call.instance.tool_manager, call["tool_call"], call["tool_call_result"]
    request = request.call if is_a(request, "ValidatedToolCall") else request
    if is_a(result, "ToolDenied"):
        return _settle(call, manager, request, Ending.denied())
    turn, response = Turn.current(), last_response(manager.ctx.messages)
    if turn is not None and turn.resumed is not None and response.run_id != manager.ctx.run_id:
        since = turn.resumed.time_ns
    else:
        since = int(response.timestamp.timestamp() * 1e9)
    has_failed = isinstance(result, Exception) or is_a(result, "RetryPromptPart")
    ending = Ending.failed() if has_failed else _of_result(result)
    return _settle(call, manager, request, ending, min(since, time.time_ns()))
