"""Gives each kind of content its attribute value."""

import marshal
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from samespan_core.content import bounds
from samespan_core.content.cache import Cache, Entry
from samespan_core.content.parts import Converter
from samespan_core.content.redaction import Redactor, clean_text, clean_value, with_blob_limit

if TYPE_CHECKING:
    from samespan_core.base.messages import Document, Message, ToolDefinition

Encoded = tuple[str | None, bool]
"""The text, unless there is none or none fits, and whether anything was left out."""

_SMALLEST_SHARE = 200
_MOST_NEW_MESSAGES = 4
_text, _size = itemgetter(0), itemgetter(1)
_FLAT = frozenset((str, type(None)))


class Encoder:
    """Lives as long as one set of settings, and so does its cache. A failing redactor raises through it."""

    def __init__(self, redactor: Redactor, limit: int, max_blob_bytes: int = 0) -> None:
        self.limit = limit
        self._redactor = with_blob_limit(redactor, max_blob_bytes)
        self._converter = Converter(self._redactor, limit)
        self._cache = Cache()

    def input_messages(self, messages: Sequence["Message"]) -> Encoded:
        """If not all fit: the system message, and the newest."""
        if not messages:
            return None, False
        if whole := self._known_history(messages):
            return whole, False
        head = 1 if messages[0].role == "system" else 0
        known, limit = self._cache.recent.get, self.limit
        entries = [self._message(message) for message in messages[:head]]
        size = 1 + sum(entry[1] + 1 for entry in entries)
        older = reversed(messages[head:])
        for message in older:
            try:
                entry = known(message) or self._message(message)
            except TypeError:
                entry = self._message(message)
            entries.append(entry)
            size += entry[1] + 1
            if size > limit:
                break
        if size > limit:
            entries = bounds.fit(
                chain(entries, map(self._message, older)), limit, limit // 4, bounds.cut_message
            )
        return _array(entries[:head] + entries[head:][::-1]), size > limit

    def output_messages(self, messages: Sequence["Message"], finish_reasons: Sequence[str]) -> Encoded:
        """The last reason also stands for any further messages."""
        entries = []
        for place, message in enumerate(messages):
            text, size = self._message(message)
            ending = f',"finish_reason":"{finish_reasons[min(place, len(finish_reasons) - 1)]}"}}'
            entries.append((text[:-1] + ending, size - 1 + len(ending)))
        return self._list(entries, bounds.cut_message)

    def tool_definitions(self, tools: Iterable["ToolDefinition"]) -> Encoded:
        entries = [self._cached(tool, tuple(tool), self._converter.definition) for tool in tools]
        return self._list(entries, bounds.cut_record)

    def documents(self, documents: Iterable["Document"]) -> Encoded:
        entries = [self._converter.document(document) for document in documents]
        return self._list(entries, bounds.cut_record) if entries else ("[]", False)

    def arguments(self, tool_name: str, arguments: object) -> Encoded:
        return self._value(self._converter.arguments(tool_name, arguments, self.limit))

    def text(self, value: object) -> Encoded:
        """A string as plain text, and anything else as JSON."""
        if type(value) is str:
            text = clean_text(value, self._redactor, self.limit)
        elif not isinstance(text := clean_value(value, self._redactor, self.limit), str):
            return self._value(text)
        if len(text) * 4 <= self.limit or len(text.encode()) <= self.limit:
            return text, False
        return bounds.shorten_text(text, self.limit), True

    def _known_history(self, messages: Sequence["Message"]) -> str | None:
        """The usual case, with no Python code run for an old message: few are new, and all fit."""
        try:
            entries: list[Any] = list(map(self._cache.recent.get, messages))
        except TypeError:
            return None
        if (new := entries.count(None)) > _MOST_NEW_MESSAGES:
            return None
        place = 0
        for _ in range(new):
            place = entries.index(None, place)
            entries[place] = self._message(messages[place])
        return _array(entries) if _array_size(entries) <= self.limit else None

    def _value(self, data: object) -> Encoded:
        whole = bounds.encode(data)
        entry = bounds.shorten(whole, self.limit, bounds.cut_value)
        return entry[0] if entry else None, entry is not whole

    def _list(self, entries: list[Entry], cut: bounds.Cut) -> Encoded:
        if _array_size(entries) <= self.limit:
            return _array(entries), False
        share = max(self.limit // len(entries) - 2, _SMALLEST_SHARE)
        return _array(bounds.fit(entries, self.limit, share, cut)), True

    def _message(self, message: "Message") -> Entry:
        role, parts, name = message
        if isinstance(parts, str):
            return self._remembered(message, len(parts), message, self._converter.message)
        fields = list(_fields(parts))
        if type(parts) is tuple and _FLAT.issuperset(map(type, fields)):
            size = sum(map(len, filter(None, fields)))
            return self._remembered(message, size, message, self._converter.message)
        return self._cached(message, (role, name, fields), self._converter.message)

    def _cached(self, source: Any, members: Any, convert: Callable[[Any], Entry]) -> Entry:
        """For content with mutable members, whose key must be a copy of them."""
        try:
            key = marshal.dumps(members)
        except ValueError:
            return convert(source)
        return self._remembered(key, len(key), source, convert)

    def _remembered(
        self, key: Hashable, key_size: int, source: Any, convert: Callable[[Any], Entry]
    ) -> Entry:
        entry = self._cache.get(key, key_size)
        if entry is None:
            entry = convert(source)
            self._cache.put(key, key_size, entry)
        return entry


def _fields(parts: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    """A tool's response may itself consist of parts."""
    for part in parts:
        if part[-1] == "tool_call_response" and type(part[1]) is tuple:
            yield from (part[0], "(", *_fields(part[1]), ")")
        else:
            yield from part


def _array(entries: list[Entry]) -> str | None:
    return f"[{','.join(map(_text, entries))}]" if entries else None


def _array_size(entries: list[Entry]) -> int:
    return 1 + len(entries) + sum(map(_size, entries))
