"""One piece of JSON text to spans and scores, whichever tool wrote it.

A reader has `recognizes`, which looks at an object's keys, and `read`, which takes a row of such objects.
"""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Protocol

import msgspec

from samespan_analysis.ingest.formats import (
    flat,
    go_stdout,
    jaeger,
    langfuse,
    node_console,
    otlp,
    phoenix,
    zipkin,
)
from samespan_analysis.ingest.formats.errors import FormatError, NotTracesError, TooDeepError
from samespan_analysis.ingest.formats.json_text import not_json, split_values
from samespan_analysis.ingest.formats.values import joined
from samespan_analysis.model.scores import Batch

Fields = Mapping[str, msgspec.Raw]


class Reader(Protocol):
    def recognizes(self, fields: Fields) -> bool: ...

    def read(self, objects: Sequence[msgspec.Raw]) -> Batch: ...


# The first that recognizes an object reads it, so the loosest come last.
_READERS: tuple[Reader, ...] = (otlp, jaeger, langfuse, phoenix, go_stdout, flat, node_console, zipkin)
_WRAPPERS = ("data", "result", "trace", "traces", "spans", "observations")
_MAX_WRAPPERS = 8
_outline = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw])


def parse_document(text: bytes) -> Batch:
    """The spans and scores of one JSON value, or of several in a row. Raises `FormatError`."""
    text = text.removeprefix(codecs.BOM_UTF8)
    try:
        usual = otlp.parse_request(text)
        return _any_format(text) if usual is None else usual
    except msgspec.ValidationError as error:
        raise FormatError(f"not valid trace data: {error}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:  # bytes that are not UTF-8, within a string
        raise not_json(error, text) from None
    except RecursionError:
        raise TooDeepError from None


def _any_format(text: bytes) -> Batch:
    found = [one for value in split_values(text) for one in _objects(value, 0)]
    if not all(reader for reader, _ in found):
        if any(reader for reader, _ in found):
            raise FormatError("not valid trace data: some of its items are in no trace format")
        raise NotTracesError
    rows = groupby(found, key=lambda one: one[0])
    return joined(_read(reader, [value for _, value in row]) for reader, row in rows if reader)


def _read(reader: Reader, objects: Sequence[msgspec.Raw]) -> Batch:
    """An error says which of several objects is at fault."""
    try:
        return reader.read(objects)
    except (FormatError, msgspec.ValidationError):
        for number, one in enumerate(objects if len(objects) > 1 else (), 1):
            try:
                reader.read([one])
            except (FormatError, msgspec.ValidationError) as error:
                error.args = (f"{error} (item {number:,})",)
                raise error from None
        raise


def _objects(value: msgspec.Raw, depth: int) -> Iterator[tuple[Reader | None, msgspec.Raw]]:
    """The objects inside any lists and wrappers, each with its reader if it has one."""
    outline = _outline.decode(value) if _is_container(value) and depth < _MAX_WRAPPERS else None
    if isinstance(outline, list):
        for item in outline:
            yield from _objects(item, depth + 1)
    elif outline is None:
        yield None, value
    elif reader := next((reader for reader in _READERS if reader.recognizes(outline)), None):
        yield reader, value
    elif key := next((key for key in _WRAPPERS if key in outline and _is_container(outline[key])), None):
        yield from _objects(outline[key], depth + 1)
    elif outline:  # `{}` is an empty OTLP request
        yield None, value


def _is_container(value: msgspec.Raw) -> bool:
    return memoryview(value)[0] in b"{["
