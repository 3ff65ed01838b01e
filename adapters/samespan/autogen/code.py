"""Code that an executor runs, as a tool call."""

import asyncio
from typing import Any

from samespan.autogen.framework import AUTOGEN, AutoGenWatch, is_a
from samespan.autogen.tools import Use
from samespan_core.hooks.old import Args, Kwargs, Watch, argument
from samespan_core.operations import ToolCall, running

# AutoGen's own tool for running code has this name.
_NAME = "CodeExecutor"


class _CodeRun(ToolCall):
    reached_executor = False


def open_proposal(agent: Any, args: Args, kwargs: Kwargs) -> Watch:
    """A CodeExecutorAgent has code, which may still need a person's approval."""
    return _CodeWatch(_CodeRun(AUTOGEN, _NAME), args, kwargs)


def open_execution(executor: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if run := running(_CodeRun):
        run.reached_executor = True
        return None
    if (use := running(Use)) and is_a(use.tool, "PythonCodeExecutionTool"):
        return _ExitCode(use, argument(args, kwargs, 1, "cancellation_token"))
    run = _CodeRun(AUTOGEN, _NAME)
    run.reached_executor = True
    return _CodeWatch(run, args, kwargs)


def _was_cancelled(token: Any) -> bool:
    """Executors swallow a cancellation, and report it as an exit code."""
    task = asyncio.current_task()
    return bool(task and task.cancelling()) or (token is not None and token.is_cancelled())


class _CodeWatch(AutoGenWatch[_CodeRun]):
    def __init__(self, run: _CodeRun, args: Args, kwargs: Kwargs) -> None:
        super().__init__(run)
        self._blocks = argument(args, kwargs, 0, "code_blocks")
        self._token = argument(args, kwargs, 1, "cancellation_token")

    def on_start(self) -> None:
        if self.operation.wants_content and isinstance(self._blocks, list | tuple):
            blocks = [{"language": block.language, "code": block.code} for block in self._blocks]
            self.operation.record_arguments({"code_blocks": blocks})

    def on_result(self, result: Any) -> None:
        run = self.operation
        if result.exit_code == 0:
            run.record_result(result.output)
        elif not run.reached_executor and result.output.startswith("Code execution was not approved"):
            run.outcome = "denied"
        elif _was_cancelled(self._token):
            run.outcome = "cancelled"
        else:
            run.error_type = "tool_error"


class _ExitCode(Watch):
    follows_result = True

    def __init__(self, use: Use, token: Any) -> None:
        self._use, self._token = use, token

    def on_result(self, result: Any) -> None:
        if result.exit_code != 0 and _was_cancelled(self._token):
            self._use.outcome = "cancelled"
        else:
            self._use.failed = result.exit_code != 0
