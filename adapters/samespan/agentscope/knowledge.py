"""Embeddings, knowledge bases and long-term memory."""

from collections.abc import Callable
from typing import Any

from samespan.agentscope import content
from samespan.agentscope.content import kind_of
from samespan.agentscope.framework import AGENTSCOPE
from samespan.agentscope.models import endpoint
from samespan_core.base.messages import Document
from samespan_core.hooks.old import Args, Kwargs, OperationWatch, Watch, argument
from samespan_core.operations import EmbeddingCall, MemoryCall, Retrieval, Tokens, running

_DEFAULT_TOP_K = 5
_REME_WRITE = "auto_memory"


class _Embedding(OperationWatch[EmbeddingCall]):
    def on_result(self, result: Any) -> None:
        if kind_of(type(result)) == "EmbeddingResponse":
            call = self.operation
            call.cache_hit = result.source == "cache"
            call.response.tokens = Tokens(result.usage.tokens) if result.usage else None
            call.dimensions = len(result.embeddings[0]) if len(result.embeddings) else None


def open_embedding(model: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    inputs = argument(args, kwargs, 0, "inputs")
    if running(EmbeddingCall, model) or (isinstance(inputs, list | tuple) and not inputs):
        return None
    provider = kind_of(type(model)).removesuffix("EmbeddingModel")
    if provider == "EmbeddingModelBase":
        return _Embedding(EmbeddingCall(AGENTSCOPE, getattr(model, "model", None), source=model))
    # DashScope's embeddings go through its own SDK, which ignores the credential's address.
    url = None if provider == "DashScope" else endpoint(model)
    return _Embedding(EmbeddingCall(AGENTSCOPE, model.model, provider=provider, url=url, source=model))


class _Search(OperationWatch[Retrieval]):
    def __init__(self, retrieval: Retrieval, queries: Any) -> None:
        super().__init__(retrieval)
        self._queries = queries

    def on_start(self) -> None:
        if self.operation.wants_content:
            queries = self._queries if isinstance(self._queries, list | tuple) else [self._queries]
            texts = (query if isinstance(query, str) else getattr(query, "text", None) for query in queries)
            if text := "\n".join(text for text in texts if text and isinstance(text, str)):
                self.operation.record_query(text)

    def on_result(self, result: Any) -> None:
        if isinstance(result, list | tuple):
            self.operation.record_documents(map(_document, result))


def _document(found: Any) -> Document:
    """An override may find things of another kind."""
    if kind_of(type(found)) != "VectorSearchResult":
        return Document(found)
    return Document(content.text_of([found.chunk.content]), found.document_id, found.score)


def open_retrieval(base: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if running(Retrieval, base):
        return None
    retrieval = Retrieval(AGENTSCOPE, top_k=argument(args, kwargs, 1, "top_k", _DEFAULT_TOP_K), source=base)
    return _Search(retrieval, argument(args, kwargs, 0, "queries"))


class _Memory(OperationWatch[MemoryCall]):
    """`records` gives the texts that were found or stored, or None if the result does not say."""

    def __init__(
        self, call: MemoryCall, records: Callable[[Any], list[Any] | None], query: object = None
    ) -> None:
        super().__init__(call)
        self._records, self._query = records, query

    def on_start(self) -> None:
        if self._query is not None:
            self.operation.record_query(self._query)

    def on_result(self, result: Any) -> None:
        if (records := self._records(result)) is not None:
            self.operation.record_count = len(records)
            self.operation.record_documents(map(Document, records))


def open_memory_search(memory: Any, args: Args, kwargs: Kwargs) -> Watch:
    return _Memory(MemoryCall(AGENTSCOPE, "search_memory"), list, argument(args, kwargs, 0, "query"))


def open_mem0_write(memory: Any, args: Args, kwargs: Kwargs) -> Watch:
    return _Memory(MemoryCall(AGENTSCOPE, "create_memory"), _stored_by_mem0)


def _stored_by_mem0(result: Any) -> list[Any] | None:
    """The hosted service stores later, and answers only that it will."""
    changes = result.get("results") if isinstance(result, dict) else None
    return [change.get("memory") for change in changes] if isinstance(changes, list) else None


def open_reme_write(memory: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    is_write = argument(args, kwargs, 0, "name") == _REME_WRITE
    return OperationWatch(MemoryCall(AGENTSCOPE, "create_memory")) if is_write else None


class _FileSearch(_Memory):
    """The files that were found come as one text, which does not tell how many they are."""

    def on_result(self, result: Any) -> None:
        self.operation.record_documents([Document(result)] if result else [])
        self.operation.record_count = None if result else 0


def open_file_search(memory: Any, args: Args, kwargs: Kwargs) -> Watch:
    return _FileSearch(MemoryCall(AGENTSCOPE, "search_memory"), list, argument(args, kwargs, 1, "query"))
