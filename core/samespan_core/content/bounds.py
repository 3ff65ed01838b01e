"""Makes JSON data fit a number of bytes, and keeps it valid."""

import json
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from samespan_core.content.cache import Entry

Cut = Callable[[Any, int], Any]
"""Gives data in which no text is longer, and no list has more members, than a number."""

to_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), check_circular=False
).encode
_ELLIPSIS = "…"
_CONTENT_FIELDS = ("content", "arguments", "response", "uri", "description")
_SERVER_TOOL_FIELDS = ("server_tool_call", "server_tool_call_response")


def encode(data: object) -> Entry:
    return with_size(to_json(data))


def with_size(text: str) -> Entry:
    return text, len(text) if text.isascii() else len(text.encode())


def shorten_text(text: str, budget: int) -> str:
    room = budget - len(_ELLIPSIS.encode())
    return text[:room].encode()[:room].decode(errors="ignore") + _ELLIPSIS if room >= 0 else ""


def shorten(entry: Entry, budget: int, cut: Cut) -> Entry | None:
    """The entry with its longest members cut until it fits, or None if even its outline is too large."""
    if entry[1] <= budget:
        return entry
    data = json.loads(entry[0])
    most, size, caution = _longest(data), entry[1], 0.995
    while most > 0:
        most = int(most * caution * max(budget, 0) / size)
        shorter = encode(cut(data, most))
        if (size := shorter[1]) <= budget:
            return shorter
        caution *= 0.95
    return None


def fit(entries: Iterable[Entry], budget: int, share: int, cut: Cut) -> list[Entry]:
    """As many leading entries as fit into a JSON array. To make room, one may be cut down to `share`."""
    room = budget - 1
    kept: list[Entry] = []
    for entry in entries:
        room -= min(entry[1], share) + 1
        if room < 0:
            break
        kept.append(entry)
    # Small entries stay whole, and the large ones share the rest equally.
    room, largest = budget - 1 - len(kept), budget
    for waiting, size in zip(range(len(kept), 0, -1), sorted(size for _, size in kept), strict=True):
        if size * waiting > room:
            largest = room // waiting
            break
        room -= size
    return [short for entry in kept if (short := shorten(entry, largest, cut)) is not None]


def cut_value(value: Any, most: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= most else value[:most] + _ELLIPSIS
    if isinstance(value, list):
        return [cut_value(member, most) for member in value[:most]]
    if isinstance(value, dict):
        members = islice(value.items(), most)
        return {cut_value(key, max(most, 64)): cut_value(member, most) for key, member in members}
    return value


def cut_record(record: dict[str, Any], most: int) -> dict[str, Any]:
    """Cuts a part, tool definition or document, and leaves alone the fields that identify it."""
    short = dict(record)
    for key, value in record.items():
        # Half an image or half a schema is of no use.
        if key == "parameters" or (key == "content" and record.get("type") == "blob"):
            if encode(value)[1] > most:
                del short[key]
        elif key in _CONTENT_FIELDS:
            short[key] = cut_value(value, most)
        elif key in _SERVER_TOOL_FIELDS:
            short[key] = cut_record(value, most)
    return short


def cut_message(message: dict[str, Any], most: int) -> dict[str, Any]:
    return {**message, "parts": [cut_record(part, most) for part in message["parts"][: max(most, 1)]]}


def _longest(value: Any) -> int:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return max(len(value), *map(_longest, value), 0)
    return len(value) if isinstance(value, str) else 1
