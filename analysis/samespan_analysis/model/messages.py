"""What went into a span and what came out, as typed messages. No other code looks into a message's JSON.

The attributes are those that `Span` promises. One of an unexpected shape counts as not recorded.
"""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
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
TRUNCATED = "samespan.content.truncated"
MESSAGE_ATTRIBUTES = frozenset({INSTRUCTIONS, INPUT, OUTPUT, ARGUMENTS, RESULT, QUERY, DOCUMENTS})

MEDIA_TYPES = ("blob", "uri", "file")
REDACTION_MARK = "[REDACTED"
# An escaped backslash, a surrogate pair, or one character.
_ESCAPES = re.compile(r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4}|\\u[0-9a-fA-F]{4}")
_NESTED_JSON = re.compile(r'(?<!\\)"[\[{](?:[^"\\]|\\.)*+"')
_CUT_MARK = re.compile(r"(?: \[([0-9]{1,15}) more characters\])?…\Z")

MessageKind = Literal["message", "arguments", "query", "result", "document", "error"]


@dataclass(frozen=True, slots=True)
class Cut:
    """What is left of a text that was too long to record."""

    start: str
    """Up to the first place where something is missing."""
    missing: int | None
    """In characters. `None` if the trace does not say."""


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
    cut: Cut | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.tool}({self.text})" if self.type == "tool_call" and self.tool else self.text


@dataclass(frozen=True, slots=True)
class Message:
    """A chat message or, with no role, what a tool or retriever was given or gave back."""

    role: str | None
    parts: tuple[Part, ...]
    name: str | None = None
    kind: MessageKind = "message"
    omitted_before: int | None = field(default=0, compare=False)
    """How many older messages were too many to record. `None` if some may have been."""


KnownMessages = dict[tuple[int, bool], tuple[object, Message]]
"""Messages that were read before, by the identity of their JSON, which the calls of one chat share."""


def input_messages(attributes: Mapping[str, Any], known: KnownMessages | None = None) -> list[Message] | None:
    """The input, system instructions first, or `None` if it was not recorded."""
    if not has_input(attributes):
        return None
    truncated = is_truncated(attributes)
    found = _chat_messages(attributes.get(INPUT), truncated, known)
    if instructions := _parts(attributes.get(INSTRUCTIONS), truncated):
        found.insert(0, Message("system", instructions))
    if (arguments := attributes.get(ARGUMENTS)) is not None:
        part = Part("tool_call", canonical_text(arguments), arguments, cut=_cut(arguments, truncated))
        found.append(Message(None, (part,), kind="arguments"))
    if (query := attributes.get(QUERY)) is not None:
        found.append(_plain_message("query", query, query, truncated))
    return found


def output_messages(attributes: Mapping[str, Any]) -> list[Message] | None:
    """The output, or `None` if it was not recorded."""
    if all(attributes.get(key) is None for key in (OUTPUT, RESULT, DOCUMENTS)):
        return None
    truncated = is_truncated(attributes)
    found = _chat_messages(attributes.get(OUTPUT), truncated, None)
    if (result := attributes.get(RESULT)) is not None:
        found.append(_plain_message("result", result, result, truncated))
    for document in _dicts(attributes.get(DOCUMENTS)):
        found.append(_plain_message("document", document.get("content", document), document, truncated))
    return found


def is_truncated(attributes: Mapping[str, Any]) -> bool:
    """Whether some of the content was too long to record."""
    return attributes.get(TRUNCATED) is True


def has_input(attributes: Mapping[str, Any]) -> bool:
    return any(attributes.get(key) is not None for key in (INPUT, ARGUMENTS, QUERY, INSTRUCTIONS))


def parts_of(messages: Iterable[Message] | None) -> list[Part] | None:
    return None if messages is None else [part for message in messages for part in message.parts]


def finish_reasons(attributes: Mapping[str, Any]) -> list[str]:
    return [reason for reason in attributes.get(FINISH_REASONS, ()) if reason]


def canonical_text(value: object) -> str:
    """A value as text. Equal values give equal text, whatever the order of their keys."""
    if isinstance(value, str):
        return readable(value)
    return readable(json.dumps(value, ensure_ascii=False, sort_keys=True, default=str))


def canonical_json(text: str) -> str:
    """JSON text as `canonical_text` spells its value. Other text stays as it is."""
    try:
        return canonical_text(json.loads(text))
    except (ValueError, RecursionError):
        return text


