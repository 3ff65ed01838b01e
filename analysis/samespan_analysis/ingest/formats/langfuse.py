"""Langfuse's observations and scores: from its page's downloads and exports, its API, or blob storage.

The exports to blob storage, and its Python client's objects, have the same keys in snake case. An observation
gets the attributes with which Langfuse's SDK would have sent it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from samespan_analysis.ingest.conventions.fields import as_text, fill_fields, service_of
from samespan_analysis.ingest.formats.errors import NotTracesError
from samespan_analysis.ingest.formats.ids import any_id, any_parent_id
from samespan_analysis.ingest.formats.otlp import camel_case
from samespan_analysis.ingest.formats.otlp_schema import OtlpObject
from samespan_analysis.ingest.formats.scores import finite
from samespan_analysis.ingest.formats.values import Time, as_object, checked, joined, nanoseconds, unfinished
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.spans import Span

_NO_OBSERVATIONS = "these are Langfuse's traces without their observations; export the observations"

Fields = dict[str, Any]


class _Observation(OtlpObject):
    id: str
    type: str
    start_time: Time
    end_time: Time = None
    completion_start_time: Time = None
    trace_id: str | None = None
    parent_observation_id: str | None = None
    name: str | None = None
    level: str | None = None
    status_message: str | None = None
    session_id: str | None = None
    user_id: str | None = None
    model: str | None = None
    provided_model_name: str | None = None
    usage_details: Any = None
    usage: Fields | None = None
    input: Any = None
    output: Any = None
    metadata: Any = None


class _Score(OtlpObject):
    name: str
    timestamp: Time = None
    trace_id: str | None = None
    observation_id: str | None = None
    data_type: str | None = None
    value: Any = None
    string_value: str | None = None
    comment: str | None = None


def recognizes(fields: Mapping[str, msgspec.Raw]) -> bool:
    return _kind(_camel(fields)) is not None


def read(objects: Sequence[msgspec.Raw]) -> Batch:
    return joined(_read(_camel(msgspec.json.decode(text))) for text in objects)


def _kind(fields: Fields) -> str | None:
    if "observations" in fields and not fields.keys().isdisjoint(("trace", "scores", "timestamp")):
        return "trace"
    if "id" not in fields or "attributes" in fields or "spanId" in fields:
        return None
    if "traceId" in fields:
        if "startTime" in fields and "type" in fields:
            return "observation"
        return "score" if "dataType" in fields and "name" in fields else None
    return "trace" if {"timestamp", "sessionId", "userId", "tags"} <= fields.keys() else None


def _read(fields: Fields) -> Batch:
    match _kind(fields):
        case "observation":
            return Batch([_span(fields, {})])
        case "score":
            return Batch([], _scores([fields]))
    # The page's download has the observations beside the trace, or without it. The API has them in it.
    trace = _camel(as_object(fields.get("trace"))) or fields
    observations = fields.get("observations")
    if not isinstance(observations, list) or any(isinstance(one, str) for one in observations):
        raise NotTracesError(_NO_OBSERVATIONS)
    listed = [_camel(one) if isinstance(one, dict) else {} for one in observations]
    if listed and not any("startTime" in one for one in listed):
        raise NotTracesError
    spans = [_span(one, trace) for one in listed]
    scores = trace.get("scores") or fields.get("scores")
    return Batch(
        spans, _scores([one for one in scores if isinstance(one, dict)]) if isinstance(scores, list) else ()
    )


def _span(fields: Fields, trace: Fields) -> Span:
    written = msgspec.convert(fields, _Observation)
    trace_id = written.trace_id or as_text(trace.get("id")) or written.id
    start = nanoseconds(written.start_time)
    end = nanoseconds(written.end_time) or (start if written.type == "EVENT" else 0)
    parent = any_parent_id(written.parent_observation_id)
    span = Span(any_id(trace_id, 32), any_id(written.id, 16), parent, written.name or "", start, end)

    # What came over OTLP keeps its attributes, resource and scope in the metadata.
    metadata = dict(as_object(written.metadata))
    sent, resource, scope = (_take(metadata, key) for key in ("attributes", "resourceAttributes", "scope"))
    own = {
        "type": written.type.lower(),
        "model.name": written.model or written.provided_model_name or None,
        "usage_details": _counts(written.usage_details) or _older_usage(written.usage or {}) or None,
        "completion_start_time": written.completion_start_time,
        "input": None if written.input == "" else written.input,
        "output": None if written.output == "" else written.output,
    } | {f"metadata.{key}": value for key, value in metadata.items()}
    span.attributes = checked(
        {f"langfuse.observation.{key}": value for key, value in own.items()}
        | {
            "langfuse.trace.id": None if trace_id == span.trace_id else trace_id,
            "session.id": written.session_id or trace.get("sessionId"),
            "user.id": written.user_id or trace.get("userId"),
        }
        | sent
    )
    span.resource, span.service, span.scope = (
        checked(resource),
        service_of(resource),
        as_text(scope.get("name")),
    )
    if written.level == "ERROR":
        span.error, span.status_message = True, written.status_message or None
    fill_fields(span)
    # Programs often log an answer and never set the end.
    return span if end or own["output"] is not None or span.output_tokens else unfinished(span)


def _take(metadata: Fields, name: str) -> Fields:
    """Remove an object from the metadata, where it is whole, JSON text, or spread over dotted keys."""
    dotted = [key for key in metadata if key.startswith(f"{name}.")]
    whole = as_object(metadata.get(name)) and as_object(metadata.pop(name))
    return whole | {key.removeprefix(f"{name}."): metadata.pop(key) for key in dotted}


def _counts(usage: object) -> Fields:
    """ClickHouse, from which the exports to blob storage come, can write a 64-bit number as text."""
    return {
        key: int(count) if isinstance(count, str) and count.isdecimal() and len(count) < 20 else count
        for key, count in as_object(usage).items()
    }


def _older_usage(usage: Fields) -> Fields:
    if usage.get("unit") not in (None, "TOKENS"):
        return {}
    return {key: usage[key] for key in ("input", "output") if usage.get(key)}


def _scores(objects: list[Fields]) -> list[Score]:
    """Those of traces and observations. A score of a session or a data set's run has no trace."""
    scores = []
    for written in (msgspec.convert(_camel(fields), _Score) for fields in objects):
        is_label = written.data_type == "CATEGORICAL"
        is_number = written.data_type in ("NUMERIC", "BOOLEAN", None)
        value = finite(written.value) if is_number else None
        label = (written.string_value or as_text(written.value)) if is_label else None
        if written.trace_id and (value is not None or label):
            ids = any_id(written.trace_id, 32), any_parent_id(written.observation_id)
            time = nanoseconds(written.timestamp)
            scores.append(Score(*ids, written.name, time, value, label, written.comment or None))
    return scores


def _camel(fields: Mapping[str, Any]) -> Fields:
    return {camel_case(key): value for key, value in fields.items()}
