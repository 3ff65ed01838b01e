"""Reads the values of a span's attributes under any vocabulary's names."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from samespan_analysis.ingest.conventions import names
from samespan_analysis.ingest.conventions.vocabularies import MLFLOW, MLFLOW_TYPE, Buckets, Inside, Key

_COUNT, _NUMBER = re.compile(names.COUNT_PATTERN), re.compile(names.NUMBER_PATTERN)


def as_text(value: object) -> str:
    """An attribute's value as the Collector stores it in ClickHouse."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        value = int(value)
    return "" if value is None else msgspec.json.encode(value).decode()


def attribute_of(key: Key) -> str:
    return key if isinstance(key, str) else key.attribute


_PLACES = {field: [(attribute_of(key), key) for key in keys] for field, keys in names.KEYS.items()}


def read_fields(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `names.KEYS` that have a value of the right form."""
    found: dict[str, Any] = {}
    for field, places in _PLACES.items():
        for attribute, key in places:
            if attribute in attributes and (text := _text_at(key, attributes[attribute])):
                if field in names.COUNTS:
                    found[field] = int(number[1]) if (number := _COUNT.fullmatch(text)) else None
                elif field in names.NUMBERS:
                    found[field] = float(text) if _NUMBER.fullmatch(text) else None
                elif field in MLFLOW.keys and MLFLOW_TYPE in attributes:
                    found[field] = unquoted(text) or None
                else:
                    found[field] = text
                break
    return found


def unquoted(text: str) -> str:
    """What a JSON string says, or nothing for `null`. Any other text stays as it is."""
    try:
        return msgspec.json.decode(text, type=str | None) or ""
    except msgspec.DecodeError:
        return text


def _text_at(key: Key, value: object) -> str:
    if isinstance(key, str):
        return as_text(value)
    if isinstance(value, str):
        try:
            value = msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError):
            return ""
    return _inside(key, value) if isinstance(key, Inside) else _sum(key, value)


def _inside(key: Inside, value: object) -> str:
    for name in key.path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return as_text(value) if isinstance(value, int | float) else ""


def _sum(key: Buckets, value: object) -> str:
    counts = [
        int(number[1])
        for name, count in (value.items() if isinstance(value, dict) else ())
        if isinstance(count, int | float)
        and re.search(key.pattern, name)
        and not (key.unless and key.unless in name)
        and (number := _COUNT.fullmatch(as_text(count)))
    ]
    return str(sum(counts)) if counts else ""
