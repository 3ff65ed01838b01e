"""Runs of agents and workflows. Each is a task of its own, and has a span from one pause to the next."""

import asyncio
from dataclasses import dataclass
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.llama_index import engines, messages
from samespan.llama_index.objects import CLASSES, class_name, conversation_of, is_a, text_of
from samespan_core.context.current import CURRENT, OPERATION, capture
from samespan_core.context.pauses import Pause
from samespan_core.hooks import Call, Observer
from samespan_core.hooks.saved_pauses import PAUSE_KEY
from samespan_core.operations import AgentRun, current_operation

_RUN = create_key("samespan.llama_index.run")
_ABRUPT_ENDS = ("WorkflowFailedEvent", "WorkflowTimedOutEvent", "WorkflowCancelledEvent", "IdleReleasedEvent")


@dataclass
class _Notes:
    """What is known of a `Context` from one of its runs to the next."""

    pause: Pause | None = None
    agent: str | None = None
    conversation: str | None = None
    is_saved: bool = False


class Start(Observer):
    """Reads `Workflow.run`, which returns a handler at once."""

    def on_start(self) -> None:
        self._run = Run(self.call)
        self.context = self._run.outer
        self._run.on_start()

    def on_result(self, result: Any) -> None:
        self._run.follow(result)

    def on_error(self, error: BaseException) -> None:
        self._run.finish("on_error", error)


