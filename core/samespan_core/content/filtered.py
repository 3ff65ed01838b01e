"""Applies a framework's own privacy rules to content, before the redactor sees it."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from samespan_core.base.messages import Document, Message, ToolDefinition
from samespan_core.content.bounds import to_json
from samespan_core.content.cuts import clean_start
from samespan_core.content.encoder import Encoded, Encoder
from samespan_core.content.redaction import Redactor, clean_text, clean_value, with_blob_limit

_CONTENT = frozenset(("parts", "content", "arguments", "response", "description", "parameters"))
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_MAX_CUT_VALUE = 128


class FilteredEncoder(Encoder):
    """An encoder that first passes each text through `clean`. Roles, names and ids are no content."""

    def __init__(self, encoder: Encoder, clean: Callable[[str], str]) -> None:
        vars(self).update(vars(encoder))
        # Media goes first: a match inside base64 would split a blob, and leave the rest of it as text.
        self._filter = with_blob_limit(Redactor("none", function=clean), self.max_blob_bytes)

    def input_messages(self, messages: Sequence[Message]) -> Encoded:
        return super().input_messages(self._clean_messages(messages))

    def output_messages(self, messages: Sequence[Message], finish_reasons: Sequence[str]) -> Encoded:
        return super().output_messages(self._clean_messages(messages), finish_reasons)

    def tool_definitions(self, tools: Iterable[ToolDefinition]) -> Encoded:
        return super().tool_definitions(self._clean_fields(tool) for tool in tools)

    def documents(self, documents: Iterable[Document]) -> Encoded:
        return super().documents(self._clean_fields(document) for document in documents)

    def arguments(self, tool_name: str, arguments: object) -> Encoded:
        return super().arguments(tool_name, self._clean_field("arguments", arguments))

    def text(self, value: object) -> Encoded:
        return super().text(self._clean_field("content", value))

    def _clean_messages(self, messages: Sequence[Message]) -> list[Message]:
        return [self._clean_fields(message) for message in messages]

    def _clean_fields(self, record: Any) -> Any:
        names = ["value"] if getattr(record, "type", None) == "uri" else _CONTENT.intersection(record._fields)
        return record._replace(**{name: self._clean_field(name, getattr(record, name)) for name in names})

    def _clean_field(self, name: str, value: object) -> object:
        if name == "arguments" and isinstance(value, str):
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(value)
        if isinstance(value, str):
            return self._clean_text(value)
        if isinstance(value, list | tuple) and (
            name == "parts" or (name == "response" and _are_parts(value))
        ):
            return tuple(map(self._clean_fields, value))
        return clean_value(value, self._filter, self.limit)

    def _clean_text(self, text: str) -> str:
        """A state or a result may be JSON text already. A rule must see its strings as they were."""
        may_be_cut = len(text) > self.limit // 8

        def clean_string(found: re.Match[str]) -> str:
            whole = json.loads(found[0])
            string = clean_text(whole, self._filter, self.limit)
            if may_be_cut and whole.endswith("…"):
                # No rule would know half a value.
                string = string[:-_MAX_CUT_VALUE] + "…"
            return found[0] if string == whole else to_json(string)

        if text.startswith(("{", "[")) and _is_json(text):
            text = _JSON_STRING.sub(clean_string, text)
        return clean_start(text, self._filter, self.limit)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _are_parts(values: Iterable[object]) -> bool:
    return all(type(value).__module__ == Message.__module__ for value in values)
