"""The SDK's limits on the length of an attribute, which content must meet before the SDK sees it.

The SDK would cut a longer value in the middle of its JSON, and leave no sign of that. It has already
resolved its arguments and variables as the specification says, so the limits are read from its objects.
"""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from samespan_core.base.logs_api import Logger, LogRecord

TRUNCATED = "samespan.content.truncated"
_STACK_TRACE = "exception.stacktrace"
_ELLIPSIS = "…"


class LengthLimits(NamedTuple):
    """The longest string that the SDK keeps whole in each place, or None for no limit."""

    span: int | None
    span_event: int | None
    log_record: int | None

    @classmethod
    def of(cls, tracer: object, logger: object) -> "LengthLimits":
        spans = getattr(tracer, "_span_limits", None)
        logs = getattr(logger, "_log_record_limits", None) or _default_log_limits(logger)
        return cls(
            _first_limit(spans, "max_span_attribute_length"),
            _first_limit(spans, "max_attribute_length"),
            _first_limit(logs, "max_log_record_attribute_length", "max_attribute_length"),
        )

    def content_bytes(self, max_content_bytes: int, *, only_in_logs: bool) -> int:
        """The size to encode content to. A log record gets it as data, where the limit is per string."""
        return max_content_bytes if only_in_logs or self.span is None else min(max_content_bytes, self.span)


class LimitedLogger:
    """A logger that shortens and marks each record's attributes, in place of the SDK's silent cut."""

    def __init__(self, logger: Logger, limit: int) -> None:
        self._logger, self._limit = logger, limit

    def emit(self, record: LogRecord) -> None:
        record.attributes = fit_attributes(record.attributes or {}, self._limit)
        self._logger.emit(record)


def fit_attributes(attributes: Mapping[str, Any], limit: int | None) -> Mapping[str, Any]:
    """An event's attributes with no string longer than `limit`, marked as truncated if one was."""
    if limit is None:
        return attributes
    fitted = {key: _fit(value, limit) for key, value in attributes.items()}
    # The end of a stack trace names the exception and the line that raised it.
    if len(stack := attributes.get(_STACK_TRACE, "")) > limit > 0:
        fitted[_STACK_TRACE] = _ELLIPSIS + stack[len(stack) - limit + 1 :]
    return attributes if fitted == attributes else {**fitted, TRUNCATED: True}


def _fit(value: Any, limit: int) -> Any:
    if isinstance(value, str) and len(value) > limit:
        return value[: limit - 1] + _ELLIPSIS if limit else ""
    if isinstance(value, list | tuple):
        return type(value)(_fit(member, limit) for member in value)
    if isinstance(value, dict):
        fitted = {key: _fit(member, limit) for key, member in value.items()}
        if value.get("type") == "blob" and fitted.get("content") != value.get("content"):
            del fitted["content"]  # Half an image is of no use.
        return fitted
    return value


def _default_log_limits(logger: object) -> object:
    """An older SDK's logger holds no limits: each record reads the environment, as this does."""
    limits_class = getattr(sys.modules.get(type(logger).__module__), "LogRecordLimits", None)
    try:
        return limits_class and limits_class()
    except ValueError:  # A variable that is not a number.
        return None


def _first_limit(limits: object, *names: str) -> int | None:
    """The value of the first name that this version of the SDK has."""
    limit = next((getattr(limits, name) for name in names if hasattr(limits, name)), None)
    return limit if type(limit) is int else None
