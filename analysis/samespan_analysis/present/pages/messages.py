"""A span's content as a conversation. Everything becomes plain text: media and addresses are only named."""

import json
from typing import Any

from samespan_analysis.model.spans import Span
from samespan_analysis.present.pages.overview import Data

MAX_CHARACTERS = 70_000  # above the default size of a whole attribute

SHOWN_AS_MESSAGES = frozenset(
    {
        "gen_ai.system_instructions",
        "gen_ai.input.messages",
        "gen_ai.output.messages",
        "gen_ai.tool.call.arguments",
        "gen_ai.tool.call.result",
        "gen_ai.retrieval.query.text",
        "gen_ai.retrieval.documents",
    }
)


def inputs(span: Span) -> list[Data]:
    found = span.attributes
    messages = []
    if system := found.get("gen_ai.system_instructions"):
        messages.append(_message({"role": "system", "parts": system}))
    messages += map(_message, _listed(found.get("gen_ai.input.messages")))
    if (arguments := found.get("gen_ai.tool.call.arguments")) is not None:
        messages.append(_alone("tool_call", "Arguments", arguments))
    if query := found.get("gen_ai.retrieval.query.text"):
        messages.append(_alone("tool_call", "Query", query))
    return messages


def outputs(span: Span) -> list[Data]:
    found = span.attributes
    messages = [_message(message) for message in _listed(found.get("gen_ai.output.messages"))]
    if (result := found.get("gen_ai.tool.call.result")) is not None:
        messages.append(_alone("tool_result", "Result", result))
    for document in _listed(found.get("gen_ai.retrieval.documents")):
        messages.append(_alone("tool_result", "Document", document))
    return messages


def as_text(value: object) -> str:
    if isinstance(value, str):
        text = value
    else:
        text = json.dumps(value, ensure_ascii=False, default=str)
        if 80 < len(text) <= MAX_CHARACTERS:
            text = json.dumps(value, ensure_ascii=False, default=str, indent=2)
    if len(text) <= MAX_CHARACTERS:
        return text
    return f"{text[:MAX_CHARACTERS]}… ({len(text) - MAX_CHARACTERS:,} more characters)"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _alone(kind: str, label: str, value: object) -> Data:
    return {"role": None, "name": None, "parts": [_shown(kind, label, value)]}


def _message(message: Any) -> Data:
    if not isinstance(message, dict) or "parts" not in message:
        return _alone("text", "", message)
    return {
        "role": as_text(message.get("role") or "unknown"),
        "name": as_text(message.get("name") or ""),
        "parts": [_part(part) for part in _listed(message["parts"])],
    }


def _part(part: Any) -> Data:
    match part:
        case {"type": "text", "content": content}:
            return _shown("text", "", content)
        case {"type": "reasoning", "content": content}:
            return _shown("reasoning", "Reasoning", content)
        case {"type": "tool_call" | "server_tool_call"}:
            arguments = part.get("arguments", part.get("server_tool_call", {}))
            return _shown("tool_call", f"Calls {as_text(part.get('name') or 'a tool')}", arguments)
        case {"type": "tool_call_response" | "server_tool_call_response"}:
            result = part.get("response", part.get("server_tool_call_response", part.get("result")))
            return _shown("tool_result", "Tool result", result)
        case {"type": "blob" | "uri" | "file"}:
            about = [part.get(key) for key in ("modality", "mime_type", "uri", "file_id")]
            return _shown("media", "Attachment, not loaded", " · ".join(map(as_text, filter(None, about))))
    return _shown("media", "Other", part)


def _shown(kind: str, label: str, value: object) -> Data:
    return {"kind": kind, "label": label, "text": as_text(value)}
