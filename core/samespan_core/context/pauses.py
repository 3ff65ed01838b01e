"""Where a run stopped to wait for a person or an external tool, so that its resumption can link back."""

import time
from collections.abc import Hashable
from typing import NamedTuple

from opentelemetry.trace import SpanContext, TraceFlags

_MOST_REMEMBERED = 10_000


class Pause(NamedTuple):
    span: SpanContext
    time_ns: int

    @classmethod
    def now(cls, span: SpanContext) -> "Pause":
        return cls(span, time.time_ns())

    def dump(self) -> str:
        """Text to keep with a framework's saved state: a W3C traceparent and the time."""
        span = self.span
        return f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x} {self.time_ns}"

    @classmethod
    def load(cls, text: object) -> "Pause | None":
        """Saved state comes from outside, so anything but a `dump()` gives None."""
        if not isinstance(text, str):
            return None
        try:
            traceparent, moment = text.split(" ")
            _, trace_id, span_id, flags = (int(field, 16) for field in traceparent.split("-"))
            pause = cls(SpanContext(trace_id, span_id, True, TraceFlags(flags & 0xFF)), int(moment))
        except ValueError:
            return None
        return pause if pause.span.is_valid and span_id < 2**64 and 0 < pause.time_ns < 2**63 else None


class PauseBook:
    """The latest pauses of this process, for a framework whose state has no place for them."""

    def __init__(self) -> None:
        self._pauses: dict[Hashable, Pause] = {}

    def keep(self, key: Hashable, pause: Pause) -> None:
        self._pauses[key] = pause
        if len(self._pauses) > _MOST_REMEMBERED:
            for oldest in list(self._pauses)[: _MOST_REMEMBERED // 10]:
                self._pauses.pop(oldest, None)

    def take(self, key: Hashable) -> Pause | None:
        return self._pauses.pop(key, None)
