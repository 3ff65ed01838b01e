"""OTLP's protobuf encoding, turned into the messages that its JSON gives."""

import base64
from collections.abc import Iterable, Iterator
from contextlib import suppress

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from samespan_analysis.base.times import LATEST_NS
from samespan_analysis.ingest.formats import otlp
from samespan_analysis.ingest.formats import otlp_schema as schema
from samespan_analysis.ingest.formats.errors import FormatError
from samespan_analysis.ingest.formats.otlp_schema import Pair, Value
from samespan_analysis.model.scores import Batch


def parse_request(data: bytes) -> Batch:
    """Each signal is tried in turn, and taken if all its items have a field that the others' lack."""
    with suppress(DecodeError):
        traces = trace_pb2.TracesData.FromString(data)
        spans = [span for one in traces.resource_spans for group in one.scope_spans for span in group.spans]
        if all((len(span.trace_id), len(span.span_id)) == (16, 8) for span in spans):
            return _batch(of_traces(traces))
    with suppress(DecodeError):
        logs = logs_pb2.LogsData.FromString(data)
        records = [log for one in logs.resource_logs for group in one.scope_logs for log in group.log_records]
        if all(
            r.time_unix_nano or r.observed_time_unix_nano or r.severity_number or r.event_name
            for r in records
        ):
            return _batch(of_logs(logs))
    with suppress(DecodeError):
        groups = [
            group for one in MetricsData.FromString(data).resource_metrics for group in one.scope_metrics
        ]
        if all(metric.name and metric.WhichOneof("data") for group in groups for metric in group.metrics):
            return Batch([])
    raise FormatError("not a valid OTLP protobuf request")


def of_traces(traces: trace_pb2.TracesData) -> schema.Request:
    """Its ids and times are not checked."""
    resources = [
        schema.ResourceSpans(
            _resource(one.resource),
            one.schema_url,
            [
                schema.ScopeSpans(_scope(group.scope), None, group.schema_url, list(map(_span, group.spans)))
                for group in one.scope_spans
            ],
        )
        for one in traces.resource_spans
    ]
    return schema.Request(resource_spans=resources)


def of_logs(logs: logs_pb2.LogsData) -> schema.Request:
    """Its ids and times are not checked."""
    resources = [
        schema.ResourceLogs(
            _resource(one.resource),
            one.schema_url,
            [
                schema.ScopeLogs(_scope(group.scope), group.schema_url, list(map(_log, group.log_records)))
                for group in one.scope_logs
            ],
        )
        for one in logs.resource_logs
    ]
    return schema.Request(resource_logs=resources)


def latest_time(item: schema.Span | schema.LogRecord) -> int:
    if isinstance(item, schema.LogRecord):
        return max(item.time_unix_nano, item.observed_time_unix_nano)
    events = [event.time_unix_nano for event in item.events] if item.events else ()
    return max(item.start_time_unix_nano, item.end_time_unix_nano, *events)


def _batch(request: schema.Request) -> Batch:
    if any(latest_time(item) > LATEST_NS for item in _items(request)):
        raise FormatError("not valid trace data: a time is out of range")
    return otlp.batch_of(request)


def _items(request: schema.Request) -> Iterator[schema.Span | schema.LogRecord]:
    for spans in request.resource_spans or ():
        yield from (span for group in spans.scope_spans or () for span in group.spans or ())
    for logs in request.resource_logs or ():
        yield from (log for group in logs.scope_logs or () for log in group.log_records or ())


def _resource(resource: Resource) -> schema.Origin:
    return schema.Origin(attributes=_pairs(resource.attributes))


def _scope(scope: InstrumentationScope) -> schema.Origin:
    return schema.Origin(scope.name, scope.version, _pairs(scope.attributes))


def _span(span: trace_pb2.Span) -> schema.Span:
    status = span.status
    return schema.Span(
        span.trace_id.hex(),
        span.span_id.hex(),
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        span.parent_span_id.hex() or None,
        span.name,
        span.kind,
        span.flags,
        span.trace_state,
        _pairs(span.attributes),
        list(map(_event, span.events)) or None,
        list(map(_link, span.links)) or None,
        schema.Status(status.code, status.message or None),
        span.dropped_attributes_count,
        span.dropped_events_count,
        span.dropped_links_count,
    )


def _event(event: trace_pb2.Span.Event) -> schema.Event:
    return schema.Event(
        event.name, event.time_unix_nano, _pairs(event.attributes), event.dropped_attributes_count
    )


def _link(link: trace_pb2.Span.Link) -> schema.Link:
    ids, pairs = (link.trace_id.hex(), link.span_id.hex()), _pairs(link.attributes)
    return schema.Link(*ids, link.trace_state, link.flags, pairs, link.dropped_attributes_count)


def _log(log: logs_pb2.LogRecord) -> schema.LogRecord:
    ids, times = (log.trace_id.hex(), log.span_id.hex()), (log.time_unix_nano, log.observed_time_unix_nano)
    return schema.LogRecord(*ids, *times, log.event_name, _pairs(log.attributes))


def _pairs(pairs: Iterable[KeyValue]) -> list[Pair] | None:
    # Most values are text, and this spares them a call.
    return [
        Pair(pair.key, Value(text) if (text := (value := pair.value).string_value) else _value(value))
        for pair in pairs
    ] or None


def _value(value: AnyValue) -> Value:
    """Protobuf's own limit on nesting is lower than ours."""
    match value.WhichOneof("value"):
        case "int_value":
            return Value(None, value.int_value)
        case "string_value" | "bool_value" | "double_value" as kind:
            return Value(**{kind: getattr(value, kind)})
        case "array_value":
            return Value(array_value=schema.Array(list(map(_value, value.array_value.values))))
        case "kvlist_value":
            return Value(kvlist_value=schema.Map(_pairs(value.kvlist_value.values)))
        case "bytes_value":
            return Value(bytes_value=base64.b64encode(value.bytes_value).decode())
    return Value()
