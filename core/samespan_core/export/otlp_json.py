"""Encodes spans and scores in OTLP's JSON form: hex ids, numeric enums, and 64-bit integers as strings."""

import base64
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link, SpanContext, SpanKind

from samespan_core.base.guard import warn_once
from samespan_core.content.redaction.folding import without_surrogates
from samespan_core.operations.score import EVENT_NAME, SEVERITY, ScoreEvent

_KINDS = {
    SpanKind.INTERNAL: 1,
    SpanKind.SERVER: 2,
    SpanKind.CLIENT: 3,
    SpanKind.PRODUCER: 4,
    SpanKind.CONSUMER: 5,
}
_HAS_IS_REMOTE = 0x100
_IS_REMOTE = 0x200
_LINE_BREAKS = [(chr(code).encode(), b"\\u%04x" % code) for code in (0x85, 0x2028, 0x2029)]
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_SPAN_KEYS = ("resourceSpans", "scopeSpans", "spans")
_LOG_KEYS = ("resourceLogs", "scopeLogs", "logRecords")
END_OF_LINE = b"]}]}]}\n"


class RecordedScore(NamedTuple):
    """A score, with the resource and the scope that a span has by itself."""

    event: ScoreEvent
    resource: Resource
    instrumentation_scope: InstrumentationScope


Record = ReadableSpan | RecordedScore


class Line(NamedTuple):
    """A line of a trace file, and the number of spans or scores in it."""

    data: bytes
    spans: int


def encode_lines(records: Iterable[Record], line_bytes: int) -> Iterator[Line]:
    """One export request per line. Only a line with a single record can be longer than `line_bytes`."""
    groups: dict[tuple[int, int], list[Record]] = {}
    for record in records:
        # Scores have a scope object of their own, and so lines of their own.
        groups.setdefault((id(record.resource), id(record.instrumentation_scope)), []).append(record)
    for group in groups.values():
        prefix = b""
        encoded: list[bytes] = []
        for record in group:
            try:
                prefix = prefix or _line_prefix(record)
                fields = _score(record.event) if isinstance(record, RecordedScore) else _span(record)
                encoded.append(_json(fields))
            except Exception as error:
                warn_once("span not encodable", "A span could not be recorded: %s.", type(error).__name__)
        yield from pack_lines(prefix, encoded, line_bytes)


def pack_lines(prefix: bytes, records: Iterable[bytes], line_bytes: int) -> Iterator[Line]:
    """Lines of the encoded spans or scores of one resource and scope. `prefix` goes up to their list."""
    packed: list[bytes] = []
    size = 0
    for one in records:
        if packed and len(prefix) + size + len(one) + len(END_OF_LINE) > line_bytes:
            yield Line(prefix + b",".join(packed) + END_OF_LINE, len(packed))
            packed, size = [], 0
        packed.append(one)
        size += len(one) + 1
    if packed:
        yield Line(prefix + b",".join(packed) + END_OF_LINE, len(packed))


def without_line_breaks(text: bytes) -> bytes:
    """JSON with those characters escaped that are legal in a string, but at which editors break a line."""
    for character, escape in () if text.isascii() else _LINE_BREAKS:
        text = text.replace(character, escape)
    return text


def _json(data: object) -> bytes:
    text = _ENCODER.encode(data)
    return text.encode() if text.isascii() else without_line_breaks(without_surrogates(text).encode())


def _line_prefix(record: Record) -> bytes:
    """A line up to its first span or score."""
    resources, scopes, records = _LOG_KEYS if isinstance(record, RecordedScore) else _SPAN_KEYS
    of_scope: dict[str, Any] = {}
    if (scope := record.instrumentation_scope) is not None:
        described = _without_defaults(
            name=scope.name, version=scope.version, attributes=_key_values(scope.attributes)
        )
        of_scope = _without_defaults(scope=described, schemaUrl=scope.schema_url)
    of_resource = {
        "resource": {"attributes": _key_values(record.resource.attributes)},
        **_without_defaults(schemaUrl=record.resource.schema_url),
        scopes: [{**of_scope, records: []}],
    }
    return _json({resources: [of_resource]}).removesuffix(END_OF_LINE.rstrip())


def _without_defaults(**fields: object) -> dict[str, Any]:
    """As in protobuf, a field at its default value is left out."""
    return {name: value for name, value in fields.items() if value}


def _span(span: ReadableSpan) -> dict[str, Any]:
    context, parent = span.get_span_context(), span.parent
    if context is None:
        raise ValueError("a span without ids")
    return _without_defaults(
        **_ids(context, is_remote=parent is not None and parent.is_remote),
        parentSpanId=parent and f"{parent.span_id:016x}",
        name=str(span.name),
        kind=_KINDS.get(span.kind),
        startTimeUnixNano=_time(span.start_time),
        endTimeUnixNano=_time(span.end_time),
        attributes=_key_values(span.attributes),
        droppedAttributesCount=span.dropped_attributes,
        events=[_event(event) for event in span.events],
        droppedEventsCount=span.dropped_events,
        links=[_link(link) for link in span.links],
        droppedLinksCount=span.dropped_links,
    ) | {"status": _without_defaults(code=span.status.status_code.value, message=span.status.description)}


def _score(event: ScoreEvent) -> dict[str, Any]:
    target = event.target
    return _without_defaults(
        timeUnixNano=_time(event.time_ns),
        observedTimeUnixNano=_time(event.time_ns),
        severityNumber=SEVERITY.value,
        severityText=SEVERITY.name,
        eventName=EVENT_NAME,
        traceId=f"{target.trace_id:032x}",
        spanId=target.span_id and f"{target.span_id:016x}",
        flags=target.trace_flags & 0xFF,
        attributes=_key_values(event.attributes),
    )


def _ids(context: SpanContext, is_remote: bool) -> dict[str, Any]:
    return {
        "traceId": f"{context.trace_id:032x}",
        "spanId": f"{context.span_id:016x}",
        "traceState": context.trace_state and context.trace_state.to_header(),
        "flags": context.trace_flags & 0xFF | _HAS_IS_REMOTE | (_IS_REMOTE if is_remote else 0),
    }


def _event(event: Event) -> dict[str, Any]:
    return _without_defaults(
        timeUnixNano=_time(event.timestamp),
        name=str(event.name),
        attributes=_key_values(event.attributes),
        droppedAttributesCount=event.dropped_attributes,
    )


def _link(link: Link) -> dict[str, Any]:
    return _without_defaults(
        **_ids(link.context, link.context.is_remote),
        attributes=_key_values(link.attributes),
        droppedAttributesCount=link.dropped_attributes,
    )


def _time(nanoseconds: int | None) -> str:
    return str(min(max(int(nanoseconds or 0), 0), 2**64 - 1))


def _key_values(attributes: Mapping[str, object] | None) -> list[dict[str, Any]]:
    return [{"key": str(key), "value": _value(value)} for key, value in (attributes or {}).items()]


def _value(value: object) -> dict[str, Any]:
    if isinstance(value, str):
        return {"stringValue": value}
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        if -(2**63) <= value < 2**63:
            return {"intValue": str(int(value))}
        # Python refuses to print a very long integer in decimal.
        return {"stringValue": str(value) if value.bit_length() <= 2000 else hex(value)}
    if isinstance(value, float):
        return {"doubleValue": value if math.isfinite(value) else json.dumps(value)}
    if isinstance(value, bytes):
        return {"bytesValue": base64.b64encode(value).decode()}
    if isinstance(value, Mapping):
        return {"kvlistValue": {"values": _key_values(value)}}
    if isinstance(value, Sequence):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {} if value is None else {"stringValue": str(value)}
