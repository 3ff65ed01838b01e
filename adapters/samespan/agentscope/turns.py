"""An agent's turn: one call of `reply` or `reply_stream`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from opentelemetry.context import Context

from samespan.agentscope import content, selection, state
from samespan.agentscope.content import kind_of
from samespan.agentscope.framework import AGENTSCOPE
from samespan.agentscope.workflows import REQUESTS, workflows_around
from samespan_core.base.messages import Message
from samespan_core.context.pauses import PauseStore
from samespan_core.hooks.old import Args, Kwargs, OperationWatch, Watch, argument
from samespan_core.operations import AgentRun, running
from samespan_core.operations.base import Outcome

_TELLING = frozenset(("Msg", "ReplyStartEvent", "ReplyEndEvent", "ToolResultEndEvent", *REQUESTS))
_OUTCOMES: dict[str, Outcome] = {"interrupted": "cancelled", "exceed_max_iters": "limit"}


class Turn(OperationWatch[AgentRun]):
    """It may be shown an item twice: by `_reply`, and then by the public method."""

    follows_result = True
    has_input = False
    has_finished = False
    missed_cancellation = False
    waits_for: list[str] | None = None
    structured_output: Any = None

    _final: Any = None

    def __init__(self, agent: Any, inputs: Any, in_loop: bool = False) -> None:
        super().__init__(self._start(agent))
        self.agent, self._inputs, self._in_loop = agent, inputs, in_loop
        self.context = Context({**self.operation.context, selection.TURN: self})
        self.settled_calls: set[str] = set()
        """The ids of the tool calls that have a span, or need none."""
        self.when_stored: dict[str, Callable[[], None]] = {}
        """By call id, what to do once the agent has stored that call's result."""
        self.workflows = workflows_around(self.operation)

    def _start(self, agent: Any) -> AgentRun:
        raise NotImplementedError

    def on_start(self) -> None:
        self.record_input(self._inputs)
        for workflow in self.workflows:
            workflow.turns[id(self.agent)] = self
        if self._in_loop:
            self.begin(self._inputs)

    def record_input(self, inputs: Any) -> None:
        if inputs is not None and not self.has_input:
            self.has_input = True
            if self.operation.wants_content:
                self.operation.record_input(content.given(inputs, self.agent.name))

    def begin(self, inputs: Any) -> None:
        """The framework's own loop starts."""
        self.answered = self.has_finished = False
        self.waits_for = self.operation.outcome = self._final = self.structured_output = None
        self.record_input(inputs)

    def on_item(self, item: Any) -> None:
        if (kind := kind_of(type(item))) in _TELLING:
            self._note(kind, item)

    def _note(self, kind: str, item: Any) -> None:
        if kind == "ReplyStartEvent":
            self.operation.record_run_id(item.reply_id)
        elif kind == "Msg":
            self._final = item
            self.answered = True
        elif kind == "ReplyEndEvent":
            # AgentScope swallows a cancellation, and only this event tells of it.
            self.operation.outcome = (
                "cancelled" if self.missed_cancellation else _OUTCOMES.get(item.finished_reason)
            )
            self.operation.error_type = "_OTHER" if item.finished_reason == "error" else None
            self.answered = self.has_finished = True
            self.waits_for = None

    def on_result(self, result: Any) -> None:
        if isinstance(result, str) or kind_of(type(result)) == "Msg":
            self._final = result

    def on_error(self, error: BaseException) -> None:
        if not (self.answered and isinstance(error, GeneratorExit)):
            self.waits_for, self.answered = None, False
            self.operation.error = error

    def on_end(self) -> None:
        run, self.context = self.operation, None
        try:
            if self.waits_for is not None:
                self._pause(self.waits_for)
            elif run.wants_content and run.error is None:
                run.record_output(self.answer())
        finally:
            run.end()
            self.workflows, self.when_stored = [], {}

    def _pause(self, tools: list[str]) -> None:
        self.operation.pause(tools)

    def answer(self) -> Iterator[Message]:
        final = self._final
        if final is None:
            yield from self._unseen_answer()
        elif isinstance(final, str):
            yield Message("assistant", final)
        elif (data := getattr(final, "structured_output", None)) is not None:
            yield from content.structured_answer(data)
        else:
            yield from content.answer(final.content)

    def _unseen_answer(self) -> Iterator[Message]:
        """For a consumer that stops at the end event, which comes before the final message."""
        return iter(())


