"""LangGraph steers with exceptions. This is how a tool, chain or graph ends when one passes through it."""

from typing import Any

from samespan.langchain.objects import is_a
from samespan_core.context.pauses import Pause
from samespan_core.hooks.old import OperationWatch
from samespan_core.hooks.old.watch import Kind
from samespan_core.operations import Operation


class Step(OperationWatch[Kind]):
    """The watch must be its operation's `source`, so that a step inside it can find it."""

    pending_tools: tuple[str, ...] = ()
    """Those that wait further down."""

    def __init__(self, operation: Kind) -> None:
        super().__init__(operation)
        self.requests: dict[str | None, Any] = {}
        """The tool requests that are open right under it, by call id."""

    def on_error(self, error: BaseException) -> None:
        if not is_a(error, "GraphBubbleUp"):
            super().on_error(error)
        elif is_a(error, "GraphInterrupt"):
            self.pause()
        elif not is_a(error, "ParentCommand"):
            self.operation.cancel()

    def pause(self) -> Pause | None:
        if self.operation.outcome == "paused":
            return None
        pending = self.pending_tools or self._own_pending_tools()
        report_pending(self.operation.parent, pending)
        return self.operation.pause(pending)

    def _own_pending_tools(self) -> tuple[str, ...]:
        return ()


def report_pending(operation: Operation | None, tools: tuple[str, ...]) -> None:
    """Tell the nearest step, from this operation outwards, that these tools wait."""
    while operation is not None and not isinstance(operation.source, Step):
        operation = operation.parent
    if operation is not None:
        operation.source.pending_tools += tools
