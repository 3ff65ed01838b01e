"""The steps of a run. A workflow's are its own; of an agent's, only the one that calls a tool is read."""

from functools import partial
from typing import Any

from opentelemetry.context import Context

from samespan.llama_index import tools
from samespan.llama_index.objects import is_a
from samespan.llama_index.runs import Run
from samespan_core.base.messages import ToolRequest
from samespan_core.hooks import Call, Ending, Observer, Progress, StepReader


async def run_step(run: Run, worker: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Stands in front of a step's worker, which is a closure and so can have no hook of its own."""
    return await worker(*args, **kwargs)


def watch_workers(call: Call) -> None:
    if (run := Run.current()) and run.call.instance is call["workflow"]:
        workers = call["steps"].items()
        call.replace("steps", {name: partial(run_step, run, worker) for name, worker in workers})


def context_of(call: Call) -> Context | None:
    run: Run = call["run"]
    return None if run.finished else run.enter(_key(call), call["event"])


def read_step(call: Call) -> Observer | None:
    if call["run"].has_steps:
        return _Step(call)
    return _ToolStep(call) if call["step_name"] == "call_tool" else None


def _key(call: Call) -> object:
    """A step that has waited runs again from its start, with the same event."""
    return call["step_name"], id(call["event"])


class _Step(StepReader):
    def start(self, call: Call) -> str:
        return str(call["step_name"])

    def on_result(self, result: Any) -> None:
        for item in result:
            if is_a(item, "StepWorkerFailed"):
                self.on_error(item.exception)
            elif is_a(item, "AddWaiter"):
                self.outcome = "paused"
                self.call["run"].waits(_key(self.call))


class _ToolStep(tools.Selection):
    def start(self, call: Call) -> ToolRequest:
        return tools.to_request(call["event"])

    def result(self, value: Any) -> Ending | None:
        for item in value:
            if is_a(item, "StepWorkerFailed"):
                return Ending.failed(item.exception)
            if is_a(item, "AddWaiter"):
                self.progress = Progress.PAUSED
                self.call["run"].waits(_key(self.call), self.request.name)
            elif is_a(item, "StepWorkerResult") and is_a(item.result, "ToolCallResult"):
                output = item.result.tool_output
                is_unknown = self.state.operation is None and output.is_error and output.raw_output is None
                return Ending.not_found() if is_unknown else super().result(output)
        return None
