"""Reads messages in OpenAI's two formats or Anthropic's, as dicts or as their SDKs' objects."""

from collections.abc import Iterable, Iterator
from typing import Any

from samespan_core.base.messages import (
    Message,
    Part,
    Reasoning,
    ServerToolRequest,
    ServerToolResponse,
    Text,
    ToolRequest,
    ToolResponse,
    message_of,
)
from samespan_core.config import signals
from samespan_core.operations import media

_ROLES = {"developer": "system", "function": "tool"}
TOOL_CALL_ITEMS = (
    "function_call",
    "custom_tool_call",
    "computer_call",
    "local_shell_call",
    "shell_call",
    "apply_patch_call",
)
"""The items of the Responses API that ask the program to run something."""


def field(holder: Any, name: str) -> Any:
    """Only dicts and the SDKs' pydantic objects are read: on any other object, an attribute can run code."""
    kind = type(holder)
    if issubclass(kind, dict):
        return dict.get(holder, name)
    return getattr(holder, name, None) if hasattr(kind, "__pydantic_fields__") else None


def read(value: Any, role: str) -> Iterator[Message]:
    """A string, a message, a list of messages or a whole completion. Anything else becomes JSON text."""
    if type(value) is str:
        yield Message(role, value)
    elif (found := _chat_messages(value)) is not None:
        yield from history(found)
    elif value is not None:
        yield Message(role, as_text(value))


def as_text(value: object) -> str:
    """A string as it is, and anything else as JSON."""
    return value if type(value) is str else signals.current().encoder.text(value)[0] or ""


def with_results_apart(role: str, found: list[Part]) -> Iterator[Message]:
    """A turn whose tool results each become a message, ahead of the rest."""
    yield from (Message("tool", (part,)) for part in found if isinstance(part, ToolResponse))
    if (rest := tuple(part for part in found if not isinstance(part, ToolResponse))) or not found:
        yield Message(role, rest)


def tool_requests(value: Any) -> Iterator[ToolRequest]:
    for message in history(_chat_messages(value)):
        if not isinstance(message.parts, str):
            yield from (part for part in message.parts if isinstance(part, ToolRequest))


def history(items: Any) -> Iterator[Message]:
    """A list of messages. The Responses API lists the parts of a model's turn as items, which are joined."""
    turn: list[Part] = []
    for item in items if isinstance(items, list | tuple) else ():
        if type(item) is dict and len(item) == 2 and type(text := item.get("content")) is str and not turn:
            role = item.get("role")
            if role in ("user", "assistant", "system"):
                yield message_of((role, text, None))
                continue
        kind, role = field(item, "type"), field(item, "role")
        if type(kind) is str and kind.endswith("call_output"):
            messages: Iterable[Message] = [_tool_result(field(item, "call_id"), field(item, "output"))]
        elif type(kind) is str and (role is None or (role == "assistant" and not field(item, "stop_reason"))):
            turn += item_parts(item)
            continue
        else:
            messages = _message(item)
        if turn:
            yield Message("assistant", tuple(turn))
            turn = []
        yield from messages
    if turn:
        yield Message("assistant", tuple(turn))


def item_parts(item: Any) -> Iterator[Part]:
    """What an item of the Responses API adds to the model's turn."""
    kind: str = field(item, "type") or ""
    if kind == "message":
        yield from parts(field(item, "content"))
    elif kind == "reasoning":
        yield Reasoning(reasoning_text(item))
    elif kind.endswith("_call"):
        name = field(item, "name") or kind.removesuffix("_call")
        given = (field(item, key) for key in ("arguments", "input", "action", "operation", "code", "queries"))
        arguments = next(filter(None, given), None)
        if kind in TOOL_CALL_ITEMS:
            yield ToolRequest(field(item, "call_id"), name, arguments)
        elif kind == "image_generation_call":
            yield media.blob(f"image/{field(item, 'output_format') or 'png'}", field(item, "result"))
        else:
            yield ServerToolRequest(field(item, "id"), name, arguments)
            if result := field(item, "output") or field(item, "outputs") or field(item, "results"):
                yield ServerToolResponse(field(item, "id"), None, result)


def reasoning_text(item: Any) -> str:
    return "\n\n".join(field(part, "text") for part in field(item, "summary") or field(item, "content") or ())


