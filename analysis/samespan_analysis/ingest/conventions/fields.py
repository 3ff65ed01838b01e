"""Fills in a span's typed fields from its attributes. It runs for every span, so the usual case is quick."""

import functools
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec

from samespan_analysis.ingest.conventions import names
from samespan_analysis.ingest.conventions.values import as_text, attribute_of, read_fields
from samespan_analysis.ingest.conventions.vocabularies import LIFETIME_PREFIX
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS, Span

__all__ = ["as_text", "fill_fields", "service_of"]

_Count = Annotated[int, msgspec.Meta(ge=0, lt=10**12)] | None
_Number = Annotated[float, msgspec.Meta(ge=0, lt=10**9)] | None
_Text = Annotated[str, msgspec.Meta(min_length=1)] | None
_RENAME = {field: attribute_of(keys[0]) for field, keys in names.KEYS.items()}
_RENAME |= {"session_id": "session.id", "other_tier": "samespan.service_tier"}
_NAME_PREFIX = re.compile(names.NAME_PREFIX_PATTERN)
_THRESHOLD, _TIME = re.compile(names.THRESHOLD_PATTERN), re.compile(names.TIME_PATTERN)
_EPOCH = datetime.fromtimestamp(0, UTC)


class _OwnFields(msgspec.Struct, rename=_RENAME, gc=False):
    """The fields that our own spans have, which msgspec reads in one call."""

    operation: _Text = None
    error_type: _Text = None
    outcome: _Text = None
    framework: _Text = None
    session: _Text = None
    session_id: _Text = None
    user: _Text = None
    agent: _Text = None
    provider: _Text = None
    request_model: _Text = None
    response_model: _Text = None
    response_id: _Text = None
    host: _Text = None
    service_tier: _Text = None
    other_tier: _Text = None
    tool: _Text = None
    tool_call_id: _Text = None
    input_tokens: _Count = None
    output_tokens: _Count = None
    cache_read_tokens: _Count = None
    cache_write_tokens: _Count = None
    first_chunk_s: _Number = None
    chance: _Number = None
    sampling_rate: _Number = None


_OWN_FIELDS = _OwnFields.__struct_fields__
_UNUSUAL_KEYS = frozenset(attribute_of(key) for keys in names.KEYS.values() for key in keys) - {
    _RENAME[field] for field in _OWN_FIELDS
}
_NOTHING: Mapping[str, Any] = {}


def fill_fields(span: Span) -> Span:
    """The span must have its times as written, and its scope, status, events and trace state."""
    if not 0 < span.start_ns <= span.end_ns:
        span.timed = span.start_ns > 0 and span.end_ns > 0
        span.start_ns = span.end_ns = span.start_ns or span.end_ns
    attributes, found, more = span.attributes, None, _NOTHING
    if _UNUSUAL_KEYS.isdisjoint(attributes):
        try:  # noqa: SIM105 (`suppress` is slower)
            found = msgspec.convert(attributes, _OwnFields)
        except msgspec.ValidationError:
            pass
    if found is None:
        more = read_fields(attributes)
        found = _OwnFields(*map(more.get, _OWN_FIELDS))

    if found.operation:
        kind = span.kind = names.KINDS.get(found.operation, "other")
    else:
        kind = span.kind = "model" if found.request_model else "other"
    span.session = found.session or found.session_id
    span.user = found.user
    span.framework = found.framework or _framework_of(span.scope)
    span.error_type = found.error_type or (_raised(span) if span.error else None)
    if found.outcome in names.OUTCOMES:
        span.outcome = found.outcome
    if found.chance or span.trace_state:
        span.chance = _chance(found.chance, span.trace_state)
        span.sampling_rate = found.sampling_rate if span.chance else None
    span.provider = found.provider
    span.model = found.request_model or found.response_model
    span.response_model = found.response_model
    if found.input_tokens is not None or found.output_tokens is not None:
        _fill_usage(span, found, more)
    if more:
        _fill_unmarked_ending(span, found, more.get("finish_reason") or "")
    if kind == "other":
        if found.operation in names.CHAINS:
            span.chain, span.nested = True, _is_node(attributes)
        return span

    span.agent = found.agent
    if kind in MODEL_KINDS:
        _fill_model_call(span, found, more)
    elif kind == "tool":
        span.tool = found.tool or _NAME_PREFIX.sub("", span.name) or None
        span.tool_call_id = found.tool_call_id
    else:
        if kind == "agent" and not span.agent:
            span.agent = _NAME_PREFIX.sub("", span.name) or None
        if kind in AGENT_KINDS and (span.scope != names.OWN_SCOPE or names.NESTED in attributes):
            span.nested = as_text(attributes.get(names.NESTED)) == "true" or _is_node(attributes)
    return span


