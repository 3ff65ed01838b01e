"""Where a run stopped to wait for a person or an external tool, so that its resumption can link back."""

import time
import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

from opentelemetry.trace import SpanContext, TraceFlags

MAX_PAUSES = 10_000


class Pause(NamedTuple):
    """The span of a paused run, and when it paused."""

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


class PauseStore:
    """The latest pauses of this process.

    A key is a string or a tuple, or else any object, which is not kept alive. To outlive the process, a pause
    also goes wherever its framework can hold a string: `dump` gives that, and `restore` and `take` read it.
    """

    def __init__(self) -> None:
        self._pauses: dict[object, Pause] = {}
        self._owners: dict[int, weakref.ref[object]] = {}

    def keep(self, key: object, pause: Pause | None) -> None:
        """Remember a pause. None forgets the one that was there."""
        place = _place(key)
        self._forget(place)
        if pause is None:
            return
        if isinstance(place, int):
            self._owners[place] = weakref.ref(key, lambda _: self._forget(place))
        self._pauses[place] = pause
        if len(self._pauses) > MAX_PAUSES:
            for oldest in list(self._pauses)[: MAX_PAUSES // 10]:
                self._forget(oldest)

    def get(self, key: object) -> Pause | None:
        return self._pauses.get(_place(key))

    def take(self, *keys: object, saved: Iterable[object] = ()) -> Pause | None:
        """The latest of the pauses under these keys, which are forgotten, and of those in saved texts."""
        found = [*(self._forget(_place(key)) for key in keys), *map(Pause.load, saved)]
        return max(filter(None, found), key=lambda pause: pause.time_ns, default=None)

    def dump(self, key: object) -> str | None:
        pause = self.get(key)
        return None if pause is None else pause.dump()

    def restore(self, key: object, text: object) -> None:
        self.keep(key, Pause.load(text))

    def _forget(self, place: Any) -> Pause | None:
        self._owners.pop(place, None)
        return self._pauses.pop(place, None)


def _place(key: object) -> object:
    return key if key is None or isinstance(key, str | tuple) else id(key)
