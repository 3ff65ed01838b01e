"""Background threads that the host neither waits for nor gets signals on."""

import signal
import threading
import time
from collections.abc import Callable, Iterable

from samespan_core.base.guard import report


def start_thread(name: str, target: Callable[[], object]) -> threading.Thread | None:
    """Start a daemon thread, or return None if none can start, as late in the interpreter's shutdown."""

    def run() -> None:
        # A program that takes SIGTERM with sigwait() blocks it, and no thread of ours may take it instead.
        if hasattr(signal, "pthread_sigmask") and threading.get_native_id() != starter:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        try:
            target()
        except Exception as error:
            report(error)

    # Under gevent the new "thread" is a greenlet of this one, and would change this one's mask.
    starter = threading.get_native_id()
    thread = threading.Thread(target=run, name=name, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        return None
    return thread


def run_all(tasks: Iterable[Callable[[], object]], seconds: float) -> None:
    """Run each task on a thread of its own, and wait at most `seconds` for them all.

    So neither a stalled disk or backend, nor a lock that the caller holds, can hang the caller.
    """
    deadline = time.monotonic() + seconds
    for task, thread in [(task, start_thread("samespan-flush", task)) for task in tasks]:
        if thread is not None:
            thread.join(max(deadline - time.monotonic(), 0))
        elif time.monotonic() < deadline:
            # Python 3.12 starts no thread once the main thread has ended. The task's own timeout must do.
            task()
