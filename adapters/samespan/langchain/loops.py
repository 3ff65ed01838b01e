"""Reads LangGraph's `PregelLoop`, which holds the state of one run of a graph."""

from collections.abc import Iterator, Mapping
from types import MethodType
from typing import Any

from samespan.langchain import messages
from samespan.langchain.objects import is_a

_INTERRUPT = "__interrupt__"
_SENDS = "__pregel_tasks"


def interrupts(loop: Any) -> list[Any]:
    """One entry for each task that `interrupt()` has stopped, in this run or the one before."""
    return [value for _, channel, value in loop.checkpoint_pending_writes if channel == _INTERRUPT]


def tools_under_review(loop: Any) -> tuple[str, ...]:
    """What `HumanInTheLoopMiddleware` asks about."""
    return tuple(
        request["name"]
        for written in interrupts(loop)
        for interrupt in (written if isinstance(written, list | tuple) else (written,))
        if isinstance(value := getattr(interrupt, "value", None), dict)
        and isinstance(requests := value.get("action_requests"), list)
        for request in requests
        if isinstance(request, dict) and "name" in request
    )


def history(loop: Any) -> Any:
    channel = loop.channels.get("messages")
    return channel.get() if channel is not None and channel.is_available() else None


def unanswered_calls(loop: Any) -> list[Mapping[str, Any]]:
    """The calls in the model's last reply that have no result yet."""
    reply, results = last_exchange(history(loop))
    return [call for call in reply.tool_calls if call["id"] not in results] if reply else []


def last_exchange(said: Any) -> tuple[Any, dict[str, Any]]:
    """The tool results at the end of a history, by call id, and the model's reply before them."""
    results: dict[str, Any] = {}
    for message in reversed(messages.listed(said)):
        if not is_a(message, "ToolMessage"):
            return message if is_a(message, "AIMessage") else None, results
        results[message.tool_call_id] = message
    return None, results


def is_idle(loop: Any) -> bool:
    """Whether every node of this step has ended or been interrupted."""
    written = {task_id for task_id, _, _ in loop.checkpoint_pending_writes}
    return all(task.writes or task.id in written for task in getattr(loop, "tasks", {}).values())


def has_nothing_left(loop: Any) -> bool:
    """Whether the nodes of this step are done, and have called on no others."""
    if loop.status == "done":
        return True
    tasks = getattr(loop, "tasks", {}).values()
    return bool(tasks) and all(
        task.writes
        and not any(
            channel in loop.trigger_to_nodes or channel in (_SENDS, _INTERRUPT, "__error__")
            for channel, _ in task.writes
        )
        for task in tasks
    )


def output_so_far(loop: Any) -> Any:
    """The output of a run that was closed at its last item, when LangGraph does not put it together."""
    keys = loop.output_keys
    values = {
        key: loop.channels[key].get()
        for key in ((keys,) if isinstance(keys, str) else keys)
        if loop.channels[key].is_available()
    }
    values.update((channel, value) for channel, value in _writes(loop) if channel in keys)
    return values.get(keys) if isinstance(keys, str) else values


def _writes(loop: Any) -> Iterator[tuple[str, Any]]:
    return (write for task in loop.tasks.values() for write in task.writes)


def function_of(node: Any) -> Any:
    """The function that a node was made from."""
    bound = getattr(node, "bound", None)
    return getattr(bound, "func", None) or getattr(bound, "afunc", None)


def middleware_of(node: Any) -> Any:
    """The middleware whose method a node runs, if it is one of those."""
    function = function_of(node)
    return function.__self__ if type(function) is MethodType else None
