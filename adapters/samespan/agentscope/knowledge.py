"""Embeddings, knowledge bases and long-term memory."""

from typing import Any

from samespan.agentscope import content
from samespan.agentscope.framework import class_name
from samespan.agentscope.models import endpoint
from samespan_core.base.messages import Document
from samespan_core.hooks import Call, Reader
from samespan_core.operations import EmbeddingCall, MemoryCall, Retrieval, Tokens


class Embedding(Reader[EmbeddingCall]):
    """A call to an embedding model, with all its batches."""

    def start(self, call: Call) -> EmbeddingCall | None:
        model, inputs = call.instance, call["inputs"]
        if isinstance(inputs, list | tuple) and not inputs:
            return None
        provider = class_name(model).removesuffix("EmbeddingModel")
        if provider == "EmbeddingModelBase":
            return EmbeddingCall(call.framework, getattr(model, "model", None))
        # DashScope's embeddings go through its own SDK, which ignores the credential's address.
        url = None if provider == "DashScope" else endpoint(model)
        return EmbeddingCall(call.framework, model.model, provider=provider, url=url)

    def on_result(self, result: Any) -> None:
        if class_name(result) == "EmbeddingResponse":
            operation = self.operation
            operation.cache_hit = result.source == "cache"
            operation.response.tokens = Tokens(result.usage.tokens) if result.usage else None
            operation.dimensions = len(result.embeddings[0]) if len(result.embeddings) else None


class Search(Reader[Retrieval]):
    """A search of a knowledge base."""

    def start(self, call: Call) -> Retrieval:
        return Retrieval(call.framework, top_k=call["top_k"])

    def read_input(self, call: Call) -> None:
        queries = given if isinstance(given := call["queries"], list | tuple) else [given]
        texts = (query if isinstance(query, str) else getattr(query, "text", None) for query in queries)
        if text := "\n".join(text for text in texts if text and isinstance(text, str)):
            self.operation.record_query(text)

    def on_result(self, result: Any) -> None:
        if isinstance(result, list | tuple):
            self.operation.record_documents(map(_document, result))


def _document(found: Any) -> Document:
    # An override may find things of another kind.
    if class_name(found) != "VectorSearchResult":
        return Document(found)
    return Document(content.text_of([found.chunk.content]), found.document_id, found.score)


class MemorySearch(Reader[MemoryCall]):
    """A search of Mem0 or ReMe, which gives a list of texts."""

    def start(self, call: Call) -> MemoryCall:
        return MemoryCall(call.framework, "search_memory")

    def read_input(self, call: Call) -> None:
        if (query := call["query"]) is not None:
            self.operation.record_query(query)

    def on_result(self, result: Any) -> None:
        self.operation.record_count = len(result)
        self.operation.record_documents(map(Document, result))


class FileSearch(MemorySearch):
    """A search of memory files. Those that were found come as one text, which does not tell their number."""

    def on_result(self, result: Any) -> None:
        self.operation.record_documents([Document(result)] if result else [])
        self.operation.record_count = None if result else 0


class Mem0Write(Reader[MemoryCall]):
    """An addition to Mem0. The hosted service stores later, and answers only that it will."""

    def start(self, call: Call) -> MemoryCall:
        return MemoryCall(call.framework, "create_memory")

    def on_result(self, result: Any) -> None:
        if isinstance(result, dict) and isinstance(changes := result.get("results"), list):
            self.operation.record_count = len(changes)
            self.operation.record_documents(Document(change.get("memory")) for change in changes)


class ReMeWrite(Reader[MemoryCall]):
    """The one of ReMe's jobs that adds to the memory."""

    def start(self, call: Call) -> MemoryCall | None:
        return MemoryCall(call.framework, "create_memory") if call["name"] == "auto_memory" else None
