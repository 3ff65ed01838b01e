"""A run of a `TeamPipeline`, a `GoalPipeline` or an `SOPEngine`."""

from collections.abc import Iterator
from typing import Any

from samespan.agentscope import content, state
from samespan.agentscope.framework import class_name
from samespan_core.base.messages import Message
from samespan_core.context.current import CURRENT
from samespan_core.context.pauses import Pause
from samespan_core.hooks import Call, Progress, Reader, StepReader
from samespan_core.operations import AgentRun, Operation
from samespan_core.operations.step import Step

REQUESTS = ("RequireUserConfirmEvent", "RequireExternalExecutionEvent")
TEAM_TOOL = "TeamAssign"


class Workflow(Reader[AgentRun]):
    """A run of a pipeline. Its stream may be closed after the next run, and then goes by what it saw."""

    _linked = False

    def start(self, call: Call) -> AgentRun:
        self.pipeline = call.instance
        self.turns: dict[int, Any] = {}
        """Each agent's latest turn, by the agent's id."""
        self._requested: dict[str, str] = {}
        """The tools that the consumer was asked about, by call id."""
        self._interrupted = class_name(call["inputs"]) == "UserInterruptEvent"
        name, description = self._title()
        session_id = getattr(getattr(self._main_agent(), "state", None), "session_id", None)
        return AgentRun(
            call.framework, name, workflow=True, description=description, conversation_id=session_id
        )

    def _title(self) -> tuple[str | None, str | None]:
        """The name and the description. A pipeline has no name, unless the program gives it one."""
        name = getattr(self.pipeline, "name", None)
        return name if isinstance(name, str) else None, None

    def _main_agent(self) -> Any:
        """The one whose session is the conversation."""
        raise NotImplementedError

    def _reached_limit(self) -> bool:
        raise NotImplementedError

    def _is_complete(self) -> bool:
        """Whether a consumer that leaves now has all that this run will give."""
        raise NotImplementedError

    def _answer(self) -> Iterator[Message]:
        if turn := self.turns.get(id(self._main_agent())):
            yield from turn.answer()

    def _waiting_tools(self) -> list[str]:
        return self._tools_asked_for()

    def _tools_asked_for(self) -> list[str]:
        tools = [name for turn in self.turns.values() for name in turn.waits_for or () if name != TEAM_TOOL]
        return tools or list(self._requested.values())

    def resumes(self, pause: Pause | None) -> None:
        if (
            pause
            and not self._linked
            and pause.span.span_id != self.operation.span.get_span_context().span_id
        ):
            self._linked = True
            self.operation.resumes(pause)

    def read_input(self, call: Call) -> None:
        self.operation.record_input(content.given(call["inputs"], None))

    def on_item(self, item: Any) -> Progress | None:
        kind = class_name(item)
        if kind == "ReplyEndEvent":
            self._interrupted = item.finished_reason == "interrupted"
            if self._interrupted:
                self._requested.clear()
        elif kind in REQUESTS:
            self._requested |= {call.id: call.name for call in item.tool_calls}
        elif kind == "ToolResultEndEvent":
            self._requested.pop(item.tool_call_id, None)
        elif kind != "CustomEvent":
            return Progress.SKIP_CLASS
        return None

    def on_result(self, result: Any) -> None:
        self._conclude(self._waiting_tools())

    def _conclude(self, waiting_tools: list[str]) -> None:
        run = self.operation
        if waiting_tools:
            run.pause(waiting_tools)
        elif self._interrupted:
            run.outcome = "cancelled"
        else:
            run.outcome = "limit" if self._reached_limit() else None
            run.record_output(self._answer())

    def on_leave(self) -> None:
        if self._requested or self._is_complete():
            self._conclude(self._tools_asked_for())
        else:
            super().on_leave()

    def on_error(self, error: BaseException) -> None:
        super().on_error(error)
        if isinstance(error, Exception) and self.turns and self._reached_limit():
            self.operation.outcome = "limit"

    def on_end(self) -> None:
        # A pipeline drops a member's stream once it has what it needs, and the loop closes that later.
        turns, self.turns = self.turns, {}
        for turn in turns.values():
            if turn.progress is not Progress.RUNNING:
                turn.finish()


