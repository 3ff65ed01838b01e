"""Model calls: of chat models and text-completion models, whole or streamed."""

from collections import deque
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

from opentelemetry.context import Context, create_key

from samespan.langchain import messages, replies
from samespan.langchain.objects import BATCH, conversation_of
from samespan_core.base.messages import Message
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks import Call, Observer, Progress, Reader, with_context
from samespan_core.operations import ModelCall

_INVOCATION = create_key("samespan.langchain.invocation")
_STRUCTURED = "ls_structured_output_format"
_NO_SETTINGS = ("input", "config", "messages", "prompts", "run_manager")


class _Invocation(NamedTuple):
    """What `invoke` is told and does not pass on to the method that makes the call."""

    model: object
    structured: bool
    conversation: object


def is_unusual(call: Call) -> bool:
    """Whether `invoke` may have something to tell. Inside a run it seldom has."""
    context = CURRENT.get()
    return OPERATION not in context or context.get(BATCH) is not None or _STRUCTURED in call.kwargs


def note_invocation(call: Call) -> Observer | None:
    context, structured = CURRENT.get(), _STRUCTURED in call.kwargs
    conversation = None if OPERATION in context else conversation_of(call["config"])
    if conversation is None and not structured:
        return None
    invocation = _Invocation(call.instance, structured, conversation)
    return with_context(call, Context({**context, _INVOCATION: invocation}))


class Chat(Reader[ModelCall]):
    """One call of a chat model, and the base of the other kinds of call."""

    is_text = is_streamed = False

    @classmethod
    def open(cls, call: Call) -> Observer | None:
        """A model's methods call one another, and that is still one call."""
        outer = Chat.running(call.instance)
        return cls(call) if outer is None else cls._inside(outer, call)

    @classmethod
    def _inside(cls, outer: "Chat", call: Call) -> Observer | None:
        return _WholeReply(call, outer) if isinstance(outer, ChatStream) and not cls.is_streamed else None

    def start(self, call: Call) -> ModelCall:
        model, context, manager = call.instance, CURRENT.get(), call.get("run_manager")
        fields, settings = vars(model), self._settings(call)
        # The metadata already holds what `_get_ls_params` would take long to work out again.
        traits = metadata = manager and manager.metadata
        if not traits or "ls_provider" not in traits:
            traits = model._get_ls_params(**settings) or {}
        invocation: Any = context.get(_INVOCATION)
        if invocation is not None and invocation.model is model:
            _, structured, conversation = invocation
        else:
            structured, conversation = _STRUCTURED in settings, None
            if self.is_streamed or OPERATION not in context:
                conversation = conversation_of(call.get("config") or {"metadata": metadata})
        operation = ModelCall(
            call.framework,
            traits.get("ls_model_name"),
            provider=traits.get("ls_provider") if replies.names_its_provider(type(model)) else None,
            url=replies.url_of(type(model), fields),
            parameters={**fields, **(fields.get("model_kwargs") or {}), **settings},
            json_output=structured,
            text_completion=self.is_text,
            conversation_id=conversation,
        )
        operation.streamed = self.is_streamed
        return operation

    def read_input(self, call: Call) -> None:
        self.operation.record_input(self._input(call), messages.tool_definitions(call.get("tools")))

    def on_result(self, result: Any) -> None:
        replies.record_result(self.operation, result, self.is_text)

    def _settings(self, call: Call) -> dict[str, Any]:
        settings = {name: value for name, value in call.kwargs.items() if name not in _NO_SETTINGS}
        return settings if self.is_streamed else {**settings, "stop": call["stop"]}

    def _input(self, call: Call) -> Iterable[Message]:
        return messages.read(call["messages"], self.operation.agent_name)


class Completion(Chat):
    """One call of a text model, with all the prompts of a batch."""

    is_text = True

    def _input(self, call: Call) -> Iterable[Message]:
        return (Message("user", prompt) for prompt in call["prompts"] or () if isinstance(prompt, str))