def parts(content: Any) -> Iterator[Part]:
    """A message's content: a string, a block, or a list of blocks."""
    for block in content if isinstance(content, list | tuple) else [content]:
        kind = field(block, "type")
        text = block if isinstance(block, str) else field(block, "text") or field(block, "refusal")
        if isinstance(text, str):
            yield Text(text)
        elif type(kind) is not str:
            continue
        elif kind == "thinking":
            # Mistral's is a list of text blocks.
            yield Reasoning("".join(part.content for part in parts(field(block, kind)) if type(part) is Text))
        elif kind == "tool_use":
            yield ToolRequest(field(block, "id"), field(block, "name"), field(block, "input"))
        elif kind == "tool_result":
            yield ToolResponse(field(block, "tool_use_id"), _response(field(block, "content")))
        elif kind.endswith("_tool_use"):
            yield ServerToolRequest(field(block, "id"), field(block, "name"), field(block, "input"))
        elif kind.endswith("_tool_result"):
            yield ServerToolResponse(field(block, "tool_use_id"), None, field(block, "content"))
        elif (found := _media(kind, block)) is not None:
            yield found


def _media(kind: str, block: Any) -> Part | None:
    if kind == "input_audio":
        audio = field(block, "input_audio")
        return media.blob(f"audio/{field(audio, 'format')}", field(audio, "data"))
    holder = field(block, "source") or field(block, "file") or block
    modality, mime_type = "image" if "image" in kind else None, field(holder, "media_type")
    image = field(block, "image_url")
    data = field(holder, "file_data") or field(holder, "data")
    if url := field(image, "url") or image or field(holder, "url") or field(holder, "file_url"):
        return media.uri(url, mime_type, modality) if isinstance(url, str) else None
    if isinstance(data, str) and data.startswith("data:"):
        return media.uri(data)
    if file_id := field(holder, "file_id"):
        return media.file(file_id, mime_type, modality)
    if holder is block and kind != "input_file":
        return None
    # Anthropic's SDK takes a path or an open file here too.
    is_base64 = isinstance(data, str) and field(holder, "type") != "text"
    return media.blob(mime_type, data if is_base64 else None, modality)


def _chat_messages(value: Any) -> list[Any] | None:
    if isinstance(choices := field(value, "choices"), list):
        return [field(choice, "message") for choice in choices]
    if _is_one_of(field(value, "object"), "response") and isinstance(output := field(value, "output"), list):
        return output
    found = list(value) if type(value) in (list, tuple) else [value]
    return found if any(map(_is_message, found[:1])) else None


def _is_one_of(value: object, *words: str) -> bool:
    return type(value) is str and value in words


def _is_message(value: Any) -> bool:
    if field(value, "call_id") is not None:
        return _is_one_of(field(value, "type"), "function_call", "function_call_output")
    content = field(value, "content")
    return isinstance(field(value, "role"), str) and (
        isinstance(content, str | list | tuple) or isinstance(field(value, "tool_calls"), list | tuple)
    )


def _message(message: Any) -> Iterator[Message]:
    role, content = field(message, "role") or "user", field(message, "content")
    role = _ROLES.get(role, role)
    if role == "tool":
        yield _tool_result(field(message, "tool_call_id"), content)
        return
    found = list(parts(content))
    yield from (Message("tool", (part,)) for part in found if isinstance(part, ToolResponse))
    reasoning, refusal = field(message, "reasoning_content"), field(message, "refusal")
    rest = (
        *([Reasoning(reasoning)] if reasoning and isinstance(reasoning, str) else ()),
        *(part for part in found if not isinstance(part, ToolResponse)),
        *([Text(refusal)] if isinstance(refusal, str) else ()),
        *_tool_calls(field(message, "tool_calls")),
    )
    if rest or not found:
        yield Message(role, rest, field(message, "name"))


def _tool_calls(calls: Any) -> Iterator[ToolRequest]:
    for call in calls if isinstance(calls, list | tuple) else ():
        function = field(call, "function") or field(call, "custom") or call
        arguments = field(function, "arguments") or field(function, "input")
        yield ToolRequest(field(call, "id"), field(function, "name"), arguments)


def _tool_result(call_id: Any, content: Any) -> Message:
    return Message("tool", (ToolResponse(call_id, _response(content)),))


def _response(content: Any) -> str | tuple[Part, ...]:
    return content if isinstance(content, str) else tuple(parts(content))