def service_of(resource: Mapping[str, Any]) -> str | None:
    return as_text(resource.get("service.name")) or None


def _is_node(attributes: Mapping[str, Any]) -> bool:
    texts = ((as_text(attributes.get(key)), part) for key, part in names.NODE_MARKS.items())
    return any(text and part in text for text, part in texts)


def _fill_unmarked_ending(span: Span, found: _OwnFields, finish_reason: str) -> None:
    """The Vercel AI SDK sets no status on a stream that fails midway or is aborted."""
    says_nothing = span.status == "ok" and found.input_tokens is None and found.output_tokens is None
    if finish_reason == "error":
        span.error = True
    elif says_nothing and found.operation == names.STREAMED_TURN and finish_reason in names.NO_FINISH:
        span.outcome = "cancelled"


def _fill_usage(span: Span, found: _OwnFields, more: Mapping[str, Any]) -> None:
    tokens_in, tokens_out = found.input_tokens, found.output_tokens
    read = span.cache_read_tokens = found.cache_read_tokens
    written = span.cache_write_tokens = found.cache_write_tokens
    if (read or written) and tokens_in is not None:
        cached = (read or 0) + (written or 0)
        if (
            cached > tokens_in
            or span.scope in names.SCOPES_WITHOUT_CACHED_INPUT
            or more.get("uncached_tokens") == tokens_in
            or more.get("total_tokens") == tokens_in + cached + (tokens_out or 0)
        ):
            tokens_in += cached
    # No request is empty. Other tools write 0 where the provider gave no usage.
    if not tokens_in and span.scope != names.OWN_SCOPE and not (span.error and span.kind in MODEL_KINDS):
        tokens_in, tokens_out = None, tokens_out or None
    span.input_tokens, span.output_tokens = tokens_in, tokens_out
    span.host, span.service_tier = found.host, found.service_tier or found.other_tier

    attributes = span.attributes
    if names.MIXED_MODELS in attributes:
        span.unpriceable = as_text(attributes[names.MIXED_MODELS]) == "true"
    if written:
        for field in names.LIFETIME_COUNTS:
            setattr(span, field, more.get(field))
        known = names.LIFETIME_COUNTS.values()
        span.unpriceable |= any(key.startswith(LIFETIME_PREFIX) and key not in known for key in attributes)


def _fill_model_call(span: Span, found: _OwnFields, more: Mapping[str, Any]) -> None:
    attributes = span.attributes
    if names.CACHE_HIT in attributes and as_text(attributes[names.CACHE_HIT]) == "true":
        span.input_tokens = span.output_tokens = 0
    if names.USAGE_REQUESTED in attributes:
        span.usage_not_requested = as_text(attributes[names.USAGE_REQUESTED]) == "false"
    if span.error_type:
        span.failed_in_reply = "error" in as_text(attributes.get(names.FINISH_REASONS))
    span.response_id = found.response_id
    if found.first_chunk_s or more or span.events:
        waited = _first_chunk_ns(span, found.first_chunk_s, more)
        # OpenLIT gives the whole wait for a call that did not stream.
        if waited > 0 and attributes.get(names.STREAM) not in (False, "false"):
            span.first_chunk_ns = waited


def _first_chunk_ns(span: Span, seconds: float | None, more: Mapping[str, Any]) -> int:
    if seconds:
        return round(seconds * (1e6 if span.framework == names.FIRST_CHUNK_IN_MS else 1e9))
    if milliseconds := more.get("first_chunk_ms"):
        return round(float(milliseconds) * 1e6)
    time_ns = _time_ns(more.get("first_chunk_time", "")) or next(
        (event.time_ns for event in span.events if event.name in names.FIRST_CHUNK_EVENTS), 0
    )
    return time_ns - span.start_ns if span.timed and time_ns <= span.end_ns else 0


def _time_ns(text: str) -> int:
    if written := _TIME.fullmatch(text):
        with suppress(ValueError):
            time = datetime.fromisoformat(written[1])
            return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000
    return 0


def _chance(own: float | None, trace_state: str) -> float | None:
    """Our sampler and one that writes a threshold go by different parts of the id, so the two multiply."""
    if own is not None and not names.LOWEST_CHANCE <= own <= 1:
        own = None
    if trace_state and (threshold := _THRESHOLD.search(trace_state)):
        return (own or 1.0) * ((2**56 - int(threshold[1].ljust(14, "0"), 16)) / 2**56)
    return own


@functools.lru_cache(maxsize=256)
def _framework_of(scope: str) -> str | None:
    return next((name for part, name in names.FRAMEWORK_OF_SCOPE.items() if part in scope), None)


def _raised(span: Span) -> str | None:
    return next(
        filter(None, (as_text(event.attributes.get("exception.type")) for event in span.events)), None
    )
