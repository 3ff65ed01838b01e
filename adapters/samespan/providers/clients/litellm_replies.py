"""Reads the provider's reply to a LiteLLM call into the running model or embedding call.

What LiteLLM returns is not the provider's word: it estimates missing counts, and makes up ids and finish
reasons. So the sources are, from the best:

1. The provider's own JSON, as it passes the openai SDK or LiteLLM's HTTP client, if we know its format.
2. What LiteLLM returns. Its counts are taken only if the provider's bytes state them too, or if LiteLLM's
   native code has passed on a reply in Anthropic's format.
"""

import re
import weakref
from functools import partial
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.providers import tap
from samespan.providers.clients.json_body import JsonBody
from samespan.providers.clients.litellm_requests import MESSAGES, Request, as_json, plain_names
from samespan.providers.clients.litellm_streams import FollowsStream
from samespan.providers.clients.unread import parsed
from samespan.providers.formats import anthropic, gemini, ollama, openai, openai_responses
from samespan.providers.formats.reply import Format, Json, Reply
from samespan.providers.plain import needs_span
from samespan_core.context.current import CURRENT
from samespan_core.hooks import Call, Hook, Observer
from samespan_core.operations import EmbeddingCall, ModelCall, Response, Tokens, errors, running
from samespan_core.operations.client import ClientCall

_READING = create_key("samespan.litellm_reading")
_FORMATS = {
    "/completions": openai.FORMAT,
    "/responses": openai_responses.FORMAT,
    "/v1/messages": anthropic.FORMAT,
    ":rawPredict": anthropic.FORMAT,
    ":streamRawPredict": anthropic.FORMAT,
    ":generateContent": gemini.FORMAT,
    ":streamGenerateContent": gemini.FORMAT,
    "/api/chat": ollama.FORMAT,
    "/api/generate": ollama.FORMAT,
}
_COUNT = re.compile(rb'(?:[tT]okens|[cC]ount)"\s{0,8}:\s{0,8}(\d{1,15})(?=\D)')
_LONGEST_COUNT = 40
_NATIVE = ("anthropic", "azure_ai", "bedrock", "bedrock_mantle", "vertex_ai")
_NO_ANSWER = frozenset(("TransportError", "APIConnectionError", "ClientError", "OSError"))


