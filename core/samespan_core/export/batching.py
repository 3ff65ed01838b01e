"""The queue between the program's threads and the thread that writes their spans."""

import math
import os
import queue
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from opentelemetry.instrumentation.utils import suppress_instrumentation
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from samespan_core.base.guard import report, warn_once
from samespan_core.base.threads import start_thread
from samespan_core.export import sigterm
from samespan_core.export.batch_options import BatchOptions
from samespan_core.export.exporter import FileSpanExporter
from samespan_core.export.losses import LossCounter
from samespan_core.export.otlp_json import Line, Record, RecordedScore
from samespan_core.export.scrubbing import Scrubber, current_scrubber

# Room for all that sampling can release at once.
MAX_UNENCODED_SPANS = 16_384
MAX_ENCODED_BYTES = 64 * 2**20
_SPANS_ENCODED_BY_CALLER = 16
_POLL_SECONDS = 0.05

_T = TypeVar("_T")


class BatchWriter(SpanProcessor):
    """Writes ended spans on a background thread. A thread that ends a span never waits for the disk.

    Busy threads can end spans faster than one more thread can encode them, since all share the interpreter.
    Past `MAX_UNENCODED_SPANS` they encode a few themselves, so only a slow disk can fill the queue.

    Spans also end in signal handlers and in the garbage collector, so all that `on_end` uses is reentrant.
    """

    def __init__(self, exporter: FileSpanExporter) -> None:
        self._exporter = exporter
        self._options = BatchOptions.from_environment()
        self._is_shut_down = False
        self._start()
        _WRITERS.add(self)

    def _start(self) -> None:
        self._pid = os.getpid()
        # With each span, the settings at its end: to switch capture on must not reveal earlier spans.
        self._spans: deque[tuple[Record, Scrubber]] = deque()
        self._lines: deque[Line] = deque()
        self._lock = threading.RLock()
        self._encoded_bytes = self._encoded_spans = self._spans_in_write = 0
        self._encodings: set[object] = set()
        """A token for each batch that has left `_spans` and is not yet in `_lines`."""
        self._flushes: deque[queue.SimpleQueue[None]] = deque()
        self._is_flushing = self._is_woken = False
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._blocked_since = math.inf
        self._dropped = LossCounter(
            "%d spans have been dropped so far: the queue for %s was full.", self._exporter.files.directory
        )
        self._thread = start_thread("samespan-writer", self._run)

    def _restart_if_forked(self) -> None:
        """The parent writes what was queued. Servers that fork in C, such as uWSGI, run no fork hooks."""
        if self._pid != os.getpid():
            self._exporter.reset_losses()
            self._start()

    def on_end(self, span: ReadableSpan) -> None:
        if self._is_shut_down or not (span.context and span.context.trace_flags.sampled):
            return
        try:
            self._enqueue(span)
        except Exception as error:
            report(error)

    def on_score(self, score: RecordedScore) -> None:
        """Queue a score. From here on it is counted, flushed and written as a span is."""
        if not self._is_shut_down:
            self._enqueue(score)

    def force_flush(self, timeout_millis: float = math.inf) -> bool:
        """Wait until the spans that have ended are written. Gives up at once on a disk that has stalled."""
        self._restart_if_forked()
        if self._thread is None or not self._thread.is_alive():
            self._write_pending()
            return True
        deadline = time.monotonic() + (math.inf if timeout_millis is None else timeout_millis / 1000)
        done: queue.SimpleQueue[None] = queue.SimpleQueue()
        if not self._is_stalled():
            self._flushes.append(done)
            self._wakeups.put(None)
        while not self._is_stalled() and time.monotonic() < deadline and self._thread.is_alive():
            with suppress(queue.Empty):
                done.get(timeout=_POLL_SECONDS)
                return True
        return not self._thread.is_alive()

    def flush_and_report(self) -> None:
        """Flush for what may be the last time, and log the number of spans that are lost."""
        if not self.force_flush():
            warn_once(
                ("stalled", self._exporter.files.directory),
                "%d spans are not written: the disk of %s does not answer.",
                len(self._spans) + self._encoded_spans + self._spans_in_write,
                self._exporter.files.directory,
            )
        self._report_losses(at_once=True)

    def shutdown(self) -> None:
        if not self._is_shut_down:
            self._is_shut_down = True
            self.flush_and_report()
            self._wakeups.put(None)

    def _enqueue(self, span: Record) -> None:
        self._restart_if_forked()
        if self._is_full():
            self._dropped.add(1)
            # The writer logs the count, unless it is stuck.
            if self._is_stalled():
                self._dropped.report()
            return
        self._spans.append((span, current_scrubber()))
        waiting, options = len(self._spans), self._options
        if not self._is_woken and (waiting >= options.batch_size or not options.delay_seconds):
            self._is_woken = True
            self._wakeups.put(None)
        # Callers help sooner during a flush, which may have only seconds before the process dies.
        is_behind = waiting > (options.batch_size if self._is_flushing else MAX_UNENCODED_SPANS)
        if is_behind and self._encoded_bytes < MAX_ENCODED_BYTES:
            self._encode(min(_SPANS_ENCODED_BY_CALLER, options.batch_size))
        if _can_be_killed_without_notice():
            self.force_flush()

    def _is_full(self) -> bool:
        if (most := self._options.max_queue_size) is not None:
            return len(self._spans) + self._encoded_spans >= most
        return self._encoded_bytes >= MAX_ENCODED_BYTES and len(self._spans) >= MAX_UNENCODED_SPANS

    def _is_stalled(self) -> bool:
        return time.monotonic() - self._blocked_since > (self._options.timeout_seconds or math.inf)

    def _run(self) -> None:
        is_last = False
        while not is_last:
            with suppress(queue.Empty):
                self._wakeups.get(timeout=self._options.delay_seconds or None)
            self._is_woken, is_last = False, self._is_shut_down
            flushes = list(_take(self._flushes, len(self._flushes)))
            self._is_flushing = bool(flushes)
            try:
                self._write_pending()
            except Exception as error:
                report(error)
            self._is_flushing, self._blocked_since = False, math.inf
            for done in flushes:
                done.put(None)
            self._report_losses(at_once=False)

    def _write_pending(self) -> None:
        """Write the spans that have ended by now. It returns even if more keep coming."""
        size = self._options.batch_size
        for _ in range(math.ceil(len(self._spans) / size)):
            self._encode(size)
            self._write_lines()
        encodings = self._encodings.copy()
        self._write_lines()
        if encodings:
            # The encoding thread may be the one that flushes, from a signal handler, and so must give up.
            self._blocked_since = time.monotonic()
            while not encodings.isdisjoint(self._encodings):
                time.sleep(0.001)
            self._write_lines()

    def _encode(self, count: int) -> None:
        token = object()
        try:
            self._encodings.add(token)
            # A redactor's function may call something that is traced.
            with suppress_instrumentation():
                lines = self._exporter.encode(list(_take(self._spans, count)))
            for line in lines:
                size = len(line.data)
                with self._lock:
                    self._encoded_bytes += size
                    self._encoded_spans += line.spans
                self._lines.append(line)
        finally:
            self._encodings.discard(token)

    def _write_lines(self) -> None:
        lines = list(_take(self._lines, len(self._lines)))
        size, spans = sum(len(line.data) for line in lines), sum(line.spans for line in lines)
        with self._lock:
            self._encoded_bytes -= size
            self._encoded_spans -= spans
        self._spans_in_write, self._blocked_since = spans, time.monotonic()
        self._exporter.write(lines)
        self._spans_in_write, self._blocked_since = 0, math.inf

    def _report_losses(self, *, at_once: bool) -> None:
        self._dropped.report(at_once=at_once)
        self._exporter.lost.report(at_once=at_once)


def _take(items: deque[_T], count: int) -> Iterator[_T]:
    """The oldest `count` items, or fewer if another thread takes some."""
    with suppress(IndexError):
        for _ in range(count):
            yield items.popleft()


def _can_be_killed_without_notice() -> bool:
    """Whether this is a `Pool` worker on a system, such as Windows, where `terminate()` cannot be caught."""
    if sigterm.is_intercepted():
        return False
    current_process = getattr(sys.modules.get("multiprocessing"), "current_process", None)
    return current_process is not None and bool(current_process().daemon)


_WRITERS: weakref.WeakSet[BatchWriter] = weakref.WeakSet()


def _after_fork() -> None:
    for writer in list(_WRITERS):
        if not writer._is_shut_down:
            writer._restart_if_forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
