"""Turns LlamaIndex's messages, tool schemas and results into content."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from samespan.llama_index.objects import fields_of, is_a
from samespan.providers.formats import chat_messages
from samespan_core.base.messages import (
    Message,
    Part,
    Reasoning,
    Text,
    ToolDefinition,
    ToolRequest,
    ToolResponse,
    tool_definition,
)
from samespan_core.operations import media

_ROLES = {"developer": "system", "function": "tool", "chatbot": "assistant", "model": "assistant"}


def history(items: Any, for_openai: bool = False) -> Iterator[Message]:
    """An iterator gives nothing: reading it would take the messages away from the model."""
    for item in items if isinstance(items, list | tuple) else ():
        if is_a(item, "ChatMessage"):
            yield message(item, for_openai)


def message(item: Any, for_openai: bool = False) -> Message:
    """The class for OpenAI's chat API sends no reasoning back, and runs a message's texts together."""
    role, extras = getattr(item.role, "value", item.role), item.additional_kwargs
    role, found = _ROLES.get(role, role), tuple(_parts(item.blocks, not for_openai))
    if for_openai and len(found) > 1 and all(type(part) is Text for part in found):
        found = (Text("".join(part.content for part in found if type(part) is Text)),)
    if role == "tool":
        texts = [part.content for part in found if type(part) is Text]
        response = "\n".join(texts) if len(texts) == len(found) else found
        return Message(role, (ToolResponse(extras.get("tool_call_id"), response),))
    if extras.get("tool_calls") and not any(type(part) is ToolRequest for part in found):
        # Before there was a block for them, calls were kept in the provider's own form.
        found += tuple(chat_messages.tool_requests({"role": role, "tool_calls": extras["tool_calls"]}))
    return Message(role, found)


def _parts(blocks: Iterable[Any], with_reasoning: bool) -> Iterator[Part]:
    for block in blocks:
        fields = vars(block)
        kind = fields.get("block_type")
        if kind == "text" and block.text:
            yield Text(block.text)
        elif kind == "tool_call":
            yield ToolRequest(block.tool_call_id, block.tool_name, block.tool_kwargs)
        elif kind == "thinking" and block.content and with_reasoning:
            yield Reasoning(block.content)
        elif kind == "citable":
            yield from _parts(block.content, with_reasoning)
        elif kind in ("image", "audio", "video", "document"):
            yield _media(kind, fields)


def _media(kind: str, fields: Mapping[str, Any]) -> Part:
    mime_type = fields.get(f"{kind}_mimetype") or (fields.get("format") and f"audio/{fields['format']}")
    if url := fields.get("url"):
        return media.uri(str(url), mime_type, kind)
    # A block holds its bytes as base64. A path or an open file is not read.
    data = fields.get(kind) or fields.get("data")
    return media.blob(mime_type, (lambda: data.decode("latin-1")) if type(data) is bytes else None, kind)


def definitions(tools: Any) -> Iterator[ToolDefinition]:
    """The tools of a call, which the model's class has put in its provider's form already."""
    if isinstance(tools, Mapping):
        tools = tools.get("tools")
    for tool in tools if isinstance(tools, list | tuple) else ():
        if not isinstance(tool, Mapping):
            for declared in fields_of(tool).get("function_declarations") or ():
                schema = declared.parameters and declared.parameters.to_json_dict()
                yield ToolDefinition(declared.name, declared.description, schema)
        elif spec := tool.get("toolSpec"):
            yield ToolDefinition(spec["name"], spec.get("description"), spec["inputSchema"].get("json"))
        else:
            yield tool_definition(tool)


def data_of(event: Any) -> dict[str, Any]:
    """An event's declared fields, and those that it was given besides."""
    return {**vars(event), **event.to_dict()}


def question(given: Mapping[str, Any]) -> Iterator[Message]:
    """What is new in a run with these arguments."""
    if (asked := given.get("user_msg")) is not None:
        yield from _read(asked, "user")
    elif earlier := given.get("chat_history"):
        yield from list(history(earlier))[-1:]
    elif given and "user_msg" not in given:
        yield from _read(dict(given), "user")


def answer(result: Any) -> Iterator[Message]:
    """The result of an agent, a workflow or an engine."""
    if is_a(result, "StopEvent"):
        result = data_of(result) or None if result.result is None else result.result
    if is_a(result, "AgentOutput"):
        result = result.structured_response or result.response
    elif any(is_a(result, kind) for kind in ("Response", "PydanticResponse", "AgentChatResponse")):
        result = result.response
    elif is_a(result, "StreamingResponse") or is_a(result, "AsyncStreamingResponse"):
        result = result.response_txt
    elif is_a(result, "ChatResponse") or is_a(result, "CompletionResponse"):
        result = vars(result).get("message") or result.text
    yield from _read(result, "assistant")


def _read(value: Any, role: str) -> Iterator[Message]:
    if is_a(value, "ChatMessage"):
        yield message(value)
    elif value is not None:
        yield Message(role, chat_messages.as_text(value))
