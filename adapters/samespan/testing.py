"""For a program's own tests: `capture()` gives the spans and scores of a block."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, overload

from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import Tracer

from samespan_core.base.logs_api import LogRecord
from samespan_core.config import settings
from samespan_core.context.current import CURRENT, Block, Scope, scope_of
from samespan_core.operations import score

__all__ = ["Captured", "CapturedScore", "capture"]


class CapturedScore(NamedTuple):
    """A score as it would be exported. The ids are numbers, as in a span's `context`."""

    name: str
    value: float | None
    label: str | None
    explanation: str | None
    trace_id: int
    span_id: int | None


class Captured(Sequence[ReadableSpan]):
    """What a `capture()` block has seen. It is itself the sequence of `spans`."""

    def __init__(self) -> None:
        self.scores: list[CapturedScore] = []
        self._started: list[Span] = []

    @property
    def spans(self) -> list[ReadableSpan]:
        """The spans that started in the block and have ended, in the order in which they started."""
        return [span for span in self._started if span.end_time is not None]

    def __len__(self) -> int:
        return len(self.spans)

    def __iter__(self) -> Iterator[ReadableSpan]:
        return iter(self.spans)

    @overload
    def __getitem__(self, index: int) -> ReadableSpan: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[ReadableSpan]: ...
    def __getitem__(self, index: int | slice) -> ReadableSpan | Sequence[ReadableSpan]:
        return self.spans[index]

    def __repr__(self) -> str:
        return f"Captured(spans={[span.name for span in self]}, scores={self.scores})"


def capture(*, capture_content: bool | None = None) -> Block[Captured]:
    """A `with` or `async with` block that keeps samespan's spans and scores in memory, and exports none.

    It needs no provider, and neither sets nor changes the global one. It switches no adapter on.

    Args:
        capture_content: Whether they have content. By default, as the program or an outer block has it.
    """
    if not isinstance(capture_content, bool | None):
        raise ValueError(f"capture_content must be True, False or None, not {capture_content!r:.80}")
    return _Capture(capture_content)


class _Capture(Block[Captured]):
    def __init__(self, content: bool | None) -> None:
        self._content = content
        self._entries: list[Captured] = []

    def _enter(self, scope: Scope, context: Context) -> tuple[Scope, Context, Captured]:
        self._entries.append(seen := Captured())
        _COLLECTOR.open(seen, self._content)
        return replace(scope, captures=(*scope.captures, seen)), context, seen

    def __exit__(self, *exception: Any) -> None:
        _COLLECTOR.close(self._entries.pop())
        super().__exit__(*exception)


class _Collector(SpanProcessor):
    """Stands in for the tracer provider and the logger provider while any block is open."""

    def __init__(self) -> None:
        # Replaced, never changed in place: spans pass without the lock.
        self._open: dict[Captured, bool | None] = {}
        self._lock = threading.RLock()

    def open(self, seen: Captured, content: bool | None) -> None:
        with self._lock:
            self._open = {**self._open, seen: content}
            self._redirect()

    def close(self, seen: Captured) -> None:
        with self._lock:
            self._open = {other: content for other, content in self._open.items() if other is not seen}
            self._redirect()

    def _redirect(self) -> None:
        chosen = [content for content in self._open.values() if content is not None]
        settings.redirect(self if self._open else None, chosen[-1] if chosen else None)

    def _receivers(self, context: Context | None) -> list[Captured]:
        """The blocks round the code that is running. A bare thread knows of none, and reports to all."""
        around = scope_of(CURRENT.get() if context is None else context).captures
        return [seen for seen in self._open if seen in around or not around]

    def get_tracer(self, *scope: Any) -> Tracer:
        # Detecting a resource would use a thread pool, whose hook asks for this tracer.
        provider = TracerProvider(ALWAYS_ON, Resource.get_empty(), shutdown_on_exit=False)
        # Test suites often set OTEL_SDK_DISABLED, to keep the program from exporting.
        provider._disabled = False
        provider.add_span_processor(self)
        return provider.get_tracer(*scope)

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        for seen in self._receivers(parent_context):
            seen._started.append(span)

    def get_logger(self, *scope: Any) -> "_Collector":
        return self

    def emit(self, record: LogRecord) -> None:
        if record.event_name == score.EVENT_NAME:
            keys = score.NAME, score.VALUE, score.LABEL, score.EXPLANATION
            fields = [*map((record.attributes or {}).get, keys), record.trace_id, record.span_id or None]
            for seen in self._receivers(None):
                seen.scores.append(CapturedScore._make(fields))


_COLLECTOR = _Collector()
