"""Removes or redacts the content in a set of attributes."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from samespan_core.base.guard import warn_once
from samespan_core.base.session_attributes import is_session_attribute
from samespan_core.config.settings import Settings
from samespan_core.content import Encoder
from samespan_core.export.scrubbing import text
from samespan_core.export.scrubbing.keys import KeyKind, kind_of

TRUNCATED = "samespan.content.truncated"
_CONTENT_KINDS = (KeyKind.KNOWN_CONTENT, KeyKind.LIKELY_CONTENT)
_MAX_CACHED_CHARACTERS = 256
_MIN_PHONE_NUMBER = 10**6

_Cleaned = tuple[Any, bool]
"""The value to write, or None to leave it out, and whether it was cut to fit."""


class AttributeScrubber:
    """Applies one set of settings to attributes."""

    def __init__(self, settings: Settings) -> None:
        self.captures = settings.capture_content in ("SPAN_ONLY", "SPAN_AND_EVENT")
        self._encoder = Encoder(settings.redactor, settings.max_content_bytes, settings.max_blob_bytes)
        # Most short values, such as methods, routes and hosts, come again on every span.
        self._clean_short = lru_cache(maxsize=2048)(self._clean)

    def scrub(self, attributes: Mapping[str, Any] | None) -> dict[str, Any]:
        scrubbed = {}
        for key, value in (attributes or {}).items():
            if is_session_attribute(key, value):
                scrubbed[key] = value
                continue
            is_short = type(value) is str and len(value) <= _MAX_CACHED_CHARACTERS
            try:
                cleaned, was_cut = (self._clean_short if is_short else self._clean)(key, value)
            except Exception as error:
                _warn_redaction_failed(error)
                continue
            if cleaned is not None:
                scrubbed[key] = cleaned
            if was_cut:
                scrubbed[TRUNCATED] = True
        return scrubbed

    def redact(self, value: str) -> str:
        """`value` redacted and bounded, or empty if the redactor fails."""
        try:
            return text.redact_url(value, self._redact_text)
        except Exception as error:
            _warn_redaction_failed(error)
            return ""

    def _clean(self, key: str, value: Any) -> _Cleaned:
        kind = kind_of(key)
        if kind is KeyKind.NAME or isinstance(value, bool):
            return value, False
        # A number under a key that only sounds like content, such as `results`, is a count.
        if isinstance(value, int | float) and kind is not KeyKind.KNOWN_CONTENT:
            may_identify = isinstance(value, int) and value >= _MIN_PHONE_NUMBER and kind is not KeyKind.USAGE
            return self._redact_value(key, kind, value) if may_identify else (value, False)
        if kind is KeyKind.USAGE and text.holds_only_numbers(_as_text(value)):
            return value, False
        if not self.captures and (value := _without_content(key, kind, value)) is None:
            return None, False
        return self._redact_value(key, kind, value)

    def _redact_value(self, key: str, kind: KeyKind, value: Any) -> _Cleaned:
        if isinstance(value, str):
            if value.startswith(("{", "[")) and (data := parse_json(value)) is not None:
                return self._encoder.text(data)
            if kind is KeyKind.URL or key.startswith("url.") or text.is_url(value):
                value = text.redact_url(value, self._redact_text)
                return value, value.endswith("…")
        # Under its key, so that the redactor knows the value of `password` or `authorization` for a secret.
        encoded, was_cut = self._encoder.text({key.rpartition(".")[2]: value})
        value = next(iter(json.loads(encoded or "{}").values()), None)
        # An attribute's members are all of one type, so a list of numbers loses its mark.
        if was_cut and isinstance(value, list) and value[-1:] == ["…"] and not isinstance(value[0], str):
            value.pop()
        return value, was_cut

    def _redact_text(self, value: str) -> str:
        return self._encoder.text(value)[0] or ""


def _without_content(key: str, kind: KeyKind, value: Any) -> Any:
    """What may be written of a value while capture is off, or None."""
    if key == "exception.stacktrace" and isinstance(value, str):
        return text.frames_of(value) or None
    if kind in _CONTENT_KINDS:
        return None
    if isinstance(value, str):
        if kind is KeyKind.URL or (text.is_url(value) and " " not in value):
            return None if value.startswith("data:") else text.url_without_content(value)
        value = text.without_query(value) if "?" in value and "=" in value and " " not in value else value
        may_stay = text.is_name if kind is KeyKind.LIKELY_NAME else text.is_label
        return value if may_stay(value) else None
    if isinstance(value, list | tuple):
        members = [_without_content(key, kind, member) for member in value]
        return None if None in members else members
    return value if isinstance(value, int | float) else None


def parse_json(value: str) -> Any:
    """The data in JSON text, or None if it is not JSON."""
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    return None


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=repr)


def _warn_redaction_failed(error: Exception) -> None:
    name = type(error).__name__
    warn_once(("scrubbing", name), "Text was left out of a recorded span: redacting it raised %s.", name)
