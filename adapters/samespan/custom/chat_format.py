"""Reads messages in OpenAI's chat format, or Anthropic's, as dicts or as their SDKs' objects."""

from collections.abc import Iterator
from typing import Any

from samespan_core.base.messages import Message, Part, Reasoning, Text, ToolRequest, ToolResponse
from samespan_core.config import signals
from samespan_core.operations import media

_ROLES = {"developer": "system", "function": "tool"}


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
        for message in found:
            yield from _message(message)
    elif value is not None:
        yield Message(role, signals.current().encoder.text(value)[0] or "")


def tool_requests(value: Any) -> Iterator[ToolRequest]:
    for message in _chat_messages(value) or ():
        if isinstance(content := field(message, "content"), list):
            yield from (_tool_use(block) for block in content if field(block, "type") == "tool_use")
        yield from _tool_calls(message)


def _from_responses_item(item: Any) -> Any:
    """The Responses API lists calls, their results and reasoning beside the messages."""
    kind, call_id = field(item, "type"), field(item, "call_id")
    if kind == "function_call":
        return {"role": "assistant", "tool_calls": [{"id": call_id, "function": item}]}
    if kind == "function_call_output":
        return {"role": "tool", "tool_call_id": call_id, "content": field(item, "output")}
    if kind == "reasoning":
        texts = [field(part, "text") for part in field(item, "summary") or ()]
        return {"role": "assistant", "reasoning_content": "\n\n".join(texts)}
    return item


def _from_response(response: Any) -> dict[str, Any]:
    items = [_from_responses_item(item) for item in field(response, "output") or ()]
    return {
        "role": "assistant",
        "reasoning_content": "\n\n".join(filter(None, (field(item, "reasoning_content") for item in items))),
        "content": [part for item in items for part in field(item, "content") or ()],
        "tool_calls": [call for item in items for call in field(item, "tool_calls") or ()],
    }


def _chat_messages(value: Any) -> list[Any] | None:
    if isinstance(choices := field(value, "choices"), list):
        return [field(choice, "message") for choice in choices]
    if _is_one_of(field(value, "object"), "response") and isinstance(field(value, "output"), list):
        return [_from_response(value)]
    found = list(value) if type(value) in (list, tuple) else [value]
    if not any(map(_is_message, found[:1])):
        return None
    return [_from_responses_item(item) for item in found]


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
        yield Message(role, (ToolResponse(field(message, "tool_call_id"), _response(content)),))
        return
    parts = list(_parts(content))
    yield from (Message("tool", (part,)) for part in parts if isinstance(part, ToolResponse))
    reasoning, refusal = field(message, "reasoning_content"), field(message, "refusal")
    rest = (
        *([Reasoning(reasoning)] if reasoning and isinstance(reasoning, str) else ()),
        *(part for part in parts if not isinstance(part, ToolResponse)),
        *([Text(refusal)] if isinstance(refusal, str) else ()),
        *_tool_calls(message),
    )
    if rest or not parts:
        yield Message(role, rest, field(message, "name"))


def _tool_calls(message: Any) -> Iterator[ToolRequest]:
    for call in field(message, "tool_calls") or ():
        function = field(call, "function") or call
        yield ToolRequest(field(call, "id"), field(function, "name"), field(function, "arguments"))


def _tool_use(block: Any) -> ToolRequest:
    return ToolRequest(field(block, "id"), field(block, "name"), field(block, "input"))


def _response(content: Any) -> str | tuple[Part, ...]:
    return content if isinstance(content, str) else tuple(_parts(content))


def _parts(content: Any) -> Iterator[Part]:
    for block in content if isinstance(content, list | tuple) else [content]:
        kind = field(block, "type")
        if isinstance(text := block if isinstance(block, str) else field(block, "text"), str):
            yield Text(text)
        elif kind == "thinking":
            yield Reasoning(field(block, "thinking"))
        elif kind == "tool_use":
            yield _tool_use(block)
        elif kind == "tool_result":
            yield ToolResponse(field(block, "tool_use_id"), _response(field(block, "content")))
        elif kind in ("image_url", "input_image") and (image := field(block, "image_url")):
            yield media.uri(field(image, "url") or image, modality="image")
        elif kind == "input_audio":
            audio = field(block, "input_audio")
            yield media.blob(f"audio/{field(audio, 'format')}", field(audio, "data"))
        elif kind == "file":
            file = field(block, "file")
            data = field(file, "file_data")
            yield media.file(field(file, "file_id")) if data is None else _inline_file(data)
        elif (source := field(block, "source")) is not None:
            url, mime_type = field(source, "url"), field(source, "media_type")
            yield (
                media.uri(url, mime_type, kind) if url else media.blob(mime_type, field(source, "data"), kind)
            )


def _inline_file(data: str) -> Part:
    return media.uri(data) if data.startswith("data:") else media.blob(None, data)
