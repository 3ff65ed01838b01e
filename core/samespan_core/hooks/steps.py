"""Reads the steps of a workflow: which one failed, and with `step_spans` on a span for each."""

from samespan_core.config import settings
from samespan_core.context.current import CURRENT
from samespan_core.hooks.call import Call
from samespan_core.hooks.readers import Observer, Progress
from samespan_core.operations import AgentRun
from samespan_core.operations.agent import open_workflow
from samespan_core.operations.base import Outcome
from samespan_core.operations.errors import is_cancellation
from samespan_core.operations.step import Step


class StepReader(Observer):
    """Reads one run of a graph's node or a workflow's step. It acts only right under a workflow."""

    workflow: AgentRun
    outcome: Outcome | None = None
    """Set it for a step that pauses or is cancelled with no exception."""

    _name: str
    _step: Step | None = None

    def start(self, call: Call) -> str | None:
        """Give the step's name, or None to leave the call alone, as for a framework's own plumbing."""
        raise NotImplementedError

    def on_error(self, error: BaseException) -> None:
        """The step raised. Override it for the exceptions with which the framework pauses or steers."""
        if self._step is not None:
            self._step.error = error
        if not is_cancellation(error):
            self.workflow.step_failed(self._name, error)

    def _open(self) -> Observer | None:
        context = CURRENT.get()
        if (workflow := open_workflow(context)) is None:
            return None
        self.workflow = workflow
        if not (name := self.start(self.call)):
            return None
        self._name = name
        if settings.current().step_spans:
            self._step = Step(workflow, name, context)
            self.context = self._step.context
        return super()._open()

    def _close(self, was_left: bool) -> None:
        if (step := self._step) is not None:
            is_paused = self.progress is Progress.PAUSED and step.error is None
            step.outcome, step.was_left = self.outcome or ("paused" if is_paused else None), was_left
            step.end()
