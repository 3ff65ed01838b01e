"""The turns of AgentChat's agents."""

import sys
from collections.abc import Sequence
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.autogen import reading
from samespan.autogen.framework import AUTOGEN, AutoGenWatch, chosen, is_a
from samespan_core.context.current import CURRENT
from samespan_core.hooks.old import Args, Kwargs, Watch, argument, told_first
from samespan_core.operations import AgentRun, running

_STREAM = create_key("samespan.autogen.stream")


class Turn(AgentRun):
    offered_tools: Sequence[Any] = ()
    """What the latest model call could choose from. Asking a workbench again may be a round trip."""
    handed_off = False


def open_turn(agent: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    # Each of on_messages and on_messages_stream may call the other.
    if running(Turn, agent):
        return None
    name, description = chosen(agent, "name"), chosen(agent, "description")
    if is_a(agent, "MessageFilterAgent"):
        if name == agent._wrapped_agent.name:
            return None
        description = None
    response_class = sys.modules["autogen_agentchat.base._chat_agent"].Response
    stream: _Stream | None = CURRENT.get().get(_STREAM)  # type: ignore[assignment]
    turn = Turn(AUTOGEN, name, description=description, source=agent)
    if stream is not None and stream.turn is None:
        stream.turn = turn
    return _TurnWatch(turn, argument(args, kwargs, 0, "messages"), response_class)


class _TurnWatch(AutoGenWatch[Turn]):
    def __init__(self, turn: Turn, messages: Any, response_class: Any) -> None:
        super().__init__(turn)
        self._messages, self._response_class = messages, response_class

    def on_start(self) -> None:
        self.operation.record_input(reading.task(self._messages, self.operation.name))

    def on_item(self, item: Any) -> None:
        if isinstance(item, self._response_class):
            # Consumers leave the stream here, and a team passes the turn on before it reads further.
            self.on_result(item)
            self.operation.end()

    def on_result(self, result: Any) -> None:
        if isinstance(result, self._response_class):
            self.operation.record_output(reading.answer(result.chat_message))


def open_stream(agent: Any, args: Args, kwargs: Kwargs) -> Watch:
    return _Stream()


class _Stream(Watch):
    """Closing `run_stream` leaves the inner generator to the garbage collector, so this ends the turn."""

    turn: Turn | None = None

    def __init__(self) -> None:
        self.context = Context({**CURRENT.get(), _STREAM: self})

    def on_end(self) -> None:
        self.context = None
        if self.turn is not None:
            self.turn.cancel()


@told_first
def rounds_used_up(instance: Any, args: Args, kwargs: Kwargs) -> None:
    """The model was still calling tools. With the default of one round, that is how a turn normally ends."""
    if (turn := running(Turn)) and getattr(turn.source, "_max_tool_iterations", 1) > 1:
        turn.outcome = "limit"
