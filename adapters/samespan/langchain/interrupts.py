"""How a tool, chain or graph ends when one of the exceptions with which LangGraph steers passes through."""

from typing import Any

from samespan.langchain.objects import is_a
from samespan_core.context.pauses import Pause
from samespan_core.hooks import Observer
from samespan_core.operations import Operation


class Interruptible(Observer):
    """A mixin for the reader of a tool, chain or graph."""

    operation: Any
    pending_tools: tuple[str, ...] = ()
    """Those that wait further down."""

    def on_error(self, error: BaseException) -> None:
        if not is_a(error, "GraphBubbleUp"):
            super().on_error(error)
        elif is_a(error, "GraphInterrupt"):
            self.pause()
        elif not is_a(error, "ParentCommand"):
            self.operation.cancel()

    def pause(self) -> Pause | None:
        operation: Operation = self.operation
        if operation.ended or operation.outcome == "paused":
            return None
        # After a retry, a tool's span still has the reader of the first attempt.
        pending = operation.reader.pending_tools or self._own_pending_tools()
        report_pending(operation.parent, pending)
        return operation.pause(pending)

    def _own_pending_tools(self) -> tuple[str, ...]:
        return ()


def report_pending(operation: Operation | None, tools: tuple[str, ...]) -> None:
    """Tell the nearest tool, chain or graph, from this operation outwards, that these tools wait."""
    while operation is not None and not isinstance(operation.reader, Interruptible):
        operation = operation.parent
    if operation is not None:
        operation.reader.pending_tools += tools
