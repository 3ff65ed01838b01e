"""Keeps a plain call's span open while its HTTP body is unread, as that of a stream or a raw response is.

The span ends when the body has been read, by the SDK or by the program, or is closed or dropped.
"""

import json
import weakref
from typing import Any

from samespan.providers.plain import PlainCall
from samespan_core.base.guard import report
from samespan_core.hooks import Call, Hook, Observer
from samespan_core.operations import current_operation

MAX_BUFFERED_BYTES = 64 * 2**20
"""Of a whole body, or of one line of a stream, that the program reads itself. Past it, usage is unknown."""

_unread: "dict[int, CallWithBody]" = {}
"""By the id of the httpx response."""


class CallWithBody(PlainCall):
    """A plain call whose SDK may return an httpx response, inside an object of its own, before reading it."""

    _finalizer: "weakref.finalize[..., Any] | None" = None

    def response_in(self, result: Any) -> Any:
        """The httpx response of a stream or a raw response. None for a reply that the SDK has parsed."""
        raise NotImplementedError

    def read_data(self, response: Any, data: object) -> None:
        """Read a whole body or one event, which the SDK has not parsed."""
        raise NotImplementedError

    def finish(self, ending: str | None = None, *values: object) -> None:
        try:
            if ending == "on_result" and self._finalizer is None and self._waits_for_body(values[0]):
                return
        except Exception as failure:
            report(failure)
        super().finish(ending, *values)

    def _waits_for_body(self, result: object) -> bool:
        response = self.response_in(result)
        if response is None:
            return False
        if response.is_closed and not getattr(self.operation, "streamed", False):
            self.read_data(response, _parsed(response.content))
            return False
        # The arguments hold the client, and the conversation.
        del self.call
        _unread[id(response)], self._key = self, id(response)
        self._finalizer = weakref.finalize(response, self.finish, "on_leave")
        return True

    def on_end(self) -> None:
        if self._finalizer is not None:
            self._finalizer.detach()
            del _unread[self._key]
        super().on_end()


def _parsed(text: bytes | bytearray) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


class _Reading(Observer):
    """A generator that reads the body. It ends the call, and holds nothing that keeps the stream open."""

    def __init__(self, plain: CallWithBody) -> None:
        self.plain, self.context = plain, plain.operation.context

    def on_result(self, result: Any) -> None:
        self.plain.finish("on_result", None)

    def on_error(self, error: BaseException) -> None:
        self.plain.finish("on_error", error)

    def on_leave(self) -> None:
        self.plain.finish("on_leave")


class _ParsedStream(_Reading):
    """The SDK's own stream, whose events pass the tap."""

    follows_result = True


class _Bytes(_Reading):
    """The program reads the bytes itself: of one JSON value, or of server-sent events."""

    def __init__(self, plain: CallWithBody, response: Any) -> None:
        super().__init__(plain)
        self._response = response
        self._has_events = "event-stream" in response.headers.get("content-type", "")
        self._buffer: bytearray | None = bytearray()

    def on_item(self, item: Any) -> None:
        if self._buffer is None or self.plain.finished:
            return
        self._buffer += item
        if self._has_events and (b"\n" in item or b"\r" in item):
            lines = self._buffer.splitlines(keepends=True)
            self._buffer = bytearray() if lines[-1].endswith((b"\n", b"\r")) else lines.pop()
            for line in lines:
                self._read_line(line)
        if len(self._buffer) > MAX_BUFFERED_BYTES:
            self._buffer = None

    def on_result(self, result: Any) -> None:
        if self._buffer and self._has_events:
            self._read_line(self._buffer)
        elif self._buffer:
            self.plain.read_data(self._response, _parsed(self._buffer))
        super().on_result(result)

    def _read_line(self, line: bytearray) -> None:
        if line.startswith(b"data:"):
            self.plain.read_data(self._response, _parsed(line[5:]))


def is_parsed_stream_awaited(call: Call) -> bool:
    """Some versions of the SDKs make a stream's generator before the request returns."""
    return id(call.instance.response) in _unread or CallWithBody.running() is not None


def parsed_stream(call: Call) -> Observer | None:
    plain = _unread.get(id(call.instance.response)) or CallWithBody.running()
    return None if plain is None else _ParsedStream(plain)


def _is_used_by_the_program(call: Call) -> bool:
    """Inside a `_Reading`, the SDK and httpx read and close the response themselves."""
    plain = _unread.get(id(call.instance))
    return plain is not None and current_operation() is not plain.operation


def _read_bytes(call: Call) -> Observer | None:
    plain = _unread.get(id(call.instance))
    return None if plain is None else _Bytes(plain, call.instance)


def _close(call: Call) -> None:
    if plain := _unread.get(id(call.instance)):
        plain.finish("on_leave")


HOOKS = [
    Hook(f"{package}:Response.{methods}", reader, when=_is_used_by_the_program, always=True)
    for package in ("httpx", "httpx2")
    for methods, reader in (("iter_bytes|aiter_bytes", _read_bytes), ("close|aclose", _close))
]
