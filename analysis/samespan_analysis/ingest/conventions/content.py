"""Puts a span's messages, arguments and results under today's names, in the shapes that `Span` promises."""

import re
from typing import Any

import msgspec

from samespan_analysis.base.limits import MAX_NESTING, too_deep
from samespan_analysis.ingest.conventions.fields import as_text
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

_OLDER_INPUTS = ("input.value", "traceloop.entity.input", "gcp.vertex.agent.tool_call_args")
_OLDER_OUTPUTS = ("output.value", "traceloop.entity.output", "gcp.vertex.agent.tool_response")
_OLDER_REASONS = {
    "tool_calls": "tool_call",
    "tool_use": "tool_call",
    "function_call": "tool_call",
    "end_turn": "stop",
    "max_tokens": "length",
}
_NUMBERED = re.compile(r"(.+?)\.([0-9]{1,6})\.(.+)")
_WRAPPERS = re.compile(r"^(?:message|document|tool_call|message_content)\.")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")

Fields = dict[str, Any]


def add_content(span: Span) -> None:
    values = span.attributes
    for key, found in _older_content(span).items():
        if found is not None and found != []:
            values.setdefault(key, found)
    for key, role in ((INPUT, "user"), (OUTPUT, "assistant")):
        if key in values:
            values[key] = [_message(item, role) for item in _items(values[key])]
    if INSTRUCTIONS in values:
        values[INSTRUCTIONS] = _parts(values[INSTRUCTIONS])
    for key, label in (("gen_ai.tool.definitions", "name"), (DOCUMENTS, "content")):
        if key in values:
            values[key] = [item if isinstance(item, dict) else {label: item} for item in _items(values[key])]
    if ARGUMENTS in values:
        values[ARGUMENTS] = _parsed(values[ARGUMENTS])

    reasons = _items(values.get(FINISH_REASONS, values.get("llm.finish_reason", [])))
    if not reasons and span.kind in MODEL_KINDS:
        reasons = [
            message["finish_reason"] for message in values.get(OUTPUT, ()) if "finish_reason" in message
        ]
    if reasons or FINISH_REASONS in values:
        values[FINISH_REASONS] = [_reason(reason) for reason in reasons]


def _older_content(span: Span) -> Fields:
    if span.scope == "samespan" or span.kind == "other":
        return {}
    values = span.attributes
    given, returned = (
        next((values[k] for k in keys if k in values), None) for keys in (_OLDER_INPUTS, _OLDER_OUTPUTS)
    )
    if span.kind == "tool":
        return {ARGUMENTS: given, RESULT: returned}
    if span.kind in AGENT_KINDS:
        return {INPUT: _as_message(given), OUTPUT: _as_message(returned)}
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
    return {
        INPUT: values.get(INPUT) or sent or values.get("gen_ai.prompt") or _as_message(given),
        OUTPUT: values.get(OUTPUT) or received or values.get("gen_ai.completion") or _as_message(returned),
        "gen_ai.tool.definitions": lists.get("llm.request.functions"),
    }


def _as_message(value: object) -> list[Fields] | None:
    return None if value is None else [{"parts": [{"type": "text", "content": as_text(value)}]}]


def _numbered(values: Fields) -> dict[str, list[Fields]]:
    """Lists that were flattened into keys such as `gen_ai.prompt.0.role`, by the name before the number."""
    lists: dict[str, dict[int, Fields]] = {}
    for key, value in values.items():
        if match := _NUMBERED.fullmatch(key):
            lists.setdefault(match[1], {}).setdefault(int(match[2]), {})[_WRAPPERS.sub("", match[3])] = value
    return {name: [items[index] for index in sorted(items)] for name, items in lists.items()}


def _message(item: object, role: str) -> Fields:
    fields = item if isinstance(item, dict) else {"content": item}
    role = as_text(fields.get("role")) or role
    parts = _parts(fields["parts"]) if "parts" in fields else _older_parts(fields, role)
    message: Fields = {"role": role, "parts": parts}
    if fields.get("name"):
        message["name"] = as_text(fields["name"])
    if fields.get("finish_reason"):
        message["finish_reason"] = _reason(fields["finish_reason"])
    return message


def _older_parts(fields: Fields, role: str) -> list[Fields]:
    """The parts of a message that is shaped like those of OpenAI's Chat Completions."""
    lists = _numbered(fields)
    content = fields.get("content") or lists.get("contents")
    if role == "tool":
        call_id = fields.get("tool_call_id") or fields.get("id")
        return [{"type": "tool_call_response", "id": call_id, "response": content or ""}]
    parts = _parts(content if isinstance(content, list) else [content]) if content else []
    for call in lists.get("tool_calls") or _items(fields.get("tool_calls") or []):
        if isinstance(call, dict):
            call = call | call["function"] if isinstance(call.get("function"), dict) else call
            name, arguments = (call.get(key, call.get(f"function.{key}")) for key in ("name", "arguments"))
            parts.append(
                {"type": "tool_call", "id": call.get("id"), "name": name, "arguments": _parsed(arguments)}
            )
    return parts


def _parts(value: object) -> list[Fields]:
    parts = []
    for part in _items(value):
        if not isinstance(part, dict) or not isinstance(part.get("type"), str):
            part = {"type": "text", "content": as_text(part)}
        elif part["type"] in ("text", "reasoning"):
            part = {"type": part["type"], "content": as_text(part.get("content", part.get("text")))}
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
