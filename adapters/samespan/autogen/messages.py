"""Reads AutoGen's messages, replies and tool schemas into the core's types."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from samespan.autogen.classes import is_a
from samespan_core.base.messages import (
    Document,
    Message,
    Part,
    Reasoning,
    Text,
    ToolDefinition,
    ToolRequest,
    ToolResponse,
    tool_definition,
)
from samespan_core.config import signals
from samespan_core.operations.media import blob

_USER_SOURCES = frozenset(("user", "User", ""))
# Where AutoGen writes media into text: a workbench's result, a dumped Image, and MCP's content types.
_IMAGE = re.compile(r"\[Image: [A-Za-z0-9+/=]+\]")
_DATA = re.compile(r'("type": "(?:image|audio)", "data": "|"data": ?"(?=iVBORw0KGgo))[A-Za-z0-9+/=]+')
_BLOB = re.compile(r'("mimeType": ?(?:null|"[^"]{0,200}"), ?(?:"meta": ?null, ?)?"blob": ?")[A-Za-z0-9+/=]+')


def history(messages: Iterable[Any], agent_name: str | None) -> Iterator[Message]:
    """What a model client is given."""
    for message in messages:
        kind, content = getattr(message, "type", None), getattr(message, "content", None)
        if kind == "UserMessage":
            parts = without_media(content) if type(content) is str else _parts(content)
            yield Message("user", parts, _other_agent(message.source, agent_name))
        elif kind == "AssistantMessage":
            # The clients send a thought back only beside tool calls, and then as plain text.
            yield Message("assistant", content if type(content) is str else _calls(content, message.thought))
        elif kind == "SystemMessage":
            yield Message("system", without_media(message.content))
        elif kind == "FunctionExecutionResultMessage":
            for result in message.content:
                yield Message("tool", (ToolResponse(result.call_id, without_media(result.content)),))


def reply(result: Any, reasoning: list[str] | None) -> Iterator[Message]:
    """A `CreateResult`. `reasoning` is what the provider itself sent as such."""
    content, thought = result.content, result.thought
    if isinstance(content, str):
        yield Message("assistant", (Reasoning(thought), Text(content)) if thought else content)
    else:
        # Beside tool calls the thought is the model's ordinary text, except with Anthropic's thinking.
        yield Message("assistant", _calls(content, None if thought == "".join(reasoning or ()) else thought))


def definitions(tools: Iterable[Any]) -> Iterator[ToolDefinition]:
    for tool in tools:
        try:
            schema = tool if isinstance(tool, Mapping) else tool.schema
        except Exception:
            # The client is about to raise the same.
            continue
        yield tool_definition(schema)


def task(given: Any, agent_name: str | None) -> Iterator[Message]:
    """What an agent or a team is given: a text, a chat message or several."""
    if isinstance(given, str):
        yield Message("user", given)
        return
    for message in given if isinstance(given, list | tuple) else [given]:
        if is_a(message, "BaseChatMessage"):
            yield Message("user", _content(message), _other_agent(message.source, agent_name))


def _other_agent(source: str, agent_name: str | None) -> str | None:
    return None if source in _USER_SOURCES or source == agent_name else source


def answer(message: Any) -> Iterator[Message]:
    """An agent's or a team's last message."""
    if is_a(message, "BaseChatMessage"):
        yield Message("assistant", _content(message))


def payload(message: Any, role: str) -> Iterator[Message]:
    """A message between agents of autogen-core, which can be any object."""
    if message is None:
        return
    fields = getattr(message, "__dict__", {})
    if fields.keys() <= {"content", "source", "type"} and isinstance(fields.get("content"), str):
        message = fields["content"]
    yield Message(role, without_media(message if isinstance(message, str) else _as_text(message)))


def _as_text(value: object) -> str:
    return signals.current().encoder.text(value)[0] or ""


def records(contents: Iterable[Any]) -> Iterator[Document]:
    for record in contents:
        known = getattr(record, "metadata", None) or {}
        score = known["score"] if isinstance(known.get("score"), int | float) else None
        yield Document(memory_content(record), known.get("id"), score)


def memory_content(record: Any) -> object:
    """A `MemoryContent`, or a query's text. An image cannot be redacted, so only its presence is told."""
    content = getattr(record, "content", record)
    return (
        content if isinstance(content, str | Mapping) else "[Image]" if is_a(content, "Image") else "[Binary]"
    )


def without_media(text: str) -> str:
    """The text with a placeholder for each image or file, as base64 cannot be redacted."""
    if "[Image: " in text:
        text = _IMAGE.sub("[Image]", text)
    if '"data":' in text:
        text = _DATA.sub(lambda found: found[1] + ("[Binary]" if "audio" in found[1] else "[Image]"), text)
    return _BLOB.sub(r"\1[Binary]", text) if '"blob":' in text else text


def _content(message: Any) -> str | tuple[Part, ...]:
    content = getattr(message, "content", None)
    if type(content) is str:
        return without_media(content)
    if is_a(message, "MultiModalMessage"):
        return _parts(message.content)
    try:
        return without_media(message.to_model_text())
    except Exception:
        # Such a message is fine for as long as no model is to read it.
        return _as_text(content)


def _parts(content: Any) -> tuple[Part, ...]:
    # AutoGen encodes every image again, as PNG.
    pieces = [content] if isinstance(content, str) else content
    return tuple(
        Text(piece) if isinstance(piece, str) else blob("image/png", piece.to_base64) for piece in pieces
    )


def _calls(calls: Any, text: str | None) -> tuple[Part, ...]:
    if isinstance(calls, str):
        return (Text(calls),)
    requests = tuple(ToolRequest(call.id, call.name, call.arguments) for call in calls)
    return (Text(text), *requests) if text else requests
