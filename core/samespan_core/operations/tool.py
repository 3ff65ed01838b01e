"""One tool call, whether it ran or not."""

from typing import Literal

from opentelemetry.context import Context

from samespan_core.base.framework import Framework
from samespan_core.base.labels import label
from samespan_core.config.metrics import Instruments
from samespan_core.operations.agent import nearest_run
from samespan_core.operations.base import MAX_NAME_BYTES, Attributes, Operation

# The longest that a provider accepts. An unknown tool's name is whatever the model wrote.
MAX_TOOL_NAME_BYTES = 128
_RESULT = "gen_ai.tool.call.result"


class ToolCall(Operation):
    """A call to a tool."""

    _exception_event = "gen_ai.execute_tool.exception"

    def __init__(
        self,
        framework: Framework,
        name: str,
        *,
        call_id: str | None = None,
        description: str | None = None,
        tool_type: Literal["function", "extension", "datastore"] = "function",
        conversation_id: object = None,
        start_time: int | None = None,
        parent_context: Context | None = None,
    ) -> None:
        self.name, self.call_id = label(name, MAX_TOOL_NAME_BYTES), call_id
        attributes: Attributes = {"gen_ai.tool.name": self.name, "gen_ai.tool.type": tool_type}
        if call_id:
            attributes["gen_ai.tool.call.id"] = label(call_id, MAX_NAME_BYTES)
        if description:
            attributes["gen_ai.tool.description"] = label(description)
        super().__init__(
            framework,
            "execute_tool",
            self.name,
            attributes,
            conversation_id=conversation_id,
            start_time=start_time,
            parent_context=parent_context,
        )

    def describe(self, description: str | None) -> None:
        """For a description that is found only after the start."""
        if description and "gen_ai.tool.description" not in self._start_attributes:
            self._end_attributes["gen_ai.tool.description"] = label(description)

    def transfers(self, mode: Literal["pass_control", "return_to_caller"], target: str | None) -> None:
        """The tool is a handoff, or another agent used as a tool."""
        self._end_attributes["gen_ai.transfer.mode"] = mode
        if target:
            self._end_attributes["gen_ai.transfer.target.name"] = label(target, MAX_NAME_BYTES)

    def record_arguments(self, arguments: object) -> None:
        """A mapping, or the JSON text that the model wrote. It replaces what was recorded before."""
        if self.wants_content and not self.ended:
            encode = self._signals.encoder.arguments
            self._set_content("gen_ai.tool.call.arguments", encode, self.name, arguments)

    def record_result(self, result: object) -> None:
        """The text that the model gets; anything else becomes JSON. It is exported only on success."""
        if self.wants_content and not self.ended:
            self._set_content(_RESULT, self._signals.encoder.text, result, is_json=False)

    def _complete(self, succeeded: bool) -> None:
        if not succeeded:
            self._end_attributes.pop(_RESULT, None)
        if (run := nearest_run(self)) is not None:
            run.own_tool_calls += 1
        self._count(None, None, 0, 1)

    def _measure(self, instruments: Instruments, seconds: float) -> None:
        attributes = self._metric_attributes(
            "gen_ai.tool.name", "gen_ai.tool.type", "gen_ai.agent.name", "error.type"
        )
        if self.error_type == "tool_not_found":
            attributes["gen_ai.tool.name"] = "_OTHER"
        instruments.tool_duration.record(seconds, attributes, self.context)
