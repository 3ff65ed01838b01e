"""What all the readers share: the adapter's state, and how to recognise LangChain's objects and errors."""

import weakref
from collections.abc import Mapping
from typing import Any

from opentelemetry.context import Context, create_key

from samespan_core.hooks import Classes

BATCH = create_key("samespan.langchain.batch")
_CONVERSATION_KEYS = ("thread_id", "session_id", "conversation_id")

is_a = Classes("langchain", "langgraph").is_a


class State:
    """The open runs that a thread without their context has to find."""

    def __init__(self) -> None:
        self.graph_runs: dict[int, weakref.ref[Any]] = {}
        """Weak, so that a dropped stream is still collected if its own graph refers to it."""
        self.searches: dict[tuple[int, int], Context] = {}
        """By the identity of the store's embedder and of the query."""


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


def unwrap(error: BaseException) -> BaseException | None:
    """The exception inside one of LangChain's own wrappers."""
    if not type(error).__module__.startswith(("langchain", "langgraph")):
        return None
    wraps = is_a(error, "ModelError") or is_a(error, "ToolInvocationError") or is_a(error, "_MCPToolError")
    return error.__cause__ if wraps else None
