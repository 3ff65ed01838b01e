"""Embeddings, retrievers and long-term memory."""

from typing import Any

from samespan.llama_index import objects
from samespan.llama_index.objects import fields_of, is_a
from samespan_core.base.messages import Document
from samespan_core.hooks import Call, Reader
from samespan_core.operations import EmbeddingCall, MemoryCall, Retrieval


def reaches_model(call: Call) -> bool:
    """With a cache, only the private methods do. A batch of no texts never does."""
    has_cache = fields_of(call.instance).get("embeddings_cache") is not None
    return call.site.method.startswith("_") == has_cache and call.get("texts") != []


class Embedding(Reader[EmbeddingCall]):
    def start(self, call: Call) -> EmbeddingCall:
        model = call.instance
        provider, url = objects.provider_of(type(model)), objects.url_of(model)
        return EmbeddingCall(call.framework, objects.model_name(model), provider=provider, url=url)

    def on_result(self, result: Any) -> None:
        """One vector or a list of them."""
        if isinstance(result, list) and result:
            self.operation.dimensions = len(result[0] if hasattr(result[0], "__len__") else result)


class Search(Reader[Retrieval]):
    def start(self, call: Call) -> Retrieval:
        sizes = map(fields_of(call.instance).get, ("_similarity_top_k", "similarity_top_k", "top_k"))
        return Retrieval(call.framework, top_k=next(filter(None, sizes), None))

    def read_input(self, call: Call) -> None:
        query = call.get("str_or_query_bundle")
        self.operation.record_query(query.query_str if is_a(query, "QueryBundle") else query)

    def on_result(self, result: Any) -> None:
        if isinstance(result, list):
            self.operation.record_documents(
                Document(found.node.get_content(), found.node.node_id, found.score)
                for found in result
                if is_a(found, "NodeWithScore")
            )


class Recall(Reader[MemoryCall]):
    """Reads a memory block's `aget`, and a vector memory's `get`."""

    def start(self, call: Call) -> MemoryCall | None:
        if is_a(call.instance, "StaticMemoryBlock") or not (call.get("messages") or call.get("input")):
            return None
        return MemoryCall(call.framework, "search_memory")

    def read_input(self, call: Call) -> None:
        self.operation.record_query(call.get("input") or _text(call["messages"][-1]))

    def on_result(self, result: Any) -> None:
        found = result if isinstance(result, list) else [result] if result else []
        # A text may hold any number of records.
        self.operation.record_count = None if found and found is not result else len(found)
        self.operation.record_documents(Document(_text(item)) for item in found)


class Addition(Reader[MemoryCall]):
    """Reads a memory block's `aput`, and a vector memory's `put`."""

    def start(self, call: Call) -> MemoryCall | None:
        block = call.instance
        is_refused = call.get("from_short_term_memory") and not block.accept_short_term_memory
        if is_refused or is_a(block, "StaticMemoryBlock"):
            return None
        return MemoryCall(call.framework, "create_memory")

    def on_start(self) -> None:
        added = self.call.get("messages", [self.call.get("message")])
        if isinstance(added, list):
            self.operation.record_count = len(added)
            self.operation.record_documents(Document(_text(item)) for item in added)


def _text(item: Any) -> object:
    """Of a message or a block, only the text."""
    if is_a(item, "ChatMessage"):
        return item.content or ""
    return fields_of(item).get("text", "") if "block_type" in fields_of(item) else item
