"""Follows the streams that LiteLLM returns. They are objects of many classes, and few are generators.

A class is hooked when a traced call first returns one of its objects.
"""

import weakref
from typing import Any

from samespan_core.base.guard import report
from samespan_core.hooks import Call, Hook, Observer, cached_by_class

_STEPS, _CLOSERS = ("__next__", "__anext__"), ("close", "aclose")


class _Stream:
    """A stream that has not ended. `observers` are those of the calls that returned it, the inmost first."""

    def __init__(self, stream: object) -> None:
        self.observers: list[Observer] = []
        self.in_step = False
        self._key = id(stream)
        self._finalizer = weakref.finalize(stream, self.finish, "on_leave")

    def finish(self, ending: str, *values: object) -> None:
        self._finalizer.detach()
        if _streams.pop(self._key, None) is not None:
            for observer in self.observers:
                observer.finish(ending, *values)


_streams: dict[int, _Stream] = {}


class FollowsStream(Observer):
    """If the call returns a stream, this is told of its items, and finishes only with it."""

    follows_result = True
    is_streaming = False

    def finish(self, ending: str | None = None, *values: object) -> None:
        try:
            if ending == "on_result" and not self.is_streaming and self._follows(values[0]):
                return
        except Exception as failure:
            report(failure)
        super().finish(ending, *values)

    def _follows(self, result: object) -> bool:
        if not (hooks := _hooks_of(type(result))):
            return False
        if id(result) not in _streams:
            self.call.site.state.add_hooks(hooks)
            _streams[id(result)] = _Stream(result)
        _streams[id(result)].observers.append(self)
        self.is_streaming = True
        # The arguments hold the conversation.
        del self.call
        return True


class _Step(Observer):
    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self._stream = stream = _streams[id(call.instance)]
        self.context, stream.in_step = stream.observers[0].context, True

    def on_result(self, result: Any) -> None:
        for observer in self._stream.observers:
            observer.on_item(result)

    def on_error(self, error: BaseException) -> None:
        if isinstance(error, StopIteration | StopAsyncIteration):
            self._stream.finish("on_result", None)
        else:
            self._stream.finish("on_error", error)

    def on_end(self) -> None:
        self._stream.in_step = False


def _close(call: Call) -> None:
    if stream := _streams.get(id(call.instance)):
        stream.finish("on_leave")


def _is_used_by_the_program(call: Call) -> bool:
    """During a step, a stream calls its base class, and closes itself before it raises."""
    stream = _streams.get(id(call.instance))
    return stream is not None and not stream.in_step


@cached_by_class
def _hooks_of(kind: type) -> list[Hook]:
    """Empty for a class that is no stream of LiteLLM's."""
    is_hookable = kind.__module__.startswith("litellm.") and "<" not in kind.__qualname__
    if not is_hookable or not any(hasattr(kind, name) for name in _STEPS):
        return []
    return [
        Hook(
            f"{kind.__module__}:{kind.__qualname__}.{name}", reader, when=_is_used_by_the_program, always=True
        )
        for names, reader in ((_STEPS, _Step), (_CLOSERS, _close))
        for name in names
        if hasattr(kind, name)
    ]
