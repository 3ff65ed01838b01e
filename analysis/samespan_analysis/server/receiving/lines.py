"""A request's spans and scores as lines of the stored format, which every command can read."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from opentelemetry.proto.trace.v1 import trace_pb2

from samespan_analysis.base import limits
from samespan_analysis.base.times import LATEST_NS
from samespan_analysis.ingest.formats import otlp
from samespan_analysis.ingest.formats.documents import parse_document
from samespan_analysis.ingest.formats.errors import FormatError
from samespan_analysis.ingest.formats.ids import span_ids
from samespan_analysis.ingest.formats.otlp_protobuf import latest_time
from samespan_analysis.ingest.formats.otlp_schema import (
    Link,
    LogRecord,
    Origin,
    OtlpObject,
    Request,
    ResourceLogs,
    ResourceSpans,
    ScopeLogs,
    ScopeSpans,
    Span,
)
from samespan_analysis.ingest.formats.scores import EVENT_NAME
from samespan_analysis.server.receiving.protocol import RequestTooLargeError
from samespan_core.export.otlp_json import END_OF_LINE, Line, pack_lines, without_line_breaks

# Within a JSON string a quote has a backslash before it, so these match only keys.
_WIDE_NUMBERS = [re.compile(rb'(%b":)(-?[0-9]+)' % key) for key in (b"intValue", b"UnixNano")]
_ODD_NUMBER = re.compile(rb'"doubleValue":null|"intValue":-?[0-9]{19}')
_KINDS = dict(trace_pb2.Span.SpanKind.items())
_CODES = dict(trace_pb2.Status.StatusCode.items()) | {
    str(spelling): trace_pb2.Status.STATUS_CODE_ERROR for spelling in otlp.ERROR_CODES
}
_encoder = msgspec.json.Encoder()


def encode_request(request: Request, line_bytes: int, reject: Callable[[str], None]) -> list[Line]:
    """`reject` gets a reason for each span or score that is left out. Logs that are no scores are dropped.

    Raises `FormatError` if a value is nested too deeply, or a line would be too long to read.
    """
    lines: list[Line] = []
    for outline, items in _groups(request):
        records = []
        for item in items:
            try:
                if _standardize(item):
                    records.append(_json(item))
            except FormatError as error:
                reject(str(error))
        if records:
            prefix = _json(outline).removesuffix(END_OF_LINE.rstrip())
            # Each line repeats the resource, so a large one must not leave room for only one span.
            lines.extend(pack_lines(prefix, records, max(line_bytes, 2 * len(prefix))))
            if any(text.count(b'"values":') >= limits.MAX_NESTING for text in (prefix, *records)):
                parse_document(prefix + b",".join(records) + END_OF_LINE)
    # As JSON, text can be six times as long as it was sent. The other half is room for a file's other lines.
    if any(len(line.data) > limits.MAX_DOCUMENT_BYTES // 2 for line in lines):
        raise RequestTooLargeError
    return lines


def _groups(request: Request) -> Iterator[tuple[Request, Sequence[Span | LogRecord]]]:
    """For each resource and scope, a request that has them and an empty list, and that list's items."""
    for spans in request.resource_spans or ():
        for group in spans.scope_spans or spans.instrumentation_library_spans or ():
            scope = ScopeSpans(group.scope or group.instrumentation_library, None, group.schema_url, [])
            resource = ResourceSpans(_resource(spans.resource), spans.schema_url, [scope])
            yield Request(resource_spans=[resource]), group.spans or ()
    for logs in request.resource_logs or ():
        for records in logs.scope_logs or ():
            scopes = [ScopeLogs(records.scope, records.schema_url, [])]
            outline = Request(resource_logs=[ResourceLogs(_resource(logs.resource), logs.schema_url, scopes)])
            yield outline, records.log_records or ()


def _resource(resource: Origin | None) -> Origin:
    return Origin(attributes=(resource and resource.attributes) or [])


def _standardize(item: Span | LogRecord) -> bool:
    """Spell its ids and enums in the one way. False if it is of no use; `FormatError` if it is invalid."""
    if isinstance(item, LogRecord):
        if (score := otlp.score_in(item)) is None:
            return False
        item.trace_id, item.span_id, item.event_name = score.trace_id, score.span_id or "", EVENT_NAME
    else:
        # A file's reader pads a short id, which for a sender would hide a fault.
        if len(item.trace_id) not in (32, 24) or len(item.span_id) not in (16, 12):
            raise FormatError("a trace id must have 16 bytes, and a span id 8")
        item.trace_id, item.span_id, item.parent_span_id = span_ids(
            item.trace_id, item.span_id, item.parent_span_id or ""
        )
        if not (item.trace_id.strip("0") and item.span_id.strip("0")):
            raise FormatError("an id is all zeros")
        item.kind = _number(item.kind, _KINDS)
        if item.status:
            item.status.code = _number(item.status.code, _CODES)
        if links := item.links:
            item.links = list(filter(_standardize_link, links)) or None
            item.dropped_links_count += len(links) - len(item.links or ())
    if latest_time(item) > LATEST_NS:
        raise FormatError("a time is out of range")
    return True


def _standardize_link(link: Link) -> bool:
    try:
        link.trace_id, link.span_id, _ = span_ids(link.trace_id, link.span_id, "")
    except FormatError:
        return False
    return True


def _number(value: int | str, names: Mapping[str, int]) -> int:
    if isinstance(value, int):
        return value
    return int(value) if re.fullmatch("[0-9]", value) else names.get(value, 0)


def _json(message: OtlpObject) -> bytes:
    text = _encoder.encode(message)
    if _ODD_NUMBER.search(text):
        text = _encoder.encode(_spelled_out(msgspec.to_builtins(message)))
    for pattern in _WIDE_NUMBERS:
        text = pattern.sub(_quote_number, text)
    return without_line_breaks(text)


def _quote_number(match: re.Match[bytes]) -> bytes:
    return b'%b"%b"' % match.groups()


def _spelled_out(value: Any) -> Any:
    """With text for the numbers that JSON or OTLP lack."""
    if isinstance(value, dict):
        if not -(2**63) <= value.get("intValue", 0) < 2**63:
            return {"stringValue": str(value["intValue"])}
        return {key: _spelled_out(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_spelled_out, value))
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value
