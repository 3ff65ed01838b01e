"""Runs a call, coroutine or generator under an observer. Results and exceptions pass through untouched.

The loops here run for every chunk of every stream, so they make no call that they can do without.
"""

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from inspect import isawaitable
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, TypeVar

from samespan_core.base.guard import report
from samespan_core.context.current import CURRENT, leave
from samespan_core.hooks.call import Call
from samespan_core.hooks.readers import Instead, Observer, Progress

Begin = Callable[[], Observer | None]
"""Gives the observer, at the moment when the code starts to run."""
Relay = TypeVar("Relay")
# Reading a member of an enum costs as much as several calls.
_SKIP_CLASS = Progress.SKIP_CLASS


def run(observer: Observer, function: Callable[..., Any], call: Call) -> Any:
    token = None if observer.context is None else CURRENT.set(observer.context)
    try:
        try:
            result = function(*call.args, **call.kwargs)
        finally:
            if token is not None:
                leave(token)
    except BaseException as error:
        observer.finish("on_error", error)
        raise
    if observer.follows_result:
        return follow(observer, result)
    observer.finish("on_result", result)
    return result


async def run_coroutine(begin: Begin, function: Callable[..., Awaitable[Any]], call: Call | None) -> Any:
    observer: Any = begin()
    if type(observer) is Instead:
        return await observer.value  # type: ignore[misc]
    token = None if observer is None or observer.context is None else CURRENT.set(observer.context)
    try:
        try:
            result = await (function() if call is None else function(*call.args, **call.kwargs))
        finally:
            if token is not None:
                leave(token)
    except BaseException as error:
        if observer is not None:
            observer.finish("on_error", error)
        raise
    if observer is not None:
        if observer.follows_result:
            return follow(observer, result)
        observer.finish("on_result", result)
    return result


def run_generator(begin: Begin, inner: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    observer = begin()
    if observer is None:
        return (yield from inner)
    context, on_item, skipped = observer.context, _item_reader(observer), None
    step: Callable[[Any], Any] = inner.send
    given: Any = None
    while True:
        token = None if context is None else CURRENT.set(context)
        try:
            try:
                item = step(given)
            finally:
                if token is not None:
                    # A span that the generator holds open across its yield must be current in its next step.
                    context = CURRENT.get()
                    leave(token)
        except StopIteration as stop:
            observer.finish("on_result", stop.value)
            return stop.value
        except BaseException as error:
            given = None
            observer.finish("on_error", error)
            raise
        if on_item is not None and type(item) is not skipped and not observer.finished:
            try:
                if (progress := on_item(item)) is _SKIP_CLASS:
                    skipped = type(item)
                elif progress is not None:
                    _note(observer, progress, item)
            except Exception as failure:
                report(failure)
        try:
            step, given = inner.send, (yield item)
        except GeneratorExit:
            token = None if context is None else CURRENT.set(context)
            try:
                inner.close()
            finally:
                if token is not None:
                    leave(token)
                observer.finish("on_leave")
            raise
        except BaseException as thrown:
            step, given = inner.throw, thrown


async def run_async_generator(begin: Begin, inner: AsyncGenerator[Any, Any]) -> AsyncGenerator[Any, Any]:
    observer = begin() or _Finished()
    context, on_item, skipped = observer.context, _item_reader(observer), None
    step, send, leaving = _first_step(inner), inner.asend, False
    get, put, reset = CURRENT.get, CURRENT.set, CURRENT.reset
    while True:
        token = None if context is None else put(context)
        try:
            try:
                item = await step
            finally:
                del step
                if token is not None:
                    context = get()
                    try:  # noqa: SIM105 - this is leave(), less a call for every chunk
                        reset(token)
                    except ValueError:
                        pass
        except StopAsyncIteration:
            observer.finish("on_result", None)
            return
        except BaseException as error:
            if leaving and not isinstance(error, Exception):
                observer.finish("on_leave")
            observer.finish("on_error", error)
            raise
        if on_item is not None and type(item) is not skipped and not observer.finished:
            try:
                if (progress := on_item(item)) is _SKIP_CLASS:
                    skipped = type(item)
                elif progress is not None:
                    _note(observer, progress, item)
            except Exception as failure:
                report(failure)
        try:
            step, leaving = send((yield item)), False
        except GeneratorExit:
            token = None if context is None else put(context)
            try:
                if not getattr(inner, "ag_running", False):
                    await inner.aclose()
            finally:
                if token is not None:
                    leave(token)
                observer.finish("on_leave")
            raise
        except BaseException as thrown:
            # A loop that shuts down cancels the task in which it closes a dropped stream. That arrives here.
            step, leaving = inner.athrow(thrown), not isinstance(thrown, Exception)


def named_after(original: Any, relay: Relay) -> Relay:
    """Give a relay the name by which warnings, task lists and debuggers show the original."""
    relay.__name__, relay.__qualname__ = original.__name__, original.__qualname__  # type: ignore[attr-defined]
    return relay


class _Finished(Observer):
    finished = True

    def __init__(self) -> None:
        pass


def _item_reader(observer: Observer) -> Callable[[Any], Progress | None] | None:
    on_item = observer.on_item
    return None if getattr(on_item, "__func__", None) is Observer.on_item else on_item


def _note(observer: Observer, progress: Progress, item: object) -> None:
    if progress is Progress.FINAL:
        observer.finish("on_result", item)
    else:
        observer.progress = progress


def _first_step(inner: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Hides the generator from the event loop, which would close it and its relay at once: a clash."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, _leave_to_relay)
    try:
        return inner.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _leave_to_relay(generator: AsyncGenerator[Any, Any]) -> None:
    pass


def follow(observer: Observer, result: Any) -> Any:
    """A relay for a generator or coroutine. Any other value is the result, and finishes the observer."""
    kind = type(result)
    if kind is AsyncGeneratorType:
        return named_after(result, run_async_generator(_Handover(observer, result).take, result))
    # One that was primed may be sent a value at once, which a new relay would refuse.
    if kind is GeneratorType and not result.gi_suspended and not isawaitable(result):
        return named_after(result, run_generator(_Handover(observer, result).take, result))
    if kind is CoroutineType:
        return named_after(result, run_coroutine(_Handover(observer, result).take, lambda: result, None))
    observer.finish("on_result", result)
    return result


class _Handover:
    """Finishes an observer whose relay is closed or dropped before its first step, with no clean-up."""

    def __init__(self, observer: Observer, result: object) -> None:
        self._observer: Observer | None = observer
        self._result = result

    def take(self) -> Observer | None:
        observer, self._observer, self._result = self._observer, None, None
        return None if observer is None else observer.follower()

    def __del__(self) -> None:
        if self._observer is not None:
            if isinstance(self._result, CoroutineType):
                self._result.close()
            self._observer.finish("on_leave")
