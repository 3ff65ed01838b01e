"""The JSON that Jaeger's page downloads and its query API returns."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec import field

from samespan_analysis.ingest.conventions.fields import as_text, fill_fields, service_of
from samespan_analysis.ingest.formats.ids import Microseconds, span_ids
from samespan_analysis.ingest.formats.otlp_schema import OtlpObject
from samespan_analysis.ingest.formats.values import checked, is_request
from samespan_analysis.model.scores import Batch
from samespan_analysis.model.spans import Event, Link, Span


class _Tag(OtlpObject):
    key: str
    value: Any = None


class _Reference(OtlpObject):
    trace_id: str = field(name="traceID")
    span_id: str = field(name="spanID")
    ref_type: str = "CHILD_OF"


class _Log(OtlpObject):
    timestamp: Microseconds = 0
    fields: list[_Tag] | None = None


class _Process(OtlpObject):
    service_name: str = ""
    tags: list[_Tag] | None = None


class _Span(OtlpObject):
    trace_id: str = field(name="traceID")
    span_id: str = field(name="spanID")
    parent_span_id: str | None = field(name="parentSpanID", default=None)
    start_time: Microseconds = 0
    duration: Microseconds = 0
    operation_name: str = ""
    references: list[_Reference] | None = None
    tags: list[_Tag] | None = None
    logs: list[_Log] | None = None
    process_id: str = field(name="processID", default="")
    process: _Process | None = None


class _Trace(OtlpObject):
    spans: list[_Span] | None = None
    processes: dict[str, _Process] | None = None
    operation_name: str | None = None
    """Set if this is a span after all."""


_decoder = msgspec.json.Decoder(_Trace, strict=False)


def recognizes(fields: Mapping[str, msgspec.Raw]) -> bool:
    """A trace, or a span that names its own process, as Jaeger's stores keep them."""
    return ("spans" in fields and "processes" in fields) or (
        "traceID" in fields and "operationName" in fields
    )


def read(objects: Sequence[msgspec.Raw]) -> Batch:
    spans = []
    for text in objects:
        trace = _decoder.decode(text)
        resources = {name: _resource(process) for name, process in (trace.processes or {}).items()}
        is_span = trace.operation_name is not None
        for span in [msgspec.json.decode(text, type=_Span, strict=False)] if is_span else trace.spans or ():
            resource = _resource(span.process) if span.process else resources.get(span.process_id, {})
            spans.append(_span(span, resource))
    return Batch(spans)


def _span(written: _Span, resource: dict[str, Any]) -> Span:
    trace_id, span_id, parent_id = span_ids(written.trace_id, written.span_id, written.parent_span_id or "")
    start = written.start_time * 1000
    end = start and start + written.duration * 1000
    span = Span(trace_id, span_id, parent_id, written.operation_name, start, end)
    links = []
    # FOLLOWS_FROM gives the parent only if nothing else does.
    for reference in sorted(written.references or (), key=lambda one: one.ref_type != "CHILD_OF"):
        other_trace, other_span, _ = span_ids(reference.trace_id, reference.span_id, "")
        if other_trace == trace_id and span.parent_id in (None, other_span):
            span.parent_id = other_span
        else:
            links.append(Link(other_trace, other_span, {}))
    tags = span.attributes = _attributes(written.tags)
    span.links, span.events = links, [_event(log) for log in written.logs or ()]
    span.resource, span.service = resource, service_of(resource)
    span.error = as_text(tags.get("error")) == "true"
    return fill_from_tags(span)


def fill_from_tags(span: Span) -> Span:
    """Finish a span from the tags in which OpenTelemetry puts what Jaeger and Zipkin have no field for."""
    tags = span.attributes
    span.scope = as_text(tags.get("otel.scope.name", tags.get("otel.library.name")))
    span.is_request = span.is_request or is_request(tags.get("span.kind"))
    span.trace_state = as_text(tags.get("w3c.tracestate"))
    if span.error or tags.get("otel.status_code") in ("ERROR", "STATUS_CODE_ERROR"):
        span.error = True
        span.status_message = as_text(tags.get("otel.status_description")) or span.status_message
    return fill_fields(span)


def _event(log: _Log) -> Event:
    attributes = _attributes(log.fields)
    return Event(as_text(attributes.pop("event", None)), log.timestamp * 1000, attributes)


def _resource(process: _Process) -> dict[str, Any]:
    return _attributes(process.tags) | {"service.name": process.service_name}


def _attributes(tags: list[_Tag] | None) -> dict[str, Any]:
    return checked({tag.key: tag.value for tag in tags or ()})
