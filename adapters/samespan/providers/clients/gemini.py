"""The `google-genai` package, for the Gemini API and Vertex AI."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from samespan.providers import tap
from samespan.providers.clients import gemini_interactions
from samespan.providers.clients.unread import parsed
from samespan.providers.formats import gemini
from samespan.providers.plain import CHAT, EMBEDDINGS, PlainCall, needs_span
from samespan_core.hooks import Call, ChunkHook, Hook, Observer
from samespan_core.operations import EmbeddingCall, ModelCall, Response, running
from samespan_core.operations.client import ClientCall

_CLIENT = "google.genai._api_client:BaseApiClient"
_REQUESTS = f"{_CLIENT}.request|request_streamed|async_request|async_request_streamed"
_NEEDS = "google-genai>=1.30"
_OPERATIONS = {
    "generateContent": CHAT,
    "streamGenerateContent": CHAT,
    "embedContent": EMBEDDINGS,
    "batchEmbedContents": EMBEDDINGS,
}


@lru_cache(maxsize=256)
def _model_and_method(path: str) -> tuple[str, str]:
    resource, _, method = path.partition("?")[0].rpartition(":")
    return re.sub(r"^(.*/)?models/", "", resource), method


def _operation(call: Call) -> str | None:
    method = _model_and_method(call["path"])[1]
    if method == "predict":
        # Vertex makes images under the same name.
        instances = call["request_dict"].get("instances")
        return EMBEDDINGS if instances and "content" in instances[0] else None
    return _OPERATIONS.get(method)


def _has_span(call: Call) -> bool:
    return running(ClientCall) is not None and bool(kind := _operation(call)) and not needs_span(kind)


def _is_stream(call: Call) -> bool:
    return _model_and_method(call["path"])[1] == "streamGenerateContent"


def _provider(call: Call) -> str:
    return "vertex" if call.instance.vertexai else "gemini"


class _Request(Observer):
    """The request as it is sent, with the caller's `http_options` applied."""

    def on_result(self, result: Any) -> None:
        outer, provider = running(ClientCall), _provider(self.call)
        if isinstance(outer, ModelCall):
            body = {**result.data, "stream": _is_stream(self.call)}
            tap.record_request(outer, gemini.FORMAT, body, result.url, provider, _read_error)
        elif outer is not None:
            outer.reaches(result.url, provider)


def _read_error(reply: Response, error: BaseException) -> None:
    """The SDK raises a stream's error event with a response of its own class, whose status is 200."""
    fields = vars(error)
    if type(fields.get("response")).__module__ == "google.genai._api_client":
        reply.failed(fields.get("status") or fields.get("code"))


class _Reply(Observer):
    """The JSON text of a whole reply, or of each chunk."""

    follows_result = True

    def __init__(self, call: Call) -> None:
        self._outer, self._key = running(ClientCall), object()

    def on_item(self, item: Any) -> None:
        outer, data = self._outer, parsed(getattr(item, "body", None))
        if isinstance(outer, ModelCall):
            tap.read(gemini.FORMAT, outer, self._key, data)
        elif isinstance(outer, EmbeddingCall):
            with suppress(*tap.WRONG_SHAPE):
                tap.record_embeddings(outer, None, *gemini.embeddings(data))

    def on_result(self, result: Any) -> None:
        self.on_item(result)


def _read_reply(call: Call) -> Observer | None:
    """Asked as a stream starts to run: a plain call has no span before."""
    return _Reply(call) if _has_span(call) else None


class _PlainCall(PlainCall):
    """One request with its retries. A chat, or automatic function calling, makes one for each turn."""

    follows_result = True

    def start(self, call: Call) -> ClientCall:
        model, url = _model_and_method(call["path"])[0], call.instance._http_options.base_url
        return self.open(_operation(call) or CHAT, model, _provider(call), url, _is_stream(call))


TAP_HOOKS: list[Hook | ChunkHook] = [
    Hook(f"{_CLIENT}._build_request", _Request, when=_has_span, needs=_NEEDS),
    Hook(_REQUESTS, _read_reply, when=_operation, needs=_NEEDS),
    *gemini_interactions.TAP_HOOKS,
]
PLAIN_HOOKS = [
    Hook(_REQUESTS, _PlainCall, when=lambda call: needs_span(_operation(call)), needs=_NEEDS),
    *gemini_interactions.PLAIN_HOOKS,
]
