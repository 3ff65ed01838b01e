"""Embeddings, retrievers, vector stores, and LangGraph's store as the agent's memory."""

from typing import Any

from samespan.langchain import replies
from samespan.langchain.objects import conversation_of, is_a
from samespan_core.base.messages import Document
from samespan_core.hooks import Call, Reader
from samespan_core.operations import EmbeddingCall, MemoryCall, Retrieval, running

_MODEL_FIELDS = ("model", "model_name", "model_id")


class Embedding(Reader[EmbeddingCall]):
    def start(self, call: Call) -> EmbeddingCall | None:
        # A cache calls the model behind it for what it lacks.
        if is_a(call.instance, "CacheBackedEmbeddings"):
            return None
        fields = getattr(call.instance, "__dict__", {})
        model = next((name for key in _MODEL_FIELDS if isinstance(name := fields.get(key), str)), None)
        given = getattr(call.instance, "__pydantic_fields_set__", ())
        if "deployment" in given and "model" not in given:
            # Azure goes by the deployment, and the class's default model says nothing about it.
            model = fields["deployment"] or model
        # An integration's class is named after its provider, as `OllamaEmbeddings` is.
        provider = (replies.integration_of(type(call.instance)) or "").removesuffix("Embeddings") or None
        return EmbeddingCall(
            call.framework, model, provider=provider, url=replies.url_of(type(call.instance), fields)
        )

    def on_result(self, result: Any) -> None:
        """One vector or a list of them."""
        if isinstance(result, list) and result:
            self.operation.dimensions = len(result[0] if hasattr(result[0], "__len__") else result)


class VectorSearch(Reader[Retrieval]):
    _query = "query"

    def start(self, call: Call) -> Retrieval | None:
        return None if running(Retrieval) else Retrieval(call.framework, top_k=call.get("k"))

    def read_input(self, call: Call) -> None:
        self.operation.record_query(call.get(self._query))

    def on_result(self, result: Any) -> None:
        if isinstance(result, list | tuple):
            self.operation.record_documents(map(_document, result))


class RetrieverSearch(VectorSearch):
    _query = "input"

    def start(self, call: Call) -> Retrieval:
        fields = vars(call.instance)
        top_k = call.get("k") or (fields.get("search_kwargs") or {}).get("k")
        top_k = top_k or fields.get("k") or fields.get("top_k")
        return Retrieval(call.framework, top_k=top_k, conversation_id=conversation_of(call["config"]))


class StoreCall(Reader[MemoryCall]):
    """The store's `put`, its `search`, or its `get`, which is a search by key."""

    _search: tuple[int, int] | None = None

    def start(self, call: Call) -> MemoryCall | None:
        self._is_put = call.site.method.endswith("put")
        if not self._is_put:
            return MemoryCall(call.framework, "search_memory")
        # To put None is to delete.
        return None if call["value"] is None else MemoryCall(call.framework, "create_memory")

    def on_start(self) -> None:
        call = self.call
        if self._is_put:
            self.operation.record_count = 1
            self.operation.record_documents((Document(call["value"], call["key"]),))
        elif (query := call.get("query")) is not None:
            self.operation.record_query(query)
            self._search = id(getattr(call.instance, "embeddings", None)), id(query)
            call.state.searches[self._search] = self.context

    def on_result(self, result: Any) -> None:
        if not self._is_put:
            items = result if isinstance(result, list) else [] if result is None else [result]
            self.operation.record_count = len(items)
            self.operation.record_documents(
                Document(item.value, item.key, getattr(item, "score", None)) for item in items
            )

    def on_end(self) -> None:
        self.call.state.searches.pop(self._search, None)


def _document(found: Any) -> Document:
    document, score = found if isinstance(found, tuple) and len(found) == 2 else (found, None)
    if not is_a(document, "Document"):
        return Document(found)
    return Document(document.page_content, document.id, score)
