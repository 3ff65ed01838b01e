"""Turns the SDK's inputs, outputs and tools into messages. Its items are those of the Responses API."""

import sys
from collections.abc import Iterator
from typing import Any

from samespan.providers.formats import chat_messages
from samespan.providers.formats.chat_messages import field
from samespan_core.base.messages import Message, ToolDefinition, ToolRequest


def history(given: Any, instructions: object = None) -> Iterator[Message]:
    if instructions and isinstance(instructions, str):
        yield Message("system", instructions)
    yield from (Message("user", given),) if isinstance(given, str) else chat_messages.history(given)


def news(given: Any) -> Iterator[Message]:
    """A run's input from the last answer on. What comes before is history that the caller keeps."""
    if isinstance(given, list):
        start = len(given)
        while start and field(given[start - 1], "role") in ("user", "system", "developer"):
            start -= 1
        given = given[start:]
    return history(given)


def answer(output: object) -> Iterator[Message]:
    if output is not None and (text := chat_messages.as_text(output)):
        yield Message("assistant", text)


def reply(items: Any) -> Iterator[Message]:
    yield Message("assistant", tuple(part for item in items for part in chat_messages.item_parts(item)))


def definitions(tools: Any, handoffs: Any) -> Iterator[ToolDefinition]:
    for tool in tools or ():
        schema = getattr(tool, "params_json_schema", None)
        kind = tool.name if schema is None else "function"
        yield ToolDefinition(tool.name, getattr(tool, "description", None), schema, kind)
    for handoff in handoffs or ():
        yield ToolDefinition(handoff.tool_name, handoff.tool_description, handoff.input_json_schema)


def request_of(item: Any) -> ToolRequest:
    """The call in a model's item, under the name that the model's span shows."""
    if field(item, "type") == "function_call":
        return ToolRequest(field(item, "call_id"), field(item, "name"), field(item, "arguments") or "{}")
    request: Any = next(chat_messages.item_parts(item))
    return ToolRequest(request.id, request.name, request.arguments)


def result_text(value: object, tool: Any = None, tool_call: Any = None) -> str:
    """What the model gets of a function's result. Media cannot be redacted, so it is only named."""
    if not isinstance(value, str):
        helpers = sys.modules["agents.items"].ItemHelpers
        if schema := getattr(tool, "output_json_schema", None):
            options = {"output_json_schema": schema, "output_type_adapter": tool._output_type_adapter}
            value = helpers.tool_call_output_item(tool_call, value, **options)["output"]
        else:
            value = helpers._convert_tool_output(value)
    return value if isinstance(value, str) else blocks_text(value)


def blocks_text(blocks: Any) -> str:
    return "\n".join(map(_block_text, blocks))


def _block_text(block: Any) -> str:
    text = field(block, "text")
    return text if isinstance(text, str) else "[Image]" if "image" in field(block, "type") else "[Binary]"
