"""Gemini's Interactions API, in which a conversation is a list of steps."""

from collections.abc import Iterator
from itertools import groupby
from time import perf_counter
from typing import Any

from samespan.providers.formats import chat_messages, gemini
from samespan.providers.formats.reply import Body, Format, Json, Reply
from samespan_core.base.messages import (
    Message,
    Part,
    Reasoning,
    ServerToolRequest,
    ServerToolResponse,
    Text,
    ToolRequest,
    ToolResponse,
)
from samespan_core.operations import media

_FINISH_REASONS = {
    "completed": "stop",
    "idle": "stop",
    "requires_action": "tool_call",
    "incomplete": "length",
    "budget_exceeded": "length",
    "requires_continuation": "length",
}
_MEDIA = ("image", "audio", "video", "document")
_ROLES = {"user_input": "user", "system_input": "system", "function_result": "user"}


def read(reply: Reply, data: Json) -> None:
    kind = data.get("event_type")
    if kind == "step.delta":
        _read_delta(reply, data["delta"], data.get("index"))
    elif kind == "step.start":
        step = data["step"]
        if step.get("type") == "function_call" or step.get("content") or step.get("summary"):
            reply.chunk_times.append(perf_counter())
        _read_step(reply, step, data.get("index"))
    elif kind == "error":
        reply.failed((data.get("error") or {}).get("code"))
    elif kind is None:
        for index, step in enumerate(data.get("steps") or ()):
            _read_step(reply, step, index)
        _read_state(reply, data)
    elif kind.startswith("interaction."):
        _read_state(reply, data.get("interaction") or data)


def _read_state(reply: Reply, state: Json) -> None:
    reply.id, reply.model = state.get("id") or reply.id, state.get("model") or reply.model
    reply.service_tier = state.get("service_tier") or reply.service_tier
    status = state.get("status")
    if reply.error_code is None and status in ("failed", "cancelled"):
        code = (state.get("errors") or [{}])[0].get("code")
        reply.failed(code or (status if status == "cancelled" else None))
    elif reply.error_code is None and status in _FINISH_REASONS:
        reply.finished(0, _FINISH_REASONS[status])
    if usage := state.get("usage"):
        names = ("input_", "tool_use_", "output_", "thought_", "cached_", "")
        gemini.read_usage(reply, *(usage.get(f"total_{name}tokens") for name in names))


def _read_delta(reply: Reply, delta: Json, index: object) -> None:
    kind, output = delta.get("type"), reply.output
    if kind in ("text", "thought_summary", "arguments_delta", *_MEDIA):
        reply.chunk_times.append(perf_counter())
    if kind == "thought_summary":
        reply.reasoned((delta.get("content") or {}).get("text"))
    elif output is not None and kind == "text":
        output.add_text(delta.get("text"), index)
    elif output is not None and kind == "arguments_delta":
        output.add_arguments(delta.get("arguments"), index)
    elif output is not None and kind in _MEDIA:
        output.add_part(_media(delta))


def _read_step(reply: Reply, step: Json, index: object) -> None:
    kind = step.get("type")
    if kind == "function_call":
        reply.called_tools = True
    if kind == "thought":
        reply.reasoned(_summary(step))
    elif reply.output is not None and kind not in _ROLES:
        for part in _parts(step):
            if isinstance(part, Text):
                reply.output.add_text(part.content, index)
            else:
                reply.output.add_part(part, index)


def _summary(thought: Body) -> str:
    return "".join(part.get("text") or "" for part in thought.get("summary") or ())


def _media(content: Body) -> Part:
    mime_type, modality = content.get("mime_type"), content["type"]
    if content.get("uri"):
        return media.uri(content["uri"], mime_type, modality)
    return media.blob(mime_type, content.get("data"), modality)


def _parts(item: Any) -> Iterator[Part]:
    """Of a string, a piece of content, a step, or a list of them."""
    if isinstance(item, str):
        yield Text(item)
    elif isinstance(item, list):
        for inner in item:
            yield from _parts(inner)
    elif (kind := item.get("type") or "") == "text":
        yield Text(item["text"])
    elif kind in _MEDIA:
        yield _media(item)
    elif kind == "thought":
        yield Reasoning(_summary(item))
    elif kind == "function_call":
        yield ToolRequest(item.get("id"), item.get("name"), item.get("arguments"))
    elif kind == "function_result":
        result = item.get("result")
        response = tuple(_parts(result)) if isinstance(result, list) else chat_messages.as_text(result)
        yield ToolResponse(item.get("call_id"), response)
    elif kind.endswith("_call"):
        name = item.get("name") or kind.removesuffix("_call")
        yield ServerToolRequest(item.get("id"), name, item.get("arguments"))
    elif kind.endswith("_result"):
        yield ServerToolResponse(item.get("call_id"), None, item.get("result"))
    else:
        yield from _parts(item.get("content") or [])


def _role(item: Any) -> str:
    kind = "text" if isinstance(item, str) else item.get("type")
    return "user" if kind in ("text", *_MEDIA) else _ROLES.get(kind, "assistant")


def _messages(body: Body) -> Iterator[Message]:
    if system := body.get("system_instruction"):
        yield Message("system", tuple(_parts(system)))
    given = body.get("input") or []
    for role, items in groupby(given if isinstance(given, list) else [given], _role):
        yield from chat_messages.with_results_apart(role, list(_parts(list(items))))


FORMAT = Format(read, _messages)
