"""Turns Pydantic AI's messages, parts and tools into the core's values."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from samespan.pydantic_ai.framework import is_a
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
    message_of,
)
from samespan_core.config import signals
from samespan_core.operations import media


def model_input(history: list[Any], parameters: Any) -> list[Message]:
    """All that a model gets. The instructions follow the system prompts that open the history."""
    found: list[Message] = []
    for message in history:
        found += map(_said, message.parts) if message.kind == "request" else (reply(message),)
    found = [message for message in found if message.parts]
    if parameters.instruction_parts is not None:
        instructions = [part.content for part in parameters.instruction_parts]
    else:
        instructions = [message.instructions for message in history if message.kind == "request"][-1:]
    place = next((place for place, message in enumerate(found) if message.role != "system"), len(found))
    found[place:place] = [Message("system", text) for text in instructions if text]
    return found


def definitions(parameters: Any) -> Iterator[ToolDefinition]:
    visibility = getattr(parameters, "tool_visibility", None) or {}
    for tool in (*parameters.function_tools, *parameters.output_tools):
        if visibility.get(tool.name) != "withheld":
            yield ToolDefinition(tool.name, tool.description, tool.parameters_json_schema)
    for tool in parameters.native_tools:
        yield ToolDefinition(tool.kind, type=tool.kind)


def question(prompt: Any, history: list[Any]) -> Iterator[Message]:
    """What is new in a turn: the prompt, or else the user's words at the end of the history."""
    if prompt is not None:
        yield Message("user", _content(prompt))
    elif history and history[-1].kind == "request":
        yield from (_said(part) for part in history[-1].parts if part.part_kind == "user-prompt")


def reply(response: Any) -> Message:
    parts = response.parts
    if len(parts) == 1 and parts[0].part_kind == "text" and parts[0].content:
        return message_of(("assistant", parts[0].content, None))
    return Message("assistant", tuple(filter(None, map(_replied, parts))))


def of_value(role: str, value: object) -> Iterator[Message]:
    """An agent's output, or a graph's input or output, which can be of any type."""
    if isinstance(value, str) or is_a(value, "BinaryContent"):
        yield Message(role, _content(value if isinstance(value, str) else [value]))
    elif value is not None:
        yield Message(role, signals.current().encoder.text(value)[0] or "")


def request_of(call: Any) -> ToolRequest:
    return ToolRequest(call.tool_call_id, call.tool_name, call.args or {})


def result_text(value: Any) -> str | None:
    """What the model gets for the value that a tool has returned."""
    from pydantic_ai.messages import ToolReturnPart

    return _returned(ToolReturnPart("", value.return_value if is_a(value, "ToolReturn") else value, ""))


def _said(part: Any) -> Message:
    kind = part.part_kind
    if kind == "user-prompt":
        return Message("user", _content(part.content))
    if kind == "system-prompt":
        return Message("system", part.content)
    if kind == "tool-return":
        text, files = _returned(part) or "", tuple(_parts(part.files))
        response = (*([Text(text)] if text else ()), *files) if files else text
        return Message("tool", (ToolResponse(part.tool_call_id, response),))
    if kind == "retry-prompt" and part.tool_name is not None:
        return Message("tool", (ToolResponse(part.tool_call_id, part.model_response()),))
    return Message("user", part.model_response() if kind in ("retry-prompt", "retry-feedback") else ())


def _replied(part: Any) -> Part | None:
    match part.part_kind:
        case "text" | "compaction" if part.content:
            return Text(part.content)
        case "thinking" if part.content:
            return Reasoning(part.content)
        case "tool-call":
            return request_of(part)
        case "builtin-tool-call":
            return ServerToolRequest(part.tool_call_id, part.tool_name, part.args)
        case "builtin-tool-return":
            return ServerToolResponse(part.tool_call_id, part.tool_name, part.content)
        case "file":
            return media.blob(part.content.media_type, part.content.data)
    return None


def _returned(part: Any) -> str | None:
    # The framework itself tells the program of a value that it cannot send.
    with suppress(Exception):
        if not _has_iterator(part.content, set()):
            return str(part.model_response_str())
    return None


def _has_iterator(value: Any, seen: set[int]) -> bool:
    """Whether writing the value as JSON may use up something that the model has yet to get."""
    if value is None or isinstance(value, str | int | float | bytes | type) or id(value) in seen:
        return False
    if isinstance(value, Iterator):
        return True
    seen.add(id(value))
    if not isinstance(value, dict | list | tuple):
        value = getattr(value, "__dict__", ())
    members = value.values() if isinstance(value, dict) else value
    return any(_has_iterator(member, seen) for member in members)


def _content(content: Any) -> str | tuple[Part, ...]:
    if isinstance(content, str):
        return str.__str__(content)
    return tuple(_parts(content)) if hasattr(content, "__len__") else ()


def _parts(items: Iterable[Any]) -> Iterator[Part]:
    for item in items:
        if isinstance(item, str) or is_a(item, "TextContent"):
            yield Text(item if isinstance(item, str) else item.content)
        elif is_a(item, "BinaryContent"):
            yield media.blob(item.media_type, item.data)
        elif is_a(item, "FileUrl"):
            # The public `media_type` raises for an address that has no ending.
            yield media.uri(item.url, item._media_type, item.kind.removesuffix("-url"))
        elif is_a(item, "UploadedFile"):
            yield media.file(item.file_id, item._media_type)
