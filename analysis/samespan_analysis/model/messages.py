"""What went into a span and what came out, as typed messages. No other code looks into a message's JSON.

The attributes are those that `Span` promises. One of an unexpected shape counts as not recorded.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from samespan_analysis.base.text import excerpt

INSTRUCTIONS = "gen_ai.system_instructions"
INPUT = "gen_ai.input.messages"
OUTPUT = "gen_ai.output.messages"
ARGUMENTS = "gen_ai.tool.call.arguments"
RESULT = "gen_ai.tool.call.result"
QUERY = "gen_ai.retrieval.query.text"
DOCUMENTS = "gen_ai.retrieval.documents"
FINISH_REASONS = "gen_ai.response.finish_reasons"
MESSAGE_ATTRIBUTES = frozenset({INSTRUCTIONS, INPUT, OUTPUT, ARGUMENTS, RESULT, QUERY, DOCUMENTS})

MEDIA_TYPES = ("blob", "uri", "file")
REDACTION_MARK = "[REDACTED"

MessageKind = Literal["message", "arguments", "query", "result", "document"]


@dataclass(frozen=True, slots=True)
class Part:
    """One part of a message. Parts that say the same are equal."""

    type: str
    """`text`, `reasoning`, `tool_call`, `tool_call_response`, or another of the conventions' types."""
    text: str
    """What it says, with JSON in one spelling. For any other type, just that type in brackets."""
    value: object = field(compare=False)
    """What it says as it was recorded, for showing it in full."""
    call_id: str | None = None
    tool: str | None = None
    media: str | None = None
    """An attachment's modality, MIME type and address."""

    def __str__(self) -> str:
        return f"{self.tool}({self.text})" if self.type == "tool_call" and self.tool else self.text


@dataclass(frozen=True, slots=True)
class Message:
    """A chat message or, with no role, what a tool or retriever was given or gave back."""

    role: str | None
    parts: tuple[Part, ...]
    name: str | None = None
    kind: MessageKind = "message"


def input_messages(attributes: Mapping[str, Any]) -> list[Message] | None:
    """The input, system instructions first, or `None` if it was not recorded."""
    if not has_input(attributes):
        return None
    found = _chat_messages(attributes.get(INPUT))
    if instructions := _parts(attributes.get(INSTRUCTIONS)):
        found.insert(0, Message("system", instructions))
    if (arguments := attributes.get(ARGUMENTS)) is not None:
        found.append(
            Message(None, (Part("tool_call", canonical_text(arguments), arguments),), kind="arguments")
        )
    if (query := attributes.get(QUERY)) is not None:
        found.append(_plain_message("query", query, query))
    return found


def output_messages(attributes: Mapping[str, Any]) -> list[Message] | None:
    """The output, or `None` if it was not recorded."""
    if all(attributes.get(key) is None for key in (OUTPUT, RESULT, DOCUMENTS)):
        return None
    found = _chat_messages(attributes.get(OUTPUT))
    if (result := attributes.get(RESULT)) is not None:
        found.append(_plain_message("result", result, result))
    for document in _dicts(attributes.get(DOCUMENTS)):
        found.append(_plain_message("document", document.get("content", document), document))
    return found


def has_input(attributes: Mapping[str, Any]) -> bool:
    return any(attributes.get(key) is not None for key in (INPUT, ARGUMENTS, QUERY, INSTRUCTIONS))


def parts_of(messages: Iterable[Message] | None) -> list[Part] | None:
    return None if messages is None else [part for message in messages for part in message.parts]


def finish_reasons(attributes: Mapping[str, Any]) -> list[str]:
    return [reason for reason in attributes.get(FINISH_REASONS, ()) if reason]


def canonical_text(value: object) -> str:
    """A value as text. Equal values give equal text, whatever the order of their keys."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def gist(parts: list[Part] | None, limit: int = 120) -> str | None:
    """What the parts say, in one line and without the reasoning."""
    if parts is None:
        return None
    return excerpt(" ".join(excerpt(str(part), limit) for part in parts if part.type != "reasoning"), limit)


def _dicts(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _plain_message(kind: MessageKind, content: object, value: object) -> Message:
    return Message(None, (Part("text", canonical_text(content), value),), kind=kind)


def _chat_messages(value: object) -> list[Message]:
    return [Message(str(one.get("role")), _parts(one.get("parts")), one.get("name")) for one in _dicts(value)]


def _parts(value: object) -> tuple[Part, ...]:
    return tuple(map(_part, _dicts(value)))


def _part(part: dict[str, Any]) -> Part:
    kind = str(part.get("type"))
    if kind in ("text", "reasoning"):
        text = canonical_text(part.get("content") or "")
        return Part(kind, text, text)
    call_id = str(part["id"]) if part.get("id") else None
    tool = str(part["name"]) if part.get("name") else None
    if kind == "tool_call":
        return Part(kind, _arguments_text(part.get("arguments")), part.get("arguments", {}), call_id, tool)
    if kind == "tool_call_response":
        response = part.get("response", part.get("result"))
        return Part(kind, canonical_text(response), response, call_id)
    if kind == "server_tool_call":
        return Part(kind, f"[{kind}]", part.get("arguments", part.get(kind, {})), call_id, tool)
    if kind == "server_tool_call_response":
        return Part(kind, f"[{kind}]", part.get("response", part.get(kind, part.get("result"))), call_id)
    if kind in MEDIA_TYPES:
        facts = filter(None, map(part.get, ("modality", "mime_type", "uri", "file_id")))
        media = " · ".join(map(canonical_text, facts))
        return Part(kind, f"[{kind}]", media, media=media)
    return Part(kind, f"[{kind}]", part)


def _arguments_text(value: object) -> str:
    if isinstance(value, str):
        try:
            return canonical_text(json.loads(value))
        except (ValueError, RecursionError):
            return value
    return "" if value is None else canonical_text(value)
