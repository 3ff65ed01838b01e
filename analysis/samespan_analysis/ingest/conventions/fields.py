"""Fills in a span's typed fields from its attributes. It runs for every span, so the usual case is quick."""

import functools
import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from samespan_analysis.ingest.conventions import names
from samespan_analysis.model.spans import MODEL_KINDS, Span

_Count = Annotated[int, msgspec.Meta(ge=0, lt=10**12)] | None
_Text = Annotated[str, msgspec.Meta(min_length=1)] | None
_SPELLINGS = names.TEXTS | names.COUNTS
_RENAME = {field: keys[0] for field, keys in _SPELLINGS.items()} | {"session_id": "session.id"}
_UNUSUAL_KEYS = frozenset(key for keys in _SPELLINGS.values() for key in keys) - set(_RENAME.values())
_COUNT = re.compile(names.COUNT_PATTERN)
_LIFETIME_FIELDS = {key: field for field, key in names.LIFETIME_COUNTS.items()}
_NAME_PREFIX = re.compile(names.NAME_PREFIX_PATTERN)


class _Fields(msgspec.Struct, rename=_RENAME, gc=False):
    operation: _Text = None
    error_type: _Text = None
    outcome: _Text = None
    framework: _Text = None
    session: _Text = None
    session_id: _Text = None
    agent: _Text = None
    provider: _Text = None
    request_model: _Text = None
    response_model: _Text = None
    tool: _Text = None
    tool_call_id: _Text = None
    input_tokens: _Count = None
    output_tokens: _Count = None
    cache_read_tokens: _Count = None
    cache_write_tokens: _Count = None


def fill_fields(span: Span) -> Span:
    attributes = span.attributes
    try:
        usual = _UNUSUAL_KEYS.isdisjoint(attributes)
        found = msgspec.convert(attributes, _Fields) if usual else _any_spelling(attributes)
    except msgspec.ValidationError:
        found = _any_spelling(attributes)

    if found.operation:
        kind = span.kind = names.KINDS.get(found.operation, "other")
    else:
        kind = span.kind = "model" if found.request_model else "other"
    span.session = found.session or found.session_id
    span.framework = found.framework or _framework_of(span.scope)
    span.error_type = found.error_type or (_raised(span) if span.error else None)
    if found.outcome in names.OUTCOMES:
        span.outcome = found.outcome
    span.input_tokens = found.input_tokens
    span.output_tokens = found.output_tokens
    span.cache_read_tokens = found.cache_read_tokens
    span.cache_write_tokens = found.cache_write_tokens
    span.provider = found.provider
    span.model = found.request_model or found.response_model
    span.response_model = found.response_model
    if span.input_tokens or span.output_tokens:
        _fill_billing(span)
    if kind == "other":
        return span

    span.agent = found.agent
    if kind in MODEL_KINDS:
        if names.CACHE_HIT in attributes and as_text(attributes[names.CACHE_HIT]) == "true":
            span.input_tokens = span.output_tokens = 0
        if names.USAGE_REQUESTED in attributes:
            span.usage_not_requested = as_text(attributes[names.USAGE_REQUESTED]) == "false"
        if span.error_type:
            span.failed_in_reply = "error" in as_text(attributes.get(names.FINISH_REASONS))
    elif kind == "tool":
        span.tool = found.tool or _NAME_PREFIX.sub("", span.name) or None
        span.tool_call_id = found.tool_call_id
    elif kind == "agent" and not span.agent:
        span.agent = _NAME_PREFIX.sub("", span.name) or None
    return span


def as_text(value: object) -> str:
    """An attribute's value as the Collector stores it in ClickHouse."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        value = int(value)
    return "" if value is None else msgspec.json.encode(value).decode()


def service_of(resource: Mapping[str, Any]) -> str | None:
    return as_text(resource.get("service.name")) or None


def _fill_billing(span: Span) -> None:
    attributes = span.attributes
    for field, keys in names.BILLING_TEXTS.items():
        for key in keys:
            if key in attributes and (text := as_text(attributes[key])):
                setattr(span, field, text)
                break
    if names.MIXED_MODELS in attributes:
        span.unpriceable = as_text(attributes[names.MIXED_MODELS]) == "true"
    if span.cache_write_tokens:
        for key, value in attributes.items():
            if key in _LIFETIME_FIELDS:
                if number := _COUNT.fullmatch(as_text(value)):
                    setattr(span, _LIFETIME_FIELDS[key], int(number[1]))
            elif key.startswith(names.LIFETIME_PREFIX):
                span.unpriceable = True


def _any_spelling(attributes: dict[str, Any]) -> _Fields:
    found = _Fields()
    for field, keys in _SPELLINGS.items():
        for key in keys:
            if key in attributes and (text := as_text(attributes[key])):
                if field in names.TEXTS:
                    setattr(found, field, text)
                elif number := _COUNT.fullmatch(text):
                    setattr(found, field, int(number[1]))
                break
    return found


@functools.lru_cache(maxsize=256)
def _framework_of(scope: str) -> str | None:
    return next((name for part, name in names.FRAMEWORK_OF_SCOPE.items() if part in scope), None)


def _raised(span: Span) -> str | None:
    return next(
        filter(None, (as_text(event.attributes.get("exception.type")) for event in span.events)), None
    )
