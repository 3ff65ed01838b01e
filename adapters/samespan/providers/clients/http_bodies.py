"""Sees an httpx response as it is read, by the SDK or by the program, as a stream or a raw response is."""

from functools import partial
from typing import Any

from opentelemetry import context as otel

from samespan.providers.clients import unread
from samespan.providers.clients.json_body import JsonBody
from samespan.providers.plain import PlainCall
from samespan_core.hooks import Call, Hook, Observer

_BEING_READ = otel.create_key("samespan.being_read")


class AwaitsResponse(unread.AwaitsBody):
    """A request whose SDK may return an httpx response, inside an object of its own, before reading it."""

    def response_in(self, result: Any) -> Any:
        """The httpx response of a stream or a raw response. None for a reply that the SDK has parsed."""
        raise NotImplementedError

    def read_data(self, response: Any, data: object) -> None:
        """Read a whole body or one event, which the SDK has not parsed."""
        raise NotImplementedError

    def unread_body(self, result: Any) -> object:
        response = self.response_in(result)
        if response is not None and response.is_closed and not getattr(self.operation, "streamed", False):
            self.read_data(response, unread.parsed(response.content))
            return None
        return response


class CallWithBody(AwaitsResponse, PlainCall):
    """A plain call whose span ends when its response has been read, or is closed or dropped."""


class _Reading(Observer):
    """A generator that reads the body. It ends the call, and holds nothing that keeps the stream open."""

    def __init__(self, request: AwaitsResponse) -> None:
        self.request, self.context = request, otel.set_value(_BEING_READ, request, request.operation.context)

    def on_result(self, result: Any) -> None:
        self.request.finish("on_result", None)

    def on_error(self, error: BaseException) -> None:
        self.request.finish("on_error", error)

    def on_leave(self) -> None:
        self.request.finish("on_leave")


class _ParsedStream(_Reading):
    """The SDK's own stream, whose events pass the tap."""

    follows_result = True


class _Bytes(_Reading):
    """The program reads the bytes itself."""

    def __init__(self, request: AwaitsResponse, response: Any) -> None:
        super().__init__(request)
        self._body = JsonBody(response.headers.get("content-type", ""), partial(request.read_data, response))

    def on_item(self, item: Any) -> None:
        if not self.request.finished:
            self._body.add(item)

    def on_result(self, result: Any) -> None:
        self._body.end()
        super().on_result(result)


def is_parsed_stream_awaited(call: Call) -> bool:
    """Some versions of the SDKs make a stream's generator before the request returns."""
    return id(call.instance.response) in unread.waiting or CallWithBody.running() is not None


def parsed_stream(call: Call) -> Observer | None:
    request = unread.waiting.get(id(call.instance.response)) or CallWithBody.running()
    return None if request is None else _ParsedStream(request)


def _is_used_by_the_program(call: Call) -> bool:
    """Inside a `_Reading`, the SDK and httpx read and close the response themselves."""
    request = unread.waiting.get(id(call.instance))
    return request is not None and otel.get_value(_BEING_READ) is not request


def _read_bytes(call: Call) -> Observer | None:
    """The tap and the plain calls may both have put this hook in, and only the outer one reads."""
    request = unread.waiting.get(id(call.instance))
    return _Bytes(request, call.instance) if request and _is_used_by_the_program(call) else None


HOOKS = [
    Hook(f"{package}:Response.{methods}", reader, when=_is_used_by_the_program, always=True)
    for package in ("httpx", "httpx2")
    for methods, reader in (("iter_bytes|aiter_bytes", _read_bytes), ("close|aclose", unread.close))
]
