"""Zipkin's JSON, version 2: what its page downloads, its API returns and its reporters send."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from samespan_analysis.ingest.conventions.fields import service_of
from samespan_analysis.ingest.formats.errors import NotTracesError
from samespan_analysis.ingest.formats.ids import Microseconds, any_id, span_ids
from samespan_analysis.ingest.formats.jaeger import fill_from_tags
from samespan_analysis.ingest.formats.otlp_schema import OtlpObject
from samespan_analysis.ingest.formats.values import as_object, checked, is_request
from samespan_analysis.model.scores import Batch
from samespan_analysis.model.spans import Event, Span

# All but the two ids is optional.
_OWN_KEYS = frozenset(
    {"localEndpoint", "remoteEndpoint", "parentId", "duration", "kind", "tags", "annotations"}
    | {"binaryAnnotations"}
)
# OpenTelemetry's exporters write an event as `"name":{...}`, `name: {...}` or `name|{...}|0`.
_EVENT = re.compile(r'"?([^"{|]+?)"?[:|] ?(\{.*\})(?:\|\d+)?', re.DOTALL)


class _Endpoint(OtlpObject):
    service_name: str | None = None


class _Annotation(OtlpObject):
    timestamp: Microseconds = 0
    value: str = ""


class _Span(OtlpObject):
    trace_id: str
    id: str
    parent_id: str | None = None
    name: str | None = None
    kind: str | None = None
    timestamp: Microseconds | None = None
    duration: Microseconds | None = None
    shared: bool | None = None
    local_endpoint: _Endpoint | None = None
    annotations: list[_Annotation] | None = None
    tags: dict[str, Any] | None = None
    binary_annotations: list[Any] | None = None


_decoder = msgspec.json.Decoder(_Span, strict=False)


def recognizes(fields: Mapping[str, msgspec.Raw]) -> bool:
    has_ids = "traceId" in fields and "id" in fields
    return has_ids and "attributes" not in fields and not _OWN_KEYS.isdisjoint(fields)


def read(objects: Sequence[msgspec.Raw]) -> Batch:
    written = [_decoder.decode(text) for text in objects]
    if any(span.binary_annotations for span in written):
        raise NotTracesError("this is Zipkin's version 1; export version 2")
    # The two sides of a call may share an id. The server keeps it, since its children name it.
    servers = {(span.trace_id, span.id): span for span in written if span.shared}
    for span in written:
        if not span.shared and (server := servers.get((span.trace_id, span.id))):
            span.id = server.parent_id = any_id(f"client of {span.id}", 16)
    return Batch([_span(span) for span in written])


def _span(written: _Span) -> Span:
    start = (written.timestamp or 0) * 1000
    end = 0 if not start or written.duration is None else start + written.duration * 1000
    span = Span(
        *span_ids(written.trace_id, written.id, written.parent_id or ""), written.name or "", start, end
    )
    tags = span.attributes = checked(written.tags)
    span.is_request, span.remote_parent = is_request(written.kind), bool(written.shared)
    span.events = [_event(annotation) for annotation in written.annotations or ()]
    # Zipkin puts an endpoint's name in lower case, and leaves a tag as it is.
    if service := service_of(tags) or (written.local_endpoint and written.local_endpoint.service_name):
        span.resource, span.service = {"service.name": service}, service
    # The tag marks a failure even if it is empty, and holds its message.
    if (error := tags.get("error", False)) not in (False, "false"):
        span.error, span.status_message = True, None if error in (True, "true", "") else str(error)
    return fill_from_tags(span)


def _event(annotation: _Annotation) -> Event:
    name = annotation.value
    attributes: object = None
    if len(whole := as_object(name)) == 1:  # Python's exporter writes `{"name": {...}}`
        ((name, attributes),) = whole.items()
    elif match := _EVENT.fullmatch(name):
        name, attributes = match[1], match[2]
    return Event(name, annotation.timestamp * 1000, checked(as_object(attributes)))
