"""Input and output guardrails. They have no spans, and what they call belongs to the agent's turn."""

from typing import Any

from samespan.openai_agents.runs import Run
from samespan_core.hooks import Observer
from samespan_core.operations.errors import is_cancellation


class _Check(Observer):
    """A guardrail that raises has not let its text pass either."""

    run: Run

    def reject(self) -> None:
        raise NotImplementedError

    def on_result(self, result: Any) -> None:
        if result.output.tripwire_triggered:
            self.reject()

    def on_error(self, error: BaseException) -> None:
        if not is_cancellation(error):
            self.reject()

    def _open(self) -> Observer | None:
        if (run := Run.running()) is None:
            return None
        self.run, self.context = run, run.turn.context
        return super()._open()


class InputCheck(_Check):
    """Reads an input guardrail, which by default runs beside the first model call."""

    def on_start(self) -> None:
        self.run.screen.input_checks += 1

    def reject(self) -> None:
        self.run.operation.withhold_content()

    def on_error(self, error: BaseException) -> None:
        super().on_error(error)
        if not is_cancellation(error) and not self.run.finished:
            self.run.screen.failure = error

    def on_end(self) -> None:
        self.run.screen.input_checked()


class OutputCheck(_Check):
    """Reads an output guardrail."""

    def reject(self) -> None:
        self.run.screen.reject_answer()
