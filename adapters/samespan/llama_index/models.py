"""Chat and completion calls."""

from typing import Any

from opentelemetry.context import Context, create_key

from samespan.llama_index import messages, objects
from samespan.llama_index.objects import CLASSES, fields_of, is_a
from samespan.providers.formats.chat_messages import field
from samespan_core.base.guard import attribute
from samespan_core.base.messages import Message
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks import Call, Observer, Reader, with_context
from samespan_core.operations import ModelCall, Response, Tokens

_STRUCTURED = create_key("samespan.llama_index.structured")
# The tap reads what these send, which is not all that their fields say.
_TAPPED = frozenset(("OpenAI", "OpenAIResponses", "Anthropic", "Ollama", "GoogleGenAI", "BedrockConverse"))


def mark_structured(call: Call) -> Observer:
    """The model calls right under `structured_predict` ask for an object, by a schema, a tool or a prompt."""
    context = CURRENT.get()
    observer = with_context(call, Context({**context, _STRUCTURED: (context.get(OPERATION),)}))
    observer.follows_result = True
    return observer


def is_structured() -> bool:
    context = CURRENT.get()
    mark: Any = context.get(_STRUCTURED)
    return mark is not None and mark[0] is context.get(OPERATION)


class Request(Reader[ModelCall]):
    """Reads the eight methods of an LLM, of which each may call the others."""

    follows_result = True
    _last: Any = None

    def start(self, call: Call) -> ModelCall | None:
        llm, method = call.instance, call.site.method
        if is_a(llm, "StructuredLLM"):
            return None
        fields, name = fields_of(llm), objects.model_name(llm)
        is_chat = fields.get("is_chat_model", True if method.endswith("chat") else None)
        if name is None or is_chat is None:
            metadata = attribute(llm, "metadata")
            name = name or objects.text_of(metadata, "model_name")
            is_chat = fields_of(metadata).get("is_chat_model") if is_chat is None else is_chat
        parameters = None
        if _TAPPED.isdisjoint(CLASSES.names(type(llm))):
            parameters = {**fields, **(fields.get("additional_kwargs") or {}), **call.kwargs}
        return ModelCall(
            call.framework,
            name,
            provider=objects.provider_of(type(llm)),
            url=objects.url_of(llm),
            parameters=parameters,
            stream="stream" in method,
            json_output=is_structured(),
            text_completion=not is_chat,
        )

    def read_input(self, call: Call) -> None:
        if call.site.method.endswith("chat"):
            sent = messages.history(call.get("messages"), for_openai=is_a(call.instance, "OpenAI"))
            self.operation.record_input(sent, messages.definitions(call.get("tools")))
        elif isinstance(prompt := call.get("prompt"), str):
            self.operation.record_input([Message("user", prompt)])

    def on_reentry(self, call: Call) -> None:
        """A subclass may pass other messages to its base class."""
        is_same_method = self.operation.wants_content and call.site.method == self.call.site.method
        if is_same_method and call.get("messages", call) is not self.call.get("messages"):
            self.read_input(call)

    def on_item(self, item: Any) -> None:
        # Each chunk holds the whole reply so far.
        self._last = item
        if not self.operation.wire_chunk_times and fields_of(item).get("delta"):
            self.operation.saw_chunk()

    def on_leave(self) -> None:
        """A consumer that has seen the finish reason has cancelled nothing."""
        wire = self.operation.wire
        if wire is not None and wire.finish_reasons and all(wire.finish_reasons):
            self.on_result(None)
        else:
            super().on_leave()

    def on_result(self, result: Any) -> None:
        reply = self._last if result is None else result
        if is_a(reply, "ChatResponse") or is_a(reply, "CompletionResponse"):
            if self.operation.wire is None:
                _read_reply(self.operation.response, reply)
            self.operation.record_output(messages.answer(reply))

    def on_end(self) -> None:
        self._last = None


def _read_reply(response: Response, reply: Any) -> None:
    """What an integration keeps of the reply of an SDK that the tap does not read."""
    raw, choices = reply.raw, field(reply.raw, "choices")
    for usage in (field(raw, "usage"), reply.additional_kwargs):
        counts = Tokens(field(usage, "prompt_tokens"), field(usage, "completion_tokens"))
        response.tokens = response.tokens or counts.checked()
    response.id, response.model = (
        value if isinstance(value := field(raw, key), str) else None for key in ("id", "model")
    )
    if isinstance(choices, list):
        response.finish_reasons = [field(choice, "finish_reason") for choice in choices]
    response.called_tools = any(
        is_a(block, "ToolCallBlock") for block in fields_of(vars(reply).get("message")).get("blocks", ())
    )
