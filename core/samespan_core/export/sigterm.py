"""Runs a callback before the default action of SIGTERM, and stays out of the program's own handling.

Only the default action is replaced. While the program has a handler or ignores the signal, nothing of ours
runs. Three parts make the replacement behave like the default:

- A Python handler stops the main thread where it is, runs the callback, and lets the real signal kill.
- Python runs no handler while the main thread is in a C call. So `faulthandler`, whose handler is in C, also
  writes to a socket, and a watchdog thread that reads from it does the same work.
- `signal.signal` and `signal.getsignal` show our handler as `SIG_DFL`, and setting `SIG_DFL` puts it back.
  uvicorn, for one, ends by restoring the default and raising the signal again.
"""

import _signal  # type: ignore[import-not-found]
import atexit
import faulthandler
import functools
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

from samespan_core.base.guard import report
from samespan_core.base.threads import start_thread

# Code that holds locks which a flush needs.
_EXPORT_MODULES = ("samespan_core.export.", "opentelemetry.sdk.")

_interceptor: "_Interceptor | None" = None
_install_lock = threading.Lock()


def intercept(callback: Callable[[], None]) -> None:
    """Run `callback`, perhaps on two threads at once, before SIGTERM kills. Only the first call counts."""
    global _interceptor
    if _interceptor is not None or os.name != "posix":
        return
    # Without ctypes, or Python's own symbols, a thread could not give the signal its default back.
    with _install_lock, suppress(ImportError, AttributeError):
        _interceptor = _interceptor or _Interceptor(callback)


def is_intercepted() -> bool:
    return _interceptor is not None


def program_has_handler() -> bool:
    """Whether this process has or had a handler of the program's. One that a fork inherits does not count."""
    return _interceptor is not None and _interceptor.handler_pid == os.getpid()


def die_if_received() -> None:
    """Keep a program that ends by itself during the callback from exiting with another status."""
    if _interceptor is not None and _interceptor.received:
        _interceptor.finish()


