"""Content in terms that fit every framework. Adapters make these values; only the core encodes them.

They are tuples, so a message is its own key in the cache of encoded messages. Each part ends with a
constant `type`, without which `Text("a")` would equal `Reasoning("a")`.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias


class Text(NamedTuple):
    """Text in a message."""

    content: str
    type: str = "text"


class Reasoning(NamedTuple):
    """What a model thought before it answered."""

    content: str
    type: str = "reasoning"


class ToolRequest(NamedTuple):
    """A call to a tool, as a model or a program asks for it."""

    id: str | None
    name: str
    arguments: str | Mapping[str, Any] | None
    """JSON text, which may be malformed, or what it was parsed to."""
    type: str = "tool_call"


class ToolResponse(NamedTuple):
    """The result of a tool call."""

    id: str | None
    response: "str | tuple[Part, ...]"
    type: str = "tool_call_response"


class ServerToolRequest(NamedTuple):
    id: str | None
    name: str
    arguments: object
    type: str = "server_tool_call"


class ServerToolResponse(NamedTuple):
    id: str | None
    name: str | None
    response: object
    type: str = "server_tool_call_response"


class Media(NamedTuple):
    """Made by `blob()`, `uri()` and `file()`."""

    type: str
    modality: str
    mime_type: str | None
    value: str | None


Part: TypeAlias = (
    Text | Reasoning | ToolRequest | ToolResponse | ServerToolRequest | ServerToolResponse | Media
)


class Message(NamedTuple):
    """One message of a conversation. Each tool result is a message of its own, with the role `tool`."""

    role: str
    parts: str | tuple[Part, ...]
    """A string stands for one `Text`."""
    name: str | None = None
    """Only for a message that another agent wrote."""


message_of: Callable[[tuple[str, str, str | None]], Message] = partial(tuple.__new__, Message)
"""`Message(*fields)` at half the cost, for the loop over a history."""


class ToolDefinition(NamedTuple):
    """A tool that a model is offered."""

    name: str
    description: str | None = None
    parameters: Mapping[str, Any] | None = None
    type: str = "function"


class Document(NamedTuple):
    """What a retriever found, or a record in a memory."""

    content: object
    id: str | None = None
    score: float | None = None


def tool_definition(schema: Mapping[str, Any]) -> ToolDefinition:
    """Reads a tool as OpenAI (either API), Anthropic or a framework writes it."""
    inner = schema.get("function")
    fields = inner if isinstance(inner, Mapping) else schema
    kind = schema.get("type") or "function"
    if kind == "custom" and "input_schema" in schema:
        # Anthropic's word for a function. OpenAI's custom tools take free text.
        kind = "function"
    parameters = fields.get("parameters") or fields.get("input_schema")
    return ToolDefinition(fields.get("name") or kind, fields.get("description"), parameters, kind)
