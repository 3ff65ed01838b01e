"""Converts typed content to the redacted JSON of the GenAI conventions."""

import contextlib
import json
import marshal
import math
from json.encoder import encode_basestring
from typing import TYPE_CHECKING, Any

from samespan_core.base.labels import label
from samespan_core.content.bounds import encode, measured
from samespan_core.content.cache import Entry
from samespan_core.content.redaction import Redactor, clean_arguments, clean_text, clean_value

if TYPE_CHECKING:
    from samespan_core.base.messages import Document, Message, ToolDefinition

Data = dict[str, Any]

_MOST_LABEL_BYTES = 256
_MOST_PARTS = 1000
_SMALL_LIMIT = 256
_ROLES = frozenset(("system", "user", "assistant"))


class Converter:
    """Whatever it leaves out for size, the result is still larger than `limit`, and so counts as cut."""

    def __init__(self, redactor: Redactor, limit: int) -> None:
        self._redactor, self._limit = redactor, limit
        self._last_arguments: tuple[object, Any] = (None, None)

    def message(self, message: "Message") -> Entry:
        role, parts, name = message
        if parts and type(parts) is str and role in _ROLES and not name:
            # Most messages are like this, and writing them directly halves their cost.
            content = encode_basestring(clean_text(parts, self._redactor, self._limit))
            return measured(f'{{"role":"{role}","parts":[{{"type":"text","content":{content}}}]}}')
        data = {"role": self._label(role), "parts": self._parts(parts)}
        if name:
            data["name"] = self._label(name)
        return encode(data)

    def arguments(self, tool_name: str, arguments: Any, limit: int) -> Any:
        """The model's span and then the tool's ask for the same, so the last answer is kept."""
        try:
            copy = arguments if type(arguments) is str else _snapshot(arguments)
        except ValueError:
            return self._arguments(tool_name, arguments, limit)
        key, last = (tool_name, limit, copy), self._last_arguments
        if key != last[0]:
            last = (key, self._arguments(tool_name, arguments, limit))
            if len(copy) <= self._limit:
                self._last_arguments = last
        return last[1]

    def _arguments(self, tool_name: str, arguments: object, limit: int) -> Any:
        if isinstance(arguments, str):
            with contextlib.suppress(ValueError, RecursionError):
                arguments = json.loads(arguments) if arguments.strip() else None
        return {} if arguments is None else clean_arguments(tool_name, arguments, self._redactor, limit)

    def definition(self, tool: "ToolDefinition") -> Entry:
        data: Data = {"type": self._label(tool.type), "name": self._label(tool.name)}
        if tool.description:
            data["description"] = clean_value(tool.description, self._redactor, self._limit)
        if tool.parameters:
            data["parameters"] = clean_value(tool.parameters, self._redactor, self._limit)
        return encode(data)

    def document(self, document: "Document") -> Entry:
        data: Data = {} if document.id is None else {"id": self._label(document.id)}
        if document.score is not None and math.isfinite(document.score):
            data["score"] = float(document.score)
        data["content"] = clean_value(document.content, self._redactor, self._limit)
        return encode(data)

    def _label(self, value: object) -> str:
        return label(value, _MOST_LABEL_BYTES)

    def _parts(self, parts: Any) -> list[Data]:
        if isinstance(parts, str):
            return (
                [{"type": "text", "content": clean_text(parts, self._redactor, self._limit)}] if parts else []
            )
        converted: list[Data] = []
        room = self._limit
        for part in parts:
            if room < 0 and len(converted) >= _MOST_PARTS:
                break
            if (data := self._part(part, self._limit if room >= 0 else _SMALL_LIMIT)) is not None:
                converted.append(data)
                text = data.get("content")
                room -= len(text) if isinstance(text, str) else len(data["type"])
        return converted

    def _part(self, part: Any, limit: int) -> Data | None:
        kind, redactor = part.type, self._redactor
        data: Data = {"type": kind}
        if kind in ("text", "reasoning"):
            return {**data, "content": clean_text(part.content, redactor, limit)} if part.content else None
        if kind in ("blob", "uri", "file"):
            return self._media(part, limit)
        if part.id:
            data["id"] = self._label(part.id)
        if kind == "tool_call_response":
            data["response"] = self._response(part.response, limit)
            return data
        name = self._label(part.name or "unknown")
        if kind == "tool_call":
            return {**data, "name": name, "arguments": self.arguments(name, part.arguments, limit)}
        if kind == "server_tool_call":
            call = {"type": name, "arguments": self.arguments(name, part.arguments, limit)}
            return {**data, "name": name, kind: call}
        return {**data, kind: {"type": name, "response": clean_value(part.response, redactor, limit)}}

    def _response(self, response: Any, limit: int) -> Any:
        if type(response) is not tuple:
            return clean_value(response, self._redactor, limit)
        if all(part.type == "text" for part in response):
            return clean_text("\n".join(part.content for part in response), self._redactor, limit)
        return self._parts(response)

    def _media(self, part: Any, limit: int) -> Data:
        data: Data = {"type": part.type, "modality": part.modality}
        if part.mime_type:
            data["mime_type"] = self._label(part.mime_type)
        if part.type == "uri":
            data["uri"] = clean_text(part.value, self._redactor, limit)
        elif part.type == "file":
            data["file_id"] = self._label(part.value)
        elif part.value is not None:
            data["content"] = label(part.value, limit + 1)
        return data


def _snapshot(arguments: Any) -> bytes:
    """Equal only for equal arguments. marshal's bytes vary with reference counts, and so often differ."""
    is_flat = type(arguments) is dict and {*map(type, arguments), *map(type, arguments.values())} == {str}
    if is_flat and sum(map(len, arguments.values())) <= _SMALL_LIMIT:
        return repr(arguments).encode()
    return marshal.dumps(arguments)
