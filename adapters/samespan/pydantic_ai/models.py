"""Model and embedding calls. The model that really answers owns the span, and a wrapper has none."""

from typing import Any

from samespan.pydantic_ai import messages
from samespan.pydantic_ai.framework import is_a
from samespan_core.hooks import Call, Observer, Progress, Reader
from samespan_core.operations import EmbeddingCall, ModelCall, Tokens

_WRAPPERS = ("WrapperModel", "FallbackModel", "WrapperEmbeddingModel")
_PROVIDERS = {"alibaba": "dashscope", "google-cloud": "vertex", "google-gla": "gemini"}


def answers_itself(call: Call) -> bool:
    return not any(is_a(call.instance, name) for name in _WRAPPERS)


def compacts_itself(call: Call) -> bool:
    """The base class only says that it cannot."""
    return answers_itself(call) and call.instance.compact_messages.__qualname__ != "Model.compact_messages"


def _argument(call: Call, name: str) -> Any:
    return getattr(call["request_context"], name) if call.site.method == "compact_messages" else call[name]


def _property(model: Any, name: str) -> Any:
    """A program's own model may have one that raises, where the framework never asks."""
    try:
        return getattr(model, name)
    except Exception:
        return None


def _endpoint(model: Any) -> dict[str, Any]:
    system = _property(model, "system")
    return {"provider": _PROVIDERS.get(system, system), "url": _property(model, "base_url")}


class Request(Reader[ModelCall]):
    """Reads `request` and `compact_messages`."""

    history: list[Any] | None = None
    parameters: Any = None

    def start(self, call: Call) -> ModelCall:
        model, stream = call.instance, isinstance(self, StreamedRequest)
        return ModelCall(call.framework, _property(model, "model_name"), stream=stream, **_endpoint(model))

    def read_input(self, call: Call) -> None:
        """They are recorded at the end, as an override and `prepare_request` may yet change them."""
        self.history = list(_argument(call, "messages"))
        self.parameters = _argument(call, "model_request_parameters")

    def on_reentry(self, call: Call) -> None:
        if self.operation.wants_content:
            self.read_input(call)

    def on_result(self, result: Any) -> None:
        operation, response = self.operation, self.operation.response
        if not is_a(result, "ModelResponse"):
            return
        usage = result.usage
        response.tokens = Tokens(
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
            getattr(usage, "output_reasoning_tokens", None),
        )
        # Where the tap has read the reply, it knows better: the framework fills gaps with guesses.
        if not operation.replies:
            response.id, response.model = result.provider_response_id, result.model_name
            response.finish_reasons = [result.finish_reason] if result.finish_reason else ()
            response.called_tools = any(part.part_kind == "tool-call" for part in result.parts)
        if operation.wants_content:
            operation.record_output([messages.reply(result)])

    def on_end(self) -> None:
        operation, call = self.operation, self.call
        if operation.wire is None and not operation.ended:
            # The tap does not read this SDK. Where it does, it leaves out the settings that were not sent.
            settings = dict(_property(call.instance, "settings") or {})
            settings |= _argument(call, "model_settings") or {}
            if _argument(call, "model_request_parameters").output_mode == "native":
                settings["response_format"] = "json"
            operation.request_sent({**settings, "stream": operation.streamed})
        if self.history is not None:
            history = messages.model_input(self.history, self.parameters)
            operation.record_input(history, messages.definitions(self.parameters))


def wants_parameters(call: Call) -> bool:
    request = Request.running(call.instance)
    return request is not None and request.history is not None


class PreparedParameters(Observer):
    """Reads the tools and instructions as a model has fitted them to its provider."""

    def on_result(self, result: Any) -> None:
        if (request := Request.running(self.call.instance)) is not None:
            request.parameters = result[1]


class StreamedRequest(Request):
    """Reads `request_stream`. The call ends with its last event, which may be well before the block does."""

    stream: Any = None

    def on_enter(self, value: Any) -> None:
        self.stream, self.call.state[id(value)] = value, self

    def on_result(self, result: Any) -> None:
        """A consumer that has seen the finish reason has cancelled nothing."""
        wire = self.operation.wire
        if is_a(result, "ModelResponse"):
            super().on_result(result)
        elif result.finish_reason or (wire is not None and wire.finish_reasons):
            super().on_result(result.get())
        else:
            self.operation.outcome = "cancelled"

    def on_error(self, error: BaseException) -> None:
        """An exception in the block is the consumer's: those of the events come through `Events`."""
        if self.stream is None:
            super().on_error(error)
        else:
            self.on_result(self.stream)

    def on_end(self) -> None:
        if self.call.state.get(id(self.stream)) is self:
            del self.call.state[id(self.stream)]
        self.stream = None
        super().on_end()


def is_unread(call: Call) -> bool:
    return isinstance(call.state.get(id(call.instance)), StreamedRequest)


class Events(Observer):
    """Reads a stream's events in its model call's context, whichever task asks for them."""

    def on_start(self) -> None:
        self._request: StreamedRequest = self.call.state.pop(id(self.call.instance))
        self.context = self._request.context

    def on_item(self, item: Any) -> Progress | None:
        if self._request.operation.wire_chunk_times:
            return Progress.SKIP_CLASS
        self._request.operation.saw_chunk()
        return None

    def on_result(self, result: Any) -> None:
        stream = self.call.instance
        self._request.finish("on_result", stream if stream.cancelled else stream.get())

    def on_error(self, error: BaseException) -> None:
        if isinstance(error, Exception) and not self.call.instance.cancelled:
            self._request.stream = None
        self._request.finish("on_error", error)


class Embedding(Reader[EmbeddingCall]):
    def start(self, call: Call) -> EmbeddingCall:
        return EmbeddingCall(
            call.framework, _property(call.instance, "model_name"), **_endpoint(call.instance)
        )

    def on_result(self, result: Any) -> None:
        operation = self.operation
        if not operation.replies:
            operation.response.model = result.model_name
            operation.response.tokens = Tokens(result.usage.input_tokens)
        if len(result.embeddings):
            operation.dimensions = len(result.embeddings[0])
