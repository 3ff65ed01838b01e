"""What the console exporter of OpenTelemetry's Go SDK prints."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from samespan_analysis.ingest.formats import flat
from samespan_analysis.model.scores import Batch

_KINDS = {2: "SERVER", 5: "CONSUMER"}


class _Value(msgspec.Struct, rename="pascal"):
    value: Any = None


class _Pair(msgspec.Struct, rename="pascal"):
    key: str
    value: _Value


def recognizes(fields: Mapping[str, msgspec.Raw]) -> bool:
    return "SpanContext" in fields and "ChildSpanCount" in fields


def read(objects: Sequence[msgspec.Raw]) -> Batch:
    return Batch([flat.span_of(_flat(msgspec.json.decode(text))) for text in objects])


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    """A span, an event or a link, with maps in place of its lists of typed pairs."""
    for key in fields.keys() & {"Attributes", "Resource"}:
        fields[key] = {pair.key: pair.value.value for pair in msgspec.convert(fields[key] or [], list[_Pair])}
    for key in fields.keys() & {"Events", "Links"}:
        fields[key] = [_flat(item) for item in msgspec.convert(fields[key] or [], list[dict[str, Any]])]
    return fields | {"SpanKind": _KINDS.get(msgspec.convert(fields.get("SpanKind", 0), int))}
