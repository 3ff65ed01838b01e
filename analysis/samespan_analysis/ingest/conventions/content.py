"""Puts a span's messages, arguments and results under today's names, in the shapes that `Span` promises."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from samespan_analysis.base.limits import MAX_NESTING, too_deep
from samespan_analysis.ingest.conventions.values import as_text, unquoted
from samespan_analysis.ingest.conventions.vocabularies import MLFLOW, VOCABULARIES
from samespan_analysis.model.messages import (
    ARGUMENTS,
    DOCUMENTS,
    FINISH_REASONS,
    INPUT,
    INSTRUCTIONS,
    OUTPUT,
    QUERY,
    RESULT,
)
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS, Span

_OLDER_INPUTS = [key for vocabulary in VOCABULARIES for key in vocabulary.inputs]
_OLDER_OUTPUTS = [key for vocabulary in VOCABULARIES for key in vocabulary.outputs]
_WRITTEN_AS_JSON = (*MLFLOW.inputs, *MLFLOW.outputs, "ai.toolCall.result")
_REASON_KEYS = (FINISH_REASONS, "llm.finish_reason", "ai.response.finishReason")
_OLDER_REASONS = {
    "tool_calls": "tool_call",
    "tool-calls": "tool_call",
    "content-filter": "content_filter",
    "tool_use": "tool_call",
    "function_call": "tool_call",
    "end_turn": "stop",
    "max_tokens": "length",
}
_NUMBERED = re.compile(r"(.+?)\.([0-9]{1,6})\.(.+)")
_WRAPPERS = re.compile(r"^(?:message|document|tool_call|message_content)\.")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")

_MAX_SHARED_BYTES = 2048
_split_list = msgspec.json.Decoder(list[msgspec.Raw]).decode

Fields = dict[str, Any]


def add_content(span: Span) -> None:
    values = span.attributes
    for key, found in _older_content(span).items():
        if found is not None and found != []:
            values.setdefault(key, found)
    for key, role in ((INPUT, "user"), (OUTPUT, "assistant")):
        if key in values:
            values[key] = _messages(values[key], role)
    if INSTRUCTIONS in values:
        values[INSTRUCTIONS] = _parts(values[INSTRUCTIONS])
    for key, label in (("gen_ai.tool.definitions", "name"), (DOCUMENTS, "content")):
        if key in values:
            values[key] = [item if isinstance(item, dict) else {label: item} for item in _items(values[key])]
    if ARGUMENTS in values:
        values[ARGUMENTS] = _parsed(values[ARGUMENTS])

    reasons = _items(_first(values, _REASON_KEYS))
    if not reasons and span.kind in MODEL_KINDS:
        reasons = [
            message["finish_reason"] for message in values.get(OUTPUT, ()) if "finish_reason" in message
        ]
    if reasons or FINISH_REASONS in values:
        values[FINISH_REASONS] = [_reason(reason) for reason in reasons]


def _older_content(span: Span) -> Fields:
    if span.scope == "samespan" or (span.kind == "other" and not span.chain):
        return {}
    values = span.attributes
    given, returned = _first(values, _OLDER_INPUTS), _first(values, _OLDER_OUTPUTS)
    if span.kind == "tool":
        return {ARGUMENTS: given, RESULT: returned}
    if span.kind in AGENT_KINDS or span.chain:
        return {INPUT: _as_message(_vercel_prompt(values) or given), OUTPUT: _as_message(returned)}
    lists = _numbered(values)
    if span.kind not in MODEL_KINDS:
        query = None if given is None else as_text(given)
        return {QUERY: query, DOCUMENTS: lists.get("retrieval.documents")}

    sent, received = [], []
    for event in span.events:
        if role := _MESSAGE_EVENT.fullmatch(event.name):
            sent.append({"role": role[1], **event.attributes})
        elif event.name == "gen_ai.choice":
            received.append({"content": event.attributes.get("message"), **event.attributes})
        else:
            values = event.attributes | values
    sent = lists.get("gen_ai.prompt") or lists.get("llm.input_messages") or sent
    received = lists.get("gen_ai.completion") or lists.get("llm.output_messages") or received
    if calls := values.get("ai.response.toolCalls"):
        received = [{"content": returned, "tool_calls": calls}]
    tools = _first(values, ("mlflow.chat.tools", "ai.prompt.tools"))
    return {
        INPUT: values.get(INPUT) or sent or values.get("gen_ai.prompt") or _messages_in(given),
        OUTPUT: values.get(OUTPUT) or received or values.get("gen_ai.completion") or _messages_in(returned),
        "gen_ai.tool.definitions": lists.get("llm.request.functions")
        or [_function_of(_parsed(tool)) for tool in _items(tools)],
    }


def _first(values: Fields, keys: Sequence[str]) -> Any:
    for key in keys:
        if key in values:
            value = values[key]
            return unquoted(value) if key in _WRITTEN_AS_JSON and isinstance(value, str) else value
    return None


def _vercel_prompt(values: Fields) -> object:
    """What the user asked, which the Vercel AI SDK writes into one object with the instructions."""
    prompt = _parsed(values.get("ai.prompt"))
    return prompt.get("prompt") if isinstance(prompt, dict) else None


def _messages_in(value: object) -> list[Any] | None:
    """The messages of a request or reply that was written whole, or else its text as one message."""
    found = _parsed(value)
    if isinstance(found, dict) and "choices" in found:
        found = [
            choice["message"] | {"finish_reason": choice.get("finish_reason")}
            for choice in _items(found["choices"])
            if isinstance(choice, dict) and isinstance(choice.get("message"), dict)
        ]
    elif isinstance(found, dict):
        found = found.get("messages", [found])
    if found and isinstance(found, list) and all(isinstance(one, dict) and "role" in one for one in found):
        return found
    return _as_message(value)


def _function_of(item: Any) -> Any:
    """OpenAI's APIs put a tool's name and arguments one level down."""
    return (
        item | item["function"] if isinstance(item, dict) and isinstance(item.get("function"), dict) else item
    )


def _as_message(value: object) -> list[Fields] | None:
    return None if value is None else [{"parts": [{"type": "text", "content": as_text(value)}]}]


def _numbered(values: Fields) -> dict[str, list[Fields]]:
    """Lists that were flattened into keys such as `gen_ai.prompt.0.role`, by the name before the number."""
    lists: dict[str, dict[int, Fields]] = {}
    for key, value in values.items():
        if match := _NUMBERED.fullmatch(key):
            lists.setdefault(match[1], {}).setdefault(int(match[2]), {})[_WRAPPERS.sub("", match[3])] = value
    return {name: [items[index] for index in sorted(items)] for name, items in lists.items()}


def _messages(value: object, role: str) -> list[Fields]:
    """Each model call repeats the history, so spans share their short messages, which no one may change."""
    if isinstance(value, str):
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            return [
                (_shared_message if len(one) <= _MAX_SHARED_BYTES else _read_message)(bytes(one), role)
                for one in _split_list(value)
            ]
    return [_message(item, role) for item in _items(value)]


def _read_message(text: bytes, role: str) -> Fields:
    item = msgspec.json.decode(text)
    if text.count(b"[") + text.count(b"{") >= MAX_NESTING and too_deep([item]):
        raise RecursionError
    return _message(item, role)


_shared_message = lru_cache(maxsize=4096)(_read_message)


def _message(item: object, role: str) -> Fields:
    fields = item if isinstance(item, dict) else {"content": item}
    role = as_text(fields.get("role")) or role
    parts = _parts(fields["parts"]) if "parts" in fields else _older_parts(fields, role)
    message: Fields = {"role": role, "parts": parts}
    if fields.get("name"):
        message["name"] = as_text(fields["name"])
    if type(fields.get("omitted_before")) is int:
        message["omitted_before"] = fields["omitted_before"]
    if fields.get("finish_reason"):
        message["finish_reason"] = _reason(fields["finish_reason"])
    return message


def _older_parts(fields: Fields, role: str) -> list[Fields]:
    """The parts of a message that is shaped like those of OpenAI's Chat Completions."""
    lists = _numbered(fields)
    content = fields.get("content") or lists.get("contents")
    if role == "tool" and not any(_is_vercel_result(part) for part in _items(content)):
        call_id = fields.get("tool_call_id") or fields.get("id")
        return [{"type": "tool_call_response", "id": call_id, "response": content or ""}]
    parts = _parts(content if isinstance(content, list) else [content]) if content else []
    for call in lists.get("tool_calls") or _items(fields.get("tool_calls") or []):
        if isinstance(call, dict):
            parts.append(_tool_call(_function_of(call)))
    return parts