class Team(Workflow):
    """A `TeamPipeline`. Its leader pauses on an external tool while a member works."""

    def _main_agent(self) -> Any:
        return self.pipeline.leader

    def _reached_limit(self) -> bool:
        turn = self.turns.get(id(self.pipeline.leader))
        return turn is not None and turn.operation.outcome == "limit"

    def _is_complete(self) -> bool:
        turn = self.turns.get(id(self.pipeline.leader))
        return turn is not None and turn.has_finished

    def _waiting_tools(self) -> list[str]:
        agents = [self.pipeline.leader, *(member.agent for member in self.pipeline.members.values())]
        return [
            call.name for agent in agents for call in state.awaited_calls(agent) if call.name != TEAM_TOOL
        ]


class Goal(Workflow):
    """A `GoalPipeline`."""

    def _main_agent(self) -> Any:
        return self.pipeline.executor

    def _reached_limit(self) -> bool:
        goal = self.pipeline
        retries = max(getattr(goal, f"_{role}_retries", 0) for role in ("executor", "verifier"))
        return bool(0 < goal._iters >= goal.max_iters or (retries and retries > goal.max_retries))

    def _is_complete(self) -> bool:
        turn = self.turns.get(id(self.pipeline.verifier))
        verdict = turn.structured_output if turn else None
        return verdict is not None and verdict.get("result") in ("pass", "impossible")

    def _answer(self) -> Iterator[Message]:
        if id(self.pipeline.executor) in self.turns:
            yield from super()._answer()
        elif self.turns and (report := state.structured_output(self.pipeline.executor)) is not None:
            # The run was resumed at its verifier.
            yield from content.structured_answer(report)


class Procedure(Workflow):
    """An `SOPEngine`. A step can wait by itself, with no agent in whose state the pause could be kept."""

    _phase = ""

    def _title(self) -> tuple[str | None, str | None]:
        return self.pipeline.sop.name, self.pipeline.sop.description

    def _main_agent(self) -> Any:
        return next((step.executor for step in self.pipeline.sop.steps if hasattr(step, "executor")), None)

    def on_start(self) -> None:
        self.operation.record_run_id(self.pipeline.state.id)
        self.resumes(self.call.pauses.take(("sop", self.pipeline.state.id)))

    def on_item(self, item: Any) -> Progress | None:
        progress = super().on_item(item)
        if (kind := class_name(item)) == "CustomEvent" or kind in REQUESTS:
            self._note_phase(mid_step=kind == "CustomEvent" and item.name != "SOP_STEP_ENDED")
        return progress

    def on_result(self, result: Any) -> None:
        self._note_phase()
        super().on_result(result)

    def _note_phase(self, mid_step: bool = False) -> None:
        """Note the phase now, as the consumer may resume the run before it closes this stream."""
        run, span = self.pipeline.state, self.operation.span.get_span_context()
        # A resumed step may say `awaiting` until it ends.
        self._phase = "running" if mid_step else run.phase
        waits = (self._requested or self._phase == "awaiting") and span.is_valid
        self.call.pauses.keep(("sop", run.id), Pause.now(span) if waits else None)

    def _conclude(self, waiting_tools: list[str]) -> None:
        if self._phase == "awaiting":
            self.operation.pause(waiting_tools)
        else:
            super()._conclude(waiting_tools)

    def _reached_limit(self) -> bool:
        steps = zip(self.pipeline.sop.steps, self.pipeline.state.steps, strict=False)
        return any(
            record.phase == "failed" and len(record.verifications) >= step.max_attempts
            for step, record in steps
        )

    def _is_complete(self) -> bool:
        return self._phase in ("completed", "awaiting")

    def _answer(self) -> Iterator[Message]:
        if self._phase == "completed" and (submission := self.pipeline.state.steps[-1].submission):
            yield from content.answer(submission)


class ProcedureStep(StepReader):
    """One attempt at a step of an `SOPEngine`."""

    def start(self, call: Call) -> str | None:
        subject: str = call.instance.subject
        is_own = Procedure.of(self.workflow) is not None
        return subject if is_own and not Step.is_open(self.workflow, CURRENT.get()) else None

    def on_item(self, item: Any) -> Progress | None:
        if (kind := class_name(item)) == "ReplyEndEvent":
            self.outcome = "cancelled" if item.finished_reason == "interrupted" else None
            return None
        return Progress.PAUSED if kind in REQUESTS else Progress.SKIP_CLASS

    def on_result(self, result: Any) -> None:
        if self.call["state"].phase == "awaiting":
            self.progress = Progress.PAUSED


def workflows_around(turn: Operation) -> list[Workflow]:
    """The workflows of which this turn is a step, from the innermost."""
    found, above = [], turn.parent
    while (workflow := Workflow.of(above)) is not None:
        found.append(workflow)
        above = workflow.operation.parent
    return found
