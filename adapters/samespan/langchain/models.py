"""Model calls: of chat models and text-completion models, whole or streamed."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from opentelemetry.context import Context, create_key

from samespan.langchain import messages, replies
from samespan.langchain.objects import LANGCHAIN, conversation_of
from samespan_core.base.messages import Message
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks.old import Args, Kwargs, OperationWatch, Watch, argument, is_active
from samespan_core.operations import ModelCall, running

_INVOCATION = create_key("samespan.langchain.invocation")
STRUCTURED = "ls_structured_output_format"


class _Invocation(NamedTuple):
    """What `invoke` is told and does not pass on to the method that makes the call."""

    model: object = None
    structured: bool = False
    conversation: object = None


def note_invocation(model: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    context = CURRENT.get()
    conversation = None if OPERATION in context else conversation_of(argument(args, kwargs, 1, "config"))
    if conversation is None and STRUCTURED not in kwargs:
        return None
    watch = Watch()
    watch.context = Context({**context, _INVOCATION: _Invocation(model, STRUCTURED in kwargs, conversation)})
    return watch


class _Call(OperationWatch[ModelCall]):
    """One call, from its `given` input to its result."""

    is_text = False

    def __init__(
        self,
        model: Any,
        given: Any,
        kwargs: Kwargs,
        config: Any = None,
        traits: Mapping[str, Any] | None = None,
    ) -> None:
        self.model, self._given, self._kwargs = model, given, kwargs
        kind: type = type(model)
        fields = vars(model)
        if not traits or "ls_provider" not in traits:
            traits = model._get_ls_params(**kwargs) or {}
        invocation: Any = CURRENT.get().get(_INVOCATION)
        if invocation is None or invocation.model is not model:
            invocation = _Invocation(model, STRUCTURED in kwargs, conversation_of(config) if config else None)
        parameters = {**fields, **(fields.get("model_kwargs") or {}), **kwargs}
        call = ModelCall(
            LANGCHAIN,
            traits.get("ls_model_name"),
            provider=traits.get("ls_provider") if replies.names_its_provider(kind) else None,
            url=replies.url_of(fields),
            parameters=parameters,
            json_output=invocation.structured,
            text_completion=self.is_text,
            conversation_id=invocation.conversation,
            source=self,
        )
        super().__init__(call)

    def on_start(self) -> None:
        if self.operation.wants_content:
            self.operation.record_input(self._input(), messages.tool_definitions(self._kwargs.get("tools")))

    def on_result(self, result: Any) -> None:
        replies.record(self.operation, result.generations, result.llm_output)

    def _input(self) -> Iterator[Message]:
        return messages.read(self._given, self.operation.agent_name)


class _Completion(_Call):
    """LangChain sends all prompts of a batch in one call, and gives a list of choices for each."""

    is_text = True

    def on_result(self, result: Any) -> None:
        self.operation.cache_hit = result.run is None and bool(result.generations)
        choices = [choice for choices in result.generations for choice in choices]
        replies.record(self.operation, choices, result.llm_output)

    def _input(self) -> Iterator[Message]:
        return (Message("user", prompt) for prompt in self._given if isinstance(prompt, str))


class _Stream(_Call):
    """LangChain joins the chunks for its callbacks, so `read_stream_end` takes the reply from there."""

    is_whole = False
    """The model cannot stream, so LangChain yields the result of `invoke`."""

    _last: Any = None

    def on_start(self) -> None:
        self.operation.streamed = True
        super().on_start()

    def on_item(self, item: Any) -> None:
        self._last = item

    def on_result(self, result: Any) -> None:
        pass

    @property
    def answered(self) -> bool:  # type: ignore[override]
        last = self._last
        return self.is_whole or bool(
            getattr(last, "chunk_position", None) == "last"
            or replies.finish_reason(getattr(last, "response_metadata", {}))
        )

    def _input(self) -> Iterator[Message]:
        try:
            prompt = self.model._convert_input(self._given)
        except (ValueError, TypeError, NotImplementedError):
            # The call itself is about to say so.
            return iter(())
        if self.is_text:
            return iter((Message("user", prompt.to_string()),))
        return messages.read(prompt.to_messages(), self.operation.agent_name)


class _TextStream(_Stream):
    is_text = True

    def on_item(self, item: Any) -> None:
        """A text model need not report its tokens to the callbacks."""
        if item and not self.is_whole and not self.operation.chunk_times:
            self.operation.saw_chunk()


class _Events(_Call):
    """A stream of version 3 events. Its reader does not ask for more after the last one."""

    def __init__(self, model: Any, given: Any, kwargs: Kwargs) -> None:
        rest = dict(kwargs)
        self._stream, manager = rest.pop("stream"), rest.pop("run_manager")
        super().__init__(model, given, rest, {"metadata": manager.metadata}, manager.metadata)
        self.operation.streamed = True

    def on_item(self, item: Any) -> None:
        _note_event(self.operation, item)
        if item["event"] == "message-finish":
            self.on_result(None)
            self.operation.end()

    def on_result(self, result: Any) -> None:
        if (reply := self._stream.output_message) is not None and not self.operation.ended:
            replies.record(self.operation, [_Choice(reply)], None)


class _Choice(NamedTuple):
    message: Any
    generation_info: None = None


class _EventsOfACall(Watch):
    def __init__(self, call: ModelCall) -> None:
        self._call = call

    def on_item(self, item: Any) -> None:
        _note_event(self._call, item)


def _note_event(call: ModelCall, event: Mapping[str, Any]) -> None:
    if not call.chunk_times and event["event"] == "content-block-delta":
        call.saw_chunk()


class _InsteadOfStream(Watch):
    """`stream` calls `invoke` on a model that cannot stream. That is still one call."""

    def __init__(self, outer: _Stream) -> None:
        self._outer = outer
        outer.is_whole, outer.operation.streamed = True, False

    def on_result(self, result: Any) -> None:
        kind = _Completion if self._outer.is_text else _Call
        kind.on_result(self._outer, result)


def _current() -> _Call | None:
    call = running(ModelCall)
    return call.source if call is not None and isinstance(call.source, _Call) else None


def _call_of(model: Any) -> _Call | None:
    watch = _current()
    return watch if watch is not None and watch.model is model else None


def open_chat(model: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if outer := _call_of(model):
        return _InsteadOfStream(outer) if isinstance(outer, _Stream) else None
    rest = {**kwargs, "stop": argument(args, kwargs, 1, "stop")}
    manager = rest.pop("run_manager", None)
    # The metadata already holds what `_get_ls_params` would take long to work out again.
    metadata = manager and manager.metadata
    config = None if OPERATION in CURRENT.get() else {"metadata": metadata}
    return _Call(model, argument(args, kwargs, 0, "messages"), rest, config, metadata)


def open_completion(model: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if outer := _call_of(model):
        return _InsteadOfStream(outer) if isinstance(outer, _Stream) else None
    rest = {**kwargs, "stop": argument(args, kwargs, 1, "stop")}
    return _Completion(model, argument(args, kwargs, 0, "prompts") or (), rest)


def _open_stream(kind: type[_Stream], model: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if _call_of(model):
        return None
    rest = {name: value for name, value in kwargs.items() if name not in ("input", "config")}
    return kind(model, argument(args, kwargs, 0, "input"), rest, argument(args, kwargs, 1, "config"))


def open_chat_stream(model: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    return _open_stream(_Stream, model, args, kwargs)


def open_text_stream(model: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    return _open_stream(_TextStream, model, args, kwargs)


def open_events(model: Any, args: Args, kwargs: Kwargs) -> Watch:
    if outer := _call_of(model):
        return _EventsOfACall(outer.operation)
    return _Events(model, argument(args, kwargs, 0, "messages"), kwargs)


def note_cache_hit(model: Any, args: Args, kwargs: Kwargs) -> None:
    if watch := _call_of(model):
        watch.operation.cache_hit = True


def read_stream_end(manager: Any, args: Args, kwargs: Kwargs) -> None:
    if isinstance(watch := _current(), _Stream) and not watch.is_whole and is_active():
        _read_joined(watch, argument(args, kwargs, 0, "response"))


def read_closed_stream(manager: Any, args: Args, kwargs: Kwargs) -> None:
    """To LangChain it is an error if the consumer stops at the last chunk."""
    closed = isinstance(argument(args, kwargs, 0, "error"), GeneratorExit)
    if closed and isinstance(watch := _current(), _Stream) and watch.answered and is_active():
        _read_joined(watch, kwargs.get("response"))


def _read_joined(watch: _Stream, result: Any) -> None:
    if result is not None and result.generations:
        replies.record(watch.operation, result.generations[0], result.llm_output)


def note_token(wrapped: Callable[..., Any], manager: Any, args: Args, kwargs: Kwargs) -> Any:
    """Runs for every chunk, so it does only what cannot fail."""
    call = CURRENT.get().get(OPERATION)
    if type(call) is ModelCall and call.wire is None and not call.ended:
        token = args[0] if args else kwargs.get("token")
        if token or getattr(getattr(kwargs.get("chunk"), "message", None), "tool_call_chunks", None):
            call.saw_chunk()
    return wrapped(*args, **kwargs)