class Run(Observer):
    """One run, until its task ends. It has no `operation` while it is paused."""

    operation: AgentRun | None = None
    _turn: AgentRun | None = None
    _run_id: object = None
    _has_asked = False
    _calls_queued = 0
    """An agent's tool calls that have yet to start. Older versions call a run idle in spite of them."""

    def __init__(self, call: Call) -> None:
        self.call, self.outer = call, Context({**capture(), _RUN: self})
        self._inside = self.outer
        self._is_agent = is_a(call.instance, "BaseWorkflowAgent")
        self._is_team = is_a(call.instance, "AgentWorkflow")
        self.has_steps = not (self._is_agent or self._is_team)
        self._waiting: dict[object, str | None] = {}
        """The steps that wait for an event, each with the name of its tool."""
        self._heard: set[str] = set()
        """The agents that have had the question."""
        event, ctx = call["start_event"], call["ctx"]
        self._given = messages.data_of(event) if is_a(event, "StartEvent") else dict(call.kwargs)
        for name in ("ctx", "start_event", "run_id"):
            self._given.pop(name, None)
        self._notes = notes = (call.state.get(ctx) if is_a(ctx, "Context") else None) or _Notes()
        if not self.has_steps:
            notes.conversation = notes.conversation or conversation_of(self._given.get("memory"))

    @staticmethod
    def current() -> "Run | None":
        run: Any = CURRENT.get().get(_RUN)
        return None if run is None or run.finished else run

    def on_start(self) -> None:
        # A restored run goes on waiting until one of its steps starts.
        if self._notes.pause is None:
            self._begin()

    def follow(self, handler: Any) -> None:
        # This callback comes before that of anyone who awaits the handler.
        handler._result_task.add_done_callback(self._task_done)
        self._run_id, self.call.state[handler.ctx] = handler.run_id, self._notes

    def enter(self, step: object, event: Any) -> Context:
        """The context of a step that is about to run."""
        if self.operation is None or step in self._waiting or is_a(event, "HumanResponseEvent"):
            self._waiting.pop(step, None)
            self._has_asked = False
        operation = self.operation or self._begin()
        if not self._is_waiting():
            self._notes.pause = None
        if not self.has_steps:
            queued = len(event.tool_calls) if is_a(event, "AgentOutput") else self._calls_queued
            self._calls_queued = queued - is_a(event, "ToolCall")
        if self._is_team and not operation.ended and not is_a(event, "StartEvent"):
            name = event.current_agent_name if is_a(event, "AgentInput") else self._notes.agent
            if self._turn is None or name != self._notes.agent:
                self._pass_turn(operation, name)
        return self._inside

    def waits(self, step: object, tool: str | None = None) -> None:
        self._waiting[step] = tool

    def hear(self, event: Any) -> None:
        """The run publishes an event."""
        if (operation := self.operation) is None:
            return
        if is_a(event, "InputRequiredEvent"):
            # The program may save the context before the other steps have come to rest.
            self._has_asked, self._notes.pause = True, Pause.now(operation.span.get_span_context())
        elif current_operation() is not self.outer.get(OPERATION):
            # A step passes on the events of an inner run. This run's own come from its control loop.
            return
        elif is_a(event, "WorkflowIdleEvent"):
            if self._is_waiting() and self._calls_queued <= 0:
                self._pause()
        elif CLASSES.name_of(event) not in _ABRUPT_ENDS:
            # A consumer that leaves at this event need not await the handler.
            self.finish("on_result", event)

    def mark_limit(self) -> None:
        for operation in self._operations():
            operation.outcome = "limit"

    def on_result(self, result: Any) -> None:
        self._notes.pause = None
        if self.has_steps and self.operation is not None and engines.is_unread(result.result):
            self.operation.record_run_id(self._run_id)
            engines.end_when_read(self.operation, result.result)
            self.operation = None
        for operation in self._operations():
            operation.record_output(messages.answer(result))

    def on_error(self, error: BaseException) -> None:
        if not isinstance(error, Exception) or is_a(error, "WorkflowCancelledByUser"):
            if self._is_waiting():
                self._pause()
            for operation in self._operations():
                operation.outcome = "cancelled"
            return
        is_timeout = is_a(error, "WorkflowTimeoutError")
        if self.operation is None and is_timeout and self._notes.is_saved:
            # It was left behind, and goes on from the saved context.
            return
        (self.operation or self._begin()).error = error
        if is_a(error, "WorkflowRuntimeError") and str(error).startswith("Max iterations of"):
            self.mark_limit()
        if self._turn is not None:
            self._turn.error = asyncio.CancelledError() if is_timeout else error

    def on_end(self) -> None:
        self._end()
        # A task that a step started keeps this object in its context.
        self.outer = self._inside = Context()
        del self.call, self._given

    def _task_done(self, task: "asyncio.Task[Any]") -> None:
        if error := asyncio.CancelledError() if task.cancelled() else task.exception():
            self.finish("on_error", error)
        else:
            self.finish("on_result", task.result())

    def _begin(self) -> AgentRun:
        flow, notes = self.call.instance, self._notes
        self.operation = operation = AgentRun(
            self.call.framework,
            text_of(flow, "name") if self._is_agent else text_of(flow, "_workflow_name") or class_name(flow),
            workflow=not self._is_agent,
            description=text_of(flow, "description") if self._is_agent else None,
            conversation_id=notes.conversation,
            parent_context=self.outer,
        )
        self._inside, notes.is_saved = operation.context, False
        operation.resumes(notes.pause)
        operation.record_input(messages.question(self._given))
        return operation

    def _pass_turn(self, team: AgentRun, name: str | None) -> None:
        if self._turn is not None:
            self._turn.end()
        self._turn, self._inside, self._notes.agent = None, team.context, name
        if name is not None and (agent := self.call.instance.agents.get(name)) is not None:
            self._turn = turn = AgentRun(
                team.framework,
                text_of(agent, "name"),
                description=text_of(agent, "description"),
                parent_context=team.context,
            )
            self._inside = turn.context
            if name not in self._heard:
                self._heard.add(name)
                turn.record_input(messages.question(self._given))

    def _is_waiting(self) -> bool:
        return self._has_asked or bool(self._waiting)

    def _pause(self) -> None:
        for operation in self._operations():
            self._notes.pause = operation.pause(filter(None, self._waiting.values()))
        self._given = {}
        self._end()

    def _operations(self) -> list[AgentRun]:
        """The open ones, the inner first."""
        return [operation for operation in (self._turn, self.operation) if operation is not None]

    def _end(self) -> None:
        if self.operation is not None:
            self.operation.record_run_id(self._run_id)
        for operation in self._operations():
            operation.end()
        self.operation = self._turn = None


def is_news(call: Call) -> bool:
    event = call["event"]
    return is_a(event, "StopEvent") or is_a(event, "InputRequiredEvent") or is_a(event, "WorkflowIdleEvent")


def read_event(call: Call) -> None:
    if run := Run.current():
        run.hear(call["event"])


def mark_limit(call: Call) -> None:
    if run := Run.current():
        run.mark_limit()


class Saving(Observer):
    """Adds a pause to what `Context.to_dict` has just made."""

    def on_result(self, result: Any) -> None:
        notes = self.call.state.get(self.call.instance)
        if notes is not None and notes.pause is not None and notes.pause.span.is_valid:
            notes.is_saved = True
            result[PAUSE_KEY] = [notes.pause.dump(), notes.agent, notes.conversation]


def load(call: Call) -> None:
    """Give a new `Context` the pause of the one that it is made from."""
    previous = call["previous_context"]
    if isinstance(previous, dict) and type(saved := previous.get(PAUSE_KEY)) is list and len(saved) == 3:
        pause, agent, conversation = (text if isinstance(text, str) else None for text in saved)
        call.state[call.instance] = _Notes(Pause.load(pause), agent, conversation)
