"""The Interactions API in `google-genai`, which has an HTTP client of its own."""

from typing import Any

from samespan.providers import tap
from samespan.providers.clients import http_bodies
from samespan.providers.clients.unread import parsed
from samespan.providers.formats.gemini_interactions import FORMAT
from samespan.providers.plain import CHAT, PlainCall, needs_span
from samespan_core.hooks import Call, Hook, Observer
from samespan_core.operations import ModelCall, running
from samespan_core.operations.client import ClientCall

_REQUESTS = (
    "google.genai._gaos.basesdk:BaseSDK.do_request",
    "google.genai._gaos.basesdk:AsyncBaseSDK.do_request_async",
)
_NEEDS = "google-genai>=3.12"


def _creates(call: Call) -> bool:
    return bool(call["hook_ctx"].operation_id.lower() == "createinteraction")


def _provider(call: Call) -> str:
    """Only Vertex has locations, and a version called `v1beta1`."""
    path = call["request"].url.path
    return "vertex" if "/locations/" in path or "/v1beta1/" in path else "gemini"


class _Request(http_bodies.AwaitsResponse):
    """Reads one request and its reply into a model call."""

    def __init__(self, call: Call) -> None:
        self.call, self._reply_key = call, object()
        self._body = parsed(call["request"].content) or {}

    def on_start(self) -> None:
        body, self._body = self._body, {}
        if isinstance(self.operation, ModelCall):
            tap.record_request(self.operation, FORMAT, body, self.call["request"].url, _provider(self.call))

    def response_in(self, result: Any) -> Any:
        return result if result.status_code < 400 else None

    def read_data(self, response: Any, data: object) -> None:
        if isinstance(self.operation, ModelCall):
            tap.read(FORMAT, self.operation, self._reply_key, data)


class _PlainCall(_Request, PlainCall):
    def start(self, call: Call) -> ClientCall:
        model, stream = self._body.get("model"), self._body.get("stream") is True
        return self.open(CHAT, model, _provider(call), call["request"].url, stream)

    def on_result(self, result: Any) -> None:
        # The SDK raises only later.
        if result is not None and result.status_code >= 400:
            self.operation.error_type = str(result.status_code)


def _read_request(call: Call) -> Observer | None:
    outer = running(ModelCall)
    if outer is None or isinstance(outer.reader, _PlainCall):
        return None
    request = _Request(call)
    request.operation = outer
    return request


TAP_HOOKS = [
    Hook(target, _read_request, when=_creates, needs=_NEEDS, inner=http_bodies.HOOKS) for target in _REQUESTS
]
PLAIN_HOOKS = [
    Hook(target, _PlainCall, when=lambda call: _creates(call) and needs_span(CHAT), needs=_NEEDS)
    for target in _REQUESTS
]
