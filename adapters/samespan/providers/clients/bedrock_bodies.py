"""Sees a botocore body or event stream as the program reads it. Each can be read only once."""

from typing import Any

from samespan.providers.clients import unread
from samespan.providers.formats.reply import Json
from samespan_core.hooks import Call, Hook, Observer


class AwaitsStream(unread.AwaitsBody):
    """A request that returns a `StreamingBody` of one JSON value, or an `EventStream`."""

    received: bytearray | None = None

    def read_data(self, data: Any) -> None:
        """Read a whole body."""
        raise NotImplementedError

    def read_event(self, event: Json) -> bool:
        """Read an event, and say whether it is the last."""
        raise NotImplementedError

    def on_end(self) -> None:
        received, self.received = self.received, None
        if received:
            self.read_data(unread.parsed(received))
        super().on_end()


def readable(body: object) -> object:
    """The body, unless it is a stub, whose reading no hook would see."""
    return body if type(body).__module__.startswith(("botocore.", "aiobotocore.")) else None


class _Reading(Observer):
    """One use of a body by the program."""

    def __init__(self, call: Call, request: AwaitsStream) -> None:
        self.call, self.request = call, request

    @classmethod
    def open(cls, call: Call) -> Observer | None:
        request = unread.waiting.get(id(call.instance))
        return None if request is None else cls(call, request)

    def on_error(self, error: BaseException) -> None:
        self.request.finish("on_error", error)


class _Events(_Reading):
    def on_item(self, item: Any) -> None:
        if not self.request.finished and self.request.read_event(item):
            self.on_result(None)

    def on_result(self, result: Any) -> None:
        self.request.finish("on_result", None)

    def on_leave(self) -> None:
        """The stream stays open, and another loop over it goes on where this one stopped."""


class _Bytes(_Reading):
    def on_result(self, result: Any) -> None:
        request, body, method = self.request, self.call.instance, self.call.site.method
        if method == "readlines":
            piece, wanted = b"".join(result), None
        elif method == "readinto":
            target = memoryview(self.call["b"])
            piece, wanted = target.tobytes()[:result], target.nbytes
        else:
            piece, wanted = result, self.call.get("amt")
        received = request.received = request.received or bytearray()
        received += piece
        is_whole = wanted is None or wanted < 0 or (wanted and not piece)
        if len(received) > unread.MAX_BUFFERED_BYTES:
            request.received, is_whole = None, True
        if is_whole or str(len(received)) == str(getattr(body, "_content_length", None)):
            request.finish("on_result", None)


def _hook(target: str, reader: Any, needs: str | None = None) -> Hook:
    return Hook(target, reader, when=unread.is_awaited, always=True, needs=needs)


_NEW_BOTOCORE, _NEW_AIOBOTOCORE = "botocore>=1.44", "aiobotocore>=3.11"
HOOKS = [
    _hook("botocore.eventstream:EventStream.__iter__", _Events.open),
    _hook("botocore.eventstream:EventStream.close", unread.close),
    _hook("botocore.response:StreamingBody.read|readinto|readlines", _Bytes.open, _NEW_BOTOCORE),
    _hook("botocore.response:StreamingBody.close|__exit__", unread.close),
    _hook("aiobotocore.eventstream:AioEventStream.__anext__", _Events.open),
    *(
        _hook(f"aiobotocore.response:{name}.{methods}", reader, _NEW_AIOBOTOCORE)
        for name in ("StreamingBody", "HttpxStreamingBody")
        for methods, reader in (("read|readinto", _Bytes.open), ("close|aclose", unread.close))
    ),
]
