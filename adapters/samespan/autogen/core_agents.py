"""Agents written on autogen-core, where handling one message is one turn."""

import time
from typing import Any

from opentelemetry.context import Context, create_key
from opentelemetry.trace import Span, SpanContext, get_current_span, set_span_in_context

from samespan.autogen import messages, tools
from samespan.autogen.classes import CLASSES, is_a, text_of
from samespan.autogen.errors import AutoGenReader
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks import Call, Ending, Observer, ToolCalls, cached_by_class
from samespan_core.operations import AgentRun, Operation
from samespan_core.operations.base import add_link

_PUBLISHER = create_key("samespan.autogen.publisher")
_DELIVERIES = create_key("samespan.autogen.deliveries")


class _HandlerRun(AgentRun):
    """A turn, and where its events are handled. Its tasks may publish them after it has ended."""

    outer_span: Span | None = None
    """The span above it. With None, as for the root of a trace, its events are handled under it."""
    follows_event = False
    """It handles an event, or was called by a turn that does."""
    event_handler: "_HandlerRun | None" = None
    """That calling turn, beside which this one's events are handled too."""


def _enclosing_turn(operation: Operation | None) -> _HandlerRun | None:
    """The turn that an operation is part of. A workflow keeps its events to itself."""
    while operation is not None and not isinstance(operation, _HandlerRun):
        if isinstance(operation, AgentRun) and operation.is_workflow:
            return None
        operation = operation.parent
    return operation


def for_subscribers(context: Context) -> Context:
    """The context of an event's handlers: beside the publisher's turn, so that a chain does not deepen."""
    publisher: Any = context.get(OPERATION)
    turn = _enclosing_turn(publisher)
    turn = turn and (turn.event_handler or turn)
    if turn is None or turn.outer_span is None:
        return Context({**context, _PUBLISHER: None}) if context.get(_PUBLISHER) else context
    beside = Context({**context, OPERATION: turn.parent, _PUBLISHER: publisher.span.get_span_context()})
    return set_span_in_context(turn.outer_span, beside)


def is_outside_teams(call: Call) -> bool:
    """Whether the agent is other than the managers and containers of which AgentChat builds a team."""
    return not is_a(call.instance, "SequentialRoutedAgent")


def is_tool_call(call: Call) -> bool:
    return is_a(call["message"], "FunctionCall")


def read_message(call: Call) -> Observer | None:
    agent = call.instance
    if is_tool_call(call):
        if isinstance(deliveries := CURRENT.get().get(_DELIVERIES), list):
            deliveries[:] = [True]
        if is_a(agent, "ToolAgent"):
            return tools.ToolAgentRequest(call)
    if _ignores_other_messages(type(agent)) and not agent._handlers.get(type(call["message"])):
        return None
    return _Handler(call)


@cached_by_class
def _ignores_other_messages(kind: type) -> bool:
    return "RoutedAgent" in CLASSES.names(kind) and not any(
        CLASSES.is_overridden(kind, method) for method in ("on_message_impl", "on_unhandled_message")
    )


class _Handler(AutoGenReader[_HandlerRun]):
    # A handler's result is a message, whatever its type.
    follows_result = False

    def start(self, call: Call) -> _HandlerRun:
        agent = call.instance
        return _HandlerRun(call.framework, agent.id.type, description=text_of(agent, "_description"))

    def on_start(self) -> None:
        turn, outer = self.operation, CURRENT.get()
        if outer.get(OPERATION) or get_current_span(outer).get_span_context().is_valid:
            turn.outer_span = get_current_span(outer)
        if not getattr(self.call["ctx"], "is_rpc", True):
            turn.follows_event = True
            if isinstance(publisher := outer.get(_PUBLISHER), SpanContext):
                add_link(turn.span, publisher, "uses_output")
        elif (caller := _enclosing_turn(turn.parent)) and caller.follows_event:
            turn.follows_event = True
            turn.event_handler = caller.event_handler or (caller if caller.outer_span else None)

    def read_input(self, call: Call) -> None:
        self.operation.record_input(messages.payload(call["message"], "user"))

    def on_result(self, result: Any) -> None:
        self.operation.record_output(messages.payload(result, "assistant"))


class RefusalObserver(Observer):
    """Makes the span of a tool call that an intervention handler refuses on its way to an agent."""

    def on_start(self) -> None:
        self._start_time = time.time_ns()
        self._deliveries: list[bool] = []
        self.context = Context({**CURRENT.get(), _DELIVERIES: self._deliveries})

    def on_error(self, error: BaseException) -> None:
        if not self._deliveries and (is_a(error, "ToolException") or is_a(error, "MessageDroppedException")):
            request = tools.request_of(self.call["message"])
            ToolCalls.settle(self.call.framework, request, Ending.denied(), start_time=self._start_time)
