"""Reads LangChain's messages, and what graphs and chains take and give in their place."""

import sys
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from samespan.langchain.objects import is_a
from samespan_core.base import messages
from samespan_core.base.messages import (
    Message,
    Part,
    Reasoning,
    ServerToolRequest,
    ServerToolResponse,
    Text,
    ToolDefinition,
    ToolRequest,
    ToolResponse,
)
from samespan_core.config import signals
from samespan_core.operations import media

_ROLES = {
    word: role
    for role, words in {
        "user": "human user HumanMessageChunk",
        "assistant": "ai assistant AIMessageChunk",
        "system": "system developer SystemMessageChunk",
        "tool": "tool function ToolMessageChunk FunctionMessageChunk",
    }.items()
    for word in words.split()
}
_MEDIA = ("image", "audio", "video", "file", "text-plain")
_MEDIA_SOURCES = frozenset(("base64", "data", "source", "image_url", "file_id"))


def read(found: Iterable[Any], agent_name: str | None) -> Iterator[Message]:
    """Message objects, as the agent of this name sees them."""
    for message in found:
        role, content = _ROLES.get(message.type), message.content
        if role == "assistant":
            name = message.name
            yield Message(role, _said(message), None if name == agent_name else name or None)
        elif role == "tool":
            response = content if isinstance(content, str) else tuple(_parts(message.content_blocks))
            yield Message(role, (ToolResponse(getattr(message, "tool_call_id", None), response),))
        elif message.type != "remove":
            role = role or _ROLES.get(own_role := getattr(message, "role", "user"), own_role)
            yield Message(role, content if type(content) is str else tuple(_parts(message.content_blocks)))


def answer(message: Any) -> Message:
    """A model's reply, or whichever message ends a run."""
    is_reply = _ROLES.get(message.type) == "assistant"
    return Message("assistant", _said(message) if is_reply else tuple(_parts(message.content_blocks)))


def text_of(message: Any) -> str:
    content = message.content
    if isinstance(content, str):
        return content
    return "\n".join(part.content for part in _parts(message.content_blocks) if isinstance(part, Text))


def bare_result(result: Any) -> Any:
    """With no call id, a tool's content blocks are not put into a message, but are read like one."""
    if type(result) is list and result and all(type(item) is dict and _is_block(item) for item in result):
        return "\n".join(part.content for part in _parts(result) if isinstance(part, Text))
    return result


def field(state: Any, name: str) -> Any:
    """A graph's state is a dict, a dataclass or a pydantic model."""
    if isinstance(state, dict):
        return state.get(name)
    declared = getattr(type(state), "__pydantic_fields__", None) or getattr(
        type(state), "__dataclass_fields__", ()
    )
    return getattr(state, name, None) if name in declared else None


def listed(value: Any) -> list[Any]:
    """LangGraph takes one message wherever it takes a list."""
    return value if isinstance(value, list) else [] if value is None else [value]


def tool_message(item: Any) -> Any:
    """The `ToolMessage` that a node's item is or stands for, if any."""
    if type(item) is dict and (item.get("role") or item.get("type")) == "tool":
        return _converted(item)
    return item if is_a(item, "ToolMessage") else None


def run_input(given: Any, name: str | None, members: Container[str] | None = ()) -> Iterator[Message]:
    """What is new to the agent or workflow of this name: all that follows its own last answer.

    The answers of its `members` are its own too. With None, everyone's are.
    """
    if is_a(given, "Command"):
        given = given.update
    if is_a(given, "PromptValue"):
        given = given.to_messages()
    held = field(given, "messages")
    if type(held) is list and not held:
        held = None
    items = listed(given if held is None else held)
    if held is None and not (items and _looks_like_a_message(items[0])):
        if given is not None:
            yield Message("user", _as_text(given))
        return
    for item in items[_after_own_answer(items, name, members) :]:
        yield from _read_loose(item, name)


def run_output(result: Any) -> Iterator[Message]:
    """The last message if a model or a tool wrote it, and otherwise the value itself."""
    held = field(result, "messages")
    last: Any = next(reversed(listed(result if held is None else held)), None)
    if held is not None and type(last) in (dict, tuple) and _looks_like_a_message(last):
        # Only the reducer `add_messages` turns these into message objects.
        last = _converted(last)
    role = _ROLES.get(last.type) if is_a(last, "BaseMessage") else None
    if role == "tool" and (structured := field(result, "structured_response")) is not None:
        yield Message("assistant", _as_text(structured))
    elif role in ("assistant", "tool"):
        yield answer(last)
    elif result is not None:
        yield Message("assistant", _as_text(result))


