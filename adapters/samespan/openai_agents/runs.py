"""Runs. That of a lone agent is its turn; one that can hand off is a workflow with a turn for each agent."""

from typing import Any

from samespan.openai_agents import content
from samespan.openai_agents.errors import CLASSES
from samespan.openai_agents.screen import Screen
from samespan_core.base.guard import attribute
from samespan_core.base.messages import ToolRequest
from samespan_core.hooks import Call, Ending, Observer, Reader, ToolCalls, with_context
from samespan_core.operations import AgentRun, ToolCall
from samespan_core.operations.errors import is_cancellation

_DEFAULT_NAME = "Agent workflow"


class Run(Reader[AgentRun]):
    """Reads a run. It is the reader of the run's turns too, so `running()` finds it from either."""

    agent: Any
    turn: AgentRun
    """The latest agent's span, which for a lone agent is the run's."""
    next_agent: Any = None
    """Set by a handoff. The turn lasts until that agent starts, as a guardrail may still be at work."""

    def given(self, call: Call) -> Any:
        """The run's input, or the `RunState` that it resumes."""
        return call["input"]

    def start(self, call: Call) -> AgentRun:
        given, first, config = self.given(call), call["starting_agent"], call.get("run_config")
        self._state = state = given if CLASSES.is_a(given, "RunState") else None
        self.agent = first if state is None else state._current_agent or first
        conversation = _conversation_id(call, config, state)
        if not (first.handoffs or self.agent.handoffs):
            return self._start_turn(conversation_id=conversation)
        name = _setting(config, "workflow_name")
        name = None if name == _DEFAULT_NAME else name
        return AgentRun(call.framework, name, workflow=True, conversation_id=conversation)

    def on_start(self) -> None:
        run = self.turn = self.operation
        self.screen, self.refused_calls = Screen(), set[str | None]()
        if run.is_workflow:
            self.turn = self._start_turn(parent_context=run.context)
        if self._state is not None:
            run.resumes(self.call.pauses.get(self._state))

    def read_input(self, call: Call) -> None:
        for span in self.spans() if self._state is None else ():
            span.record_input(content.news(self.given(call)))

    def spans(self) -> list[AgentRun]:
        """The turn unless it has handed off, and the run."""
        is_over = self.turn is self.operation or self.next_agent is not None
        return [self.operation] if is_over else [self.turn, self.operation]

    def checks_answers(self) -> bool:
        config = self.call.get("run_config")
        return bool(self.agent.output_guardrails or _setting(config, "output_guardrails"))

    def settle(self, request: ToolRequest, ending: Ending, description: str | None = None) -> None:
        """Make the span of a call that never runs."""
        check = self.screen.check
        ToolCalls.settle(self.call.framework, request, ending, description=description, before_end=check)

    def take_turn(self) -> None:
        if self.turn is not self.operation:
            self.screen.end_turn(self.turn)
        self.agent, self.next_agent = self.next_agent, None
        self.turn = self._start_turn(parent_context=self.operation.context)

    def on_result(self, result: Any) -> None:
        if result.interruptions or getattr(result, "checkpoint_reason", None):
            return self._pause(result)
        for span in self.spans() if self.operation.wants_content else ():
            span.record_output(content.answer(result.final_output))
        return None

    def on_error(self, error: BaseException) -> None:
        for span in self.spans():
            span.error = error

    def on_end(self) -> None:
        self.screen.release()
        if self.turn is not self.operation:
            self.turn.end()
        # Its traceback leads back to this reader.
        self.screen.failure = None

    def _start_turn(self, **options: Any) -> AgentRun:
        agent = self.agent
        turn = AgentRun(self.call.framework, agent.name, description=agent.handoff_description, **options)
        turn.reader = self
        return turn

    def _pause(self, result: Any) -> None:
        names, pause = [item.name for item in result.interruptions if item.name], None
        for span in self.spans():
            pause = span.pause(names)
        # A state is changed by the run that resumes it, and may then be resumed again.
        for holder in (result,) if self._state is None else (result, self._state):
            self.call.pauses.keep(holder, pause)
        tool = self.operation.parent
        if isinstance(tool, ToolCall) and getattr(tool.reader, "runs_agent", False):
            tool.pause(names)


class StreamedRun(Run):
    """Reads the task of a streamed run. It leaves its ending in the result, for the consumer to find."""

    def given(self, call: Call) -> Any:
        return call["run_state"] if call["is_resumed_state"] else call["starting_input"]

    def on_result(self, result: Any) -> None:
        result = self.call["streamed_result"]
        if (error := self.screen.failure or result._stored_exception) is not None:
            super().on_error(error)
        elif result._cancel_mode != "none" and not _has_ending(result):
            for span in self.spans():
                span.outcome = "cancelled"
        else:
            super().on_result(result)

    def on_error(self, error: BaseException) -> None:
        # A guardrail that raises cancels the task, and so may a consumer that has its answer.
        if is_cancellation(error) and (self.screen.failure or _has_ending(self.call["streamed_result"])):
            self.on_result(None)
        else:
            super().on_error(error)


def _has_ending(result: Any) -> bool:
    return result.final_output is not None or bool(result.interruptions)


def _setting(config: Any, name: str) -> Any:
    return config.get(name) if isinstance(config, dict) else getattr(config, name, None)


def _conversation_id(call: Call, config: Any, state: Any) -> object:
    # A session that OpenAI keeps has no id before its first use, and raises.
    own = attribute(call.get("session"), "session_id")
    at_openai = call.get("conversation_id") or getattr(state, "_conversation_id", None)
    return own or at_openai or _setting(config, "group_id")


def has_turns(call: Call) -> bool:
    """Whether the agent's span is not the run's. A lone agent may also be given a handoff while it runs."""
    run = Run.running()
    return run is not None and (run.turn is not run.operation or run.next_agent is not None)


def enter_turn(call: Call) -> Observer | None:
    if (run := Run.running()) is None:
        return None
    if run.next_agent is not None:
        run.take_turn()
    return with_context(call, run.turn.context)


class Limit(Observer):
    """Reads the search for a handler of `MaxTurnsExceeded`, which every run that reaches its limit makes."""

    def on_start(self) -> None:
        is_limit = CLASSES.is_a(self.call["error"], "MaxTurnsExceeded")
        self._spans = run.spans() if is_limit and (run := Run.running()) else []
        for span in self._spans:
            span.outcome = "limit"

    def on_result(self, result: Any) -> None:
        # A streamed run raises it only in its consumer.
        for span in self._spans if result is None else ():
            span.error = self.call["error"]
