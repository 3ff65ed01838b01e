"""Reads an arbitrary Python object one level deep, without changing or consuming it."""

import dataclasses
import datetime
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator, Mapping, Set, ValuesView
from decimal import Decimal
from enum import Enum
from itertools import islice
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any, NamedTuple
from uuid import UUID


class Fields(NamedTuple):
    """The members of a mapping or record."""

    pairs: list[tuple[object, object]]


class Items(NamedTuple):
    """The members of a sequence or set."""

    values: list[object]
    ordered: bool = True


Plain = Fields | Items | str | int | float | None


def read(value: object, max_members: int) -> Plain:
    """`value` as a scalar or as its first members. What cannot be read is named by its class."""
    try:
        return _read(value, max_members)
    except Exception:
        return _placeholder(value)


def _placeholder(value: object) -> str:
    return f"<{type(value).__name__}>"


def _read(value: Any, max_members: int) -> Plain:
    # Tests go by type(): isinstance() asks the object for its __class__, which wakes a lazy proxy.
    cls: Any = type(value)
    if cls is dict:
        return Fields(list(islice(value.items(), max_members)))
    if cls is list:
        return Items(value[:max_members])
    if value is None or cls is bool:
        return None if value is None else bool(value)
    if issubclass(cls, Enum):
        return _read(value.value, max_members)
    if issubclass(cls, str):
        return str.__str__(value)
    if issubclass(cls, int):
        return int.__int__(value)
    if issubclass(cls, float):
        return float.__float__(value)
    if issubclass(cls, bytes | bytearray | memoryview):
        return f"<{memoryview(value).nbytes} bytes>"
    if issubclass(cls, Iterator | AsyncIterator | Awaitable):
        return _placeholder(value)
    if (pairs := _pairs(value)) is not None:
        return Fields([(key, member) for key, member in islice(pairs, max_members)])
    if issubclass(cls, list | tuple | deque | Set | ValuesView):
        return Items(list(islice(value, max_members)), ordered=not issubclass(cls, set | frozenset))
    if issubclass(cls, datetime.date | datetime.time):
        return str.__str__(value.isoformat())
    if issubclass(cls, Decimal | UUID | PurePath | datetime.timedelta):
        return str.__str__(str(value))
    # The default repr adds only an address, which differs from run to run.
    return _placeholder(value) if cls.__repr__ is object.__repr__ else str.__str__(repr(value))


def _pairs(value: Any) -> Iterable[tuple[object, object]] | None:
    """The named members of a record, less those that its class keeps out of a repr or a dump."""
    cls = type(value)
    if issubclass(cls, Mapping):
        items: Iterable[tuple[object, object]] = value.items()
        return items
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return zip(value._fields, value, strict=False)
    if issubclass(cls, SimpleNamespace):
        return list(vars(value).items())
    if dataclasses.is_dataclass(cls):
        return [(f.name, getattr(value, f.name, None)) for f in dataclasses.fields(cls) if f.repr]
    if (declared := getattr(cls, "__pydantic_fields__", None)) is not None:
        attributes = vars(value)
        shown = [name for name, field in declared.items() if field.repr and not field.exclude]
        extra = value.__pydantic_extra__ or {}
        return [*((name, attributes[name]) for name in shown if name in attributes), *extra.items()]
    return None
