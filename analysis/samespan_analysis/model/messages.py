"""What went into a span and what came out. Attributes of an unexpected shape count as not recorded."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from samespan_analysis.base.text import excerpt

INPUT = "gen_ai.input.messages"
OUTPUT = "gen_ai.output.messages"
ARGUMENTS = "gen_ai.tool.call.arguments"
RESULT = "gen_ai.tool.call.result"
QUERY = "gen_ai.retrieval.query.text"
DOCUMENTS = "gen_ai.retrieval.documents"
INSTRUCTIONS = "gen_ai.system_instructions"

REDACTION_MARK = "[REDACTED"


@dataclass(frozen=True, slots=True)
class Piece:
    """One part of a message, or the arguments or result of a tool."""

    type: str
    """`text`, `tool_call`, `tool_call_response`, or another type of message part."""
    text: str
    call_id: str | None = None
    tool: str | None = None
    role: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.tool}({self.text})" if self.type == "tool_call" and self.tool else self.text


def inputs(attributes: Mapping[str, Any]) -> list[Piece] | None:
    """`None` if they were not recorded."""
    if attributes.get(ARGUMENTS) is not None:
        return [Piece("tool_call", as_text(attributes[ARGUMENTS]))]
    if attributes.get(QUERY) is not None:
        return [Piece("text", as_text(attributes[QUERY]))]
    if not isinstance(attributes.get(INPUT), list):
        return None
    instructions = {"role": "system", "parts": attributes.get(INSTRUCTIONS)}
    return list(_pieces([instructions, *attributes[INPUT]]))


def outputs(attributes: Mapping[str, Any]) -> list[Piece] | None:
    """`None` if they were not recorded."""
    if attributes.get(RESULT) is not None:
        return [Piece("text", as_text(attributes[RESULT]))]
    if isinstance(attributes.get(DOCUMENTS), list):
        return [Piece("text", as_text(one.get("content", one))) for one in _dicts(attributes[DOCUMENTS])]
    return list(_pieces(attributes[OUTPUT])) if isinstance(attributes.get(OUTPUT), list) else None


def finish_reasons(attributes: Mapping[str, Any]) -> list[str]:
    reasons = attributes.get("gen_ai.response.finish_reasons")
    if not isinstance(reasons, list):
        reasons = [message.get("finish_reason") for message in _dicts(attributes.get(OUTPUT))]
    return [reason.lower() for reason in reasons if isinstance(reason, str) and reason]


def as_text(value: object) -> str:
    """Equal values give equal text, whatever the order of their keys."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def gist(pieces: list[Piece] | None, limit: int = 120) -> str | None:
    """What the pieces say, in one line and without the reasoning."""
    if pieces is None:
        return None
    return excerpt(
        " ".join(excerpt(str(piece), limit) for piece in pieces if piece.type != "reasoning"), limit
    )


def _dicts(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _pieces(messages: object) -> Iterator[Piece]:
    for message in _dicts(messages):
        role = str(message.get("role"))
        for part in _dicts(message.get("parts")):
            kind = str(part.get("type"))
            call_id = str(part["id"]) if part.get("id") else None
            if kind == "tool_call":
                yield Piece(kind, _arguments(part.get("arguments")), call_id, str(part.get("name")), role)
            elif kind == "tool_call_response":
                yield Piece(kind, as_text(part.get("response", part.get("result"))), call_id, role=role)
            elif kind in ("text", "reasoning"):
                yield Piece(kind, as_text(part.get("content") or ""), role=role)
            else:
                yield Piece(kind, f"[{kind}]", role=role)


def _arguments(value: object) -> str:
    if isinstance(value, str):
        try:
            return as_text(json.loads(value))
        except (ValueError, RecursionError):
            return value
    return "" if value is None else as_text(value)
