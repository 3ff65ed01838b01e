"""Calls a candidate or a scorer, sync or async, in the right thread and within its time."""

import asyncio
import contextvars
import inspect
import os
import queue
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Protocol

CLEANUP_SECONDS = 1.0
"""How long a cancelled coroutine is waited for."""


class Function:
    """A candidate or a scorer."""

    def __init__(self, call: Callable[..., Any]) -> None:
        tests = inspect.iscoroutinefunction, inspect.isasyncgenfunction
        self.call = call
        self.is_async = any(test(one) for test in tests for one in (call, type(call).__call__))


class Call:
    """One call of a user's function. It ends once: by itself, at its timeout, or when the evaluation stops.

    What the function returns is awaited if it can be, and a stream is read to its end.
    """

    output: Any = None
    error: BaseException | None = None

    def __init__(self, function: Function, arguments: tuple[Any, ...]) -> None:
        self.context = contextvars.copy_context()
        self.is_async = function.is_async
        self.needs_loop = False
        """`start()` has left something for `finish()`."""
        self._function, self._arguments = function.call, arguments
        self._returned: Any = None
        self._has_ended = False
        self._lock = threading.Lock()

    def start(self) -> None:
        """Do all that needs no event loop."""
        self.context.run(self._start)

    def _start(self) -> None:
        try:
            returned = self._function(*self._arguments)
            if inspect.isawaitable(returned) or isinstance(returned, AsyncIterator):
                self._returned, self.needs_loop = returned, True
                return
            output = _read_stream(returned)
        except BaseException as error:
            self.end(error=error)
        else:
            self.end(output)

    async def finish(self) -> None:
        try:
            output = await self._returned if inspect.isawaitable(self._returned) else self._returned
            if isinstance(output, AsyncIterator):
                output = _joined([item async for item in output])
            output = _read_stream(output)
        except BaseException as error:
            self.end(error=error)
        else:
            self.end(output)

    def end(self, output: Any = None, error: BaseException | None = None) -> None:
        with self._lock:
            if not self._has_ended:
                self._has_ended, self.output, self.error = True, output, error
                self._on_end()

    def _on_end(self) -> None:
        """Runs in the thread that ended the call, so that no wait for another one is timed."""


class Stopped(BaseException):
    """The error of a call that was running when the evaluation stopped."""


def timeout_error(seconds: float) -> TimeoutError:
    return TimeoutError(f"no answer within {seconds:g} s")


def _read_stream(output: Any) -> Any:
    return _joined(list(output)) if isinstance(output, Iterator) else output


def _joined(items: list[Any]) -> Any:
    return "".join(items) if all(isinstance(item, str) for item in items) else items


class Caller(Protocol):
    """Runs one call at a time, and returns when it has ended."""

    async def run(self, call: Call, timeout: float | None) -> None: ...


class LoopCaller:
    """For use on an event loop. A sync function gets a thread, since it would hold up the other tries."""

    def __init__(self) -> None:
        self._work: queue.SimpleQueue[Callable[[], None] | None] | None = None

    async def run(self, call: Call, timeout: float | None) -> None:
        task = None
        try:
            async with asyncio.timeout(timeout):
                if call.is_async:
                    call.start()
                else:
                    await self._start_in_thread(call)
                if call.needs_loop:
                    task = asyncio.create_task(call.finish(), context=call.context)
                    # Awaiting the task itself would wait for one that ignores its cancellation.
                    await asyncio.wait([task])
        except TimeoutError:
            call.end(error=timeout_error(timeout or 0))
        except BaseException:
            call.end(error=Stopped())
            raise
        finally:
            if task is not None and task.cancel():
                await asyncio.wait([task], timeout=CLEANUP_SECONDS)

    def close(self) -> None:
        """Let the thread end, as soon as its function returns."""
        if self._work is not None:
            self._work.put(None)
            self._work = None

    async def _start_in_thread(self, call: Call) -> None:
        loop, done = asyncio.get_running_loop(), asyncio.Event()

        def work() -> None:
            call.start()
            with suppress(RuntimeError):  # The loop has closed while this ran on.
                loop.call_soon_threadsafe(done.set)

        if self._work is None:
            self._work = queue.SimpleQueue()
            # Not an executor's thread: the program's exit would wait for a function that hangs.
            threading.Thread(target=_serve, args=[self._work], name="samespan-try", daemon=True).start()
        self._work.put(work)
        try:
            await done.wait()
        except BaseException:
            self.close()
            raise


def _serve(work: queue.SimpleQueue[Callable[[], None] | None]) -> None:
    while (function := work.get()) is not None:
        function()


class BlockingCaller:
    """Runs a sync function in the calling thread, as a plain call would. `run` never suspends."""

    async def run(self, call: Call, timeout: float | None) -> None:
        call.start()
        if call.needs_loop:
            # A task starts with a copy of the context that it is submitted in.
            future = call.context.copy().run(submit, call.finish())
            try:
                future.result()
            except BaseException:
                call.end(error=Stopped())
                future.cancel()
                raise


_loops: dict[tuple[int, asyncio.AbstractEventLoop | None], asyncio.AbstractEventLoop] = {}


def submit(coroutine: Coroutine[Any, Any, None]) -> Future[None]:
    """Run a coroutine on the event loop that `evaluate()` keeps in a thread.

    The loop lasts as long as the process, since an async client is bound to the loop of its first use.
    """
    # An `evaluate()` inside an async candidate blocks that loop, and so needs another.
    key = os.getpid(), (running if (running := running_loop()) in list(_loops.values()) else None)
    if (loop := _loops.get(key)) is None:
        loop = _loops[key] = asyncio.new_event_loop()
        threading.Thread(target=_keep_running, args=[loop], name="samespan-evaluate", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, loop)


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    while not loop.is_closed():
        # A task that raises one of these stops its loop. Whoever awaits the task still gets the exception.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
