"""One span for each tool call, however many of a framework's layers it passes, and even if it never runs."""

import time
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple

from opentelemetry.context import Context, create_key

from samespan_core.base.framework import Framework
from samespan_core.base.guard import report
from samespan_core.base.messages import ToolRequest
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks.call import Call
from samespan_core.hooks.readers import Observer, Progress
from samespan_core.operations import Operation, ToolCall, current_operation
from samespan_core.operations.base import Outcome
from samespan_core.operations.errors import is_cancellation

_DEFERRED = create_key("samespan.deferred_tool_call")


class Ending(NamedTuple):
    """How a tool call ended. Make one with the class methods."""

    result: object = None
    to_text: Callable[[Any], object] | None = None
    error: BaseException | None = None
    error_type: str | None = None
    outcome: Outcome | None = None

    @classmethod
    def completed(cls, result: object = None, to_text: Callable[[Any], object] | None = None) -> "Ending":
        """The tool gave a result. `to_text` makes of it what the model gets, and runs only for content."""
        return cls(result, to_text)

    @classmethod
    def failed(cls, error: BaseException | None = None) -> "Ending":
        """The tool raised this exception, or gave an error result without one."""
        return cls(error=error, error_type="tool_error" if error is None else None)

    @classmethod
    def not_found(cls) -> "Ending":
        """There is no tool of that name."""
        return cls(error_type="tool_not_found")

    @classmethod
    def invalid_arguments(cls) -> "Ending":
        """The arguments do not fit the tool."""
        return cls(error_type="invalid_arguments")

    @classmethod
    def denied(cls) -> "Ending":
        """A policy or a person refused the call."""
        return cls(outcome="denied")

    @classmethod
    def cancelled(cls) -> "Ending":
        """The call was stopped, though no exception says so."""
        return cls(outcome="cancelled")

    def record_on(self, operation: ToolCall) -> None:
        """A later result replaces an earlier one. The first failure stands, as it is nearest to the cause.

        A cancellation gives way to a failure, since that is how a timeout looks from the inside.
        """
        if operation.ended or operation.error_type:
            return
        if operation.error is not None or operation.outcome:
            error, outcome = operation.error, operation.outcome
            was_cancelled = outcome in (None, "cancelled") and (error is None or is_cancellation(error))
            is_failure = self.error_type or (self.error is not None and not is_cancellation(self.error))
            if not (was_cancelled and is_failure):
                return
        if self.error is not None or self.error_type or self.outcome:
            operation.error, operation.error_type = self.error, self.error_type
            operation.outcome = self.outcome
        elif operation.wants_content and (self.result is not None or self.to_text is not None):
            try:
                text = self.result if self.to_text is None else self.to_text(self.result)
            except Exception:
                # It runs the value's own code, and the framework says so if that matters.
                return
            operation.record_result(text)


class ToolCallState:
    """What the layers have learnt of one tool call."""

    operation: ToolCall | None = None
    """None while the span is deferred."""
    tool: Any = None
    """The tool object, once the call has reached it."""
    entered = False
    """The tool's own code has begun, so the arguments did fit, and a further call is a new one."""
    owner: "ToolReader | None"
    """The layer whose end is the call's: the outermost, unless it hands the call to another."""

    def __init__(self, owner: "ToolReader", request: ToolRequest) -> None:
        self.owner, self.request, self.deferred = owner, request, owner.defers_span
        self.parent = current_operation()
        self.start_time = time.time_ns() if self.deferred else None


class ToolCalls:
    """The ledger of the tool calls of one turn, by call id."""

    def __init__(self) -> None:
        self.deferred: dict[str | None, ToolCallState] = {}
        """Those under way that a later layer has to find, even from a thread without their context."""
        self.waiting: list[ToolRequest] = []
        """Those that the model asked for, where the code that runs a tool is not told the call's id."""

    @classmethod
    def of(cls, operation: Operation | None) -> "ToolCalls":
        if operation is None:
            return cls()
        ledger: ToolCalls = operation.tool_calls or vars(operation).setdefault("tool_calls", cls())
        return ledger

    @staticmethod
    def settle(
        framework: Framework,
        request: ToolRequest,
        ending: Ending,
        *,
        description: str | None = None,
        start_time: int | None = None,
        transfer: tuple[Literal["pass_control", "return_to_caller"], str | None] | None = None,
        before_end: Callable[[ToolCall], None] | None = None,
    ) -> None:
        """Make the whole span of a call that did not run here: refused, interrupted or run elsewhere."""
        operation = _start(framework, request, description, start_time, None)
        try:
            operation.record_arguments(request.arguments)
            ending.record_on(operation)
            if transfer is not None:
                operation.transfers(*transfer)
            if before_end is not None:
                before_end(operation)
        finally:
            operation.end()


def _start(
    framework: Framework,
    request: ToolRequest,
    description: str | None,
    start: int | None,
    conversation: object,
) -> ToolCall:
    return ToolCall(
        framework,
        request.name,
        call_id=request.id,
        description=description,
        start_time=start,
        conversation_id=conversation,
    )


