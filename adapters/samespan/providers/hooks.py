"""Where each SDK builds its requests and parses its replies."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from samespan.providers import anthropic, gemini, ollama, openai
from samespan_core.hooks import Call, ChunkHook, Hook, Instead, Observer
from samespan_core.operations import EmbeddingCall, ModelCall, Response, running
from samespan_core.operations.client import ClientCall

ReadReply = Callable[[ModelCall, Response, dict[str, Any]], None]

_GENERATION_PATH = re.compile(
    r"(/completions|/responses|/messages|/api/chat|/api/generate|enerateContent"
    # Anthropic's clients for Bedrock and Vertex rewrite the path.
    r"|/invoke|/invoke-with-response-stream|(?<!count-tokens:r)awPredict)(\?|$)"
)
_CLIENT_PROVIDERS = (("Azure", "azure"), ("Bedrock", "bedrock"), ("Vertex", "vertex"))


def _read_reply(read: ReadReply, call: ClientCall, data: Any) -> None:
    try:
        if type(call) is EmbeddingCall:
            _read_embeddings(call, data)
        elif type(call) is ModelCall and type(data) is dict and call.wire is not None:
            read(call, call.wire, data)
    except (AttributeError, TypeError, LookupError):
        # A server that answers in the wrong shape is for the SDK to complain about.
        pass


def _read_embeddings(call: EmbeddingCall, data: Any) -> None:
    if "embeddings" in data:
        call.batch_answered(data.get("model"), data.get("prompt_eval_count"))
    elif data.get("object") == "list":
        call.batch_answered(data.get("model"), (data.get("usage") or {}).get("prompt_tokens"))


def _skip_sdk_span(call: Call) -> Instead | None:
    """Anthropic's SDK makes a model span of its own by default, which would count the tokens again."""
    ours = running(ModelCall)
    if ours and ours.span.get_span_context().is_valid and _GENERATION_PATH.search(call["options"].url):
        return Instead(None)
    return None


def _read_stainless_request(sdk: str, call: Call) -> None:
    """For OpenAI's and Anthropic's SDKs, which one generator makes."""
    options, client_name = call["options"], type(call.instance).__name__
    provider = next((name for word, name in _CLIENT_PROVIDERS if word in client_name), sdk)
    body: dict[str, Any] = {}
    for part in (options.json_data, options.extra_json):
        if isinstance(part, Mapping):
            body.update(part)
    if options.url.endswith("-response-stream"):
        body["stream"] = True
    _record_request(options.url, call.instance.base_url, body, provider)


def _read_ollama_request(call: Call) -> None:
    # The method passes `(method, url)` on to httpx unnamed, after the class of the reply.
    path = call.args[2] if len(call.args) > 2 else call.get("url", "")
    _record_request(path, call.instance._client.base_url, call.get("json") or {}, "ollama")


class _GeminiRequest(Observer):
    def on_result(self, result: Any) -> None:
        body = {**result.data, "stream": ":stream" in result.url} if isinstance(result.data, dict) else {}
        _record_request(result.url, result.url, body, "vertex" if self.call.instance.vertexai else "gemini")


def _record_request(path: str, url: object, body: Mapping[str, Any], provider: str) -> None:
    if (call := running(ModelCall)) and _GENERATION_PATH.search(path):
        call.reaches(url, provider)
        call.request_sent(body)
    elif (embedding := running(EmbeddingCall)) and "embed" in path.lower():
        embedding.reaches(url, provider)


def _in_our_call(call: Call) -> bool:
    return running(ClientCall) is not None


def _stainless_hooks(sdk: str, read: ReadReply) -> list[Hook | ChunkHook]:
    client = f"{sdk}._base_client:BaseClient"
    return [
        Hook(f"{client}._build_request", partial(_read_stainless_request, sdk), when=_in_our_call),
        ChunkHook(f"{client}._process_response_data", partial(_read_reply, read), "data"),
    ]


HOOKS = [
    *_stainless_hooks("openai", openai.read),
    *_stainless_hooks("anthropic", anthropic.read),
    Hook("anthropic._base_client:start_api_call_span", _skip_sdk_span, needs="anthropic>=2.25"),
    Hook("ollama._client:Client._request", _read_ollama_request, when=_in_our_call),
    Hook("ollama._client:AsyncClient._request", _read_ollama_request, when=_in_our_call),
    *(
        ChunkHook(f"ollama._types:{reply}.__init__", partial(_read_reply, ollama.read))
        for reply in ("ChatResponse", "GenerateResponse", "EmbedResponse")
    ),
    Hook(
        "google.genai._api_client:BaseApiClient._build_request",
        _GeminiRequest,
        when=_in_our_call,
        needs="google-genai",
    ),
    ChunkHook(
        "google.genai.types:GenerateContentResponse._from_response",
        partial(_read_reply, gemini.read),
        "response",
        needs="google-genai",
    ),
]
