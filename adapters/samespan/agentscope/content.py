"""Reads AgentScope's messages and content blocks."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from samespan.agentscope.framework import class_name
from samespan_core.base.messages import Message, Part, Reasoning, Text, ToolRequest, ToolResponse, message_of
from samespan_core.operations.media import blob, uri


def is_resumption(inputs: Any) -> bool:
    return class_name(inputs).endswith("Event")


def given(inputs: Any, reader: str | None) -> Iterator[Message]:
    """The input of a reply. An override may take anything in its place."""
    for item in inputs if isinstance(inputs, list | tuple) else (inputs,):
        if class_name(item) == "Msg":
            yield from history((item,), reader)
        elif isinstance(item, str):
            yield Message("user", item)


def history(messages: Iterable[Any], reader: str | None, reasoning: bool = True) -> Iterator[Message]:
    """The messages as a model gets them. `reader` is the agent that they are for, if there is one."""
    for message in messages:
        role, blocks, name = message.role, message.content, None
        if role == "assistant" and reader is not None and message.name not in (reader, "assistant"):
            name = message.name
        if len(blocks) == 1 and blocks[0].type == "text":
            yield message_of((role, blocks[0].text, name))
        else:
            yield from _split(role, blocks, name, reasoning)


def _split(role: str, blocks: Iterable[Any], name: str | None, reasoning: bool) -> Iterator[Message]:
    """Split a message that holds a whole reply: the model gets its hints and tool results apart."""
    own: list[Any] = []
    for block in blocks:
        kind = block.type
        if kind not in ("hint", "tool_result"):
            if reasoning or kind != "thinking":
                own.append(block)
            continue
        if own:
            yield Message(role, parts(own), name)
            own = []
        if kind == "hint":
            yield Message("user", parts(block.hint))
        else:
            yield Message("tool", (ToolResponse(block.id, parts(block.output)),))
    if own:
        yield Message(role, parts(own), name)


def parts(blocks: Any) -> str | tuple[Part, ...]:
    if isinstance(blocks, str):
        return blocks
    if len(blocks) == 1 and blocks[0].type == "text":
        text: str = blocks[0].text
        return text
    return tuple(part for part in map(_part, blocks) if part is not None)


def _part(block: Any) -> Part | None:
    kind = block.type
    if kind == "text":
        return Text(block.text)
    if kind == "tool_call":
        return tool_request(block)
    if kind == "thinking":
        return Reasoning(block.thinking)
    if kind != "data":
        return None
    source = block.source
    if source.type == "url":
        return uri(str(source.url), source.media_type)
    return blob(source.media_type, source.data)


def tool_request(block: Any) -> ToolRequest:
    return ToolRequest(block.id, block.name, block.input)


def answer(blocks: Any) -> Iterator[Message]:
    yield Message("assistant", parts(blocks))


def last_words(blocks: Sequence[Any]) -> list[Message]:
    """What a reply says after its last tool result or hint."""
    start = len(blocks)
    while start and blocks[start - 1].type not in ("hint", "tool_result"):
        start -= 1
    return list(answer(blocks[start:])) if start < len(blocks) else []


def structured_answer(data: object) -> Iterator[Message]:
    yield Message("assistant", json.dumps(data, ensure_ascii=False, default=str))


def text_of(blocks: Any) -> str:
    """Joined as AgentScope's formatters join a tool's result."""
    if isinstance(blocks, str):
        return blocks
    return "\n".join([block.text for block in blocks if block.type == "text"])
