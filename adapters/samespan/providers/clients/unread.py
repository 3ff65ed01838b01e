"""Goes on observing a request that has returned, until its body has been read, closed or dropped."""

import json
import weakref
from typing import Any

from samespan_core.base.guard import report
from samespan_core.hooks import Call, Observer
from samespan_core.operations.client import ClientCall

MAX_BUFFERED_BYTES = 64 * 2**20
"""Of a whole body, or of one line of a stream, that the program reads itself. Past it, none is parsed."""

waiting: dict[int, Any] = {}
"""Each `AwaitsBody`, by the id of its body."""


class AwaitsBody(Observer):
    """The observer of a request. If it is a `PlainCall` too, its span stays open as long as it waits."""

    operation: ClientCall
    _finalizer: "weakref.finalize[..., Any] | None" = None

    def unread_body(self, result: Any) -> object:
        """Read what the request returned. Give the object that holds the rest of the reply, if any."""
        raise NotImplementedError

    def finish(self, ending: str | None = None, *values: object) -> None:
        try:
            if ending == "on_result" and self._finalizer is None and self._waits(values[0]):
                return
        except Exception as failure:
            report(failure)
        super().finish(ending, *values)

    def _waits(self, result: object) -> bool:
        if self.finished or (body := self.unread_body(result)) is None:
            return False
        # The arguments hold the client, and the conversation.
        del self.call
        waiting[id(body)], self._key = self, id(body)
        self._finalizer = weakref.finalize(body, self.finish, "on_leave")
        return True

    def on_end(self) -> None:
        if self._finalizer is not None:
            self._finalizer.detach()
            waiting.pop(self._key, None)
        super().on_end()


def is_awaited(call: Call) -> bool:
    """For `when`, in a hook on a body's method."""
    return id(call.instance) in waiting


def close(call: Call) -> None:
    """The reader of a body's `close`."""
    if request := waiting.get(id(call.instance)):
        request.finish("on_leave")


def parsed(text: Any) -> Any:
    """The JSON value, or None."""
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None
