"""Gets the last spans written in processes that end without running `atexit`."""

import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor

_PATIENCE_SECONDS = 5.0
_flushes: list[weakref.WeakMethod[Callable[[], object]]] = []


def flush_before_hard_exit(method: Callable[[], object]) -> None:
    """Call a bound method before `os._exit`, which is how forked and multiprocessing children end."""
    _wrap_hard_exit()
    _flushes.append(weakref.WeakMethod(method, _flushes.remove))


@functools.cache
def _wrap_hard_exit() -> None:
    hard_exit = os._exit

    @functools.wraps(hard_exit)
    def flush_and_exit(status: int) -> NoReturn:
        try:
            run_with_patience(_flush_all)
        finally:
            hard_exit(status)

    flush_and_exit.__module__ = "os"  # where pickle will look for it
    os._exit = flush_and_exit


def _flush_all() -> None:
    for reference in list(_flushes):
        if method := reference():
            method()


def run_with_patience(flush: Callable[[], object]) -> threading.Thread | None:
    """Flush on another thread, so that neither a stuck disk nor a lock that the caller holds can hang it.

    Returns the thread if it is stuck.
    """
    thread = threading.Thread(target=flush, name="samespan-flush", daemon=True)
    with suppress(RuntimeError):  # no thread can start
        thread.start()
        thread.join(_PATIENCE_SECONDS)
    return thread if thread.is_alive() else None


class FlushEachRunInWorkers(SpanProcessor):
    """Flushes when a run ends in a daemonic process, such as a `Pool` worker, which its parent just kills."""

    def __init__(self, flush: Callable[[], object]) -> None:
        self._flush = flush
        self._open: set[int] = set()
        self._stuck: threading.Thread | None = None

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if _is_daemonic() and (context := span.get_span_context()):
            self._open.add(context.span_id)

    def on_end(self, span: ReadableSpan) -> None:
        if _is_daemonic() and (context := span.get_span_context()):
            self._open.discard(context.span_id)
            ends_run = span.parent is None or span.parent.span_id not in self._open
            if ends_run and not (self._stuck and self._stuck.is_alive()):
                self._stuck = run_with_patience(self._flush)


class AtFirstSpan(SpanProcessor):
    """Calls `action` once the provider is in use, and so has all its processors."""

    def __init__(self, action: Callable[[], object]) -> None:
        self._action: Callable[[], object] | None = action

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        action, self._action = self._action, None
        if action:
            action()


def _is_daemonic() -> bool:
    current_process = getattr(sys.modules.get("multiprocessing"), "current_process", None)
    return current_process is not None and bool(current_process().daemon)