class LocalTurn(Turn):
    """A stream that was left may be closed after the agent's next turn, so its end reads no answer."""

    _last_words: Sequence[Message] = ()
    _resumed = False

    def _start(self, agent: Any) -> AgentRun:
        # A subclass need not call the constructor that sets these.
        name, session_id = (
            getattr(agent, "name", None),
            getattr(getattr(agent, "state", None), "session_id", None),
        )
        return AgentRun(AGENTSCOPE, name, conversation_id=session_id, source=self)

    def begin(self, inputs: Any) -> None:
        super().begin(inputs)
        # A middleware may make the event out of a message.
        if content.is_resumption(inputs) or state.is_paused(self.agent):
            self._resumed = True
            self.operation.record_run_id(self.agent.state.reply_id)
            own, *outer = state.paused_runs(self.agent) or [None]
            if own is not None and own.span.span_id != self.operation.span.get_span_context().span_id:
                self.operation.resumes(own)
            for workflow, pause in zip(self.workflows, outer, strict=False):
                workflow.resumes(pause)

    def _note(self, kind: str, item: Any) -> None:
        super()._note(kind, item)
        if kind == "ToolResultEndEvent":
            if action := self.when_stored.pop(item.tool_call_id, None):
                action()
        elif kind == "ReplyEndEvent":
            state.forget_pause(self.agent)
            self.structured_output = state.structured_output(self.agent)
            if self.operation.wants_content:
                self._last_words = content.last_words(state.reply_blocks(self.agent))
        elif kind != "ReplyStartEvent" and not self.has_finished:
            # The consumer may save the state and leave at this very item.
            calls = state.awaited_calls(self.agent)
            if calls:
                self.answered, self.waits_for, self._final = True, [call.name for call in calls], None
                runs = [self.operation, *(workflow.operation for workflow in self.workflows)]
                state.keep_pause(self.agent, runs, calls)

    def on_end(self) -> None:
        super().on_end()
        if self._resumed and not state.is_paused(self.agent):
            # A reply that fails or is left has no end event.
            state.forget_pause(self.agent)

    def _unseen_answer(self) -> Iterator[Message]:
        if self.structured_output is not None:
            yield from content.structured_answer(self.structured_output)
        elif self.has_finished:
            yield from self._last_words


class RemoteTurn(Turn):
    """A turn of an `A2AAgent`. A task that asks for more input is a pause."""

    _pauses = PauseStore()

    def __init__(self, agent: Any, inputs: Any, in_loop: bool = False) -> None:
        super().__init__(agent, inputs, in_loop)
        self._texts: dict[int, Any] = {}

    def _start(self, agent: Any) -> AgentRun:
        card = agent._agent_card
        return AgentRun(
            AGENTSCOPE,
            agent.name,
            description=card.description,
            conversation_id=agent.state.session_id,
            remote=True,
            url=next((interface.url for interface in card.supported_interfaces), None),
            source=self,
        )

    def begin(self, inputs: Any) -> None:
        super().begin(inputs)
        self.operation.resumes(self._pauses.take(self.agent.state.task_id))

    def on_item(self, item: Any) -> None:
        super().on_item(item)
        if self.operation.wants_content and kind_of(type(item)) == "TextBlockDeltaEvent":
            self._texts[id(item)] = item

    def _note(self, kind: str, item: Any) -> None:
        super()._note(kind, item)
        if kind == "ReplyEndEvent" and self.agent.state.task_id:
            self.waits_for = []
            if pause := self.operation.pause():
                self._pauses.keep(self.agent.state.task_id, pause)

    def _unseen_answer(self) -> Iterator[Message]:
        if self._texts:
            yield Message("assistant", "".join(event.delta for event in self._texts.values()))


class _Events(Watch):
    """Shows a turn what `_reply` yields, of which the public methods hide some."""

    def __init__(self, turn: Turn, inputs: Any) -> None:
        self._turn, self._inputs = turn, inputs
        self.on_item = turn.on_item  # type: ignore[method-assign]

    def on_start(self) -> None:
        self._turn.begin(self._inputs)


def open_turn(kind: type[Turn], agent: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if _running_turn(agent) is not None:
        return None
    if not selection.covers(agent):
        return selection.passed_over()
    return kind(agent, argument(args, kwargs, 0, "inputs"))


def open_events(kind: type[Turn], agent: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    inputs = argument(args, kwargs, 0, "inputs")
    if (turn := _running_turn(agent)) is not None:
        return _Events(turn, inputs)
    if not selection.covers(agent):
        return selection.passed_over()
    # The program took the public method before it was hooked, as a handler for example.
    return kind(agent, inputs, in_loop=True)


def _running_turn(agent: Any) -> Turn | None:
    turn = selection.current_turn()
    return turn if turn is not None and turn.agent is agent and running(AgentRun, turn) else None
