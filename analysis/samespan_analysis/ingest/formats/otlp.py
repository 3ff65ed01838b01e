"""OTLP's JSON encoding, which Tempo's export also uses below the top level."""

import codecs
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from samespan_analysis.base.limits import MAX_NESTING
from samespan_analysis.ingest.conventions.fields import fill_fields, service_of
from samespan_analysis.ingest.formats import otlp_schema as schema
from samespan_analysis.ingest.formats.errors import FormatError, TooDeepError
from samespan_analysis.ingest.formats.ids import span_ids
from samespan_analysis.ingest.formats.json_text import not_json, split_values
from samespan_analysis.ingest.formats.scores import score_of
from samespan_analysis.ingest.formats.values import joined
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.spans import Event, Link, Span

ERROR_CODES = (2, "2", "STATUS_CODE_ERROR", "Error", "ERROR")
_REQUEST_KINDS = frozenset({2, 5, "2", "5", "SPAN_KIND_SERVER", "SPAN_KIND_CONSUMER"})
_REMOTE_PARENT = 0x300
"""The flags for: it is known whether the parent is remote, and it is."""
_SIGNALS = frozenset(
    {"batches"}
    | {f"resource{signal}" for signal in ("Spans", "Logs", "Metrics", "Profiles")}
    | {f"resource_{signal}" for signal in ("spans", "logs", "metrics", "profiles")}
)


# Not strict: OTLP writes 64-bit numbers as strings.
_decoder = msgspec.json.Decoder(schema.Request, strict=False)


def parse_request(text: bytes | msgspec.Raw) -> Batch | None:
    """The quick way, for one request that is spelled as the standard has it. `None` for anything else."""
    try:
        request = _decoder.decode(text)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    return batch_of(request) if request.resource_spans or request.batches or request.resource_logs else None


def decode_request(text: bytes, reject: Callable[[str], None]) -> schema.Request:
    """One request in any spelling, as a receiver is sent it. Raises `FormatError` or `RecursionError`.

    An invalid span or log is left out, and `reject` gets the reason.
    """
    text = text.removeprefix(codecs.BOM_UTF8)
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        request = _decoder.decode(text)
        if request.resource_spans or request.resource_logs:
            return request
    try:
        value, *more = split_values(text) or [msgspec.Raw(b"{}")]
        if more:
            raise FormatError("not valid OTLP: the body has more than one JSON value")
        fields = _standard(msgspec.json.decode(value))
        with suppress(msgspec.ValidationError):
            return msgspec.convert(fields, schema.Request, strict=False)
        _drop_invalid(fields, ("resourceSpans", "scopeSpans", "spans"), schema.Span, reject)
        _drop_invalid(fields, ("resourceLogs", "scopeLogs", "logRecords"), schema.LogRecord, reject)
        return msgspec.convert(fields, schema.Request, strict=False)
    except msgspec.ValidationError as error:
        raise FormatError(f"not valid OTLP: {error}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise not_json(error, text) from None


def _drop_invalid(fields: Any, keys: Sequence[str], kind: type, reject: Callable[[str], None]) -> None:
    """From the lists that these keys lead to."""
    key, *further = keys
    if not (isinstance(fields, dict) and isinstance(items := fields.get(key), list)):
        return
    if further:
        for item in items:
            _drop_invalid(item, further, kind, reject)
        return
    fields[key] = []
    for item in items:
        try:
            msgspec.convert(item, kind, strict=False)
            fields[key].append(item)
        except msgspec.ValidationError as error:
            reject(f"not valid OTLP: {error}")


def recognizes(fields: Mapping[str, msgspec.Raw]) -> bool:
    """A request, or a span without one, as Phoenix's API lists them."""
    if "startTimeUnixNano" in fields or "start_time_unix_nano" in fields:
        return "attributes" in fields and memoryview(fields["attributes"])[0] in b"["
    return not _SIGNALS.isdisjoint(fields)


def read(objects: Sequence[msgspec.Raw]) -> Batch:
    return joined(parse_request(text) or batch_of(_loose_request(text)) for text in objects)


def _loose_request(text: msgspec.Raw) -> schema.Request:
    fields = _standard(msgspec.json.decode(text))
    if _SIGNALS.isdisjoint(fields) and "traceId" in fields:
        fields = {
            "resourceSpans": [{"resource": fields.get("resource"), "scopeSpans": [{"spans": [fields]}]}]
        }
    return msgspec.convert(fields, schema.Request, strict=False)


def _standard(value: Any) -> Any:
    """Protobuf's JSON also allows keys in snake case, and `null` for any default."""
    if isinstance(value, dict):
        return {camel_case(key): _standard(item) for key, item in value.items() if item is not None}
    return [_standard(item) for item in value] if isinstance(value, list) else value


@functools.lru_cache(maxsize=256)
def camel_case(key: str) -> str:
    return re.sub(r"_([a-z])", lambda letter: letter[1].upper(), key)


def batch_of(request: schema.Request) -> Batch:
    scores = list(_scores(request.resource_logs)) if request.resource_logs else ()
    return Batch(_spans(request.resource_spans or request.batches or ()), scores)


def _scores(batches: Sequence[schema.ResourceLogs]) -> Iterator[Score]:
    for group in (group for batch in batches for group in batch.scope_logs or ()):
        yield from filter(None, map(score_in, group.log_records or ()))


def score_in(record: schema.LogRecord) -> Score | None:
    time = record.time_unix_nano or record.observed_time_unix_nano
    return score_of(record.event_name, record.trace_id, record.span_id, time, _attributes(record.attributes))


def _spans(batches: Sequence[schema.ResourceSpans]) -> list[Span]:
    spans = []
    for batch in batches:
        resource = _attributes(batch.resource.attributes if batch.resource else None)
        service = service_of(resource)
        for group in batch.scope_spans or batch.instrumentation_library_spans or ():
            scope = (group.scope or group.instrumentation_library or schema.Origin()).name
            for written in group.spans or ():
                trace, own, parent = span_ids(written.trace_id, written.span_id, written.parent_span_id or "")
                start, end = written.start_time_unix_nano, written.end_time_unix_nano
                span = Span(trace, own, parent, written.name or "", start, end)
                span.attributes = _attributes(written.attributes)
                span.resource, span.service, span.scope = resource, service, scope
                span.is_request, span.trace_state = written.kind in _REQUEST_KINDS, written.trace_state
                span.remote_parent = written.flags & _REMOTE_PARENT == _REMOTE_PARENT
                if written.status is not None and written.status.code in ERROR_CODES:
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


def _attributes(pairs: list[schema.Pair] | None, depth: int = 0) -> dict[str, Any]:
    attributes = {}
    for pair in pairs or ():  # quicker than a comprehension, which is a call before Python 3.12
        value = pair.value
        attributes[pair.key] = value.string_value or value.int_value or _plain(value, depth)
    return attributes


def _plain(value: schema.Value, depth: int) -> Any:
    if value.array_value is not None or value.kvlist_value is not None:
        if depth >= MAX_NESTING:
            raise TooDeepError
        if value.array_value is not None:
            return [item.string_value or _plain(item, depth + 1) for item in value.array_value.values or ()]
        return _attributes((value.kvlist_value or schema.Map()).values, depth + 1)
    for scalar in (value.double_value, value.int_value, value.bool_value, value.string_value):
        if scalar is not None:
            return scalar
    return value.bytes_value
