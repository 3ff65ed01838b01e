"""Finds the id under which a model asked for a tool, which a plain function is never told."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeGuard

from samespan_core.base.framework import CUSTOM
from samespan_core.base.messages import ToolRequest
from samespan_core.hooks import ToolCalls
from samespan_core.operations import AgentRun, Operation, current_operation


def _is_decorated_agent(run: Operation | None) -> TypeGuard[AgentRun]:
    return isinstance(run, AgentRun) and run.framework is CUSTOM


def are_wanted(call: Operation) -> bool:
    """Whether a model call is that of a decorated agent."""
    return _is_decorated_agent(run := call.parent) and not run.ended


def remember(call: Operation, requests: Iterable[ToolRequest]) -> None:
    if are_wanted(call):
        ToolCalls.of(call.parent).waiting = list(requests)


def claim(name: str, arguments: Mapping[str, Any]) -> str | None:
    """Of several calls to one tool, only the one with these arguments is taken."""
    run = current_operation()
    if not _is_decorated_agent(run) or not (waiting := ToolCalls.of(run).waiting):
        return None
    named: list[ToolRequest] = [request for request in waiting if request.name == name]
    for request in named:
        if len(named) == 1 or _was_called_with(request, arguments):
            try:
                waiting.remove(request)
            except ValueError:
                # Another thread was faster.
                continue
            return request.id
    return None


def _was_called_with(request: ToolRequest, arguments: Mapping[str, Any]) -> bool:
    try:
        asked: Any = (
            json.loads(request.arguments) if isinstance(request.arguments, str) else request.arguments
        )
        return all(arguments[name] == value for name, value in asked.items())
    except Exception:
        return False
