"""The turns of AgentChat's agents."""

from collections.abc import Sequence
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.autogen import messages
from samespan.autogen.classes import is_a, unless_default
from samespan.autogen.errors import AutoGenReader
from samespan_core.context.current import CURRENT
from samespan_core.hooks import Call, Observer, Progress, with_context
from samespan_core.hooks.threads import carried_into_threads
from samespan_core.operations import AgentRun

_STREAM_TURNS = create_key("samespan.autogen.stream_turns")


class Turn(AutoGenReader[AgentRun]):
    """Reads `on_messages` and `on_messages_stream`, of which each may call the other."""

    offered_tools: Sequence[Any] = ()
    """What the latest model call could choose from. Asking a workbench again may be a round trip."""
    handed_off = False

    def start(self, call: Call) -> AgentRun | None:
        agent = call.instance
        name, description = unless_default(agent, "name"), unless_default(agent, "description")
        if is_a(agent, "MessageFilterAgent"):
            if name == agent._wrapped_agent.name:
                return None
            description = None
        return AgentRun(call.framework, name, description=description)

    def on_start(self) -> None:
        turns: Any = CURRENT.get().get(_STREAM_TURNS)
        if turns is not None and not turns:
            turns.append(self.operation)

    def read_input(self, call: Call) -> None:
        self.operation.record_input(messages.task(call["messages"], self.operation.name))

    def on_item(self, item: Any) -> Progress:
        # Consumers leave the stream at the response, and a team passes the turn on before it reads further.
        return Progress.FINAL if is_a(item, "Response") else Progress.SKIP_CLASS

    def on_result(self, result: Any) -> None:
        if self.operation.wants_content and is_a(result, "Response"):
            self.operation.record_output(messages.answer(result.chat_message))


class StreamObserver(Observer):
    """Ends the turn with `run_stream`, which leaves its inner generator to the garbage collector."""

    def on_start(self) -> None:
        self._turns: list[AgentRun] = []
        self.context = Context({**CURRENT.get(), _STREAM_TURNS: self._turns})

    def on_end(self) -> None:
        if self._turns:
            self._turns[0].cancel()


def has_several_rounds(call: Call) -> bool:
    """Whether running out of tool rounds is a limit. With the default of one, it is a turn's normal end."""
    turn = Turn.running()
    return turn is not None and getattr(turn.call.instance, "_max_tool_iterations", 1) > 1


def mark_limit(call: Call) -> None:
    if turn := Turn.running():
        turn.operation.outcome = "limit"


def carry_into_input_thread(call: Call) -> Observer | None:
    return None if call.instance._is_async else with_context(call, carried_into_threads(CURRENT.get()))
