"""Bedrock's Converse API. Amazon's Nova models speak nearly the same through InvokeModel."""

import mimetypes
from collections import Counter
from collections.abc import Iterator
from time import perf_counter
from typing import Any

from samespan.providers.formats import chat_messages
from samespan.providers.formats.reply import Body, Format, Json, Reply
from samespan_core.base.messages import (
    Message,
    Part,
    Reasoning,
    ServerToolRequest,
    ServerToolResponse,
    Text,
    ToolDefinition,
    ToolRequest,
    ToolResponse,
)
from samespan_core.operations import Tokens, media

KEYS = frozenset(("output", "contentBlockStart", "contentBlockDelta", "messageStop", "metadata"))
"""A reply or an event that says anything has one of them."""
_MEDIA = ("image", "document", "video", "audio")


def read(reply: Reply, data: Json) -> None:
    if event := data.get("contentBlockDelta"):
        _read_delta(reply, event["delta"], event.get("contentBlockIndex"))
    elif event := data.get("contentBlockStart"):
        if "toolUse" in event["start"]:
            reply.chunk_times.append(perf_counter())
        _read_block(reply, event["start"], event.get("contentBlockIndex"))
    else:
        _read_ending(reply, data.get("messageStop") or data.get("metadata") or data)
        for index, block in enumerate(data["output"]["message"]["content"] if "output" in data else ()):
            _read_block(reply, block, index)


def _read_delta(reply: Reply, delta: Json, index: object) -> None:
    text, arguments = delta.get("text"), delta.get("toolUse", {}).get("input")
    reasoning = delta.get("reasoningContent", {}).get("text")
    if text or arguments or reasoning:
        reply.chunk_times.append(perf_counter())
        reply.reasoned(reasoning)
        if reply.output is not None:
            reply.output.add_text(text, index)
            reply.output.add_arguments(arguments, index)


def _read_block(reply: Reply, block: Json, index: object) -> None:
    if "toolUse" in block and not block["toolUse"].get("type"):
        reply.called_tools = True
    if "reasoningContent" in block:
        reply.reasoned(_reasoning(block))
    elif reply.output is not None:
        for part in _parts([block]):
            if isinstance(part, Text):
                reply.output.add_text(part.content, index)
            elif isinstance(part, ToolResponse):
                reply.output.add_part(ServerToolResponse(part.id, None, block["toolResult"].get("content")))
            else:
                reply.output.add_part(part, index)


def _read_ending(reply: Reply, ending: Json) -> None:
    if reason := ending.get("stopReason"):
        reply.finished(0, reason)
    if usage := ending.get("usage"):
        reply.tokens, reply.has_total = tokens(usage), True
        lifetimes = Counter[str]()
        for detail in usage.get("cacheDetails") or ():
            lifetimes[detail["ttl"]] += detail["inputTokens"]
        reply.cache_writes = lifetimes
    if tier := ending.get("serviceTier"):
        reply.service_tier = tier.get("type")
    if routed := ending.get("trace", {}).get("promptRouter", {}).get("invokedModelId"):
        reply.model = routed.rpartition("/")[2]


def tokens(usage: Body) -> Tokens:
    """Converse ends the names with `Tokens`, InvokeModel with `TokenCount`, and Nova with either."""
    uncached, received, read, written = (
        usage.get(f"{name}Tokens", usage.get(f"{name}TokenCount"))
        for name in ("input", "output", "cacheReadInput", "cacheWriteInput")
    )
    sent = None if uncached is None else uncached + (read or 0) + (written or 0)
    return Tokens(sent, received, read, written)


def _reasoning(block: Body) -> Any:
    return block["reasoningContent"].get("reasoningText", {}).get("text") or ""


def _parts(blocks: Any) -> Iterator[Part]:
    for block in blocks or ():
        if "text" in block:
            yield Text(block["text"])
        elif "json" in block:
            yield Text(chat_messages.as_text(block["json"]))
        elif "reasoningContent" in block:
            yield Reasoning(_reasoning(block))
        elif call := block.get("toolUse"):
            kind = ServerToolRequest if call.get("type") == "server_tool_use" else ToolRequest
            yield kind(call.get("toolUseId"), call.get("name"), call.get("input"))
        elif result := block.get("toolResult"):
            yield ToolResponse(result.get("toolUseId"), tuple(_parts(result.get("content"))))
        elif guarded := block.get("guardContent"):
            yield from _parts([guarded.get("text") or guarded])
        elif cited := block.get("citationsContent") or block.get("searchResult"):
            yield from _parts(cited.get("content"))
        else:
            yield from (_media(modality, block[modality]) for modality in _MEDIA if modality in block)


def _media(modality: str, block: Body) -> Part:
    ending, source = block.get("format"), block.get("source") or {}
    mime_type = mimetypes.types_map.get(f".{ending}")
    if ending and modality != "document":
        mime_type = f"{modality}/{ending}"
    if stored := source.get("s3Location"):
        return media.uri(stored["uri"], mime_type, modality)
    return media.blob(mime_type, source.get("bytes"), modality)


def _messages(body: Body) -> Iterator[Message]:
    if system := tuple(_parts(body.get("system"))):
        yield Message("system", system)
    for message in body.get("messages") or ():
        yield from chat_messages.with_results_apart(message["role"], list(_parts(message["content"])))


def _tools(body: Body) -> Iterator[ToolDefinition]:
    for tool in body.get("toolConfig", {}).get("tools") or ():
        if spec := tool.get("toolSpec"):
            yield ToolDefinition(spec["name"], spec.get("description"), spec["inputSchema"].get("json"))
        elif built_in := tool.get("systemTool"):
            yield ToolDefinition(built_in["name"], type=built_in["name"])


FORMAT = Format(read, _messages, _tools)
