"""Model calls. Where the tap sees the request, it gives the content too, as each class converts its own."""

from typing import Any

from samespan.openai_agents import content
from samespan.openai_agents.errors import CLASSES
from samespan.openai_agents.runs import Run
from samespan.providers.clients.litellm_requests import plain_names
from samespan.providers.formats.chat_messages import TOOL_CALL_ITEMS, field
from samespan.providers.formats.reply import Reply
from samespan.providers.plain import PlainCall
from samespan_core.base.guard import attribute
from samespan_core.hooks import Call, Progress
from samespan_core.operations import ModelCall, Tokens

_TAPPED = ("OpenAIChatCompletionsModel", "OpenAIResponsesModel")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_MADE_UP_ID = "__fake_id__"


def _target(model: Any) -> tuple[str | None, str | None, object]:
    """The model's name, its provider and its address."""
    names = (attribute(model, field) for field in ("model", "model_name"))
    name, kinds = next((name for name in names if isinstance(name, str)), None), CLASSES.names(type(model))
    if any(kind in kinds for kind in _TAPPED):
        client = attribute(model, "_client")
        return name, "azure" if "Azure" in type(client).__name__ else "openai", attribute(client, "base_url")
    if name and "/" in name and ("LitellmModel" in kinds or "AnyLLMModel" in kinds):
        provider, _, name = name.partition("/")
        return *plain_names(name, provider), attribute(model, "base_url")
    return name, None, None


class Completion(PlainCall):
    """Reads `get_response` and `stream_response` of any `Model`."""

    operation: ModelCall
    follows_result = True
    _items: Any = None

    def start(self, call: Call) -> ModelCall:
        name, provider, url = _target(call.instance)
        self._is_tapped, schema = CLASSES.name_of(call.instance) in _TAPPED, call.get("output_schema")
        return ModelCall(
            call.framework,
            name,
            provider=provider,
            url=url,
            parameters=None if self._is_tapped else getattr(call.get("model_settings"), "__dict__", None),
            stream=call.site.method == "stream_response",
            json_output=not self._is_tapped and schema is not None and not schema.is_plain_text(),
        )

    def read_input(self, call: Call) -> None:
        if not self._is_tapped:
            self._record_input(call)

    def on_item(self, item: Any) -> Progress | None:
        if item.type in _LAST_EVENTS:
            self._read_last_event(item.response)
            return Progress.FINAL if item.type == "response.completed" else None
        if item.type.endswith(".delta"):
            if self.operation.wire_chunk_times:
                return Progress.SKIP_CLASS
            self.operation.saw_chunk()
        return None

    def on_result(self, result: Any) -> None:
        if CLASSES.is_a(result, "ModelResponse"):
            self._read(result, result.response_id)

    def on_end(self) -> None:
        call, wire = self.operation, self.operation.wire
        if not call.wants_content:
            return
        if self._is_tapped and wire is None:
            self._record_input(self.call)
        heard = []
        if isinstance(wire, Reply) and wire.output is not None:
            heard, wire.output = wire.output.messages(len(wire.finish_reasons)), None
        if any(message.parts for message in heard) or self._items is None:
            call.record_output(heard)
        else:
            call.record_output(content.reply(self._items))
        above = call.parent
        while isinstance(above, ModelCall):
            above = above.parent
        if run := Run.of(above):
            is_answer = self._items is not None and not call.response.called_tools and run.checks_answers()
            run.screen.check(call, is_answer=is_answer)

    def _record_input(self, call: Call) -> None:
        self.operation.record_input(
            content.history(call.get("input"), call.get("system_instructions")),
            content.definitions(call.get("tools"), call.get("handoffs")),
        )

    def _read(self, result: Any, response_id: str | None) -> None:
        response, usage = self.operation.response, result.usage
        self._items = result.output
        response.id = None if response_id == _MADE_UP_ID else response_id
        response.called_tools = any(field(item, "type") in TOOL_CALL_ITEMS for item in result.output)
        if usage is not None:
            cached = field(usage.input_tokens_details, "cached_tokens")
            reasoning = field(usage.output_tokens_details, "reasoning_tokens")
            response.tokens = Tokens(usage.input_tokens, usage.output_tokens, cached, None, reasoning)

    def _read_last_event(self, result: Any) -> None:
        self._read(result, result.id)
        # For other APIs than Responses the SDK makes up the id, the model and the status.
        if (response := self.operation.response).id is not None:
            response.model = result.model
            if result.status == "failed":
                response.failed(field(result.error, "code"))
            elif reason := field(result.incomplete_details, "reason") or result.status:
                response.finish_reasons = (reason,)