class ToolReader(Observer):
    """Reads a tool call at one of a framework's layers. All the layers that a call passes share one span.

    The first to speak opens the span and ends it. The inner ones add what only they can see.
    """

    layer: ClassVar[Literal["requested", "reached", "entered"]] = "entered"
    """Where the hook is: the call is only asked for, has found its tool object, or runs the tool's code."""
    defers_span: ClassVar[bool] = False
    """The span opens at the next layer, or else at the end, backdated. For a call that may yet pause."""
    description: str | None = None
    """The tool's description. Set it in `start`."""
    conversation_id: object = None
    """The framework's own, for a call outside any agent. Set it in `start`."""

    request: ToolRequest
    state: ToolCallState
    operation: ToolCall
    """Absent while the span is deferred."""
    opened_span = False

    def start(self, call: Call) -> ToolRequest | None:
        """Say which call this is, or return None to leave it alone."""
        raise NotImplementedError

    def read_input(self, call: Call) -> None:
        """Record the arguments. Called after `on_start`, and only if content is wanted."""
        if self.opened_span:
            self.operation.record_arguments(self.request.arguments)

    def result(self, value: Any) -> Ending | None:
        """Say what the returned value means. None adds nothing, and leaves a deferred call without a span."""
        return Ending.completed(value) if self.state.owner is self else None

    def error(self, error: BaseException) -> Ending | None:
        """Say what the exception means. None adds nothing, and leaves a deferred call without a span."""
        is_inner_stream = type(error) is GeneratorExit and self.state.owner is not self
        return None if is_inner_stream else Ending.failed(error)

    def belongs_to(self, state: ToolCallState) -> bool:
        """Whether this is the call under way, and not another that its tool or a middleware makes."""
        if self.request.id is not None and self.request.id == state.request.id:
            return True
        if state.entered:
            # An override that calls `super()`.
            return self.layer == "entered" and self.call.instance is state.tool
        return self.request.name == state.request.name

    def on_result(self, result: Any) -> None:
        self.record(self.result(result))

    def on_error(self, error: BaseException) -> None:
        self.record(self.error(error))

    def record(self, ending: Ending | None) -> None:
        """Put an ending on the span, which opens now if it was deferred."""
        if ending is not None:
            if (operation := self.state.operation) is None:
                operation = self._open_span(self.request, self.state.start_time)
                operation.record_arguments(self.request.arguments)
            ending.record_on(operation)

    def retry(self) -> None:
        """Forget how an earlier attempt ended. The `reached` layer does so by itself."""
        if (operation := self.state.operation) is not None and not operation.ended:
            operation.error = operation.error_type = operation.outcome = None
        self.state.entered = False

    def _open(self) -> Observer | None:
        request = self.start(self.call)
        if request is None:
            return None
        self.request, context = request, CURRENT.get()
        state = self.state = self._under_way(context) or ToolCallState(self, request)
        if state.owner is self and state.deferred:
            ToolCalls.of(state.parent).deferred[request.id] = state
            self.context = Context({**context, _DEFERRED: state})
        else:
            self._join(state, context)
        try:
            self.on_start()
            if state.operation is not None and state.operation.wants_content:
                self.read_input(self.call)
        except Exception as failure:
            report(failure)
        return self

    def _join(self, state: ToolCallState, context: Context) -> None:
        operation = state.operation
        if operation is not None and state.deferred and context.get(OPERATION) is not operation:
            if operation.name != self.request.name:
                # A middleware has turned to another tool.
                operation.end()
            operation = None if operation.ended else operation
        if operation is None:
            operation = self._open_span(self.request._replace(id=state.request.id), None)
        elif self.description:
            operation.describe(self.description)
        self.operation = operation
        if context.get(OPERATION) is not operation:
            self.context = operation.context
        if self.layer != "requested":
            if not self.opened_span and (self.layer == "reached" or operation.error is not None):
                self.retry()
            state.tool, state.entered = self.call.instance, self.layer == "entered"

    def _open_span(self, request: ToolRequest, start_time: int | None) -> ToolCall:
        operation = _start(self.call.framework, request, self.description, start_time, self.conversation_id)
        self.operation = self.state.operation = operation
        self.opened_span, operation.reader = True, self
        if self.state.owner is not None:
            self.state.owner.operation = operation
        return operation

    def _under_way(self, context: Context) -> ToolCallState | None:
        operation: Any = context.get(OPERATION)
        reader: Any = getattr(operation, "reader", None)
        is_in_tool = isinstance(reader, ToolReader) and reader.call.framework is self.call.framework
        if is_in_tool and self.belongs_to(reader.state):
            return reader.state  # type: ignore[no-any-return]
        if self.defers_span:
            return None
        state: Any = context.get(_DEFERRED)
        if state is not None and state.owner is not None and self._answers(state.request):
            # A middleware may have started operations of its own, but a tool inside a tool is another call.
            above = operation
            while not (above is state.parent or above is None or isinstance(above, ToolCall)):
                above = above.parent
            if above is state.parent:
                return state  # type: ignore[no-any-return]
        if self.request.id is None or operation is None or operation.tool_calls is None:
            return None
        return ToolCalls.of(operation).deferred.get(self.request.id)

    def _answers(self, asked: ToolRequest) -> bool:
        return self.request.name == asked.name if self.request.id is None else self.request.id == asked.id

    def _close(self, was_left: bool) -> None:
        state = self.state
        if state.owner is not self:
            return
        if state.deferred:
            ToolCalls.of(state.parent).deferred.pop(state.request.id, None)
        state.owner = state.tool = state.parent = None
        if (operation := state.operation) is not None:
            if self.progress is Progress.PAUSED and operation.outcome is None and operation.error is None:
                operation.pause((operation.name,))
            operation.was_left = was_left
            operation.end()
