"""Code that an executor runs, as a tool call."""

import asyncio
from typing import Any

from samespan.autogen.classes import is_a
from samespan_core.base.messages import ToolRequest
from samespan_core.hooks import Call, Ending, ToolCallState, ToolReader


class CodeRun(ToolReader):
    """Reads an executor's call, and that of a CodeExecutorAgent, which may ask for approval first."""

    layer = "requested"
    follows_result = True

    def start(self, call: Call) -> ToolRequest | None:
        # AutoGen's own tool for running code has this name.
        return None if CodeRun.running() else ToolRequest(None, "CodeExecutor", None)

    def belongs_to(self, state: ToolCallState) -> bool:
        return is_a(state.tool, "PythonCodeExecutionTool")

    def on_start(self) -> None:
        # A tool that the executor calls is then a call of its own.
        self.state.entered = True

    def read_input(self, call: Call) -> None:
        if self.opened_span and isinstance(given := call["code_blocks"], list | tuple):
            blocks = [{"language": block.language, "code": block.code} for block in given]
            self.operation.record_arguments({"code_blocks": blocks})

    def result(self, value: Any) -> Ending | None:
        # An executor that wraps another has the last word.
        self.operation.error = self.operation.error_type = self.operation.outcome = None
        if value.exit_code == 0:
            return super().result(value.output)
        is_agent = is_a(self.call.instance, "CodeExecutorAgent")
        if is_agent and value.output.startswith("Code execution was not approved"):
            return Ending.denied()
        # Executors swallow a cancellation, and report it as an exit code.
        task, token = asyncio.current_task(), self.call["cancellation_token"]
        was_cancelled = (task and task.cancelling()) or (token is not None and token.is_cancelled())
        return Ending.cancelled() if was_cancelled else Ending.failed()
