"""Calls to a memory."""

from typing import Any

from samespan.autogen import reading
from samespan.autogen.framework import AUTOGEN, AutoGenWatch
from samespan_core.hooks.old import Args, Kwargs, Watch, argument
from samespan_core.operations import MemoryCall, running


class _Search(MemoryCall):
    pass


class _Addition(MemoryCall):
    pass


def open_recall(memory: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    """The memory adds what it knows to a model's context. Most query themselves to do so."""
    if running(_Search, memory):
        return None
    return _SearchWatch(_Search(AUTOGEN, "search_memory", source=memory), None)


def open_query(memory: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    query = argument(args, kwargs, 0, "query")
    if search := running(_Search, memory):
        _record_query(search, query)
        return None
    return _SearchWatch(_Search(AUTOGEN, "search_memory", source=memory), query)


def _record_query(search: _Search, query: Any) -> None:
    if search.wants_content and query:
        search.record_query(reading.readable(query))


class _SearchWatch(AutoGenWatch[_Search]):
    def __init__(self, search: _Search, query: Any) -> None:
        super().__init__(search)
        self._query = query

    def on_start(self) -> None:
        _record_query(self.operation, self._query)

    def on_result(self, result: Any) -> None:
        found = getattr(getattr(result, "memories", result), "results", None)
        if found is not None:
            self.operation.record_count = len(found)
            self.operation.record_documents(reading.records(found))


def open_addition(memory: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if running(_Addition, memory):
        return None
    return _AdditionWatch(
        _Addition(AUTOGEN, "create_memory", source=memory), argument(args, kwargs, 0, "content")
    )


class _AdditionWatch(AutoGenWatch[_Addition]):
    def __init__(self, addition: _Addition, content: Any) -> None:
        super().__init__(addition)
        self._content = content

    def on_start(self) -> None:
        self.operation.record_count = 1
        self.operation.record_documents(reading.records([self._content]))
