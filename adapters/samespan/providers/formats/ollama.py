"""Ollama's own API. A stream's lines have the shape of a whole reply."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any

from samespan.providers.formats.reply import Body, Format, Json, Reply
from samespan_core.base.messages import Message, Part, Reasoning, Text, ToolRequest, ToolResponse
from samespan_core.operations import Tokens, media


def read(reply: Reply, data: Json) -> None:
    message = data.get("message") or data
    reply.model = data.get("model")
    if data.get("done"):
        reply.finished(0, data.get("done_reason"))
        counts = data.get("prompt_eval_count"), data.get("eval_count"), data.get("prompt_eval_cached_count")
        reply.tokens = Tokens(*counts)
    text, calls = message.get("content") or message.get("response"), message.get("tool_calls")
    reply.reasoned(thinking := message.get("thinking"))
    if calls:
        reply.called_tools = True
    if reply.streamed and (text or thinking or calls):
        reply.chunk_times.append(perf_counter())
    if reply.output is not None:
        reply.output.add_text(text)
        for request in _tool_requests(calls):
            reply.output.add_part(request)


def _tool_requests(calls: Any) -> Iterator[ToolRequest]:
    for call in calls or ():
        yield ToolRequest(call.get("id"), call["function"].get("name"), call["function"].get("arguments"))


def _messages(body: Body) -> Iterator[Message]:
    if body.get("system"):
        yield Message("system", body["system"])
    if body.get("prompt") or body.get("images"):
        yield Message("user", tuple(_parts({**body, "content": body.get("prompt")})))
    for message in body.get("messages") or ():
        if message.get("role") == "tool":
            yield Message("tool", (ToolResponse(message.get("tool_call_id"), message.get("content") or ""),))
        else:
            yield Message(message.get("role") or "user", tuple(_parts(message)))


def _parts(message: Body) -> Iterator[Part]:
    yield Reasoning(message.get("thinking") or "")
    yield Text(message.get("content") or "")
    yield from (media.blob(None, image, "image") for image in message.get("images") or ())
    yield from _tool_requests(message.get("tool_calls"))


FORMAT = Format(read, _messages)
