"""OTLP's protobuf encoding. Nothing in a request says whether it holds traces, logs or metrics."""

import base64
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1 import trace_pb2

from samespan_analysis.base.times import LATEST_NS
from samespan_analysis.ingest.conventions.fields import fill_fields, service_of
from samespan_analysis.ingest.formats.errors import FormatError
from samespan_analysis.ingest.formats.ids import span_ids
from samespan_analysis.ingest.formats.otlp import REMOTE_PARENT
from samespan_analysis.ingest.formats.scores import score_of
from samespan_analysis.model.scores import Batch
from samespan_analysis.model.spans import Event, Link, Span

_REQUEST_KINDS = (trace_pb2.Span.SPAN_KIND_SERVER, trace_pb2.Span.SPAN_KIND_CONSUMER)


def parse_request(data: bytes) -> Batch:
    """Each signal is tried in turn, and taken if all its items have a field that the others' lack."""
    for parse in (_traces, _logs, _metrics):
        with suppress(DecodeError):
            if (batch := parse(data)) is not None:
                return batch
    raise FormatError("not a valid OTLP protobuf request")


def _traces(data: bytes) -> Batch | None:
    spans = []
    for batch in trace_pb2.TracesData.FromString(data).resource_spans:
        resource = _attributes(batch.resource.attributes)
        for group in batch.scope_spans:
            for written in group.spans:
                if (len(written.trace_id), len(written.span_id)) != (16, 8):
                    return None
                spans.append(_span(written, resource, group.scope.name))
    return Batch(spans)


def _logs(data: bytes) -> Batch | None:
    scores = []
    for batch in LogsData.FromString(data).resource_logs:
        for record in (record for group in batch.scope_logs for record in group.log_records):
            time = record.time_unix_nano or record.observed_time_unix_nano
            if not (time or record.severity_number or record.event_name):
                return None
            ids = record.trace_id.hex(), record.span_id.hex()
            if score := score_of(record.event_name, *ids, _time(time), _attributes(record.attributes)):
                scores.append(score)
    return Batch([], scores)


def _metrics(data: bytes) -> Batch | None:
    groups = (
        group for batch in MetricsData.FromString(data).resource_metrics for group in batch.scope_metrics
    )
    return Batch([]) if all(m.name and m.WhichOneof("data") for g in groups for m in g.metrics) else None


def _span(written: trace_pb2.Span, resource: dict[str, Any], scope: str) -> Span:
    ids = span_ids(written.trace_id.hex(), written.span_id.hex(), written.parent_span_id.hex())
    span = Span(*ids, written.name, _time(written.start_time_unix_nano), _time(written.end_time_unix_nano))
    span.attributes = _attributes(written.attributes)
    span.resource, span.service, span.scope = resource, service_of(resource), scope
    span.is_request, span.trace_state = written.kind in _REQUEST_KINDS, written.trace_state
    span.remote_parent = written.flags & REMOTE_PARENT == REMOTE_PARENT
    if written.status.code == trace_pb2.Status.STATUS_CODE_ERROR:
        span.error, span.status_message = True, written.status.message or None
    span.events = [Event(e.name, _time(e.time_unix_nano), _attributes(e.attributes)) for e in written.events]
    span.links = [
        Link(*span_ids(link.trace_id.hex(), link.span_id.hex(), "")[:2], _attributes(link.attributes))
        for link in written.links
        if link.trace_id and link.span_id
    ]
    return fill_fields(span)


def _time(nanoseconds: int) -> int:
    if nanoseconds > LATEST_NS:
        raise FormatError("not valid trace data: a time is out of range")
    return nanoseconds


def _attributes(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: _plain(pair.value) for pair in pairs}


def _plain(value: AnyValue) -> Any:
    """As the JSON encoding gives it. Protobuf's own limit on nesting is lower than ours."""
    match value.WhichOneof("value"):
        case "array_value":
            return [_plain(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case scalar:
            return scalar and getattr(value, scalar)
