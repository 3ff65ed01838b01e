"""JSON encoding, and truncation to a number of bytes that keeps the JSON valid."""

import json
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from samespan_core.content.cache import Entry
from samespan_core.content.cuts import ELLIPSIS, MARK_BYTES, cut

Truncator = Callable[[Any, int], Any]
"""A function that truncates every string and list in its data to a given length."""

to_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), check_circular=False
).encode
_CONTENT_FIELDS = ("content", "arguments", "response", "uri", "description")
_SERVER_TOOL_FIELDS = ("server_tool_call", "server_tool_call_response")


def encode(data: object) -> Entry:
    return with_size(to_json(data))


def with_size(text: str) -> Entry:
    return text, len(text) if text.isascii() else len(text.encode())


def truncate_text(text: str, budget: int) -> str:
    """A text of more than `budget` bytes, cut to fit."""
    has_room = budget >= 5 * MARK_BYTES  # a character has up to four bytes
    remaining = budget - (MARK_BYTES if has_room else len(ELLIPSIS.encode()))
    if remaining < 0:
        return ""
    start = text[:remaining].encode()[:remaining].decode(errors="ignore")
    return cut(text, len(start)) if has_room else start + ELLIPSIS


def truncate_entry(entry: Entry, budget: int, truncate: Truncator) -> Entry | None:
    """The entry with its longest members cut until it fits, or None if even its outline is too large."""
    if entry[1] <= budget:
        return entry
    data = json.loads(entry[0])
    max_length, size, margin = _longest(data), entry[1], 0.995
    while max_length > 0:
        max_length = int(max_length * margin * max(budget, 0) / size)
        shorter = encode(truncate(data, max_length))
        if (size := shorter[1]) <= budget:
            return shorter
        margin *= 0.95
    return None


def fit_entries(entries: Iterable[Entry], budget: int, min_bytes: int, truncate: Truncator) -> list[Entry]:
    """As many leading entries as fit into a JSON array. One may be truncated down to `min_bytes`."""
    remaining = budget - 1
    kept: list[Entry] = []
    for entry in entries:
        remaining -= min(entry[1], min_bytes) + 1
        if remaining < 0:
            break
        kept.append(entry)
    # Small entries stay whole, and the large ones share the rest equally.
    remaining, largest = budget - 1 - len(kept), budget
    for count, size in zip(range(len(kept), 0, -1), sorted(size for _, size in kept), strict=True):
        if size * count > remaining:
            largest = remaining // count
            break
        remaining -= size
    return [short for entry in kept if (short := truncate_entry(entry, largest, truncate)) is not None]


def truncate_value(value: Any, max_length: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= max_length else value[:max_length] + ELLIPSIS
    if isinstance(value, list):
        mark = [ELLIPSIS] if len(value) > max_length > 0 else []
        return [truncate_value(member, max_length) for member in value[:max_length]] + mark
    if isinstance(value, dict):
        members = islice(value.items(), max_length)
        return {
            truncate_value(key, max(max_length, 64)): truncate_value(member, max_length)
            for key, member in members
        } | ({ELLIPSIS: ELLIPSIS} if len(value) > max_length > 0 else {})
    return value


def truncate_record(record: dict[str, Any], max_length: int) -> dict[str, Any]:
    """A part, tool definition or document, truncated but for the fields that identify it."""
    short = dict(record)
    for key, value in record.items():
        # Half an image or half a schema is of no use.
        if key == "parameters" or (key == "content" and record.get("type") == "blob"):
            if encode(value)[1] > max_length:
                del short[key]
        elif key in ("content", "response") and isinstance(value, str):
            short[key] = cut(value, max_length)
        elif key in _CONTENT_FIELDS:
            short[key] = truncate_value(value, max_length)
        elif key in _SERVER_TOOL_FIELDS:
            short[key] = truncate_record(value, max_length)
    return short


def truncate_message(message: dict[str, Any], max_length: int) -> dict[str, Any]:
    return {
        **message,
        "parts": [truncate_record(part, max_length) for part in message["parts"][: max(max_length, 1)]],
    }


def _longest(value: Any) -> int:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return max(len(value), *map(_longest, value), 0)
    return len(value) if isinstance(value, str) else 1
