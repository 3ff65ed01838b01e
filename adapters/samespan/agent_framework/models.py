"""Model calls, embedding calls and searches of a vector store."""

from collections.abc import Mapping
from types import AsyncGeneratorType
from typing import Any

from samespan.agent_framework import messages
from samespan.agent_framework.agents import Turn
from samespan.agent_framework.classes import is_a
from samespan.agent_framework.streams import ResponseReader
from samespan_core.base.guard import attribute
from samespan_core.base.messages import Document
from samespan_core.hooks import Call, Progress, Reader, relays
from samespan_core.operations import EmbeddingCall, ModelCall, Retrieval, Tokens

_COUNTS = tuple(
    f"{name}_token_count"
    for name in ("input", "output", "cache_read_input", "cache_creation_input", "reasoning_output")
)
_PROVIDERS = {"unknown": None, "google.vertex.ai": "gcp.vertex_ai"}


def _options(call: Call) -> Mapping[str, Any]:
    options = call.get("options")
    return options if isinstance(options, Mapping) else {}


def _target(call: Call) -> dict[str, Any]:
    """Who is asked, and for which model."""
    client = call.instance
    model = _options(call).get("model") or attribute(client, "model")
    provider = attribute(client, "OTEL_PROVIDER_NAME")
    try:
        url = client.service_url()
    except Exception:
        url = None
    return {
        "model": model if isinstance(model, str) else None,
        "provider": _PROVIDERS.get(provider, provider),
        "url": url if isinstance(url, str) and "//" in url else None,
    }


class ChatCall(ResponseReader[ModelCall]):
    """Reads one request of a chat client, below its tool loop, middleware and compaction."""

    response_class = "ChatResponse"

    def start(self, call: Call) -> ModelCall:
        options = _options(call)
        # A call without tools may be for something else, such as a summary of the history.
        if (turn := Turn.running()) and turn.unsettled and options.get("tools"):
            turn.settle(call["messages"], options["tools"])
        return ModelCall(call.framework, parameters=options, stream=bool(call.get("stream")), **_target(call))

    def read_input(self, call: Call) -> None:
        options = _options(call)
        history = messages.prompt(call["messages"], options.get("instructions"), self.operation.agent_name)
        self.operation.record_input(history, messages.definitions(options.get("tools")))

    def on_item(self, item: Any) -> Progress | None:
        if self.operation.wire is None and any(content.type != "usage" for content in item.contents):
            self.operation.saw_chunk()
        return Progress.COMPLETE if item.finish_reason else None

    def on_response(self, response: Any) -> None:
        call, reply = self.operation, self.operation.response
        # The clients make up an id or repeat the request's model where the provider gives none.
        if call.wire is None:
            reply.id, reply.model = response.response_id, response.model
        reply.tokens = Tokens(*map((response.usage_details or {}).get, _COUNTS))
        reply.finish_reasons = (response.finish_reason,) if response.finish_reason else ()
        contents = (content for message in response.messages for content in message.contents)
        reply.called_tools = any(content.type == "function_call" for content in contents)
        if call.wants_content:
            call.record_output(messages.reply(response.messages))


class Embedding(Reader[EmbeddingCall]):
    def start(self, call: Call) -> EmbeddingCall | None:
        # The clients make no request for an empty list.
        return None if call["values"] == [] else EmbeddingCall(call.framework, **_target(call))

    def on_result(self, result: Any) -> None:
        if is_a(result, "GeneratedEmbeddings") and result:
            self.operation.dimensions, self.operation.response.model = result[0].dimensions, result[0].model
            self.operation.response.tokens = Tokens((result.usage or {}).get("input_token_count"))


class Search(Reader[Retrieval]):
    """Reads a vector search. It lasts until the results are read, as a store may fetch them only then."""

    _found: list[Document] | None = None

    def start(self, call: Call) -> Retrieval:
        return Retrieval(call.framework, top_k=call["top"])

    def read_input(self, call: Call) -> None:
        if isinstance(query := call["values"], str):
            self.operation.record_query(query)

    def finish(self, ending: str | None = None, *values: Any) -> None:
        results = attribute(values[0], "results") if ending == "on_result" else None
        if self._found is None and type(results) is AsyncGeneratorType:
            self._found, self.progress = [], Progress.COMPLETE
            values[0].results = relays.follow(self, results)
        else:
            super().finish(ending, *values)

    def on_item(self, item: Any) -> None:
        if self._found is not None and self.operation.wants_content:
            record, fields = item["record"], self.call.instance.definition
            read = record.get if isinstance(record, Mapping) else lambda name: attribute(record, name)
            data = {name: read(name) for name in fields.data_field_names}
            content = next(iter(data.values())) if len(data) == 1 else data
            self._found.append(Document(content, str(read(fields.key_field.name)), item["score"]))

    def on_result(self, result: Any) -> None:
        if self._found:
            self.operation.record_documents(self._found)
