"""An agent's turn: one call of `reply` or `reply_stream`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import WeakValueDictionary

from opentelemetry.context import Context

from samespan.agentscope import content, selection, state
from samespan.agentscope.framework import class_name
from samespan.agentscope.workflows import REQUESTS, workflows_around
from samespan_core.base.messages import Message
from samespan_core.hooks import Call, Observer, Progress, Reader, StreamedText
from samespan_core.operations import AgentRun
from samespan_core.operations.base import Outcome

_TELLING = frozenset(("Msg", "ReplyStartEvent", "ReplyEndEvent", "ToolResultEndEvent", *REQUESTS))
_OUTCOMES: dict[str, Outcome] = {"interrupted": "cancelled", "exceed_max_iters": "limit"}


class Turn(Reader[AgentRun]):
    """A turn. It may be shown an item twice: by `_reply`, and then by the public method."""

    follows_result = True
    has_input = False
    has_finished = False
    missed_cancellation = False
    waits_for: list[str] | None = None
    structured_output: Any = None

    _final: Any = None

    @classmethod
    def read_loop(cls, call: Call) -> Observer:
        """The reader of `_reply`. It opens the turn if the public method was taken before it was hooked."""
        turn = cls.running(call.instance)
        return cls(call) if turn is None else _Loop(call, turn)

    def start(self, call: Call) -> AgentRun | None:
        self.agent = call.instance
        self.seen_calls: set[str | None] = set()
        """The ids of the tool calls that have a span, or need none."""
        return self._start(call) if selection.is_agent_traced(call) else None

    def _start(self, call: Call) -> AgentRun:
        raise NotImplementedError

    def on_start(self) -> None:
        run, inputs = self.operation, self.call["inputs"]
        self.context = Context({**run.context, selection.TURN: run})
        self.when_stored: dict[str | None, Callable[[], None]] = {}
        """By call id, what to do once the agent has stored that call's result."""
        self.workflows = workflows_around(run)
        for workflow in self.workflows:
            workflow.turns[id(self.agent)] = self
        if self.call.site.method == "_reply":
            self.begin(inputs)
        self.record_input(inputs)

    def record_input(self, inputs: Any) -> None:
        if inputs is not None and not self.has_input:
            self.has_input = True
            if self.operation.wants_content:
                self.operation.record_input(content.given(inputs, self.agent.name))

    def begin(self, inputs: Any) -> None:
        """The framework's own loop starts."""
        self.progress, self.has_finished = Progress.RUNNING, False
        self.waits_for = self.operation.outcome = self._final = self.structured_output = None
        self.record_input(inputs)

    def on_item(self, item: Any) -> Progress | None:
        if (kind := class_name(item)) not in _TELLING:
            return Progress.SKIP_CLASS
        self._note(kind, item)
        return None

    def _note(self, kind: str, item: Any) -> None:
        if kind == "ReplyStartEvent":
            self.operation.record_run_id(item.reply_id)
        elif kind == "Msg":
            self._final, self.progress = item, Progress.COMPLETE
        elif kind == "ReplyEndEvent":
            # AgentScope swallows a cancellation, and only this event tells of it.
            self.operation.outcome = (
                "cancelled" if self.missed_cancellation else _OUTCOMES.get(item.finished_reason)
            )
            self.operation.error_type = "_OTHER" if item.finished_reason == "error" else None
            self.progress, self.has_finished, self.waits_for = Progress.COMPLETE, True, None

    def on_result(self, result: Any) -> None:
        if isinstance(result, str) or class_name(result) == "Msg":
            self._final = result

    def on_error(self, error: BaseException) -> None:
        self.waits_for, self.operation.error = None, error

    def on_end(self) -> None:
        run, self.workflows, self.when_stored = self.operation, [], {}
        if self.waits_for is not None:
            run.pause(self.waits_for)
        elif run.wants_content and run.error is None:
            run.record_output(self.answer())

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
        """The answer for a consumer that stops at the end event, which comes before the final message."""
        raise NotImplementedError


class LocalTurn(Turn):
    """A turn of an `Agent`. Its stream may be closed after the next turn, so its end reads no answer."""

    _last_words: Sequence[Message] = ()
    _resumed = False

    def _start(self, call: Call) -> AgentRun:
        # A subclass need not call the constructor that sets these.
        session_id = getattr(getattr(self.agent, "state", None), "session_id", None)
        return AgentRun(call.framework, getattr(self.agent, "name", None), conversation_id=session_id)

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
        elif (
            kind != "ReplyStartEvent" and not self.has_finished and (calls := state.awaited_calls(self.agent))
        ):
            # The consumer may save the state and leave at this very item.
            self.progress, self.waits_for, self._final = (
                Progress.COMPLETE,
                [call.name for call in calls],
                None,
            )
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

    def _start(self, call: Call) -> AgentRun:
        agent, card = self.agent, self.agent._agent_card
        self._text = StreamedText()
        self._seen_deltas: WeakValueDictionary[int, Any] = WeakValueDictionary()
        return AgentRun(
            call.framework,
            agent.name,
            description=card.description,
            conversation_id=agent.state.session_id,
            remote=True,
            url=next((interface.url for interface in card.supported_interfaces), None),
        )

    def begin(self, inputs: Any) -> None:
        super().begin(inputs)
        self.operation.resumes(self.call.pauses.take(("a2a", self.agent.state.task_id)))

    def on_item(self, item: Any) -> Progress | None:
        if not self.operation.wants_content or class_name(item) != "TextBlockDeltaEvent":
            return super().on_item(item)
        if id(item) not in self._seen_deltas:
            self._seen_deltas[id(item)] = item
            self._text.add(item.delta)
        return None

    def _note(self, kind: str, item: Any) -> None:
        super()._note(kind, item)
        if kind == "ReplyEndEvent" and self.agent.state.task_id:
            self.waits_for = []
            self.call.pauses.keep(("a2a", self.agent.state.task_id), self.operation.pause())

    def _unseen_answer(self) -> Iterator[Message]:
        if self._text:
            yield Message("assistant", str(self._text))


class _Loop(Observer):
    """Shows a turn what `_reply` yields, of which the public methods hide some."""

    def __init__(self, call: Call, turn: Turn) -> None:
        self.call, self._turn = call, turn
        self.on_item = turn.on_item  # type: ignore[method-assign]

    def on_start(self) -> None:
        self._turn.begin(self.call["inputs"])
