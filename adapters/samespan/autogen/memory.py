"""Calls to a memory."""

from typing import Any

from samespan.autogen import messages
from samespan.autogen.errors import AutoGenReader
from samespan_core.hooks import Call
from samespan_core.operations import MemoryCall


class Search(AutoGenReader[MemoryCall]):
    """Reads `query`, and `update_context`, in which most memories query themselves."""

    def start(self, call: Call) -> MemoryCall:
        return MemoryCall(call.framework, "search_memory")

    def read_input(self, call: Call) -> None:
        if query := call.get("query"):
            self.operation.record_query(messages.memory_content(query))

    def on_reentry(self, call: Call) -> None:
        if self.operation.wants_content:
            self.read_input(call)

    def on_result(self, result: Any) -> None:
        found = getattr(getattr(result, "memories", result), "results", None)
        if found is not None:
            self.operation.record_count = len(found)
            self.operation.record_documents(messages.records(found))


class Addition(AutoGenReader[MemoryCall]):
    """Reads `add`."""

    def start(self, call: Call) -> MemoryCall:
        return MemoryCall(call.framework, "create_memory")

    def on_start(self) -> None:
        self.operation.record_count = 1
        self.operation.record_documents(messages.records([self.call["content"]]))
