"""What the nodes of an agent decide without its tool node: refusals, results from elsewhere, limits."""

from collections.abc import Mapping
from typing import Any

from samespan.langchain import loops, messages, tools
from samespan.langchain.objects import is_a
from samespan_core.context.pauses import Pause
from samespan_core.operations import AgentRun

_LIMIT_ERRORS = ("GraphRecursionError", "ModelCallLimitExceededError", "ToolCallLimitExceededError")
_OUT_OF_STEPS = "Sorry, need more steps to process this request."


def is_limit(error: BaseException) -> bool:
    return any(is_a(error, name) for name in _LIMIT_ERRORS)


def read_step(run: AgentRun, loop: Any, resumed: Pause | None) -> None:
    """Looks at what the nodes have written, before it reaches the state."""
    for task in loop.tasks.values():
        if task.name == "tools":
            continue
        written = dict(task.writes)
        if written.get("jump_to") == "end" and _is_limiter(loop.nodes.get(task.name)):
            run.outcome = "limit"
        added = messages.listed(written.get("messages"))
        if task.name == "model":
            if len(added) > 1:
                _read_structured_output(loop, added, written.get("structured_response") is not None)
        elif task.name == "agent":
            # This is all that `create_react_agent` says when it reaches its limit.
            if added and getattr(added[-1], "content", None) == _OUT_OF_STEPS:
                run.outcome = "limit"
        elif added and (calls := loops.unanswered_calls(loop)):
            results = {found.tool_call_id: found for found in map(messages.tool_message, added) if found}
            for call in calls:
                if result := results.get(call["id"]):
                    answered_elsewhere(loop, call, result, resumed)


def deny_unanswered(loop: Any) -> None:
    for call in loops.unanswered_calls(loop):
        _deny(loop, call)


def _is_limiter(node: Any) -> bool:
    middleware = getattr(loops.function_of(node), "__self__", None)
    return is_a(middleware, "ModelCallLimitMiddleware") or is_a(middleware, "ToolCallLimitMiddleware")


def _read_structured_output(loop: Any, added: list[Any], parsed: bool) -> None:
    """With `ToolStrategy` the answer is a tool call, which the model's node answers itself."""
    reply, results = loops.last_exchange(added)
    for request in reply.tool_calls if reply and results else ():
        if result := results.get(request["id"]):
            call = tools.unrun_call(request, None, None)
            call.error_type = None if parsed else "invalid_arguments"
            call.record_result(result.content)
            call.end()


def answered_elsewhere(loop: Any, request: Mapping[str, Any], result: Any, resumed: Pause | None) -> None:
    if result.status == "error":
        _deny(loop, request)
        return
    call = tools.unrun_call(request, _tool(loop, request), resumed.time_ns if resumed else None)
    try:
        if call.wants_content:
            call.record_result(messages.text_of(result))
    finally:
        call.end()


def _deny(loop: Any, request: Mapping[str, Any]) -> None:
    call = tools.unrun_call(request, _tool(loop, request), None)
    call.outcome = "denied"
    call.end()


def _tool(loop: Any, request: Mapping[str, Any]) -> Any:
    node = getattr(loop.nodes.get("tools"), "bound", None)
    return getattr(node, "tools_by_name", {}).get(request["name"])
