"""Whole spans and scores, with their content, from the Collector's tables."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from samespan_analysis.ingest.conventions.fields import fill_fields
from samespan_analysis.model.spans import Event, Link, Span
from samespan_analysis.store.clickhouse.fields import IS_ERROR, IS_REQUEST

# The Collector stores every value as text. These are the ones that rules and `diff` read as more than that.
_NOT_TEXT = frozenset(
    {"samespan.cache.hit", "samespan.content.truncated"}
    | {f"gen_ai.request.{name}" for name in ("max_tokens", "seed", "temperature", "top_p")}
)

SPAN_COLUMNS = f"""
    TraceId, SpanId, ParentSpanId, SpanName, toUnixTimestamp64Nano(Timestamp), Duration,
    {IS_ERROR}, StatusMessage, ServiceName, ScopeName, {IS_REQUEST}, TraceState,
    SpanAttributes, ResourceAttributes,
    `Events.Name`, arrayMap(time -> toUnixTimestamp64Nano(time), `Events.Timestamp`), `Events.Attributes`,
    `Links.TraceId`, `Links.SpanId`, `Links.Attributes`"""
"""What `whole_span` takes."""
SPAN_BYTES = "byteSize(SpanAttributes, ResourceAttributes, `Events.Attributes`)"

SCORE_COLUMNS = """
    toString(TraceId), if(match(SpanId, '[^0]'), toString(SpanId), NULL),
    LogAttributes['gen_ai.evaluation.name'], toUnixTimestamp64Nano(Timestamp), score_value, score_label"""
"""The first fields of a `Score`, from `SCORES`."""
EXPLANATION = "nullIf(LogAttributes['gen_ai.evaluation.explanation'], '')"
# Older tables have no column for an event's name, so a score is known by its attributes.
SCORES = """(
    SELECT TraceId, SpanId, Timestamp, LogAttributes,
        transform(LogAttributes['gen_ai.evaluation.score.value'], ['true', 'false'], ['1', '0']) AS written,
        if(isFinite(toFloat64OrNull(written)), toFloat64OrNull(written), NULL) AS score_value,
        nullIf(LogAttributes['gen_ai.evaluation.score.label'], '') AS score_label
    FROM $logs WHERE LogAttributes['gen_ai.evaluation.name'] != '' AND match(TraceId, '[^0]')
        AND (score_value IS NOT NULL OR score_label IS NOT NULL))"""


def whole_span(row: Sequence[Any]) -> Span:
    trace_id, span_id, parent_id, name, start, duration, error, message, service, scope, *rest = row
    is_request, trace_state, *rest = rest
    end = (start + duration) % 2**64  # the Collector's duration wraps round if the end is unset
    span = Span(trace_id, span_id, parent_id if parent_id.strip("0") else None, name, start, end)
    span.is_request, span.trace_state = bool(is_request), trace_state
    span.error, span.status_message = bool(error), (error and message) or None
    span.service, span.scope, span.attributes, span.resource = service or None, scope, rest[0], rest[1]
    for key in _NOT_TEXT.intersection(span.attributes):
        with suppress(msgspec.DecodeError):
            span.attributes[key] = msgspec.json.decode(span.attributes[key], type=bool | int | float)
    span.events = [Event(*event) for event in zip(*rest[2:5], strict=True)]
    span.links = [Link(*link) for link in zip(*rest[5:8], strict=True)]
    return fill_fields(span)
