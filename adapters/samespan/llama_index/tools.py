"""Tool calls: the model's request, where the id is known, and the tool object, where the code runs."""

import re
from traceback import walk_tb
from typing import Any

from samespan.llama_index import models
from samespan.llama_index.objects import fields_of, is_a, text_of
from samespan_core.base.guard import attribute
from samespan_core.base.messages import ToolRequest
from samespan_core.context.current import CURRENT, restored
from samespan_core.hooks import Call, Ending, Progress, ToolReader
from samespan_core.hooks.threads import carried_into_threads
from samespan_core.operations import ToolCall, running

_WRONG_ARGUMENTS = re.compile(r"missing .*required|unexpected keyword|positional argument|multiple values")
_CALLERS = ("llama_index", "samespan", "wrapt", "inspect", "asyncio", "concurrent.futures")


class _Layer(ToolReader):
    def result(self, value: Any) -> Ending | None:
        if not is_a(value, "ToolOutput"):
            return super().result(value)
        if value.is_error:
            error = getattr(value, "exception", None)
            return Ending.failed() if error is None else self.error(error)
        raw = value.raw_output
        # LlamaIndex passes an MCP server's failure on as a result.
        if type(raw).__name__ == "CallToolResult" and (vars(raw).get("is_error") or vars(raw).get("isError")):
            return Ending.failed()
        return Ending.completed(value, lambda output: output.content)

    def error(self, error: BaseException) -> Ending | None:
        if is_a(error, "WaitingForEvent"):
            self.progress = Progress.PAUSED
            return None
        return Ending(error=error, error_type="invalid_arguments" if _is_from_arguments(error) else None)


class Selection(_Layer):
    """Reads a call that the model asked for in `predict_and_call`."""

    layer, defers_span = "requested", True

    def start(self, call: Call) -> ToolRequest | None:
        # The tool that carries a structured answer is none of the program's.
        return None if models.is_structured() else to_request(call["tool_call"])

    def error(self, error: BaseException) -> Ending | None:
        is_unknown = type(error) is KeyError and self.state.operation is None
        return Ending.not_found() if is_unknown else super().error(error)

    def record(self, ending: Ending | None) -> None:
        # A call that reached no tool gets its span now, when the step's context is no longer current.
        with restored(self.context or CURRENT.get()):
            super().record(ending)


class Run(_Layer):
    """Reads a tool object's call, whether an agent or the program makes it."""

    def start(self, call: Call) -> ToolRequest | None:
        tool = call.instance
        if is_a(tool, "BaseToolAsyncAdapter") or models.is_structured():
            return None
        self._metadata = metadata = fields_of(attribute(tool, "metadata"))
        self.description = metadata.get("description")
        return ToolRequest(None, metadata.get("name") or type(tool).__name__, None)

    def on_start(self) -> None:
        # Older versions hand a blocking function to a thread pool without the context.
        self.context = carried_into_threads(self.context or CURRENT.get())

    def read_input(self, call: Call) -> None:
        if self.opened_span:
            names = getattr(self._metadata.get("fn_schema"), "model_fields", None) or ("input",)
            given = dict(zip(names, call.args, strict=False)) | call.kwargs
            given.pop(text_of(call.instance, "ctx_param_name"), None)
            self.operation.record_arguments(given)


def to_request(asked: Any) -> ToolRequest:
    return ToolRequest(asked.tool_id or None, asked.tool_name, asked.tool_kwargs)


def is_handoff(call: Call) -> bool:
    """A tool hands over by putting the next agent's name in the run's store."""
    return bool(call["path"] == "next_agent" and isinstance(call["value"], str))


def mark_handoff(call: Call) -> None:
    if tool := running(ToolCall):
        tool.transfers("pass_control", call["value"])


def _is_from_arguments(error: BaseException) -> bool:
    """LlamaIndex checks no arguments, so Python refuses them, before any code of the tool has run."""
    if type(error) is not TypeError or not error.args or type(error.args[0]) is not str:
        return False
    modules = [str(frame.f_globals.get("__name__")) for frame, _ in walk_tb(error.__traceback__)]
    has_run = not all(module.startswith(_CALLERS) for module in modules)
    return bool(modules and not has_run and _WRONG_ARGUMENTS.search(error.args[0]))
