"""Anthropic's Messages API."""

from collections import Counter
from collections.abc import Iterator
from time import perf_counter

from samespan.providers.formats import chat_messages
from samespan.providers.formats.reply import Body, Format, Json, Reply
from samespan_core.base.messages import Message
from samespan_core.operations import Tokens


def read(reply: Reply, data: Json) -> None:
    kind = data.get("type")
    if kind == "content_block_delta":
        delta = data["delta"]
        if delta.get("text") or delta.get("thinking") or delta.get("partial_json"):
            reply.chunk_times.append(perf_counter())
            if reply.reasoning is not None:
                reply.reasoned(delta.get("thinking"))
            if reply.output is not None:
                reply.output.add_text(delta.get("text"), data.get("index"))
                reply.output.add_arguments(delta.get("partial_json"), data.get("index"))
    elif kind == "content_block_start":
        if data["content_block"].get("type") == "tool_use":
            reply.chunk_times.append(perf_counter())
        _read_block(reply, data["content_block"], data.get("index"))
    elif kind == "message_delta":
        _read_ending(reply, data["delta"], data.get("usage"))
    elif kind == "message_start":
        message = data["message"]
        reply.id, reply.model = message.get("id"), message.get("model")
        # The count of output tokens at the start is a placeholder.
        _read_ending(reply, message, {**(message.get("usage") or {}), "output_tokens": None})
    elif kind == "message":
        reply.id, reply.model = data.get("id"), data.get("model")
        _read_ending(reply, data, data.get("usage"))
        for index, block in enumerate(data.get("content") or ()):
            _read_block(reply, block, index)
    elif kind == "error":
        reply.failed(data["error"].get("type"))


def _read_block(reply: Reply, block: Json, index: object) -> None:
    kind = block.get("type")
    if kind == "thinking":
        reply.reasoned(block.get("thinking"))
    elif kind == "fallback":
        reply.model = block["to"]["model"]
    elif reply.output is not None and kind == "text":
        reply.output.add_text(block.get("text"), index)
    elif reply.output is not None:
        for part in chat_messages.parts(block):
            reply.output.add_part(part, index)


def _read_ending(reply: Reply, message: Json, usage: Json | None) -> None:
    if reason := message.get("stop_reason"):
        reply.finished(0, reason)
    if usage:
        # A stream's counts are cumulative. Its last event may leave out, or zero, those that did not change.
        known = reply.usage or {}
        reply.usage = known | {
            name: value for name, value in usage.items() if value or known.get(name) is None
        }
        _read_usage(reply, reply.usage)


def _read_usage(reply: Reply, usage: Json) -> None:
    iterations = usage.get("iterations") or ()
    served = next((entry for entry in iterations if entry.get("type") == "fallback_message"), None)
    if served is not None:
        reply.model = served.get("model") or reply.model
    billed = [usage, *(entry for entry in iterations if _is_left_out(entry, served))]
    reply.has_other_models_tokens = any(entry.get("model") not in (None, reply.model) for entry in billed)
    reply.service_tier = "fast" if usage.get("speed") == "fast" else usage.get("service_tier")
    reply.tokens, reply.has_total, lifetimes = None, True, Counter[str]()
    for entry in billed:
        reply.tokens = _tokens(entry).plus(reply.tokens)
        for name, count in (entry.get("cache_creation") or {}).items():
            lifetimes[name.removeprefix("ephemeral_").removesuffix("_input_tokens")] += count or 0
    reply.cache_writes = dict(lifetimes)


def _is_left_out(iteration: Json, served: Json | None) -> bool:
    """Whether an iteration is billed, though the counts at the top do not hold it."""
    if iteration.get("type") != "message":
        return iteration is not served
    # A model that declined is paid only if it had begun to answer.
    has_declined = served is not None and iteration.get("model") not in (None, served.get("model"))
    return has_declined and bool(iteration.get("output_tokens"))


def _tokens(usage: Json) -> Tokens:
    read, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    uncached = usage.get("input_tokens")
    return Tokens(
        None if uncached is None else uncached + read + written,
        usage.get("output_tokens"),
        read,
        written,
        (usage.get("output_tokens_details") or {}).get("thinking_tokens"),
    )


def _messages(body: Body) -> Iterator[Message]:
    if system := tuple(chat_messages.parts(body.get("system"))):
        yield Message("system", system)
    yield from chat_messages.history(body.get("messages"))


FORMAT = Format(read, _messages)
