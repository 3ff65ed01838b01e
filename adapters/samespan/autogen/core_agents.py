"""Agents written on autogen-core, where handling one message is one turn."""

import time
from functools import lru_cache
from typing import Any

from opentelemetry.context import Context, create_key
from opentelemetry.trace import SpanContext, get_current_span, set_span_in_context

from samespan.autogen import reading, tools
from samespan.autogen.framework import AUTOGEN, AutoGenWatch, is_a, is_shipped
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks.old import Args, Kwargs, Watch, argument
from samespan_core.operations import AgentRun, Operation, ToolCall
from samespan_core.operations.base import add_link

_PUBLISHER = create_key("samespan.autogen.publisher")
_SENDING = create_key("samespan.autogen.sending")


class _Handling(AgentRun):
    surroundings: Context | None = None
    """Where the handlers of its events hang. With None, as for the root of a trace, they hang under it."""
    follows_event = False
    """It handles an event, or was called by a turn that does."""


def _handling(operation: Operation | None) -> _Handling | None:
    """The turn that an operation is part of. A workflow keeps its events to itself."""
    while operation is not None and not isinstance(operation, _Handling):
        if isinstance(operation, AgentRun) and operation.is_workflow:
            return None
        operation = operation.parent
    return operation


def for_subscribers(context: Context) -> Context:
    """Nobody waits for an event, so its handlers go beside the publisher's turn: a chain must not deepen."""
    publisher: Any = context.get(OPERATION)
    if (turn := _handling(publisher)) is None or (above := turn.surroundings) is None:
        return Context({**context, _PUBLISHER: None}) if context.get(_PUBLISHER) else context
    link = publisher.span.get_span_context()
    lifted = Context({**context, OPERATION: above.get(OPERATION), _PUBLISHER: link})
    return set_span_in_context(get_current_span(above), lifted)


def open_handler(agent: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    # These are the plumbing of AgentChat's teams.
    if is_a(agent, "SequentialRoutedAgent"):
        return None
    message, outer = argument(args, kwargs, 0, "message"), CURRENT.get()
    if is_a(message, "FunctionCall"):
        if isinstance(sending := outer.get(_SENDING), _Sending):
            sending.delivered = True
        if is_a(agent, "ToolAgent"):
            return tools.open_agent_request(agent.tools, message)
    kind: type = type(agent)
    if _ignores_other_messages(kind) and not agent._handlers.get(type(message)):
        return None
    is_event = not getattr(argument(args, kwargs, 1, "ctx"), "is_rpc", True)
    description = getattr(agent, "_description", None)
    turn = _Handling(
        AUTOGEN, agent.id.type, description=description if isinstance(description, str) else None
    )
    caller = None if is_event else _handling(turn.parent)
    turn.follows_event = is_event or (caller is not None and caller.follows_event)
    if caller is not None and caller.follows_event and caller.surroundings is not None:
        turn.surroundings = caller.surroundings
    elif outer.get(OPERATION) or get_current_span(outer).get_span_context().is_valid:
        turn.surroundings = outer
    return _HandlingWatch(turn, message, outer.get(_PUBLISHER) if is_event else None)


@lru_cache(maxsize=512)
def _ignores_other_messages(kind: type) -> bool:
    methods = "on_message_impl", "on_unhandled_message"
    owners = [parent for parent in kind.__mro__ if any(name in vars(parent) for name in methods)]
    return bool(owners) and is_shipped(owners[0]) and owners[0].__name__ == "RoutedAgent"


class _HandlingWatch(AutoGenWatch[_Handling]):
    # A handler's result is a message, whatever its type.
    follows_result = False

    def __init__(self, turn: _Handling, message: Any, publisher: object) -> None:
        super().__init__(turn)
        self._message, self._publisher = message, publisher

    def on_start(self) -> None:
        if isinstance(self._publisher, SpanContext):
            add_link(self.operation.span, self._publisher, "uses_output")
        self.operation.record_input(reading.payload(self._message, "user"))

    def on_result(self, result: Any) -> None:
        self.operation.record_output(reading.payload(result, "assistant"))


def open_sending(runtime: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    message = argument(args, kwargs, 0, "message")
    return _Sending(message) if is_a(message, "FunctionCall") else None


class _Sending(Watch):
    """A tool call on its way to an agent. An intervention handler may refuse it."""

    delivered = False

    def __init__(self, request: Any) -> None:
        self._request, self._start_time = request, time.time_ns()
        self.context = Context({**CURRENT.get(), _SENDING: self})

    def on_error(self, error: BaseException) -> None:
        if not self.delivered and (is_a(error, "ToolException") or is_a(error, "MessageDroppedException")):
            request = self._request
            call = ToolCall(AUTOGEN, request.name, call_id=request.id, start_time=self._start_time)
            call.outcome = "denied"
            call.record_arguments(request.arguments)
            call.end()

    def on_end(self) -> None:
        self.context = None
