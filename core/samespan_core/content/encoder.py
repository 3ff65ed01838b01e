"""The encoder, which turns each kind of content into an attribute's value."""

import marshal
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from samespan_core.content import bounds
from samespan_core.content.cache import Cache, Entry
from samespan_core.content.parts import JsonWriter
from samespan_core.content.redaction import Redactor, clean_value, with_blob_limit

if TYPE_CHECKING:
    from samespan_core.base.messages import Document, Message, ToolDefinition

Encoded = tuple[str | None, bool]
"""An attribute's value, or None if there is none or none fits, and whether it was truncated."""

_MIN_ENTRY_BYTES = 200
_MAX_NEW_MESSAGES = 4
_OMITTED_BYTES = len(',"omitted_before":1234567')
_text, _size = itemgetter(0), itemgetter(1)


class Encoder:
    """Redacts content, encodes it and truncates it to `limit` bytes. A failing redactor raises through it.

    It lives as long as one set of settings, and so does its cache.
    """

    def __init__(self, redactor: Redactor, limit: int, max_blob_bytes: int = 0) -> None:
        self.limit, self.max_blob_bytes = limit, max_blob_bytes
        self._redactor = with_blob_limit(redactor, max_blob_bytes)
        self._cache = Cache()
        self._writer = JsonWriter(self._redactor, limit, self._cache)

    def input_messages(self, messages: Sequence["Message"]) -> Encoded:
        """A history as JSON. If it does not fit, the system message and the newest ones are kept."""
        if not messages:
            return None, False
        if whole := self._cached_history(messages):
            return whole, False
        system_count = 1 if messages[0].role == "system" else 0
        cached, limit = self._cache.recent.get, self.limit
        entries = [self._message(message) for message in messages[:system_count]]
        size = 1 + sum(entry[1] + 1 for entry in entries)
        older = reversed(messages[system_count:])
        for message in older:
            try:
                entry = cached(message) or self._message(message)
            except TypeError:
                entry = self._message(message)
            entries.append(entry)
            size += entry[1] + 1
            if size > limit:
                break
        if size > limit:
            entries = bounds.fit_entries(
                chain(entries, map(self._message, older)),
                limit - _OMITTED_BYTES if len(messages) > system_count + 1 else limit,
                limit // 4,
                bounds.truncate_message,
            )
            if (omitted := len(messages) - len(entries)) and entries[system_count:]:
                entries[-1] = bounds.with_size(f'{entries[-1][0][:-1]},"omitted_before":{omitted}}}')
        return _array(entries[:system_count] + entries[system_count:][::-1]), size > limit

    def output_messages(self, messages: Sequence["Message"], finish_reasons: Sequence[str]) -> Encoded:
        """Replies as JSON. The last finish reason also stands for any further messages."""
        entries, last = [], len(finish_reasons) - 1
        for index, message in enumerate(messages):
            text, size = self._message(message)
            ending = f',"finish_reason":"{finish_reasons[index if index < last else last]}"}}'
            entries.append((text[:-1] + ending, size - 1 + len(ending)))
        return self._list(entries, bounds.truncate_message)

    def tool_definitions(self, tools: Iterable["ToolDefinition"]) -> Encoded:
        entries = [self._cached_by_copy(tool, tuple(tool), self._writer.definition) for tool in tools]
        return self._list(entries, bounds.truncate_record)

    def documents(self, documents: Iterable["Document"]) -> Encoded:
        entries = [self._writer.document(document) for document in documents]
        return self._list(entries, bounds.truncate_record) if entries else ("[]", False)

    def arguments(self, tool_name: str, arguments: object) -> Encoded:
        return self._value(self._writer.arguments(tool_name, arguments, self.limit))

    def text(self, value: object) -> Encoded:
        """A string as plain text, and anything else as JSON."""
        if type(value) is str:
            text, size = self._writer.plain_text(value, self.limit)
        elif isinstance(data := clean_value(value, self._redactor, self.limit), str):
            text, size = bounds.with_size(data)
        else:
            return self._value(bounds.encode(data))
        return (text, False) if size <= self.limit else (bounds.truncate_text(text, self.limit), True)

    def _cached_history(self, messages: Sequence["Message"]) -> str | None:
        """The JSON of a history that fits and has few new messages. No Python code runs for an old one."""
        try:
            entries: list[Any] = [*map(self._cache.recent.get, messages)]
        except TypeError:
            return None
        if (new := entries.count(None)) > _MAX_NEW_MESSAGES:
            return None
        index = 0
        while new:
            index, new = entries.index(None, index), new - 1
            entries[index] = self._message(messages[index])
        return _array_within(entries, self.limit)

    def _value(self, whole: Entry) -> Encoded:
        if whole[1] <= self.limit:
            return whole[0], False
        entry = bounds.truncate_entry(whole, self.limit, bounds.truncate_value)
        return entry[0] if entry else None, True

    def _list(self, entries: list[Entry], truncate: bounds.Truncator) -> Encoded:
        if (whole := _array_within(entries, self.limit)) or not entries:
            return whole, False
        min_bytes = max(self.limit // len(entries) - 2, _MIN_ENTRY_BYTES)
        return _array(bounds.fit_entries(entries, self.limit, min_bytes, truncate)), True

    def _message(self, message: "Message") -> Entry:
        role, parts, name = message
        size = len(parts) if isinstance(parts, str) else _immutable_length(parts)
        if size is None:
            return self._cached_by_copy(message, (role, name, [*_fields(parts)]), self._writer.message)
        return self._cache.get_or_create(message, size, self._writer.message, message)

    def _cached_by_copy(self, source: Any, members: Any, write: Callable[[Any], Entry]) -> Entry:
        """The entry for content with mutable members, under a key that is a copy of them."""
        try:
            key = marshal.dumps(members)
        except ValueError:
            return write(source)
        return self._cache.get_or_create(key, len(key), write, source)


def _immutable_length(parts: Any) -> int | None:
    """The total length of the parts' strings, or None if they hold anything else and so are no cache key."""
    if type(parts) is not tuple:
        return None
    total = 0
    for part in parts:
        for field in part:
            if type(field) is str:
                total += len(field)
            elif field is not None:
                length = _immutable_length(field) if part[-1] == "tool_call_response" else None
                if length is None:
                    return None
                total += length
    return total


def _fields(parts: Any) -> Iterator[Any]:
    """The fields of all parts, with those of the parts inside a tool's response."""
    for part in parts:
        if part[-1] == "tool_call_response" and type(part[1]) is tuple:
            yield from (part[0], "(", *_fields(part[1]), ")")
        else:
            yield from part


def _array(entries: list[Entry]) -> str | None:
    return f"[{','.join(map(_text, entries))}]" if entries else None


def _array_within(entries: list[Entry], limit: int) -> str | None:
    """The JSON array, unless it is empty or has more than `limit` bytes."""
    if len(entries) == 1:
        text, size = entries[0]
        return f"[{text}]" if size + 2 <= limit else None
    return _array(entries) if 1 + len(entries) + sum(map(_size, entries)) <= limit else None
