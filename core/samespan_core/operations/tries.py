"""One try of an evaluation: a workflow that is a run of its own."""

from samespan_core.base.framework import CUSTOM
from samespan_core.operations.agent import AgentRun


class TryRun(AgentRun):
    """The workflow round a candidate. Its totals can be read, with or without a provider."""

    _lacks_usage = False

    def __init__(self, candidate: str) -> None:
        super().__init__(CUSTOM, candidate, workflow=True)

    @staticmethod
    def session_attributes(candidate: str, task: str) -> dict[str, str]:
        return {"candidate": candidate, "task": task}

    def calls(self) -> tuple[int, int]:
        """Model calls and tool calls."""
        return self._model_calls, self._tool_calls

    def tokens(self) -> tuple[int, int] | tuple[None, None]:
        """Input and output tokens. They are unknown if a model call reported none."""
        return (None, None) if self._lacks_usage else (self._input_tokens or 0, self._output_tokens or 0)

    def _add_to_totals(
        self, input_tokens: int | None, output_tokens: int | None, models: int, tools: int
    ) -> None:
        if models and None in (input_tokens, output_tokens):
            self._lacks_usage = True
        super()._add_to_totals(input_tokens, output_tokens, models, tools)
