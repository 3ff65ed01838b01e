"""The `openai` and `anthropic` packages, which one generator, Stainless, makes."""

import re
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple
from weakref import ref

from opentelemetry.trace import get_current_span

from samespan.providers import tap
from samespan.providers.clients import http_bodies
from samespan.providers.formats import anthropic, openai, openai_responses
from samespan.providers.formats.reply import Format, Json
from samespan.providers.plain import CHAT, EMBEDDINGS, TEXT_COMPLETION, needs_span
from samespan_core.hooks import Call, ChunkHook, Hook, Instead, cached_by_class
from samespan_core.operations import EmbeddingCall, ModelCall, Response, running
from samespan_core.operations.client import ClientCall


class _Endpoint(NamedTuple):
    operation: str
    api: Format


_ENDPOINTS = {
    r"/chat/completions": _Endpoint(CHAT, openai.FORMAT),
    r"/completions": _Endpoint(TEXT_COMPLETION, openai.FORMAT),
    r"/responses(/compact)?": _Endpoint(CHAT, openai_responses.FORMAT),
    r"/embeddings": _Endpoint(EMBEDDINGS, openai.FORMAT),
    # Anthropic's clients for Bedrock and Vertex rewrite the path.
    r"v1/messages|/invoke(-with-response-stream)?|(?<!count-tokens:r)awPredict": _Endpoint(
        CHAT, anthropic.FORMAT
    ),
}
_CLIENT_PROVIDERS = (("Azure", "azure"), ("Bedrock", "bedrock"), ("Vertex", "vertex"))


def _endpoint(options: Any) -> _Endpoint | None:
    return _endpoint_at(options.url) if options.method.lower() == "post" else None


@lru_cache(maxsize=256)
def _endpoint_at(path: str) -> _Endpoint | None:
    return next((found for end, found in _ENDPOINTS.items() if re.search(rf"({end})(\?|$)", path)), None)


@cached_by_class
def _provider(client_class: type, sdk: str) -> str:
    return next((name for word, name in _CLIENT_PROVIDERS if word in client_class.__name__), sdk)


def _body(options: Any) -> Json:
    body: Json = {}
    for part in (options.json_data, options.extra_json):
        if part and isinstance(part, Mapping):
            body.update(part)
    if options.url.endswith("-response-stream"):
        body["stream"] = True
    return body


def _note_request(sdk: str, call: Call) -> None:
    options, outer = call["options"], running(ClientCall)
    if outer is None or (endpoint := _endpoint(options)) is None or needs_span(endpoint.operation):
        return
    url, provider = call.instance.base_url, _provider(type(call.instance), sdk)
    if isinstance(outer, ModelCall):
        body = _body(options)
        tap.record_request(outer, endpoint.api, body, url, provider, _read_error)
        if endpoint.api is openai.FORMAT and outer.streamed:
            asked = body.get("stream_options")
            outer.usage_requested = isinstance(asked, Mapping) and bool(asked.get("include_usage"))
    else:
        outer.reaches(url, provider)


def _read_error(reply: Response, error: BaseException) -> None:
    """The SDKs raise a stream's error event before the tap sees it."""
    fields = vars(error)
    if type(error).__name__ == "APIError" and type(error).__module__.startswith("openai"):
        reply.failed(openai.code_in(fields.get("body")))
    elif fields.get("status_code") == 200 and type(error).__name__ != "APIResponseValidationError":
        body = fields.get("body")
        inner = body.get("error") if isinstance(body, dict) else None
        reply.failed(inner.get("type") if isinstance(inner, dict) else None)


def _format_of(data: Json) -> Format | None:
    """By the first event of a reply. A model class may also use its SDK to count tokens or upload a file."""
    kind = str(data.get("type") or data.get("object"))
    if "choices" in data or kind == "chat.completion.chunk" or (kind == "None" and data.get("error")):
        return openai.FORMAT
    if kind.startswith("response") or (kind == "error" and "error" not in data):
        return openai_responses.FORMAT
    return anthropic.FORMAT if kind.startswith(("message", "content_block", "error")) else None


def _read_data(call: ClientCall, arguments: Json) -> None:
    """Replies to overlapping requests are told apart by their HTTP responses, which are held weakly."""
    data, key = arguments["data"], ref(arguments["response"])
    reply: Any = call.replies.get(key)
    try:
        if reply is not None:
            reply.api.read(reply, data)
        elif type(call) is EmbeddingCall:
            vector, usage = data["data"][0]["embedding"], data.get("usage") or {}
            tokens = usage.get("prompt_tokens") or usage.get("total_tokens")
            tap.record_embeddings(call, data.get("model"), tokens, vector)
        elif type(call) is ModelCall and call.wire is not None and (api := _format_of(data)):
            tap.read(api, call, key, data)
    except tap.WRONG_SHAPE:
        pass


def _skip_sdk_span(call: Call) -> Instead | None:
    """Anthropic's SDK makes a model span of its own by default, which would count the tokens again."""
    ours = running(ModelCall)
    return (
        Instead(None)
        if ours and get_current_span().get_span_context().is_valid and _endpoint(call["options"])
        else None
    )


def _needs_span(call: Call) -> bool:
    return (endpoint := _endpoint(call["options"])) is not None and needs_span(endpoint.operation)


class _PlainCall(http_bodies.CallWithBody):
    """One request with its retries. Every resource, stream helper and kind of raw response passes here."""

    def __init__(self, sdk: str, call: Call) -> None:
        self.call, self._sdk = call, sdk

    def start(self, call: Call) -> ClientCall | None:
        options, client = call["options"], call.instance
        endpoint, body = _endpoint(options), _body(options)
        if endpoint is None:
            return None
        stream = body.get("stream") is True
        return self.open(
            endpoint.operation, body.get("model"), _provider(type(client), self._sdk), client.base_url, stream
        )

    def response_in(self, result: Any) -> Any:
        if not type(result).__module__.startswith(self._sdk) or hasattr(type(result), "model_construct"):
            return None
        fields = vars(result)
        return fields.get("http_response") or fields.get("response")

    def read_data(self, response: Any, data: object) -> None:
        _read_data(self.operation, {"data": data, "response": response})


def _tap_hooks(sdk: str) -> list[Hook | ChunkHook]:
    client = f"{sdk}._base_client:BaseClient"
    return [
        Hook(f"{client}._build_request", partial(_note_request, sdk), when=lambda _: running(ClientCall)),
        ChunkHook(f"{client}._process_response_data", _read_data),
    ]


def _plain_hooks(sdk: str) -> list[Hook]:
    streams = [
        Hook(
            f"{sdk}:{name}.__stream__",
            http_bodies.parsed_stream,
            when=http_bodies.is_parsed_stream_awaited,
            always=True,
        )
        for name in ("Stream", "AsyncStream")
    ]
    inner = [*streams, *http_bodies.HOOKS]
    return [
        Hook(f"{sdk}._base_client:{name}.request", partial(_PlainCall, sdk), when=_needs_span, inner=inner)
        for name in ("SyncAPIClient", "AsyncAPIClient")
    ]


TAP_HOOKS = [
    *_tap_hooks("openai"),
    *_tap_hooks("anthropic"),
    Hook("anthropic._base_client:start_api_call_span", _skip_sdk_span, needs="anthropic>=2.25"),
]
PLAIN_HOOKS = [*_plain_hooks("openai"), *_plain_hooks("anthropic")]
