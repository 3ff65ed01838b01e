"""An agent's turn, or a run of a team, pipeline, graph or chain."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

from opentelemetry.context import Context
from opentelemetry.trace import SpanKind

from samespan_core.base.framework import Framework
from samespan_core.base.labels import label
from samespan_core.base.messages import Message
from samespan_core.config import settings
from samespan_core.config.metrics import Instruments
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.operations import errors
from samespan_core.operations.base import MAX_NAME_BYTES, Attributes, Operation
from samespan_core.operations.endpoints import server_attributes
from samespan_core.operations.step import Step

_METRIC_KEYS = ("gen_ai.operation.name", "gen_ai.agent.name", "error.type")
# All the branches of a wide fan-out may fail, and the workflow raises the exception of the first.
_MAX_FAILED_STEPS = 1000


class _FailedStep(NamedTuple):
    is_member: bool
    name: str
    failure: errors.Failure | None


class AgentRun(Operation):
    """An agent's turn, or a workflow's run.

    `name` is None if the user gave none. A `remote` agent runs elsewhere, at `url` if that is known.
    One with a name that starts right under a workflow, outside any of its steps, is a step itself.
    """

    last_finish_reason = "stop"
    own_model_calls = own_tool_calls = 0

    _can_be_a_run = True
    _output: list[Message] | None = None
    _input_tokens: int | None = None
    _output_tokens: int | None = None
    _model_calls = _tool_calls = 0
    _step: Step | None = None
    _failed_steps: tuple[_FailedStep, ...] = ()

    def __init__(
        self,
        framework: Framework,
        name: str | None,
        *,
        workflow: bool = False,
        description: str | None = None,
        conversation_id: object = None,
        remote: bool = False,
        url: object = None,
        start_time: int | None = None,
        parent_context: Context | None = None,
    ) -> None:
        self.name = label(name, MAX_NAME_BYTES) if name else None
        self.is_workflow, self._remote = workflow, remote
        self.agent_name, self._inherits_agent_name = self.name, workflow and not self.name
        self._lock = threading.RLock()
        self._exception_event = f"gen_ai.{'client.' if remote else ''}invoke_agent.exception"
        attributes: Attributes = dict(server_attributes(url)) if url else {}
        if description:
            attributes["gen_ai.agent.description"] = label(description)
        if settings.current().step_spans and self.name:
            outer = CURRENT.get() if parent_context is None else parent_context
            if (above := open_workflow(outer)) is not None and not Step.is_open(above, outer):
                self._step = Step(above, self.name, outer)
                parent_context = self._step.context
        super().__init__(
            framework,
            "invoke_workflow" if workflow else "invoke_agent",
            self.name,
            attributes,
            kind=SpanKind.CLIENT if remote else SpanKind.INTERNAL,
            conversation_id=conversation_id,
            start_time=start_time,
            parent_context=parent_context,
        )

    def record_run_id(self, run_id: object) -> None:
        if run_id:
            self._end_attributes["samespan.framework.run_id"] = label(run_id)

    def record_input(self, messages: Iterable[Message]) -> None:
        """What is new in this turn, not the history."""
        if listed := self._read(messages):
            self._set_content("gen_ai.input.messages", self._signals.encoder.input_messages, listed)

    def record_output(self, messages: Iterable[Message]) -> None:
        """The final answer. It replaces an earlier one, and is exported only if the run completes."""
        self._output = self._read(map(_without_reasoning, messages))

    def step_failed(self, name: str, error: BaseException | None, *, is_member: bool = False) -> None:
        """A step of this workflow has failed. It is named only if that is what the workflow fails of.

        `is_member` is for an agent or inner workflow, which gives way to a step that it ran in.
        """
        step = _FailedStep(is_member, name, None if error is None else errors.Failure(error, "", None))
        with self._lock:
            self._failed_steps = (*self._failed_steps[-_MAX_FAILED_STEPS:], step)

    def end(self) -> None:
        if self.outcome == "paused":
            # A consumer that leaves at a pause may leave the step's own stream to the garbage collector.
            for child in list(self._children):
                if isinstance(child, Step):
                    child.outcome = "paused"
                    child.end()
        step, self._step = self._step, None
        if step is not None:
            step.error, step.error_type, step.outcome = self.error, self.error_type, self.outcome
            step.was_left = self.was_left
        super().end()
        if step is not None:
            step.end()

    def _record_failure(self) -> None:
        super()._record_failure()
        if (step := self._step_at_fault()) is not None:
            self._end_attributes["samespan.failed_step"] = label(step, MAX_NAME_BYTES)
        if self.name and isinstance(above := self.parent, AgentRun) and above.is_workflow:
            above.step_failed(self.name, self.error, is_member=True)

    def _step_at_fault(self) -> str | None:
        """The first step whose exception is this one, is wrapped in it or has caused it."""
        steps, self._failed_steps = self._failed_steps, ()
        if not steps or self.error is None or self._blames_child:
            return steps[-1].name if steps else None
        layers = errors.layers(self.error, self.framework.unwrap)
        causes = [*layers, *errors.chain(layers[-1], implicit=False), *errors.members(layers[-1])]
        for _, name, failure in sorted(steps, key=lambda step: step.is_member):
            if failure is not None and any(map(failure.is_of, causes)):
                return name
        return None

    def _add_to_totals(
        self, input_tokens: int | None, output_tokens: int | None, models: int, tools: int
    ) -> None:
        with self._lock:
            if input_tokens is not None:
                self._input_tokens = (self._input_tokens or 0) + input_tokens
            if output_tokens is not None:
                self._output_tokens = (self._output_tokens or 0) + output_tokens
            self._model_calls += models
            self._tool_calls += tools

    def _complete(self, succeeded: bool) -> None:
        at_end = self._end_attributes
        if self._input_tokens is not None:
            at_end["samespan.total.input_tokens"] = self._input_tokens
        if self._output_tokens is not None:
            at_end["samespan.total.output_tokens"] = self._output_tokens
        at_end["samespan.total.model_calls"] = self._model_calls
        at_end["samespan.total.tool_calls"] = self._tool_calls
        output, self._output = self._output, None
        if succeeded and output:
            encode = self._signals.encoder.output_messages
            self._set_content("gen_ai.output.messages", encode, output, (self.last_finish_reason,))

    def _measure(self, instruments: Instruments, seconds: float) -> None:
        if self._remote:
            attributes = self._metric_attributes(*_METRIC_KEYS, "server.address", "server.port")
            instruments.remote_agent_duration.record(seconds, attributes, self.context)
            return
        instruments.agent_duration.record(seconds, self._metric_attributes(*_METRIC_KEYS), self.context)
        if not self.is_workflow:
            named = self._metric_attributes("gen_ai.agent.name")
            instruments.agent_model_calls.record(self.own_model_calls, named, self.context)
            instruments.agent_tool_calls.record(self.own_tool_calls, named, self.context)


def open_workflow(context: Context) -> AgentRun | None:
    """The context's operation, if that is an open workflow."""
    run = context.get(OPERATION)
    return run if isinstance(run, AgentRun) and run.is_workflow and not run.ended else None


def nearest_run(operation: Operation) -> AgentRun | None:
    above = operation.parent
    while above is not None and not isinstance(above, AgentRun):
        above = above.parent
    return above


def _without_reasoning(message: Message) -> Message:
    """The message less its reasoning, which only some frameworks keep with the answer."""
    if isinstance(message.parts, str):
        return message
    return message._replace(parts=tuple(part for part in message.parts if part.type != "reasoning"))