class _Interceptor:
    def __init__(self, callback: Callable[[], None]) -> None:
        import ctypes

        pointer, number = ctypes.c_void_p, ctypes.c_int
        # Unlike the signal module, these work on any thread and see handlers that C code has set.
        self._get_native = ctypes.PYFUNCTYPE(pointer, number)(("PyOS_getsig", ctypes.pythonapi))
        self._set_native = ctypes.PYFUNCTYPE(pointer, number, pointer)(("PyOS_setsig", ctypes.pythonapi))
        self._get_handler, self._set_handler = _signal.getsignal, _signal.signal
        self._callback = callback
        self._handler = self._on_signal
        self._watchdog: _Watchdog | None = None
        self._is_registered = False
        self._blocked_for_fork: set[int] = set()
        self.received = False
        self.handler_pid = os.getpid() if callable(self._get_handler(signal.SIGTERM)) else None
        self._wrap_signal_module()
        os.register_at_fork(
            before=self._before_fork,
            after_in_parent=self._after_fork,
            after_in_child=self._after_fork_in_child,
        )
        atexit.register(die_if_received)
        self._arm()

    def finish(self) -> None:
        """Run the callback, then die by the signal."""
        self.received = True
        try:
            self._callback()
        finally:
            # faulthandler puts itself back as it returns, so a second signal can undo one attempt.
            for _ in range(100):
                self._set_native(signal.SIGTERM, None)
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
                signal.raise_signal(signal.SIGTERM)

    def _on_signal(self, signum: int, frame: FrameType | None) -> None:
        self.received = True
        if self._watchdog and self._watchdog.pid == os.getpid() and _is_exporting(frame):
            # To stop here could keep a lock from the flush.
            with suppress(OSError):
                os.write(self._watchdog.fd, b"!")
                return
        self.finish()

    def _arm(self) -> None:
        """Take the place of the default action, if that is in force."""
        # The kernel never applies the default action to the first process of a container.
        if os.getpid() == 1:
            return
        if self._get_handler(signal.SIGTERM) is not self._handler:
            if self._get_native(signal.SIGTERM) is not None:
                return
            # Drop a registration that signal.signal() has overridden: a new one would be ignored.
            faulthandler.unregister(signal.SIGTERM)
            self._set_native(signal.SIGTERM, None)
            with suppress(ValueError):  # not the main thread: the watchdog works alone
                self._set_handler(signal.SIGTERM, self._handler)
        if self._watchdog is None:
            with suppress(OSError, RuntimeError):  # out of descriptors or threads: the handler works alone
                self._watchdog = _Watchdog(self.finish, self._on_watchdog_closed)
        if self._watchdog is not None:
            has_handler = self._get_handler(signal.SIGTERM) is self._handler
            faulthandler.register(signal.SIGTERM, self._watchdog.fd, all_threads=False, chain=has_handler)
            self._is_registered = True

    def _unregister(self) -> None:
        if self._is_registered:
            self._is_registered = False
            faulthandler.unregister(signal.SIGTERM)

    def _on_watchdog_closed(self) -> None:
        self._watchdog = None
        self._unregister()

    def _wrap_signal_module(self) -> None:
        """Wrap the functions that `signal` calls, which also covers `from signal import signal`."""

        def as_seen(handler: object) -> object:
            return _signal.SIG_DFL if handler is self._handler else handler

        @functools.wraps(self._get_handler)
        def get_handler(signum: int, /) -> object:
            return as_seen(self._get_handler(signum))

        @functools.wraps(self._set_handler)
        def set_handler(signum: int, handler: Any, /) -> object:
            if signum != signal.SIGTERM:
                return self._set_handler(signum, handler)
            if callable(handler):
                self.handler_pid = os.getpid()
            self._unregister()
            try:
                return as_seen(self._set_handler(signum, handler))
            finally:
                try:
                    self._arm()
                except Exception as error:
                    report(error)

        _signal.getsignal, _signal.signal = get_handler, set_handler

    def _before_fork(self) -> None:
        """Hold the signal back: Python forgets one that a child catches before it is set up."""
        if signal.SIGTERM not in signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]):
            self._blocked_for_fork.add(threading.get_ident())

    def _after_fork(self) -> None:
        if threading.get_ident() in self._blocked_for_fork:
            self._blocked_for_fork.discard(threading.get_ident())
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    def _after_fork_in_child(self) -> None:
        try:
            self.received = False
            self._unregister()
            if self._watchdog is not None:
                self._watchdog.close()
                self._watchdog = None
            self._arm()
        finally:
            self._after_fork()


class _Watchdog:
    """A thread that calls `on_signal` when this process writes to `fd`."""

    def __init__(self, on_signal: Callable[[], None], on_closed: Callable[[], None]) -> None:
        self._on_signal, self._on_closed = on_signal, on_closed
        self.pid = os.getpid()
        self._reader, writer = socket.socketpair()
        self._reader.setblocking(True)
        writer.setblocking(False)
        self.fd = writer.detach()
        if hasattr(socket, "SO_PASSCRED"):
            self._reader.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        if start_thread("samespan-sigterm", self._run) is None:
            self.close()
            raise RuntimeError("no thread can start")

    def close(self) -> None:
        self._reader.close()
        os.close(self.fd)

    def _run(self) -> None:
        with suppress(OSError):
            while (message := self._reader.recvmsg(4096, socket.CMSG_SPACE(12)))[0]:
                # A child that C code has forked shares the socket. Credentials start with the sender's pid.
                senders = [int.from_bytes(data[:4], sys.byteorder) for _, _, data in message[1]]
                if senders in ([], [self.pid]):
                    self._on_signal()
        # The program closed every descriptor, as a daemon does, so their numbers are no longer ours.
        if os.getpid() == self.pid:
            self._reader.detach()
            self._on_closed()


def _is_exporting(frame: FrameType | None) -> bool:
    modules = (str(one.f_globals.get("__name__")) for one, _ in traceback.walk_stack(frame))
    return frame is not None and any(name.startswith(_EXPORT_MODULES) for name in modules)