def tool_definitions(tools: Any) -> Iterator[ToolDefinition]:
    """What `bind_tools` made: each provider's own format, or for some models the tools as they came."""
    for tool in tools if isinstance(tools, list | tuple) else ():
        if not isinstance(tool, Mapping):
            try:
                tool = sys.modules["langchain_core.utils.function_calling"].convert_to_openai_tool(tool)
            except (TypeError, ValueError):
                continue
        yield from map(messages.tool_definition, tool.get("function_declarations") or (tool,))


def _said(reply: Any) -> str | tuple[Part, ...]:
    """`content_blocks` is slow, so plain text goes round it."""
    content, extras = reply.content, reply.additional_kwargs
    if type(content) is str and not (extras or reply.tool_calls or reply.invalid_tool_calls):
        return content
    parts: list[Part] = [Text(content)] if isinstance(content, str) else list(_parts(reply.content_blocks))
    thought, refusal = extras.get("reasoning_content"), extras.get("refusal")
    if isinstance(thought, str) and not any(part.type == "reasoning" for part in parts):
        parts.insert(0, Reasoning(thought))
    if isinstance(refusal, str) and Text(refusal) not in parts:
        parts.append(Text(refusal))
    for call in (*reply.tool_calls, *reply.invalid_tool_calls):
        parts.append(ToolRequest(call.get("id"), call.get("name"), call.get("args")))
    return tuple(parts)


def _parts(blocks: Iterable[Any]) -> Iterator[Part]:
    for block in blocks:
        kind = block.get("type")
        if isinstance(text := block.get("text") or block.get("refusal"), str):
            yield Text(text)
        elif kind == "reasoning" and isinstance(thought := block.get("reasoning"), str):
            yield Reasoning(thought)
        elif kind in ("server_tool_call", "server_tool_call_chunk"):
            yield ServerToolRequest(block.get("id"), block.get("name"), block.get("args"))
        elif kind == "server_tool_result":
            yield ServerToolResponse(block.get("tool_call_id"), None, block.get("output"))
        elif kind in _MEDIA:
            yield _media(kind, block)


def _is_block(item: dict[Any, Any]) -> bool:
    kind = item.get("type")
    if kind == "text":
        return "text" in item
    return kind in (*_MEDIA, "image_url") and not _MEDIA_SOURCES.isdisjoint(item)


def _media(kind: str, block: Mapping[str, Any]) -> Part:
    mime_type, modality = block.get("mime_type"), None if kind == "file" else kind
    if isinstance(url := block.get("url"), str):
        return media.uri(url, mime_type, modality)
    if file_id := block.get("file_id"):
        return media.file(file_id, mime_type, modality)
    return media.blob(mime_type, block.get("base64"), modality)


def _looks_like_a_message(item: Any) -> bool:
    if type(item) is tuple:
        return len(item) == 2 and type(item[0]) is str and item[0] in _ROLES
    return is_a(item, "BaseMessage") or (type(item) is dict and "role" in item and "content" in item)


def _after_own_answer(items: list[Any], name: str | None, members: Container[str] | None) -> int:
    # If an answer comes last, someone has handed it over. Then only a name shows whose the others are.
    handed_over = bool(items) and _is_answer(items[-1])
    for place in range(len(items), 0, -1):
        if not _is_answer(item := items[place - 1]):
            continue
        is_own = not handed_over if item.name is None or members is None else item.name in members
        if is_own or (name is not None and item.name == name):
            return place
    return 0


def _is_answer(item: Any) -> bool:
    """Only a message that came out of a run has an id."""
    return is_a(item, "AIMessage") and item.id is not None


def _read_loose(item: Any, name: str | None) -> Iterable[Message]:
    """Strings, pairs and dicts stand for messages too."""
    if is_a(item, "BaseMessage"):
        return read((item,), name)
    pair = (item.get("role"), item.get("content")) if type(item) is dict and len(item) == 2 else item
    if _looks_like_a_message(pair) and type(pair) is tuple and type(pair[1]) is str:
        return (Message(_ROLES[pair[0]], pair[1]),)
    message = _converted(item)
    return (Message("user", _as_text(item)),) if message is None else read((message,), name)


def _converted(item: Any) -> Any:
    try:
        return sys.modules["langchain_core.messages.utils"].convert_to_messages([item])[0]
    except (ValueError, TypeError, LookupError, NotImplementedError):
        return None


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, dict):
        value = {key: _without_message_objects(member) for key, member in value.items()}
    return signals.current().encoder.text(_without_message_objects(value))[0] or ""


def _without_message_objects(value: Any) -> Any:
    """A whole message as JSON would bring its images and its provider's metadata along."""
    if is_a(value, "PromptValue"):
        value = value.to_messages()
    if type(value) is list and value and is_a(value[-1], "BaseMessage"):
        return [_without_message_objects(item) for item in value]
    if is_a(value, "BaseMessage"):
        return {"role": _ROLES.get(value.type, value.type), "content": text_of(value)}
    return value
