"""Runs a call, coroutine or generator under a watch. Results and exceptions pass through untouched."""

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from inspect import isawaitable
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from samespan_core.base.guard import report
from samespan_core.context.current import CURRENT, leave
from samespan_core.hooks.old.watch import Args, Kwargs, Watch

Begin = Callable[[], Watch]
"""Gives the watch, at the moment when the code starts to run."""

UNWATCHED = Watch()


def run(watch: Watch, call: Callable[..., Any], args: Args, kwargs: Kwargs) -> Any:
    token = None if watch.context is None else CURRENT.set(watch.context)
    try:
        try:
            result = call(*args, **kwargs)
        finally:
            if token is not None:
                leave(token)
    except BaseException as error:
        _finish(watch, watch.on_error, error)
        raise
    return _returned(watch, result)


async def run_coroutine(begin: Begin, call: Callable[..., Awaitable[Any]], args: Args, kwargs: Kwargs) -> Any:
    watch = begin()
    token = None if watch.context is None else CURRENT.set(watch.context)
    try:
        try:
            result = await call(*args, **kwargs)
        finally:
            if token is not None:
                leave(token)
    except BaseException as error:
        _finish(watch, watch.on_error, error)
        raise
    return _returned(watch, result)


def run_generator(begin: Begin, inner: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    watch = begin()
    context, on_item = watch.context, watch.on_item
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
            _finish(watch, watch.on_result, stop.value)
            return stop.value
        except BaseException as error:
            given = None
            _finish(watch, watch.on_error, error)
            raise
        try:
            on_item(item)
        except Exception as failure:
            report(failure)
        try:
            step, given = inner.send, (yield item)
        except GeneratorExit as closing:
            token = None if context is None else CURRENT.set(context)
            try:
                inner.close()
            finally:
                if token is not None:
                    leave(token)
                _finish(watch, watch.on_error, closing)
            raise
        except BaseException as thrown:
            step, given = inner.throw, thrown


async def run_async_generator(begin: Begin, inner: AsyncGenerator[Any, Any]) -> AsyncGenerator[Any, Any]:
    watch = begin()
    context, on_item = watch.context, watch.on_item
    step = _first_step(inner)
    while True:
        token = None if context is None else CURRENT.set(context)
        try:
            try:
                item = await step
            finally:
                del step
                if token is not None:
                    context = CURRENT.get()
                    try:  # noqa: SIM105 - this is leave(), less a call for every chunk
                        CURRENT.reset(token)
                    except ValueError:
                        pass
        except StopAsyncIteration:
            _finish(watch, watch.on_result, None)
            return
        except BaseException as error:
            _finish(watch, watch.on_error, error)
            raise
        try:
            on_item(item)
        except Exception as failure:
            report(failure)
        try:
            given = yield item
        except GeneratorExit as closing:
            token = None if context is None else CURRENT.set(context)
            try:
                if not getattr(inner, "ag_running", False):
                    await inner.aclose()
            finally:
                if token is not None:
                    leave(token)
                _finish(watch, watch.on_error, closing)
            raise
        except BaseException as thrown:
            step = inner.athrow(thrown)
        else:
            step = inner.asend(given)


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


def _returned(watch: Watch, result: Any) -> Any:
    if watch.follows_result:
        kind = type(result)
        if kind is AsyncGeneratorType:
            return run_async_generator(_Handover(watch, result).take, result)
        # One that was primed may be sent a value at once, which a new relay would refuse.
        if kind is GeneratorType and not result.gi_suspended and not isawaitable(result):
            return run_generator(_Handover(watch, result).take, result)
        if kind is CoroutineType:
            return run_coroutine(_Handover(watch, result).take, lambda: result, (), {})
    _finish(watch, watch.on_result, result)
    return result


class _Handover:
    """Ends a watch whose relay is closed or dropped before its first step, and so runs no clean-up."""

    def __init__(self, watch: Watch, result: object) -> None:
        self._watch, self._result = watch, result

    def take(self) -> Watch:
        watch, self._watch, self._result = self._watch, UNWATCHED, None
        return watch

    def __del__(self) -> None:
        if self._watch is not UNWATCHED:
            if isinstance(self._result, CoroutineType):
                self._result.close()
            _finish(self._watch, self._watch.on_error, GeneratorExit())


def _finish(watch: Watch, tell: Callable[[Any], None], value: object) -> None:
    try:
        try:
            tell(value)
        finally:
            watch.on_end()
    except Exception as failure:
        report(failure)
