"""Where each SDK builds its requests and parses its replies."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from samespan.providers import anthropic, gemini, ollama, openai
from samespan_core.base.guard import report
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks import Args, Kwargs, Patches, argument, told_first
from samespan_core.operations import EmbeddingCall, ModelCall, Response, running
from samespan_core.operations.client import ClientCall

Reader = Callable[[ModelCall, Response, dict[str, Any]], None]

_GENERATION_PATH = re.compile(
    r"(/completions|/responses|/messages|/api/chat|/api/generate|enerateContent"
    # Anthropic's clients for Bedrock and Vertex rewrite the path.
    r"|/invoke|/invoke-with-response-stream|(?<!count-tokens:r)awPredict)(\?|$)"
)
_CLIENT_PROVIDERS = (("Azure", "azure"), ("Bedrock", "bedrock"), ("Vertex", "vertex"))


def install(patches: Patches) -> None:
    for sdk, read in (("openai", openai.read), ("anthropic", anthropic.read)):
        module = f"{sdk}._base_client"
        patches.wrap(module, "BaseClient._build_request", partial(_after, partial(_stainless_request, sdk)))
        patches.wrap(module, "BaseClient._process_response_data", partial(_reply, read, "data"))
    patches.wrap("anthropic._base_client", "start_api_call_span", _without_sdk_span, optional=True)
    for client in ("Client", "AsyncClient"):
        patches.wrap("ollama._client", f"{client}._request", _ollama_request)
    for reply in ("ChatResponse", "GenerateResponse", "EmbedResponse"):
        patches.wrap("ollama._types", f"{reply}.__init__", partial(_reply, ollama.read, None))
    patches.wrap("google.genai._api_client", "BaseApiClient._build_request", partial(_after, _gemini_request))
    patches.wrap(
        "google.genai.types",
        "GenerateContentResponse._from_response",
        partial(_reply, gemini.read, "response"),
    )


def _reply(
    read: Reader, keyword: str | None, wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs
) -> Any:
    """Runs for every chunk of every stream."""
    call = CURRENT.get().get(OPERATION)
    try:
        if type(call) is ModelCall:
            data = kwargs if keyword is None else kwargs.get(keyword)
            if type(data) is dict and call.wire is not None and not call.ended:
                read(call, call.wire, data)
        elif type(call) is EmbeddingCall and not call.ended:
            _embedding_reply(call, kwargs if keyword is None else kwargs.get(keyword))
    except (AttributeError, TypeError, LookupError):
        # A server that answers in the wrong shape is for the SDK to complain about.
        pass
    except Exception as failure:
        report(failure)
    return wrapped(*args, **kwargs)


def _without_sdk_span(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """Anthropic's SDK makes a model span of its own by default, which would count the tokens again."""
    try:
        call = running(ModelCall)
        path = argument(args, kwargs, 2, "options").url
        if call and call.span.get_span_context().is_valid and _GENERATION_PATH.search(path):
            return None
    except Exception as failure:
        report(failure)
    return wrapped(*args, **kwargs)


def _embedding_reply(call: EmbeddingCall, data: Any) -> None:
    if "embeddings" in data:
        call.batch_answered(data.get("model"), data.get("prompt_eval_count"))
    elif data.get("object") == "list":
        call.batch_answered(data.get("model"), (data.get("usage") or {}).get("prompt_tokens"))


def _after(
    look: Callable[[Any, Args, Kwargs, Any], None],
    wrapped: Callable[..., Any],
    instance: Any,
    args: Args,
    kwargs: Kwargs,
) -> Any:
    result = wrapped(*args, **kwargs)
    try:
        if running(ClientCall):
            look(instance, args, kwargs, result)
    except Exception as failure:
        report(failure)
    return result


def _stainless_request(sdk: str, client: Any, args: Args, kwargs: Kwargs, request: Any) -> None:
    options, client_name = argument(args, kwargs, 0, "options"), type(client).__name__
    provider = next((name for word, name in _CLIENT_PROVIDERS if word in client_name), sdk)
    body = {
        name: value
        for part in (options.json_data, options.extra_json)
        if isinstance(part, Mapping)
        for name, value in part.items()
    }
    if options.url.endswith("-response-stream"):
        body["stream"] = True
    _sent(options.url, client.base_url, body, provider)


@told_first
def _ollama_request(client: Any, args: Args, kwargs: Kwargs) -> None:
    """This method also parses the reply, so the request is read before it runs."""
    if running(ClientCall):
        path = argument(args, kwargs, 2, "url", "")
        _sent(path, client._client.base_url, kwargs.get("json") or {}, "ollama")


def _gemini_request(client: Any, args: Args, kwargs: Kwargs, request: Any) -> None:
    body = {**request.data, "stream": ":stream" in request.url} if isinstance(request.data, dict) else {}
    _sent(request.url, request.url, body, "vertex" if client.vertexai else "gemini")


def _sent(path: str, url: object, body: Mapping[str, Any], provider: str) -> None:
    if (embedding := running(EmbeddingCall)) and "embed" in path.lower():
        embedding.reaches(url, provider)
    elif (call := running(ModelCall)) and _GENERATION_PATH.search(path):
        call.reaches(url, provider)
        call.request_sent(body)
