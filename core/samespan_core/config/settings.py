"""The process-wide settings: keywords first, then the environment, then the defaults."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypedDict, Unpack

from opentelemetry.metrics import MeterProvider
from opentelemetry.trace import TracerProvider

from samespan_core.base import guard
from samespan_core.base.logs_api import LoggerProvider
from samespan_core.content.redaction import KINDS, Redactor

Capture = Literal["NO_CONTENT", "SPAN_ONLY", "EVENT_ONLY", "SPAN_AND_EVENT"]


class Keywords(TypedDict, total=False):
    """What `configure()` takes. None gives a setting back to its variable or default."""

    tracer_provider: TracerProvider | None
    meter_provider: MeterProvider | None
    logger_provider: LoggerProvider | None
    capture_content: bool | Capture | None
    content_format: Literal["json", "structured"] | None
    max_content_bytes: int | None
    max_blob_bytes: int | None
    redactor: Redactor | None
    step_spans: bool | None


@dataclass(frozen=True, slots=True)
class Settings:
    tracer_provider: TracerProvider | None = None
    meter_provider: MeterProvider | None = None
    logger_provider: LoggerProvider | None = None
    capture_content: Capture = "NO_CONTENT"
    content_format: Literal["json", "structured"] = "json"
    max_content_bytes: int = 64 * 1024
    max_blob_bytes: int = 0
    redactor: Redactor = field(default_factory=Redactor)
    step_spans: bool = False
    exception_signal: Literal["spans", "logs", "logs/dup"] = "spans"
    redirected_to: object = None
    """In a `testing.capture()` block, what stands in for the tracer provider and the logger provider."""


class _NotAllowed(ValueError):
    """Its text says what is allowed."""


def _choice(*allowed: str, **synonyms: str) -> Callable[[object], str]:
    meanings = {word.lower(): word for word in allowed} | synonyms

    def read(value: object) -> str:
        if isinstance(value, str | bool) and (word := str(value).strip().lower()) in meanings:
            return meanings[word]
        raise _NotAllowed(f"one of {', '.join([*allowed, *synonyms])}")

    return read


def _switch(value: object) -> bool:
    return _choice("true", "false")(value) == "true"


def _size(least: int, value: object) -> int:
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 20:
        value = int(value)
    if type(value) is not int or value < least:
        raise _NotAllowed(f"a whole number of bytes, {least} or more")
    return value


def _provider(method: str, value: object) -> object:
    if not callable(getattr(value, method, None)):
        raise _NotAllowed(f"an OpenTelemetry provider, with a {method}() method")
    return value


def _redactor(value: object) -> Redactor:
    if isinstance(value, Redactor):
        return value
    if isinstance(value, str):
        try:
            return Redactor(value)
        except ValueError:
            pass
    raise _NotAllowed(f"a Redactor, or none, or a comma-separated list of {', '.join(KINDS)}")


_READERS: dict[str, Callable[[object], Any]] = {
    "tracer_provider": partial(_provider, "get_tracer"),
    "meter_provider": partial(_provider, "get_meter"),
    "logger_provider": partial(_provider, "get_logger"),
    "capture_content": _choice(
        "NO_CONTENT", "SPAN_ONLY", "EVENT_ONLY", "SPAN_AND_EVENT", true="SPAN_ONLY", false="NO_CONTENT"
    ),
    "content_format": _choice("json", "structured"),
    "max_content_bytes": partial(_size, 256),
    "max_blob_bytes": partial(_size, 0),
    "redactor": _redactor,
    "step_spans": _switch,
    "exception_signal": _choice("logs", "logs/dup"),
}
_VARIABLES = {
    "capture_content": (
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT",
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT",
    ),
    "content_format": ("SAMESPAN_CONTENT_FORMAT",),
    "max_content_bytes": ("SAMESPAN_MAX_CONTENT_BYTES",),
    "max_blob_bytes": ("SAMESPAN_MAX_BLOB_BYTES",),
    "redactor": ("SAMESPAN_REDACT",),
    "step_spans": ("SAMESPAN_STEP_SPANS",),
    "exception_signal": ("OTEL_SEMCONV_EXCEPTION_SIGNAL_OPT_IN",),
}
KEYWORDS = tuple(Keywords.__annotations__)

_lock = threading.RLock()
_given: dict[str, Any] = {}
_redirection: dict[str, Any] = {}
built: Settings | None = None
"""What `current()` gives, once it has been asked. Reading this saves every hook a call."""


def current() -> Settings:
    return built or _rebuild()


def configure(**keywords: Unpack[Keywords]) -> None:
    """Change the process-wide settings. An omitted keyword keeps its value, and beats its variable.

    Args:
        tracer_provider, meter_provider, logger_provider: Used in place of the global providers.
        capture_content: Whether messages, arguments and results are exported: True (`"SPAN_ONLY"`),
            False (`"NO_CONTENT"`, the default), `"EVENT_ONLY"` or `"SPAN_AND_EVENT"`.
        content_format: `"json"` (the default) puts content on spans as JSON text, `"structured"` as data.
        max_content_bytes: The size of the largest content attribute; 65536 by default.
        max_blob_bytes: The size of the largest image or other blob that is exported; 0 by default.
        redactor: What to take out of content; `Redactor()` by default.
        step_spans: Whether each graph node or workflow step gets a span; False by default.

    Raises:
        TypeError: A keyword is unknown.
        ValueError: A value is not allowed. Nothing changes, except that a bad `capture_content`
            or `redactor` switches capture off.
    """
    if unknown := sorted(set(keywords) - set(KEYWORDS)):
        raise TypeError(f"unknown setting {unknown[0]!r}; the settings are {', '.join(KEYWORDS)}")
    with _lock:
        checked = {}
        for name, value in keywords.items():
            try:
                checked[name] = None if value is None else _READERS[name](value)
            except _NotAllowed as allowed:
                if name in ("capture_content", "redactor"):
                    configure(capture_content=False)
                raise ValueError(f"{name} must be {allowed}, not {value!r:.80}") from None
        _given.update(checked)
        _rebuild()


def redirect(providers: object, capture_content: bool | None) -> None:
    """Send spans and log records to `providers`, and override the content setting. None undoes each."""
    global _redirection
    with _lock:
        _redirection = {"redirected_to": providers}
        if capture_content is not None:
            _redirection["capture_content"] = _READERS["capture_content"](capture_content)
        _rebuild()


def reset() -> None:
    """Forget all keywords and warnings, and read the environment anew on next use. For tests."""
    global built
    with _lock:
        _given.clear()
        built = None
        guard.forget()


def _rebuild() -> Settings:
    global built
    with _lock:
        values = {name: value for name, value in _given.items() if value is not None}
        for name in _VARIABLES.keys() - values.keys():
            values |= _from_environment(name)
        built = Settings(**values | _redirection)
        return built


def _from_environment(name: str) -> dict[str, Any]:
    for variable in _VARIABLES[name]:
        if text := os.environ.get(variable, "").strip():
            try:
                return {name: _READERS[name](text)}
            except _NotAllowed as allowed:
                effect = "Capture stays off" if name == "capture_content" else "The default is used"
                guard.warn_once(variable, "%s must be %s, not %.80r. %s.", variable, allowed, text, effect)
                break
    return {}
