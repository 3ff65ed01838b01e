"""Flushes spans in a process that ends without running `atexit`: by `os._exit()` or by SIGTERM."""

import functools
import os
import threading
import weakref
from collections.abc import Callable
from typing import NoReturn

from samespan_core.base.threads import run_all
from samespan_core.export import sigterm

MAX_FLUSH_SECONDS = 5.0

_Flush = Callable[[], object]
_file_flushes: list[weakref.WeakMethod[_Flush]] = []
_sigterm_flushes: list[_Flush] = []
_sigterm_flush_started = threading.Lock()
_sigterm_flush_ended = threading.Event()


def flush_before_any_exit(method: _Flush) -> None:
    """Call a bound method at SIGTERM, and before `os._exit`, which is how forked children end."""
    _file_flushes.append(weakref.WeakMethod(method, _file_flushes.remove))
    _wrap_os_exit()
    sigterm.intercept(_flush_at_sigterm)


def flush_before_sigterm(flush: _Flush) -> None:
    """Call `flush` at SIGTERM, and before `os._exit` in a process that handles that signal itself.

    It may wait for a network, which must not hold up the end of every forked child.
    """
    if flush not in _sigterm_flushes:
        _sigterm_flushes.append(flush)
    _wrap_os_exit()
    sigterm.intercept(_flush_at_sigterm)


def _live_file_flushes() -> list[_Flush]:
    return [method for reference in list(_file_flushes) if (method := reference())]


def _flush_at_sigterm() -> None:
    """Flush once. Later callers wait for it: a second flush would not see the spans that the first holds."""
    if _sigterm_flush_started.acquire(blocking=False):
        run_all([*_live_file_flushes(), *_sigterm_flushes], MAX_FLUSH_SECONDS)
        _sigterm_flush_ended.set()
    else:
        _sigterm_flush_ended.wait(MAX_FLUSH_SECONDS)


@functools.cache
def _wrap_os_exit() -> None:
    os_exit = os._exit

    @functools.wraps(os_exit)
    def flush_and_exit(status: int) -> NoReturn:
        try:
            # A handler may only set a flag or wake a loop, so the stack cannot tell why the program ends.
            slow = _sigterm_flushes if sigterm.program_has_handler() else []
            run_all([*_live_file_flushes(), *slow], MAX_FLUSH_SECONDS)
            sigterm.die_if_received()
        finally:
            os_exit(status)

    flush_and_exit.__module__ = "os"  # where pickle will look for it
    os._exit = flush_and_exit
