"""Arize Phoenix's spans: from its API, its client, its page's JSONL download, or its data frames as JSON.

They are flat spans whose kind is OpenInference's and whose attributes may be nested. The page's other
download is OTLP.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from samespan_analysis.ingest.formats import flat
from samespan_analysis.ingest.formats.values import as_object, checked
from samespan_analysis.model.scores import Batch
from samespan_analysis.model.spans import Span

_KIND = "openinference.span.kind"
_TRACE_COLUMN = "context.trace_id"
_SPAN_COLUMN = "context.span_id"

Fields = dict[str, Any]


def recognizes(fields: Mapping[str, msgspec.Raw]) -> bool:
    return "start_time" in fields and (
        _TRACE_COLUMN in fields or ("span_kind" in fields and "context" in fields)
    )


def read(objects: Sequence[msgspec.Raw]) -> Batch:
    return Batch([_span(row) for text in objects for row in _rows(msgspec.json.decode(text))])


def _rows(fields: Fields) -> list[Fields]:
    """Unless told otherwise, pandas writes a frame column by column. Its index is the span's id."""
    if not isinstance(fields.get(_TRACE_COLUMN), dict):
        return [fields]
    columns = {name: as_object(column) for name, column in fields.items()}
    return [
        {_SPAN_COLUMN: index} | {name: column.get(index) for name, column in columns.items()}
        for index in columns[_TRACE_COLUMN]
    ]


def _span(row: Fields) -> Span:
    nested = as_object(row.get("attributes")) | {
        key.removeprefix("attributes."): value for key, value in row.items() if key.startswith("attributes.")
    }
    attributes = dict(pair for key, value in checked(nested).items() for pair in _flattened(key, value))
    if row.get("span_kind") not in (None, "UNKNOWN"):
        attributes.setdefault(_KIND, row["span_kind"])
    context = row.get("context") or {"trace_id": row.get(_TRACE_COLUMN), "span_id": row.get(_SPAN_COLUMN)}
    return flat.span_of(row | {"context": context, "attributes": attributes, "span_kind": None})


def _flattened(key: str, value: object) -> Iterator[tuple[str, object]]:
    """The attributes as they were sent. Phoenix nests them at each dot, and makes lists of numbered ones."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(f"{key}.{name}", item)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for number, item in enumerate(value):
            yield from _flattened(f"{key}.{number}", item)
    else:
        # A column with gaps holds its whole numbers as floats.
        yield (
            key,
            int(value) if isinstance(value, float) and "token_count" in key and value.is_integer() else value,
        )