def _tool_call(call: Fields) -> Fields:
    return {
        "type": "tool_call",
        "id": _first(call, ("id", "toolCallId")),
        "name": _first(call, ("name", "function.name", "toolName")),
        "arguments": _parsed(_first(call, ("arguments", "function.arguments", "input", "args"))),
    }


def _is_vercel_result(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") == "tool-result"


def _parts(value: object) -> list[Fields]:
    parts = []
    for part in _items(value):
        if not isinstance(part, dict) or not isinstance(part.get("type"), str):
            part = {"type": "text", "content": as_text(part)}
        elif part["type"] in ("text", "reasoning"):
            part = {"type": part["type"], "content": as_text(part.get("content", part.get("text")))}
        elif part["type"] in ("tool-call", "tool_use"):
            part = _tool_call(part)
        elif _is_vercel_result(part):
            output = _first(part, ("output", "result"))
            response = output.get("value", output) if isinstance(output, dict) else output
            part = {"type": "tool_call_response", "id": part.get("toolCallId"), "response": response}
        parts.append(part)
    return parts


def _reason(value: object) -> str:
    reason = as_text(value).lower()
    return _OLDER_REASONS.get(reason, reason)


def _items(value: object) -> list[Any]:
    value = _parsed(value)
    return value if isinstance(value, list) else [] if value is None else [value]


def _parsed(value: object) -> Any:
    """Text that is cut short, nested too deeply or no JSON at all stays text."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        parsed = msgspec.json.decode(value)
    except (msgspec.DecodeError, RecursionError):
        return value
    return value if value.count("[") + value.count("{") > MAX_NESTING and too_deep(parsed) else parsed
