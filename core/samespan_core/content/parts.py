"""Writes messages, their parts, tool definitions and documents as the GenAI conventions' JSON, redacted."""

import json
import marshal
import math
from json.encoder import encode_basestring as quote
from typing import TYPE_CHECKING, Any

from samespan_core.base.labels import label
from samespan_core.content.bounds import encode, to_json, with_size
from samespan_core.content.cache import Cache, Entry
from samespan_core.content.cuts import clean_start
from samespan_core.content.redaction import Redactor, clean_arguments, clean_text, clean_value

if TYPE_CHECKING:
    from samespan_core.base.messages import Document, Message, ToolDefinition

_MAX_LABEL_BYTES = 256
# Once a message is over the limit, so many parts are still written, each with this smaller limit.
_MAX_PARTS = 1000
_OVERFLOW_LIMIT = 256
_MAX_REPR_KEY_LENGTH = 256
_COMMON_ROLES = {role: quote(role) for role in ("system", "user", "assistant", "tool")}


class JsonWriter:
    """Writes content as redacted JSON. Joining strings costs far less than encoding dicts would.

    If it leaves something out for size, the result is still larger than `limit`, and so counts as truncated.
    """

    def __init__(self, redactor: Redactor, limit: int, cache: Cache) -> None:
        self._redactor, self._limit, self._cache = redactor, limit, cache

    def message(self, message: "Message") -> Entry:
        role, parts, name = message
        if not isinstance(parts, str):
            parts = self._parts(parts)
        elif parts:
            parts = f'{{"type":"text","content":{quote(clean_start(parts, self._redactor, self._limit))}}}'
        role = _COMMON_ROLES.get(role) or _quoted_label(role)
        name = f',"name":{_quoted_label(name)}' if name else ""
        return with_size(f'{{"role":{role},"parts":[{parts}]{name}}}')

    def arguments(self, tool_name: str, arguments: Any, limit: int) -> Entry:
        """A tool call's arguments. Cached, because both the model's span and the tool's hold them."""
        try:
            key = arguments if type(arguments) is str else _snapshot(arguments)
        except ValueError:
            return self._arguments(tool_name, arguments, limit)
        if len(key) > limit:
            return self._arguments(tool_name, arguments, limit)
        return self._cache.get_or_create(
            (tool_name, limit, key), len(key), self._arguments, tool_name, arguments, limit
        )

    def plain_text(self, text: str, limit: int) -> Entry:
        """A result's text, unquoted. Cached, because both the tool's span and the next model's hold it."""
        if len(text) > limit:
            return self._plain_text(text, limit)
        return self._cache.get_or_create((limit, text), len(text), self._plain_text, text, limit)

    def definition(self, tool: "ToolDefinition") -> Entry:
        data = {"type": label(tool.type, _MAX_LABEL_BYTES), "name": label(tool.name, _MAX_LABEL_BYTES)}
        if tool.description:
            data["description"] = clean_value(tool.description, self._redactor, self._limit)
        if tool.parameters:
            data["parameters"] = clean_value(tool.parameters, self._redactor, self._limit)
        return encode(data)

    def document(self, document: "Document") -> Entry:
        data: dict[str, Any] = {} if document.id is None else {"id": label(document.id, _MAX_LABEL_BYTES)}
        if document.score is not None and math.isfinite(document.score):
            data["score"] = float(document.score)
        if type(content := document.content) is str:
            data["content"] = clean_start(content, self._redactor, self._limit)
        else:
            data["content"] = clean_value(content, self._redactor, self._limit)
        return encode(data)

    def _arguments(self, tool_name: str, arguments: object, limit: int) -> Entry:
        if isinstance(arguments, str):
            try:  # noqa: SIM105 (suppress() costs three calls)
                arguments = json.loads(arguments) if arguments.strip() else None
            except (ValueError, RecursionError):
                pass
        data = {} if arguments is None else clean_arguments(tool_name, arguments, self._redactor, limit)
        return with_size(to_json(data))

    def _plain_text(self, text: str, limit: int) -> Entry:
        return with_size(clean_start(text, self._redactor, limit))

    def _parts(self, parts: Any) -> str:
        """The members of a JSON array, without its brackets."""
        written: list[str] = []
        remaining = self._limit
        for part in parts:
            if remaining < 0 and len(written) >= _MAX_PARTS:
                break
            kind, limit = part.type, self._limit if remaining >= 0 else _OVERFLOW_LIMIT
            if kind in ("text", "reasoning"):
                if not part.content:
                    continue
                text = clean_start(part.content, self._redactor, limit)
                fields, size = f'"content":{quote(text)}', len(text)
            elif kind in ("blob", "uri", "file"):
                fields = self._media_fields(part, limit)
                size = len(fields) if kind == "blob" else len(kind)
            else:
                fields, size = self._tool_fields(part, limit), len(kind)
            written.append(f'{{"type":"{kind}",{fields}}}')
            remaining -= size
        return ",".join(written)

    def _tool_fields(self, part: Any, limit: int) -> str:
        kind = part.type
        call_id = f'"id":{_quoted_label(part.id)},' if part.id else ""
        if kind == "tool_call_response":
            return f'{call_id}"response":{self._response(part.response, limit)}'
        name = label(part.name or "unknown", _MAX_LABEL_BYTES)
        if kind == "server_tool_call_response":
            response = to_json(clean_value(part.response, self._redactor, limit))
            return f'{call_id}"{kind}":{{"type":{quote(name)},"response":{response}}}'
        arguments = f'"arguments":{self.arguments(name, part.arguments, limit)[0]}'
        if kind == "server_tool_call":
            arguments = f'"{kind}":{{"type":{quote(name)},{arguments}}}'
        return f'{call_id}"name":{quote(name)},{arguments}'

    def _response(self, response: Any, limit: int) -> str:
        if type(response) is tuple:
            if any(part.type != "text" for part in response):
                return f"[{self._parts(response)}]"
            response = "\n".join(part.content for part in response)
        if type(response) is str:
            return quote(self.plain_text(response, limit)[0])
        return to_json(clean_value(response, self._redactor, limit))

    def _media_fields(self, part: Any, limit: int) -> str:
        fields = f'"modality":{_quoted_label(part.modality)}'
        if part.mime_type:
            fields += f',"mime_type":{_quoted_label(part.mime_type)}'
        if part.type == "uri":
            return f'{fields},"uri":{quote(clean_text(part.value, self._redactor, limit))}'
        if part.type == "file":
            return f'{fields},"file_id":{_quoted_label(part.value)}'
        return fields if part.value is None else f'{fields},"content":{quote(label(part.value, limit + 1))}'


def _quoted_label(value: object) -> str:
    return quote(label(value, _MAX_LABEL_BYTES))


def _snapshot(arguments: Any) -> bytes:
    """A cache key that is equal only for equal arguments.

    marshal's bytes vary with reference counts and so often miss. The repr of a small, flat dict does not.
    """
    is_flat = type(arguments) is dict and {*map(type, arguments), *map(type, arguments.values())} == {str}
    if is_flat and sum(map(len, arguments.values())) <= _MAX_REPR_KEY_LENGTH:
        return repr(arguments).encode()
    return marshal.dumps(arguments)
