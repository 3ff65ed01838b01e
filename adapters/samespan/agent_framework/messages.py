"""Agent Framework's messages and tools as the core's values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from samespan.agent_framework.classes import is_a
from samespan_core.base.messages import (
    Media,
    Message,
    Part,
    Reasoning,
    ServerToolRequest,
    ServerToolResponse,
    Text,
    ToolDefinition,
    ToolRequest,
    ToolResponse,
    message_of,
    tool_definition,
)
from samespan_core.config import signals
from samespan_core.operations import media


def listed(given: Any) -> Sequence[Any]:
    """One value or several, as the framework takes either. An iterator is left unread."""
    return given if isinstance(given, list | tuple) else () if given is None else (given,)


def request(content: Any) -> ToolRequest:
    """A function call, or the one that a request for approval or its response is about."""
    call = content.function_call or content
    return ToolRequest(call.call_id, call.name or "", call.arguments)


def result(content: Any) -> str | tuple[Part, ...]:
    """What a function result tells the model."""
    if any(item.type in ("data", "uri") for item in content.items or ()):
        return tuple(_parts(content.items))
    return as_text(content.result or "")


def result_text(contents: Sequence[Any]) -> str:
    """A tool's result for its span, where media appear by their kind."""
    parts = (part for part in _parts(contents) if isinstance(part, Text | Media))
    return "\n".join(part.content if isinstance(part, Text) else f"[{part.modality}]" for part in parts)


def as_text(value: object) -> str:
    return value if type(value) is str else signals.current().encoder.text(value)[0] or ""


def read(messages: Iterable[Any], agent: str | None = None) -> Iterator[Message]:
    """Messages, or the strings and contents that stand for a user's. `agent` is the one who reads them."""
    for message in messages:
        if is_a(message, "Message"):
            role, contents, author = message.role, message.contents, message.author_name
        elif is_a(message, "Content"):
            role, contents, author = "user", (message,), None
        else:
            yield Message("user", as_text(message))
            continue
        name = author if author != agent and role == "assistant" else None
        if len(contents) == 1 and contents[0].type == "text" and contents[0].text:
            yield message_of((role, contents[0].text, name))
            continue
        for content in contents:
            if content.type == "function_result":
                yield Message("tool", (ToolResponse(content.call_id, result(content)),))
        if parts := tuple(_parts(contents)):
            yield Message(role, parts, name)


def prompt(messages: Any, instructions: Any, agent: str | None) -> Iterator[Message]:
    """All that a model gets. A client leaves out instructions that the messages begin with anyway."""
    history = list(read(listed(messages), agent))
    system = [Message("system", text) for text in listed(instructions) if isinstance(text, str) and text]
    yield from history if history[: len(system)] == system else system + history


def reply(messages: Iterable[Any]) -> Iterator[Message]:
    """A model's reply as one message. A stream may have split it."""
    yield Message("assistant", tuple(part for message in messages for part in _parts(message.contents)))


def answer(messages: Sequence[Any]) -> Iterator[Message]:
    """The last thing that was said, without the tool results that may follow it."""
    if said := [message for message in messages if message.role == "assistant"]:
        yield from reply(said[-1:])


def definitions(tools: Any) -> Iterator[ToolDefinition]:
    for tool in listed(tools):
        if is_a(tool, "FunctionTool"):
            yield ToolDefinition(tool.name, tool.description, tool.parameters())
        elif isinstance(tool, Mapping):
            yield tool_definition(tool)


def _parts(contents: Iterable[Any]) -> Iterator[Part]:
    for content in contents:
        kind = content.type
        if kind in ("text", "text_reasoning"):
            if content.text:
                yield Text(content.text) if kind == "text" else Reasoning(content.text)
        elif kind == "function_call":
            yield request(content)
        elif kind in ("data", "uri") and content.uri:
            yield media.uri(content.uri, content.media_type)
        elif kind == "hosted_file":
            yield media.file(content.file_id, content.media_type)
        elif kind.endswith("_tool_call"):
            given = content.arguments or content.commands or _output(content.inputs)
            name = content.tool_name or kind.removesuffix("_tool_call")
            yield ServerToolRequest(content.call_id, name, given)
        elif kind.endswith("_tool_result"):
            given = _output(content.output or content.outputs or content.result)
            yield ServerToolResponse(content.call_id, content.tool_name, given)


def _output(value: Any) -> object:
    """What went into a hosted tool or came out of it. Of contents only the text is kept."""
    items = listed(value)
    if items and all(is_a(item, "Content") for item in items):
        return "\n".join(filter(None, (item.text or item.stdout for item in items)))
    return value
