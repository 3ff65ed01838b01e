"""Spans as plain objects with a map of attributes.

Python's console exporter writes them, and so do any-agent, MLflow and programs that save their own spans.
Their keys differ, so each is compared without its case and underscores.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from samespan_analysis.ingest.conventions.fields import as_text, fill_fields, service_of
from samespan_analysis.ingest.formats.errors import FormatError
from samespan_analysis.ingest.formats.ids import any_id, any_parent_id
from samespan_analysis.ingest.formats.scores import finite, score_of
from samespan_analysis.ingest.formats.values import (
    Time,
    as_object,
    checked,
    is_request,
    joined,
    nanoseconds,
    unfinished,
)
from samespan_analysis.model.scores import Batch
from samespan_analysis.model.spans import Event, Link, Span

_STARTS = ("starttime", "starttimeunixnano", "starttimens", "start")
_ENDS = ("endtime", "endtimeunixnano", "endtimens", "end")
_DURATION_UNITS = {"durationns": 1, "durationus": 10**3, "durationms": 10**6}
_OK = ("1", "OK", "STATUS_CODE_OK")
_CONTEXTS = ("context", "spancontext")
# The console exporter prints a trace state as a list of these.
_TRACE_STATE_ENTRY = re.compile(r"\{key=(.*?), value=(.*?)\}")

Fields = dict[str, Any]


def recognizes(fields: Mapping[str, msgspec.Raw]) -> bool:
    keys = _normal(fields)
    if _is_log(keys):
        return True
    if not any(key in keys for key in _STARTS):
        return False
    if context := _first(keys, *_CONTEXTS):
        keys |= _normal(msgspec.json.decode(context))
    return "traceid" in keys and ("spanid" in keys or ("id" in keys and "attributes" in keys))


def read(objects: Sequence[msgspec.Raw]) -> Batch:
    rows = (_normal(msgspec.json.decode(text)) for text in objects)
    return joined(_log(fields) if _is_log(fields) else Batch([span_of(fields)]) for fields in rows)


def span_of(written: Fields) -> Span:
    fields = _normal(written)
    context = fields | _normal(_first(fields, *_CONTEXTS))
    parent = _first(fields, "parentspanid", "parentid", "parent", "parentspancontext")
    parent = _normal(parent) if isinstance(parent, dict) else {"spanid": parent}
    parent_id = any_parent_id(_id(parent.get("spanid") or ""))
    start, end = _times(fields)
    span = Span(*_ids(context), parent_id, as_text(fields.get("name")), start, end)
    span.attributes = _attributes(_first(fields, "attributes", "spanattributes"))
    span.is_request = is_request(_first(fields, "kind", "spankind"))
    span.remote_parent = _first(parent, "isremote", "remote") is True
    span.trace_state = _trace_state(context.get("tracestate"))
    resource = as_object(_first(fields, "resource", "resourceattributes"))
    span.resource = _attributes(resource.get("attributes", resource))
    span.service = service_of(span.resource) or as_text(fields.get("servicename")) or None
    scope = _first(fields, "instrumentationscope", "instrumentationlibrary", "scope", "scopename")
    span.scope = as_text(scope.get("name") if isinstance(scope, dict) else scope)

    status = fields.get("status")
    status = _normal(status) if isinstance(status, dict) else fields
    code = as_text(_first(status, "statuscode", "code", "status"))
    if code == "2" or code.upper().endswith("ERROR"):
        span.error = True
        span.status_message = as_text(_first(status, "description", "message", "statusmessage")) or None
    span.events = [
        Event(
            as_text(event.get("name")),
            _time(_first(event, "timestamp", "time", "timeunixnano")),
            _attributes(event.get("attributes")),
        )
        for event in _objects(fields.get("events"))
    ]
    span.links = [
        Link(*_ids(link | _normal(_first(link, *_CONTEXTS))), _attributes(link.get("attributes")))
        for link in _objects(fields.get("links"))
    ]
    fill_fields(span)
    is_open = not end and code.upper() not in _OK and any(key in fields for key in _ENDS)
    return unfinished(span) if is_open else span


def _is_log(fields: Fields) -> bool:
    """The console exporter prints log records among the spans."""
    return "body" in fields and "severitynumber" in fields and "traceid" in fields


def _log(fields: Fields) -> Batch:
    trace, span = (as_text(fields.get(key)).removeprefix("0x") for key in ("traceid", "spanid"))
    time = _time(_first(fields, "timestamp", "observedtimestamp"))
    score = score_of(as_text(fields.get("eventname")), trace, span, time, as_object(fields.get("attributes")))
    return Batch([], [score] if score else [])


def _ids(context: Fields) -> tuple[str, str]:
    return any_id(_id(context.get("traceid")), 32), any_id(_id(_first(context, "spanid", "id")), 16)


def _id(value: object) -> str | int:
    if not isinstance(value, str | int):
        raise FormatError("not valid trace data: an id is missing, or is neither text nor a whole number")
    return value


def _times(fields: Fields) -> tuple[int, int]:
    start, end = _time(_first(fields, *_STARTS)), _time(_first(fields, *_ENDS))
    for key, unit in _DURATION_UNITS.items():
        length = finite(fields.get(key))
        if start and not end and length is not None and 0 <= length * unit < 1e18:
            end = _time((0, start + round(length * unit)))
    return start, end


def _time(value: object) -> int:
    return nanoseconds(msgspec.convert(value, Time))


def _attributes(value: object) -> Fields:
    attributes = as_object(value)
    if not attributes and value not in (None, "", "{}", {}, []):
        raise FormatError("not valid trace data: `attributes` is not an object")
    return checked(attributes)


def _trace_state(value: object) -> str:
    if isinstance(value, dict):
        entries = list(as_object(value.get("entries", value)).items())
    elif isinstance(value, str) and value.startswith("["):
        entries = _TRACE_STATE_ENTRY.findall(value)
    else:
        return as_text(value)
    return ",".join(f"{key}={entry}" for key, entry in entries)


def _objects(value: object) -> list[Fields]:
    return [_normal(item) for item in msgspec.convert(value, list[Fields] | None) or ()]


def _first(fields: Fields, *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _normal(fields: object) -> Fields:
    if not isinstance(fields, Mapping):
        return {}
    return {key.replace("_", "").lower(): value for key, value in fields.items()}