class ChatStream(Chat):
    """A chat model's `stream`. Its callbacks get the chunks joined, so the reply comes from there."""

    is_streamed = True
    is_whole = False
    """The model cannot stream, so LangChain yields the result of `invoke`."""
    reply: Any = None

    def __init__(self, call: Call) -> None:
        self.call = call
        self._last: deque[Any] = deque([None], maxlen=1)
        if not self.is_text:
            # No Python code runs for a chunk.
            self.on_item = self._last.append  # type: ignore[method-assign,assignment]

    def on_result(self, result: Any) -> None:
        if not self.is_whole and self.reply is not None and self.reply.generations:
            replies.record(self.operation, self.reply.generations[0], self.reply.llm_output)

    def on_leave(self) -> None:
        (last,) = self._last
        reason = replies.finish_reason(getattr(last, "response_metadata", {}))
        if self.is_whole or reason or getattr(last, "chunk_position", None) == "last":
            self.progress = Progress.COMPLETE
        super().on_leave()

    def _input(self, call: Call) -> Iterable[Message]:
        try:
            prompt = call.instance._convert_input(call["input"])
        except (ValueError, TypeError, NotImplementedError):
            # The call itself is about to say so.
            return ()
        if self.is_text:
            return (Message("user", prompt.to_string()),)
        return messages.read(prompt.to_messages(), self.operation.agent_name)


class TextStream(ChatStream):
    """A text model's `stream`, which need not report its tokens to the callbacks."""

    is_text = True

    def on_item(self, item: Any) -> Progress | None:
        if item and not self.is_whole and not self.operation.chunk_times:
            self.operation.saw_chunk()
        return Progress.SKIP_CLASS if item else None


class _WholeReply(Observer):
    """The call that `stream` makes on a model that cannot stream."""

    def __init__(self, call: Call, stream: ChatStream) -> None:
        self.call, self._stream = call, stream
        stream.is_whole, stream.operation.streamed = True, False

    def on_result(self, result: Any) -> None:
        Chat.on_result(self._stream, result)


class EventStream(Chat):
    """A stream of version 3 events. Its consumer does not ask for more after the last one."""

    is_streamed = True

    @classmethod
    def _inside(cls, outer: Chat, call: Call) -> Observer:
        return _FirstEvent(call, outer.operation)

    def on_item(self, item: Any) -> Progress | None:
        _note_event(self.operation, item)
        return Progress.FINAL if item["event"] == "message-finish" else None

    def on_result(self, result: Any) -> None:
        if (reply := self.call["stream"].output_message) is not None:
            replies.record(self.operation, [SimpleNamespace(message=reply, generation_info=None)], None)

    def _settings(self, call: Call) -> dict[str, Any]:
        return {name: value for name, value in super()._settings(call).items() if name != "stream"}


class _FirstEvent(Observer):
    """Times the first of the events that a whole call streams."""

    def __init__(self, call: Call, operation: ModelCall) -> None:
        self.call, self._operation = call, operation

    def on_item(self, item: Any) -> None:
        _note_event(self._operation, item)


def _note_event(operation: ModelCall, event: Mapping[str, Any]) -> None:
    if not operation.chunk_times and event["event"] == "content-block-delta":
        operation.saw_chunk()


def note_cache_hit(call: Call) -> None:
    if (reader := Chat.running(call.instance)) is not None:
        reader.operation.cache_hit = True


def note_token(operation: ModelCall, keywords: Mapping[str, Any]) -> None:
    """Time a chunk that has output in it, unless the provider tap does so."""
    if operation.wire is None and type(operation) is ModelCall:
        if (chunk := keywords.get("chunk")) is None:
            has_output = keywords.get("token", True)
        else:
            has_output = chunk.text or replies.has_output(getattr(chunk, "message", None))
        if has_output:
            operation.saw_chunk()


def keep_reply(operation: ModelCall, reply: Any) -> None:
    if (stream := ChatStream.of(operation)) is not None:
        stream.reply = reply


def keep_partial_reply(operation: ModelCall, keywords: Mapping[str, Any]) -> None:
    """To LangChain it is an error if the consumer stops, even at the last chunk."""
    keep_reply(operation, keywords.get("response"))
