"""Calls to a retriever, a knowledge base or a memory."""

from collections.abc import Iterable
from typing import Literal

from samespan_core.base.framework import Framework
from samespan_core.base.messages import Document
from samespan_core.config.metrics import Instruments
from samespan_core.operations.base import Attributes, Operation


class _Lookup(Operation):
    _query_key: str
    _documents_key: str

    def record_query(self, query: object) -> None:
        if self.wants_content and not self.ended:
            self._set_content(self._query_key, self._signals.encoder.text, query, is_json=False)

    def record_documents(self, documents: Iterable[Document]) -> None:
        if (listed := self._read(documents)) is not None:
            self._set_content(self._documents_key, self._signals.encoder.documents, listed)


class Retrieval(_Lookup):
    """A search of a retriever or a knowledge base."""

    _exception_event = "gen_ai.retrieval.exception"
    _query_key, _documents_key = "gen_ai.retrieval.query.text", "gen_ai.retrieval.documents"

    def __init__(
        self,
        framework: Framework,
        *,
        top_k: object = None,
        conversation_id: object = None,
    ) -> None:
        attributes: Attributes = {}
        if type(top_k) is int and 0 < top_k < 2**63:
            attributes["gen_ai.retrieval.top_k"] = top_k
        super().__init__(framework, "retrieval", None, attributes, conversation_id=conversation_id)

    def _measure(self, instruments: Instruments, seconds: float) -> None:
        attributes = self._metric_attributes("gen_ai.operation.name", "error.type")
        instruments.retrieval_duration.record(seconds, attributes, self.context)


class MemoryCall(_Lookup):
    """A search of a memory, or an addition to it."""

    record_count: int | None = None
    """How many records were found or stored."""

    _exception_event = "gen_ai.memory.exception"
    _query_key, _documents_key = "gen_ai.memory.query.text", "gen_ai.memory.records"

    def __init__(
        self,
        framework: Framework,
        operation: Literal["search_memory", "create_memory"],
    ) -> None:
        super().__init__(framework, operation, None, {})

    def _complete(self, succeeded: bool) -> None:
        if succeeded and self.record_count is not None:
            self._end_attributes["gen_ai.memory.record.count"] = self.record_count