class Reading(FollowsStream):
    """One call to LiteLLM, with the calls that it makes to its own other functions."""

    def __init__(self, call: Call, request: Request, operation: ClientCall) -> None:
        super().__init__(call)
        self.operation, self._api = operation, request.api
        self.context = Context({**CURRENT.get(), _READING: self})
        self.model, self.provider = request.target()
        self.counts: set[int] = set()
        """The numbers of tokens that stand in replies whose format we do not know."""
        self.usages: list[Any] = []
        """Objects of LiteLLM's whose `usage` may be the provider's, the best last."""
        self.is_cached = False
        self.is_passed_on = request.api is MESSAGES and not request.arguments.get("mock_response")
        """Whether the reply comes from LiteLLM's native code, which passes on Anthropic's format as it is."""
        self.log: Json = {}
        """What LiteLLM's logger knows of such a call. Nothing else tells that it was cached."""
        self._earlier, self._vector = operation.wire, None
        self._returned: Reply | None = None
        self._events: JsonBody | None = None
        operation.may_be_estimated, operation.status_of = True, _status

    @staticmethod
    def current() -> "Reading | None":
        reading: Any = CURRENT.get().get(_READING)
        is_open = reading is not None and not reading.finished and reading.operation is running(ClientCall)
        return reading if is_open else None

    def on_start(self) -> None:
        if self.model and self.provider:
            self.routed_to(self.model, self.provider, None)

    def routed_to(self, model: str, provider: str, url: object) -> None:
        if model != f"{provider}/{self.model}":
            self.model = model
        self.model, self.provider = plain_names(self.model or model, provider)
        if not self.operation.trusts_response:
            self.operation.routed_to(self.model, self.provider)
        self.operation.reaches(url.partition("?")[0] if isinstance(url, str) else None, self.provider)

    def on_item(self, item: Any) -> None:
        if self._has_better_source():
            return
        if isinstance(item, bytes | str):
            self._events = self._events or JsonBody("text/event-stream", self._read_returned)
            self._events.add(item.encode() if isinstance(item, str) else item)
        else:
            self._read_returned(as_json(item))

    def on_result(self, result: Any) -> None:
        if result is None:
            return
        self.is_cached |= getattr(result, "_hidden_params", {}).get("cache_hit") is True
        if self._has_better_source():
            return
        if isinstance(self.operation, ModelCall):
            self._read_returned(as_json(result))
        elif vectors := getattr(result, "data", None):
            self._vector = vectors[0]["embedding"]
            self.usages.append(result)

    def on_error(self, error: BaseException) -> None:
        call = self.operation
        if isinstance(error, Exception) and call.wire is not None and call.read_error is not None:
            # LiteLLM raises an exception of its own while it handles the SDK's.
            for link in errors.chain(error, implicit=True) if self.is_streaming else ():
                call.read_error(call.wire, link)
        if self._returned is not None or self._has_better_source():
            # The server said 200.
            call.status_of = lambda _: None

    def on_end(self) -> None:
        call = self.operation
        if call.ended:
            return
        if self._returned is not None and not self.is_passed_on:
            self._returned.tokens = self._stated_tokens()
        elif isinstance(call, EmbeddingCall) and self._vector is not None:
            tokens = self._stated_tokens()
            tap.record_embeddings(call, None, tokens and tokens.input, self._vector)
        call.cache_hit = self.is_cached and not any(
            reply.tokens and reply.tokens.checked() for reply in call.replies.values()
        )
        self.usages = []

    def _has_better_source(self) -> bool:
        wire = self.operation.wire
        if self.operation.ended:
            return True
        return (
            wire is not self._earlier
            and wire is not self._returned
            and wire in self.operation.replies.values()
        )

    def _read_returned(self, data: Any) -> None:
        call: Any = self.operation
        if self._returned is None:
            self.is_cached |= self.log.get("cache_hit") is True
            self.log = {}
            self.is_passed_on &= (
                call.wire is self._earlier and self.provider in _NATIVE and not self.is_cached
            )
            self._returned = tap.new_reply(self._api.format, call, object())
        reply = self._returned
        try:
            _restore_finish_reasons(data)
            reply.api.read(reply, data)
        except tap.WRONG_SHAPE:
            pass
        if not self.is_passed_on:
            reply.id = reply.model = reply.tokens = reply.cache_writes = None

    def _stated_tokens(self) -> Tokens | None:
        """LiteLLM's counts, if the provider stated them. It adds the cache and the reasoning in."""
        for holder in reversed(self.usages) if self.counts else ():
            if not (usage := getattr(holder, "usage", None)):
                continue
            reply = Response()
            openai.read_usage(reply, as_json(usage), "prompt", "completion")
            if reply.tokens is not None:
                sent, received, read, written, reasoning = (count or 0 for count in reply.tokens)
                has_input = sent and self.counts & {sent, sent - read - written}
                has_output = received and self.counts & {received, received - reasoning}
                if has_input:
                    return reply.tokens if has_output else reply.tokens._replace(output=None, reasoning=None)
        return None


def _restore_finish_reasons(data: Json) -> None:
    """LiteLLM says `stop` for a reason that it has no word for, and keeps the provider's beside it."""
    for choice in data.get("choices") or ():
        if choice.get("finish_reason") == "stop":
            fields = choice.get("provider_specific_fields") or {}
            choice["finish_reason"] = fields.get("native_finish_reason") or "stop"


def _status(error: BaseException) -> str | None:
    """LiteLLM gives a refused connection the status 500, and a timeout 408."""
    for link in errors.chain(error, implicit=True):
        kinds = {kind.__name__ for kind in type(link).__mro__}
        if "HTTPStatusError" in kinds:
            return errors.http_status(link)
        if kinds & _NO_ANSWER and not type(link).__module__.startswith("litellm"):
            return None
    return None if type(error).__name__ in ("APIConnectionError", "Timeout") else errors.http_status(error)


def needs_reading(call: Call) -> bool:
    if running(ClientCall) is None or _is_reading(call):
        return False
    return (request := Request.of(call)) is not None and not needs_span(request.api.operation)


def _is_reading(call: Call) -> bool:
    return Reading.current() is not None


def read_call(call: Call) -> Observer | None:
    request, operation = Request.of(call), running(ClientCall)
    return None if request is None or operation is None else Reading(call, request, operation)


