"""OpenAI's Responses API."""

from collections.abc import Iterator
from time import perf_counter

from samespan.providers.formats import chat_messages
from samespan.providers.formats.openai import code_in, read_usage
from samespan.providers.formats.reply import Body, Format, Json, Reply
from samespan_core.base.messages import Message
from samespan_core.operations.response import finish_reasons


def read(reply: Reply, data: Json) -> None:
    if data.get("delta"):
        reply.chunk_times.append(perf_counter())
    elif (kind := data.get("type")) == "error":
        reply.failed(data.get("code") or code_in(data.get("error")))
    elif kind == "response.output_item.done":
        _read_item(reply, data["item"])
    elif kind is None or isinstance(data.get("response"), dict):
        _read_response(reply, data if kind is None else data["response"])


def _read_response(reply: Reply, response: Json) -> None:
    reply.id, reply.model = response.get("id"), response.get("model")
    reply.service_tier = response.get("service_tier")
    if usage := response.get("usage"):
        read_usage(reply, usage, "input", "output")
    status = response.get("status")
    if status == "failed" or (response.get("error") and status != "completed"):
        reply.failed(code_in(response.get("error")))
    elif status == "completed" or response.get("object") == "response.compaction":
        reply.finished(0, "completed")
    elif status in ("incomplete", "cancelled"):
        reason = (response.get("incomplete_details") or {}).get("reason")
        if finish_reasons([reason], called_tools=False):
            reply.finished(0, reason)
        else:
            reply.failed(reason or status)
    # Some servers leave the output out of a stream's last event. A compaction gives back its input.
    if (items := response.get("output")) and response.get("object") != "response.compaction":
        reply.reasoning = None if reply.reasoning is None else []
        if reply.output is not None:
            reply.output.clear()
        for item in items:
            _read_item(reply, item)


def _read_item(reply: Reply, item: Json) -> None:
    kind = item.get("type")
    if kind in chat_messages.TOOL_CALL_ITEMS:
        reply.called_tools = True
    if kind == "reasoning":
        if reply.reasoning is not None and (thought := chat_messages.reasoning_text(item)):
            reply.reasoned(f"\n\n{thought}" if reply.reasoning else thought)
    elif reply.output is not None and (reply.output.keeps_text or kind in chat_messages.TOOL_CALL_ITEMS):
        for part in chat_messages.item_parts(item):
            reply.output.add_part(part)


def _messages(body: Body) -> Iterator[Message]:
    if isinstance(instructions := body.get("instructions"), str) and instructions:
        yield Message("system", instructions)
    given = body.get("input")
    yield from (Message("user", given),) if isinstance(given, str) else chat_messages.history(given)


FORMAT = Format(read, _messages)
