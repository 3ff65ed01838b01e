"""Recognises LangChain's objects and exceptions without importing anything."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from samespan_core.base.framework import Framework, installed_version

_CONVERSATION_KEYS = ("thread_id", "session_id", "conversation_id")


@lru_cache(maxsize=512)
def lineage(kind: type) -> frozenset[str]:
    """The names of the classes of LangChain and LangGraph that this one is or descends from."""
    return frozenset(
        parent.__name__ for parent in kind.__mro__ if parent.__module__.startswith(("langchain", "langgraph"))
    )


def is_a(value: object, class_name: str) -> bool:
    kind: type = type(value)
    return class_name in lineage(kind)


def conversation_of(*configs: Mapping[str, Any] | None) -> object:
    """The thread's id, or else one under the other keys by which LangSmith groups a conversation."""
    holders = [
        holder
        for section in ("configurable", "metadata")
        for config in configs
        if config and (holder := config.get(section))
    ]
    for key in _CONVERSATION_KEYS:
        for holder in holders:
            if (found := holder.get(key)) is not None:
                return found
    return None


def is_mcp_error_result(error: BaseException) -> bool:
    """The MCP adapters turn a server's error result into an exception."""
    if not is_a(error, "ToolException") or error.__cause__ is not None:
        return False
    # Older adapters raise the plain class, so only the place tells.
    frames = error.__traceback__
    while frames is not None and frames.tb_next is not None:
        frames = frames.tb_next
    module = frames.tb_frame.f_globals.get("__name__", "") if frames else ""
    return module in ("langchain_mcp_adapters.tools", "langchain.mcp.tools")


def _unwrap(error: BaseException) -> BaseException | None:
    if not type(error).__module__.startswith(("langchain", "langgraph")):
        return None
    wraps = is_a(error, "ModelError") or is_a(error, "ToolInvocationError") or is_a(error, "_MCPToolError")
    return error.__cause__ if wraps else None


LANGCHAIN = Framework("langchain", installed_version("langchain-core"), _unwrap)
