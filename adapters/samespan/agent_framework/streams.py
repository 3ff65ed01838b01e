"""Follows a `ResponseStream` through its own hooks, so that the program keeps the very same object."""

import sys
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from opentelemetry.context import Context, create_key

from samespan.agent_framework.classes import CLASSES, is_a
from samespan_core.base.guard import report
from samespan_core.context.current import CURRENT, SCOPE, capture, leave, restored, scope_of
from samespan_core.hooks import Call, Observer, Progress, Reader
from samespan_core.hooks.wrappers import is_active
from samespan_core.operations import Operation

Kind = TypeVar("Kind", bound=Operation)
_WAITING = create_key("samespan.agent_framework.waiting_stream")


class ResponseReader(Reader[Kind]):
    """Reads a call that gives a response, or a stream of its updates."""

    follows_result = True
    response_class: str
    updates: list[Any] | None = None
    """The stream's own list."""

    @classmethod
    def choose(cls, call: Call) -> Observer | None:
        """The reader for a call. An override's call to `super()` has none."""
        if cls.running(call.instance) or CURRENT.get().get(_WAITING) == id(call.instance):
            return None
        # The framework's own methods do no work before their result is read or awaited. A user's may.
        is_eager = call.site.is_coroutine or CLASSES.is_overridden(type(call.instance), call.site.method)
        return cls(call) if is_eager else _Waiting(call, cls)

    def finish(self, ending: str | None = None, *values: Any) -> None:
        if ending == "on_result" and self.updates is None and is_a(values[0], "ResponseStream"):
            _Follower(self, None).attach(values[0])
        else:
            super().finish(ending, *values)

    def on_leave(self) -> None:
        if self.progress is Progress.RUNNING or not self.updates:
            return super().on_leave()
        return self.on_result(self.updates)

    def on_result(self, result: Any) -> None:
        # A stream with no finalizer gives its updates.
        if type(result) is list and result and is_a(result[0], f"{self.response_class}Update"):
            result = getattr(sys.modules["agent_framework"], self.response_class).from_updates(result)
        if is_a(result, self.response_class):
            self.on_response(result)

    def on_response(self, response: Any) -> None:
        raise NotImplementedError


class _Waiting(Observer):
    """Sees a stream or a coroutine being made. Its operation starts only when that is read or awaited."""

    follows_result = True

    def __init__(self, call: Call, kind: type[ResponseReader[Any]]) -> None:
        self.call, self._begin = call, partial(_begin, kind(call), capture())
        self.context = Context({**CURRENT.get(), _WAITING: id(call.instance)})

    def follower(self) -> Observer | None:
        return self._begin()

    def on_result(self, result: Any) -> None:
        if is_a(result, "ResponseStream"):
            _Follower(None, self._begin).attach(result)
        elif reader := self._begin():
            reader.finish("on_result", result)

    def on_leave(self) -> None:
        """A coroutine that was never awaited has done nothing."""

    def on_error(self, error: BaseException) -> None:
        if reader := self._begin():
            reader.finish("on_error", error)


def _begin(reader: ResponseReader[Any], made_in: Context) -> Observer | None:
    context = CURRENT.get()
    if scope_of(context).entry is None:
        # A stream that is made in a session and read after it, as web frameworks do, belongs to it.
        context = Context({**context, SCOPE: made_in[SCOPE]})
    try:
        with restored(context):
            return reader._open() if is_active() and not reader.running(reader.call.instance) else None
    except Exception as failure:
        report(failure)
        return None


class _Follower:
    """The context manager round each pull from a stream. Only the stream holds it, so they go together."""

    _token: Any = None
    _is_exhausted = False

    def __init__(self, reader: ResponseReader[Any] | None, begin: Callable[[], Any] | None) -> None:
        self._reader, self._begin = reader, begin

    def attach(self, stream: Any) -> None:
        try:
            self._stream, self._updates = weakref.ref(stream), stream.updates
            if self._reader is not None:
                self._reader.updates = self._updates
            stream.with_transform_hook(self._on_update).with_result_hook(self._on_result)
            stream.with_cleanup_hook(self._on_cleanup).with_pull_context_manager(lambda: self)
        except Exception as failure:
            report(failure)

    def __enter__(self) -> None:
        if self._begin is not None:
            self._reader, self._begin = self._begin(), None
            if self._reader is not None:
                self._reader.updates = self._updates
        if self._reader is not None and self._reader.context is not None:
            self._token = CURRENT.set(self._reader.context)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        token, self._token = self._token, None
        if token is not None:
            if self._reader is not None:
                # A span that the stream holds open across an update must be current in its next pull.
                self._reader.context = CURRENT.get()
            leave(token)
        if kind is StopAsyncIteration:
            self._is_exhausted = True
            if (stream := self._stream()) is not None:
                stream.with_cleanup_hook(self._finalize)
        elif error is not None:
            self._finish("on_error", error)

    def _on_update(self, update: Any) -> None:
        if (reader := self._reader) is not None:
            try:
                reader.progress = reader.on_item(update) or reader.progress
            except Exception as failure:
                report(failure)

    def _on_result(self, result: Any) -> None:
        # A stream that was closed early has a result too.
        self._on_cleanup()
        self._finish("on_result", result)

    def _on_cleanup(self) -> None:
        if not self._is_exhausted:
            self._finish("on_leave")

    async def _finalize(self) -> None:
        """The last cleanup hook. It takes the stream's next step, so as to see a finalizer's exception."""
        if self._reader is not None and (stream := self._stream()) is not None:
            try:
                await stream.get_final_response()
            except BaseException as error:
                self._finish("on_error", error)
                raise

    def _finish(self, ending: str, *values: object) -> None:
        reader, self._reader, self._begin = self._reader, None, None
        if reader is not None:
            reader.finish(ending, *values)

    def __del__(self) -> None:
        self._finish("on_leave")