def readable(text: str) -> str:
    """JSON text with its `\\uXXXX` escapes as characters. Other text stays as it is."""
    if "\\u" not in text or not text.lstrip().startswith(("{", "[", '"')):
        return text
    text = _ESCAPES.sub(_unescaped, text)
    return _NESTED_JSON.sub(_readable_string, text) if "\\\\u" in text else text


def _readable_string(found: re.Match[str]) -> str:
    """A JSON string that holds JSON text itself, as the results of MCP tools do."""
    with suppress(ValueError, RecursionError):
        text = json.loads(found[0])
        if (plain := readable(text)) != text:
            return _ESCAPES.sub(_unescaped, json.dumps(plain))  # half a surrogate pair stays an escape
    return found[0]


def _unescaped(found: re.Match[str]) -> str:
    characters: str = json.loads(f'"{found[0]}"')
    is_visible = characters.isprintable() or characters == "\N{IDEOGRAPHIC SPACE}"
    return characters if is_visible and not characters.isascii() else found[0]


def alike_but_for_cuts(one: object, other: object) -> bool:
    """Whether two recorded values may be the same one, cut at different places."""
    if isinstance(one, str) and isinstance(other, str):
        short, long = sorted((one, other), key=len)
        return short == long or (short.endswith("…") and long.startswith(short[:-1]))
    if isinstance(one, dict) and isinstance(other, dict):
        may_be_one = one.keys() == other.keys() or "…" in one or "…" in other
        return may_be_one and all(
            alike_but_for_cuts(one[key], other[key]) for key in one.keys() & other.keys()
        )
    if isinstance(one, list) and isinstance(other, list):
        fewer, more = sorted((one, other), key=len)
        if fewer[-1:] == ["…"]:
            return all(map(alike_but_for_cuts, fewer[:-1], more))
        return len(fewer) == len(more) and all(map(alike_but_for_cuts, fewer, more))
    return one == other


def gist(parts: list[Part] | None, limit: int = 120) -> str | None:
    """What the parts say, in one line and without the reasoning."""
    if parts is None:
        return None
    return excerpt(" ".join(excerpt(str(part), limit) for part in parts if part.type != "reasoning"), limit)


def _dicts(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _plain_message(kind: MessageKind, content: object, value: object, truncated: bool) -> Message:
    part = Part("text", canonical_text(content), value, cut=_cut(content, truncated))
    return Message(None, (part,), kind=kind)


def _chat_messages(value: object, truncated: bool, known: KnownMessages | None) -> list[Message]:
    if known is None:
        return [_chat_message(one, truncated) for one in _dicts(value)]
    found = []
    for one in _dicts(value):
        if (key := (id(one), truncated)) not in known:
            known[key] = one, _chat_message(one, truncated)
        found.append(known[key][1])
    return found


def _chat_message(one: dict[str, Any], truncated: bool) -> Message:
    parts = _parts(one.get("parts"), truncated)
    return Message(str(one.get("role")), parts, one.get("name"), omitted_before=one.get("omitted_before", 0))


def _parts(value: object, truncated: bool) -> tuple[Part, ...]:
    return tuple([_part(part, truncated) for part in _dicts(value)])


def _cut(value: object, truncated: bool) -> Cut | None:
    """A text may also end in `…` of itself, so that counts only on a span that is marked as truncated."""
    if not truncated:
        return None
    # With keys in their own order, since that is how other copies of the value start.
    text = readable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))
    if text.endswith("…") and (found := _CUT_MARK.search(text, max(len(text) - 40, 0))):
        return Cut(text[: found.start()], int(found[1]) if found[1] else None)
    start, mark, _ = text.partition('…"')
    return Cut(start.removesuffix('"'), None) if mark and text.startswith(("{", "[")) else None


def _part(part: dict[str, Any], truncated: bool) -> Part:
    kind = str(part.get("type"))
    if kind in ("text", "reasoning"):
        text = canonical_text(part.get("content") or "")
        return Part(kind, text, text, cut=_cut(text, truncated))
    call_id = str(part["id"]) if part.get("id") else None
    tool = str(part["name"]) if part.get("name") else None
    if kind == "tool_call":
        arguments = part.get("arguments", {})
        text = _arguments_text(part.get("arguments"))
        return Part(kind, text, arguments, call_id, tool, cut=_cut(arguments, truncated))
    if kind == "tool_call_response":
        response = part.get("response", part.get("result"))
        # Text is only cut at its end. Inside it, `…` is the tool's own, as in the snippets of a search.
        may_be_cut = truncated and (not isinstance(response, str) or response.endswith("…"))
        return Part(kind, canonical_text(response), response, call_id, cut=_cut(response, may_be_cut))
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
        return canonical_json(value)
    return "" if value is None else canonical_text(value)
