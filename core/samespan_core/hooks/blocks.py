"""Runs an `async with` block under an observer. The program's own code in the block keeps its context."""

from types import TracebackType
from typing import Any

from opentelemetry.context import Context

from samespan_core.base.guard import report
from samespan_core.context.current import CURRENT, leave
from samespan_core.hooks.readers import Observer
from samespan_core.hooks.relays import Begin


class BlockRelay:
    """Stands in for an async context manager. The observer starts at the entry and finishes at the exit."""

    __slots__ = ("_begin", "_inner", "_observer", "_outer", "_value")

    def __init__(self, begin: Begin, inner: Any) -> None:
        self._begin: Begin | None = begin
        self._inner = inner
        self._observer: Observer | None = None
        self._outer: Context | None = None
        self._value: object = None

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

    async def __aenter__(self) -> Any:
        begin, self._begin = self._begin, None
        if begin is None or (observer := begin()) is None:
            return await self._inner.__aenter__()
        outer = CURRENT.get()
        token = CURRENT.set(observer.context or outer)
        try:
            value = await self._inner.__aenter__()
        except BaseException as error:
            leave(token)
            observer.finish("on_error", error)
            raise
        # What the manager has made current must be so again at its exit.
        observer.context = CURRENT.get()
        if observer.covers_block:
            self._outer = outer
        else:
            leave(token)
        self._observer, self._value = observer, value
        try:
            observer.on_enter(value)
        except Exception as failure:
            report(failure)
        return value

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> Any:
        observer, value, outer = self._observer, self._value, self._outer
        self._observer = self._value = self._outer = None
        if observer is None:
            return await self._inner.__aexit__(kind, error, traceback)
        try:
            observer.on_exit(error)
        except Exception as failure:
            report(failure)
        now = CURRENT.get()
        token = CURRENT.set(observer.context or now)
        # A block that is left from another context, as by the garbage collector, must not change that one.
        restores = outer is not None and now is observer.context
        try:
            try:
                is_handled = await self._inner.__aexit__(kind, error, traceback)
            finally:
                leave(token)
                if restores and outer is not None:
                    CURRENT.set(outer)
        except BaseException as raised:
            observer.finish("on_error", raised)
            raise
        if error is None or is_handled:
            observer.finish("on_result", value)
        else:
            observer.finish("on_error", error)
        return is_handled

    def __del__(self) -> None:
        if self._observer is not None:
            self._observer.finish("on_leave")
