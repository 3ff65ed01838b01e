"""Embeddings, retrievers, vector stores, and LangGraph's store as the agent's memory."""

from collections.abc import Iterator
from typing import Any

from opentelemetry.context import Context

from samespan.langchain import replies
from samespan.langchain.objects import LANGCHAIN, conversation_of, is_a
from samespan_core.base.messages import Document
from samespan_core.context.current import CURRENT, OPERATION, restored
from samespan_core.hooks.old import Args, Kwargs, OperationWatch, Watch, argument
from samespan_core.operations import EmbeddingCall, MemoryCall, Retrieval, running

_MODEL_FIELDS = ("model", "model_name", "model_id")
# `InMemoryStore` embeds a query in a thread that does not inherit the context. The key is the identity of
# the embedder and of the query.
_searches: dict[tuple[int, int], Context] = {}


class _Embedding(OperationWatch[EmbeddingCall]):
    def on_result(self, result: Any) -> None:
        """One vector or a list of them."""
        if isinstance(result, list) and result:
            self.operation.dimensions = len(result[0] if hasattr(result[0], "__len__") else result)


def open_embedding(embedder: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    # The four methods call one another, and a cache calls the model behind it for what it lacks.
    if running(EmbeddingCall, embedder) or is_a(embedder, "CacheBackedEmbeddings"):
        return None
    fields = getattr(embedder, "__dict__", {})
    model = next((name for key in _MODEL_FIELDS if isinstance(name := fields.get(key), str)), None)
    kind: type = type(embedder)
    # An integration's class is named after its provider, as `OllamaEmbeddings` is.
    provider = (replies.integration_of(kind) or "").removesuffix("Embeddings") or None
    url = replies.url_of(fields)
    context = CURRENT.get()
    if OPERATION not in context and args:
        context = _searches.get((id(embedder), id(args[0])), context)
    with restored(context):
        call = EmbeddingCall(LANGCHAIN, model, provider=provider, url=url, source=embedder)
    return _Embedding(call)


class _Retrieval(OperationWatch[Retrieval]):
    def __init__(self, source: Any, query: Any, top_k: Any, conversation: object = None) -> None:
        super().__init__(Retrieval(LANGCHAIN, top_k=top_k, conversation_id=conversation, source=source))
        self._query = query

    def on_start(self) -> None:
        self.operation.record_query(self._query)

    def on_result(self, result: Any) -> None:
        if isinstance(result, list | tuple):
            self.operation.record_documents(map(_document, result))


def _document(found: Any) -> Document:
    document, score = found if isinstance(found, tuple) and len(found) == 2 else (found, None)
    if not is_a(document, "Document"):
        return Document(found)
    return Document(document.page_content, document.id, score)


def open_retriever(retriever: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if running(Retrieval, retriever):
        return None
    fields = vars(retriever)
    top_k = (
        kwargs.get("k")
        or (fields.get("search_kwargs") or {}).get("k")
        or fields.get("k")
        or fields.get("top_k")
    )
    conversation = conversation_of(argument(args, kwargs, 1, "config"))
    return _Retrieval(retriever, argument(args, kwargs, 0, "input"), top_k, conversation)


def open_vector_search(store: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if running(Retrieval):
        return None
    return _Retrieval(store, argument(args, kwargs, 0, "query"), argument(args, kwargs, 1, "k"))


class _Recall(OperationWatch[MemoryCall]):
    def __init__(self, store: Any, query: Any) -> None:
        self._query, self._key = query, (id(getattr(store, "embeddings", None)), id(query))
        super().__init__(MemoryCall(LANGCHAIN, "search_memory", source=store))

    def on_start(self) -> None:
        if self._query is not None:
            _searches[self._key] = self.operation.context
            self.operation.record_query(self._query)

    def on_result(self, result: Any) -> None:
        items = result if isinstance(result, list) else [] if result is None else [result]
        self.operation.record_count = len(items)
        self.operation.record_documents(_records(items))

    def on_end(self) -> None:
        _searches.pop(self._key, None)
        super().on_end()


def _records(items: list[Any]) -> Iterator[Document]:
    return (Document(item.value, item.key, getattr(item, "score", None)) for item in items)


def open_recall(store: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    """`search`, and `get`, which is a search by key."""
    return None if running(MemoryCall, store) else _Recall(store, kwargs.get("query"))


def open_remembering(store: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    key, value = argument(args, kwargs, 1, "key"), argument(args, kwargs, 2, "value")
    # To put None is to delete.
    if value is None or running(MemoryCall, store):
        return None
    watch = OperationWatch(MemoryCall(LANGCHAIN, "create_memory", source=store))
    watch.operation.record_count = 1
    watch.operation.record_documents((Document(value, key),))
    return watch
