"""Workflows and orchestrations: their runs, steps, limits, pauses and checkpoints."""

from collections.abc import Iterable, Mapping
from typing import Any

from samespan.agent_framework import messages
from samespan.agent_framework.classes import CLASSES, is_a, name_of
from samespan_core.base.guard import attribute
from samespan_core.base.messages import Message
from samespan_core.context.pauses import Pause
from samespan_core.hooks import Call, Observer, Progress, Reader, StepReader, StreamedText
from samespan_core.hooks.saved_pauses import PAUSE_KEY
from samespan_core.operations import AgentRun

_PLUMBING = ("_InputToConversation", "_DispatchToAllParticipants", "_AggregateAgentConversations")


class WorkflowRun(Reader[AgentRun]):
    """Reads the events of a graph or a functional workflow, which pass here whether or not it is streamed."""

    cause: BaseException | None = None
    """The exception of the latest step that failed."""
    _failure: str | None = None
    _output: Any = None

    def start(self, call: Call) -> AgentRun:
        self._pending: list[str] = []
        self._texts: dict[str, StreamedText] = {}
        description = attribute(call.instance, "description")
        return AgentRun(call.framework, name_of(call.instance), workflow=True, description=description)

    def on_start(self) -> None:
        if self.call["responses"] and self.call["checkpoint_id"] is None:
            self.operation.resumes(self.call.pauses.take(self.call.instance))

    def read_input(self, call: Call) -> None:
        self.operation.record_input(messages.read(_conversation(call["message"])))

    def on_item(self, item: Any) -> Progress | None:
        if item.type == "request_info":
            if is_a(item.data, "Content") and (name := messages.request(item.data).name):
                self._pending.append(name)
            return Progress.PAUSED
        if item.type == "status" and item.state.name.startswith("IDLE"):
            # Older graphs also report the requests that this run has answered.
            is_graph = is_a(self.call.instance, "Workflow")
            waits = _requests(self.call.instance._runner_context) if is_graph else item.state.name != "IDLE"
            return Progress.PAUSED if waits else Progress.COMPLETE
        # A functional workflow may handle the failure of a step.
        if item.type == "failed" or (item.type == "executor_failed" and is_a(self.call.instance, "Workflow")):
            self._failure = item.details.error_type
        elif item.type == "executor_invoked":
            self._texts.pop(item.executor_id, None)
        elif item.type == "output" and self.operation.wants_content:
            self._note_output(item.executor_id, item.data)
        return None

    def on_result(self, result: Any) -> None:
        if self.progress is Progress.PAUSED:
            self.call.pauses.keep(self.call.instance, self.operation.pause(self._pending))
        elif self._output is not None:
            self.operation.record_output(_answer(self._output))

    def on_error(self, error: BaseException) -> None:
        if is_a(error, "WorkflowConvergenceException") and error is not self.cause:
            self.operation.outcome = "limit"
        super().on_error(error)

    def on_leave(self) -> None:
        """A consumer may leave at the event that tells of a failure, before the exception comes."""
        if self._failure is None:
            super().on_leave()
        elif self.cause is not None:
            self.operation.error = self.cause
        else:
            self.operation.error_type = self._failure

    def on_end(self) -> None:
        # Its traceback leads back to this reader.
        self.cause = self._output = None
        if (checkpoint := self.call["checkpoint_id"]) is not None:
            # Only the run loads the checkpoint, and with it another process's pause.
            self.operation.resumes(self.call.pauses.get(("checkpoint", checkpoint)))

    def _note_output(self, executor: str, data: Any) -> None:
        if not is_a(data, "AgentResponseUpdate"):
            self._output = data
        elif any(content.type == "function_result" for content in data.contents):
            self._texts.pop(executor, None)
        elif data.text:
            self._output = self._texts[executor] = self._texts.get(executor) or StreamedText()
            self._output.add(data.text)


def _requests(runner_context: object) -> Mapping[str, Any]:
    """A graph's open requests. The public way to them is a coroutine."""
    return attribute(runner_context, "_pending_request_info_events") or {}


def _conversation(value: Any) -> Any:
    """The messages in a workflow's input or output, or else the value as the only item."""
    if is_a(value, "AgentExecutorResponse"):
        value = value.agent_response
    if is_a(value, "AgentResponse") or is_a(value, "AgentExecutorRequest"):
        return value.messages
    if type(value) is list and value and all(is_a(item, "Message") for item in value):
        return value
    return () if value is None else (value,)


def _answer(output: Any) -> Iterable[Message]:
    items = _conversation(str(output) if isinstance(output, StreamedText) else output)
    if items and not is_a(items[0], "Message"):
        return (message._replace(role="assistant") for message in messages.read(items))
    return messages.answer(items)


class _Step(StepReader):
    def on_error(self, error: BaseException) -> None:
        if is_a(error, "WorkflowInterrupted"):
            self.outcome = "paused"
            return
        super().on_error(error)
        if isinstance(error, Exception) and (run := WorkflowRun.of(self.workflow)):
            run.cause = error


class ExecutorStep(_Step):
    """Reads an executor as it handles one message."""

    def start(self, call: Call) -> str | None:
        executor, data = call.instance, attribute(call["message"], "data")
        if CLASSES.name_of(executor) in _PLUMBING or is_a(executor, "BaseGroupChatOrchestrator"):
            return None
        self._asked = set(self._own_requests())
        # A member of a team is told what the others say, and does nothing.
        return None if is_a(data, "AgentExecutorRequest") and not data.should_respond else executor.id

    def on_result(self, result: Any) -> None:
        if not self._asked.issuperset(self._own_requests()):
            self.outcome = "paused"

    def _own_requests(self) -> Iterable[str]:
        pending = _requests(self.call["runner_context"])
        return (key for key, event in pending.items() if event.source_executor_id == self.call.instance.id)


class FunctionStep(_Step):
    """Reads a `@step` of a functional workflow."""

    def start(self, call: Call) -> str | None:
        return attribute(call.instance, "name")  # type: ignore[no-any-return]


class RoundLimit(Observer):
    """Marks a team that a limit stopped, if it also had another way to end."""

    def on_result(self, result: Any) -> None:
        team = self.call.instance
        is_reached = result if self.call.site.method == "_check_round_limit" else not result
        ends_otherwise = not is_a(team, "GroupChatOrchestrator") or team._termination_condition is not None
        if is_reached and ends_otherwise and (run := WorkflowRun.running()):
            run.operation.outcome = "limit"


class CheckpointObserver(Observer):
    """Puts the run's span into a new checkpoint that has open requests, and finds it in a loaded one."""

    def on_result(self, result: Any) -> None:
        checkpoint, run = self.call.instance, WorkflowRun.running()
        if not checkpoint.pending_request_info_events:
            return
        is_new = self.call.get("checkpoint_id") is None
        # The checkpoint of a sub-workflow is made in the run of its parent.
        is_own = is_new and run and run.call.instance.name == checkpoint.workflow_name
        if run and is_own and (span := run.operation.span.get_span_context()).is_valid:
            checkpoint.metadata = {**checkpoint.metadata, PAUSE_KEY: Pause.now(span).dump()}
        self.call.pauses.restore(("checkpoint", checkpoint.checkpoint_id), checkpoint.metadata.get(PAUSE_KEY))
