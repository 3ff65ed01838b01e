"""The JSON that Jaeger's page downloads and its query API returns."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import field

from samespan_analysis.base.limits import too_deep
from samespan_analysis.ingest.conventions.fields import as_text, fill_fields, service_of
from samespan_analysis.ingest.formats.errors import TooDeepError
from samespan_analysis.ingest.formats.ids import Microseconds, span_ids
from samespan_analysis.ingest.formats.otlp import OtlpObject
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


class Process(OtlpObject):
    service_name: str = ""
    tags: list[_Tag] | None = None


class JaegerSpan(OtlpObject):
    trace_id: str = field(name="traceID")
    span_id: str = field(name="spanID")
    start_time: Microseconds
    duration: Microseconds = 0
    operation_name: str = ""
    references: list[_Reference] | None = None
    tags: list[_Tag] | None = None
    logs: list[_Log] | None = None
    process_id: str = field(name="processID", default="")
    process: Process | None = None


def spans_of(spans: Sequence[JaegerSpan], processes: Mapping[str, Process]) -> list[Span]:
    resources = {name: _resource(process) for name, process in processes.items()}
    return [
        _span(span, _resource(span.process) if span.process else resources.get(span.process_id, {}))
        for span in spans
    ]


def _span(written: JaegerSpan, resource: dict[str, Any]) -> Span:
    trace_id, span_id, _ = span_ids(written.trace_id, written.span_id, "")
    start = written.start_time * 1000
    span = Span(trace_id, span_id, None, written.operation_name, start, start + written.duration * 1000)
    links = []
    for reference in written.references or ():
        other_trace, other_span, _ = span_ids(reference.trace_id, reference.span_id, "")
        if reference.ref_type == "CHILD_OF" and other_trace == trace_id and span.parent_id is None:
            span.parent_id = other_span
        else:
            links.append(Link(other_trace, other_span, {}))
    tags = span.attributes = _attributes(written.tags)
    span.links, span.events = links, [_event(log) for log in written.logs or ()]
    span.resource, span.service = resource, service_of(resource)
    span.scope = as_text(tags.get("otel.scope.name", tags.get("otel.library.name")))
    if as_text(tags.get("error")) == "true" or tags.get("otel.status_code") == "ERROR":
        span.error, span.status_message = True, as_text(tags.get("otel.status_description")) or None
    return fill_fields(span)


def _event(log: _Log) -> Event:
    attributes = _attributes(log.fields)
    return Event(as_text(attributes.pop("event", None)), log.timestamp * 1000, attributes)


def _resource(process: Process) -> dict[str, Any]:
    return _attributes(process.tags) | {"service.name": process.service_name}


def _attributes(tags: list[_Tag] | None) -> dict[str, Any]:
    if any(isinstance(tag.value, list | dict) and too_deep(tag.value) for tag in tags or ()):
        raise TooDeepError
    return {tag.key: tag.value for tag in tags or ()}