def _note_response(call: Call) -> None:
    """Whatever API the program uses, LiteLLM first turns the provider's reply into a `ModelResponse`."""
    if reading := Reading.current():
        reading.usages.append(call.instance)


class _Routed(Observer):
    """LiteLLM tells its logger who is asked, once it has resolved aliases and defaults."""

    def on_result(self, result: Any) -> None:
        reading, details = Reading.current(), self.call.instance.model_call_details
        model, provider = details.get("model"), details.get("custom_llm_provider")
        if reading is not None and reading.is_passed_on and reading.provider in (None, *_NATIVE):
            reading.log = details
        if reading is not None and isinstance(model, str) and isinstance(provider, str) and provider:
            where = self.call.get("additional_args") or details.get("litellm_params") or {}
            reading.routed_to(model, provider, where.get("api_base"))


def _note_cache_hit(call: Call) -> None:
    if reading := Reading.current():
        reading.is_cached = True


class _Counts:
    """Finds the numbers of tokens in a body of any format, such as JSON inside AWS's binary frames."""

    def __init__(self, found: set[int]) -> None:
        self._found, self._rest = found, b""

    def add(self, piece: bytes) -> None:
        text = self._rest + piece
        self._found.update(map(int, _COUNT.findall(text)))
        self._rest = text[-_LONGEST_COUNT:]

    def end(self) -> None:
        self._rest = b""


_unread: "weakref.WeakKeyDictionary[Any, JsonBody | _Counts]" = weakref.WeakKeyDictionary()
"""By httpx response."""


class _Post(Observer):
    """A request through LiteLLM's own HTTP client."""

    _api: Format | None = None

    def on_start(self) -> None:
        reading, url = Reading.current(), str(self.call.get("url")).partition("?")[0]
        assert reading is not None
        self._reading, call = reading, reading.operation
        reading.is_passed_on, reading.log = False, {}
        api = next((api for path, api in _FORMATS.items() if url.endswith(path)), None)
        if api is not None and isinstance(call, ModelCall):
            body = self.call.get("json") or self.call.get("data") or self.call.get("content")
            body = parsed(body) if isinstance(body, str | bytes) else body
            if isinstance(body, dict):
                self._api = api
                if url.endswith(":streamGenerateContent"):
                    body = {**body, "stream": True}
                tap.record_request(call, api, body, url, reading.provider or "litellm")
                if api is openai.FORMAT and call.streamed:
                    call.usage_requested = bool((body.get("stream_options") or {}).get("include_usage"))

    def on_result(self, result: Any) -> None:
        body: JsonBody | _Counts = _Counts(self._reading.counts)
        if self._api is not None:
            read = partial(_read_data, self._api, self._reading.operation, object())
            body = JsonBody(result.headers.get("content-type", ""), read)
        if result.is_closed:
            body.add(result.content)
            body.end()
        else:
            _unread[result] = body


def _read_data(api: Format, call: Any, key: object, data: object) -> None:
    if call.ended:
        return
    tap.read(api, call, key, data)
    if api is ollama.FORMAT and type(data) is dict and data.get("error"):
        call.replies[key].failed(None)


class _Bytes(Observer):
    def on_start(self) -> None:
        self._body = _unread.pop(self.call.instance)
        # The response holds this generator's connection, and must be free to go with it.
        del self.call

    def on_item(self, item: Any) -> None:
        self._body.add(item)

    def on_result(self, result: Any) -> None:
        self._body.end()


_HTTP = "litellm.llms.custom_httpx.http_handler"
HOOKS = [
    *(
        Hook(target, reader, when=_is_reading, needs="litellm>=1.100")
        for target, reader in (
            (
                "litellm.litellm_core_utils.litellm_logging:Logging.update_environment_variables|pre_call",
                _Routed,
            ),
            (
                "litellm.caching.caching_handler:LLMCachingHandler._convert_cached_result_to_model_response",
                _note_cache_hit,
            ),
            ("litellm.types.utils:ModelResponse.__init__", _note_response),
            (f"{_HTTP}:HTTPHandler.post", _Post),
            (f"{_HTTP}:AsyncHTTPHandler.post", _Post),
        )
    ),
    Hook(
        "httpx:Response.iter_bytes|aiter_bytes",
        _Bytes,
        when=lambda call: call.instance in _unread,
        always=True,
    ),
]
