"""OTLP's JSON encoding, which Tempo's export also uses below the top level."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from samespan_analysis.base.limits import MAX_NESTING
from samespan_analysis.ingest.conventions.fields import fill_fields, service_of
from samespan_analysis.ingest.formats.errors import TooDeepError
from samespan_analysis.ingest.formats.ids import Nanoseconds, span_ids
from samespan_analysis.model.spans import Event, Link, Span

_ERROR_CODES = (2, "2", "STATUS_CODE_ERROR", "Error", "ERROR")


class OtlpObject(Struct, rename="camel", gc=False):
    """A JSON object with keys in camel case. Keys that it does not know are passed over."""


class _Array(OtlpObject):
    values: "list[_Value] | None" = None


class _Map(OtlpObject):
    values: "list[_Pair] | None" = None


class _Value(OtlpObject):
    string_value: str | None = None
    int_value: int | None = None
    bool_value: bool | None = None
    double_value: float | None = None
    array_value: _Array | None = None
    kvlist_value: _Map | None = None
    bytes_value: str | None = None


class _Pair(OtlpObject):
    key: str = ""
    value: _Value = field(default_factory=_Value)


class _Event(OtlpObject):
    name: str = ""
    time_unix_nano: Nanoseconds = 0
    attributes: list[_Pair] | None = None


class _Link(OtlpObject):
    trace_id: str = ""
    span_id: str = ""
    attributes: list[_Pair] | None = None


class _Status(OtlpObject):
    code: int | str = 0
    message: str | None = None


class _Span(OtlpObject):
    trace_id: str
    span_id: str
    start_time_unix_nano: Nanoseconds
    end_time_unix_nano: Nanoseconds = 0
    parent_span_id: str | None = None
    name: str | None = None
    attributes: list[_Pair] | None = None
    events: list[_Event] | None = None
    links: list[_Link] | None = None
    status: _Status | None = None


class _Origin(OtlpObject):
    name: str = ""
    attributes: list[_Pair] | None = None


class _ScopeSpans(OtlpObject):
    scope: _Origin | None = None
    instrumentation_library: _Origin | None = None
    spans: list[_Span] | None = None


class ResourceSpans(OtlpObject):
    resource: _Origin | None = None
    scope_spans: list[_ScopeSpans] | None = None
    instrumentation_library_spans: list[_ScopeSpans] | None = None


def spans_of(batches: Sequence[ResourceSpans]) -> list[Span]:
    spans = []
    for batch in batches:
        resource = _attributes(batch.resource.attributes if batch.resource else None)
        service = service_of(resource)
        for group in batch.scope_spans or batch.instrumentation_library_spans or ():
            scope = (group.scope or group.instrumentation_library or _Origin()).name
            for written in group.spans or ():
                trace, own, parent = span_ids(written.trace_id, written.span_id, written.parent_span_id or "")
                start, end = written.start_time_unix_nano, written.end_time_unix_nano
                span = Span(trace, own, parent, written.name or "", start, end if end > start else start)
                span.attributes = _attributes(written.attributes)
                span.resource, span.service, span.scope = resource, service, scope
                if written.status is not None and written.status.code in _ERROR_CODES:
                    span.error, span.status_message = True, written.status.message or None
                if written.events:
                    span.events = [
                        Event(event.name, event.time_unix_nano, _attributes(event.attributes))
                        for event in written.events
                    ]
                if written.links:
                    span.links = [
                        Link(*span_ids(link.trace_id, link.span_id, "")[:2], _attributes(link.attributes))
                        for link in written.links
                        if link.trace_id and link.span_id
                    ]
                spans.append(fill_fields(span))
    return spans


def _attributes(pairs: list[_Pair] | None, depth: int = 0) -> dict[str, Any]:
    return {
        pair.key: pair.value.string_value or pair.value.int_value or _plain(pair.value, depth)
        for pair in pairs or ()
    }


def _plain(value: _Value, depth: int) -> Any:
    if value.array_value is not None or value.kvlist_value is not None:
        if depth >= MAX_NESTING:
            raise TooDeepError
        if value.array_value is not None:
            return [item.string_value or _plain(item, depth + 1) for item in value.array_value.values or ()]
        return _attributes((value.kvlist_value or _Map()).values, depth + 1)
    for scalar in (value.double_value, value.int_value, value.bool_value, value.string_value):
        if scalar is not None:
            return scalar
    return value.bytes_value
