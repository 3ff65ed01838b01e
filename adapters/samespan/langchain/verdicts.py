"""What the nodes of an agent decide without its tool node: refusals, results from elsewhere, limits."""

from collections.abc import Mapping
from typing import Any

from samespan.langchain import loops, messages, tools
from samespan.langchain.objects import is_a
from samespan_core.context.pauses import Pause
from samespan_core.hooks import Ending, ToolCalls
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
                _read_structured_output(run, added, written.get("structured_response") is not None)
        elif task.name == "agent":
            # This is all that `create_react_agent` says when it reaches its limit.
            if added and getattr(added[-1], "content", None) == _OUT_OF_STEPS:
                run.outcome = "limit"
        elif added and (calls := loops.unanswered_calls(loop)):
            results = {found.tool_call_id: found for found in map(messages.tool_message, added) if found}
            for call in calls:
                if result := results.get(call["id"]):
                    answered_elsewhere(run, loop, call, result, resumed)


def deny_unanswered(run: AgentRun, loop: Any) -> None:
    for call in loops.unanswered_calls(loop):
        _settle(run, loop, call, Ending.denied())


def _is_limiter(node: Any) -> bool:
    middleware = loops.middleware_of(node)
    return is_a(middleware, "ModelCallLimitMiddleware") or is_a(middleware, "ToolCallLimitMiddleware")


def _read_structured_output(run: AgentRun, added: list[Any], parsed: bool) -> None:
    """With `ToolStrategy` the answer is a tool call, which the model's node answers itself."""
    reply, results = loops.last_exchange(added)
    for call in reply.tool_calls if reply and results else ():
        if result := results.get(call["id"]):
            ending = Ending.completed(result.content) if parsed else Ending.invalid_arguments()
            ToolCalls.settle(run.framework, tools.to_request(call), ending)


def answered_elsewhere(
    run: AgentRun, loop: Any, call: Mapping[str, Any], result: Any, resumed: Pause | None
) -> None:
    if result.status == "error":
        _settle(run, loop, call, Ending.denied())
    else:
        _settle(run, loop, call, Ending(result, messages.text_of), resumed.time_ns if resumed else None)


def _settle(
    run: AgentRun, loop: Any, call: Mapping[str, Any], ending: Ending, start: int | None = None
) -> None:
    node = getattr(loop.nodes.get("tools"), "bound", None)
    description = getattr(getattr(node, "tools_by_name", {}).get(call["name"]), "description", None)
    ToolCalls.settle(run.framework, tools.to_request(call), ending, description=description, start_time=start)
