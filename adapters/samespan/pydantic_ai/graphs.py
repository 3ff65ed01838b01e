"""A program's own pydantic-graph graphs, as workflows. The graph inside an agent is none."""

from typing import Any

from samespan.pydantic_ai import messages
from samespan.pydantic_ai.framework import is_a
from samespan_core.hooks import Call, Observer, StepReader
from samespan_core.operations import AgentRun

_WORKFLOW = "_samespan_workflow"


class _Workflow:
    """A graph's run, from its entry to its exit."""

    failure: BaseException | None = None
    """What the latest move raised. A consumer may catch it, and steer the run on."""

    def __init__(self, operation: AgentRun) -> None:
        self.operation = operation

    def end(self, end_marker: Any) -> None:
        operation, failure, self.failure = self.operation, self.failure, None
        if is_a(end_marker, "EndMarker"):
            operation.record_output(messages.of_value("assistant", end_marker.value))
            operation.end()
        else:
            operation.fail(failure or GeneratorExit())

    def __del__(self) -> None:
        self.operation.cancel()


def is_programs_graph(call: Call) -> bool:
    return not is_a(call.get("deps"), "GraphAgentDeps")


class Entry(Observer):
    """Reads `GraphRun.__aenter__`. By then the graph has the name of its variable, if it had no other."""

    def on_result(self, result: Any) -> None:
        if not is_a(result.deps, "GraphAgentDeps"):
            operation = AgentRun(self.call.framework, result.graph.name, workflow=True)
            vars(result)[_WORKFLOW] = _Workflow(operation)
            operation.record_input(messages.of_value("user", result.inputs))


def is_workflow(call: Call) -> bool:
    return _WORKFLOW in vars(call.instance)


class Move(Observer):
    """Reads `GraphRun.__anext__`, which starts the tasks of the next steps."""

    def on_start(self) -> None:
        self._workflow: _Workflow = vars(self.call.instance)[_WORKFLOW]
        self._workflow.failure, self.context = None, self._workflow.operation.context

    def on_error(self, error: BaseException) -> None:
        if not isinstance(error, StopAsyncIteration):
            self._workflow.failure = error


class Exit(Observer):
    def on_end(self) -> None:
        run = self.call.instance
        vars(run).pop(_WORKFLOW).end(run.next_task)


class Step(StepReader):
    """Reads a step or a node class. Forks, joins and decisions are plumbing."""

    def start(self, call: Call) -> str | None:
        node = call.instance.graph.nodes[call["task"].node_id]
        return str(node.id) if is_a(node, "Step") and not is_a(call.instance.deps, "GraphAgentDeps") else None
