"""The steps of a workflow: a graph's nodes and tasks, and the runnables that a chain is made of."""

import traceback
from collections.abc import Iterator
from typing import Any

from opentelemetry.context import Context

from samespan.langchain.objects import BATCH, is_a
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks import Call, Hook, StepReader
from samespan_core.operations import Operation, current_operation
from samespan_core.operations.step import Step

_WAYS_IN = ("invoke", "ainvoke", "transform", "atransform")


class _Step(StepReader):
    def on_error(self, error: BaseException) -> None:
        if not is_a(error, "GraphBubbleUp"):
            super().on_error(error)
        elif not is_a(error, "ParentCommand"):
            self.outcome = "paused" if is_a(error, "GraphInterrupt") else "cancelled"


class Node(_Step):
    """One task of a graph, with its retries."""

    def start(self, call: Call) -> str | None:
        name: str = call["task"].name
        graph = self.workflow.reader.call.instance
        # An `@entrypoint` is its own only node, and its tasks are the steps.
        return None if name == "__start__" or name == entrypoint_name(graph) else name

    def on_start(self) -> None:
        if self.context is not None:
            self.workflow.reader.node_contexts[self.call["task"].id] = self.context

    def on_end(self) -> None:
        if self.context is not None and self.workflow.reader is not None:
            self.workflow.reader.node_contexts.pop(self.call["task"].id, None)


def entrypoint_name(graph: Any) -> str | None:
    """The name of an `@entrypoint`'s function, which its one node has."""
    return next(iter(graph.nodes)) if graph.output_channels == "__end__" and len(graph.nodes) == 1 else None


class _Part(_Step):
    """One of the runnables of a sequence, or a branch of a `RunnableParallel`."""

    def start(self, call: Call) -> str | None:
        return _name_in(self.workflow, call.instance)


def _parts(chain: Any) -> Iterator[tuple[str | None, Any]]:
    if is_a(chain, "RunnableSequence"):
        yield from ((None, part) for part in chain.steps)
    elif is_a(chain, "RunnableParallel"):
        yield from chain.steps__.items()


def _name_in(run: Operation, runnable: Any) -> str | None:
    """The runnable's name, if it is a step of the chain that this operation is a run of."""
    chain = None if run.reader is None else run.reader.call.instance
    return next((key or part.get_name() for key, part in _parts(chain) if part is runnable), None)


def _is_part(call: Call) -> bool:
    context = CURRENT.get()
    run: Any = context.get(OPERATION)
    # A batch takes all its inputs through a step together.
    if run is None or context.get(BATCH) is not None or Step.is_open(run, context):
        return False
    return _name_in(run, call.instance) is not None


def _chain_context(call: Call) -> Context | None:
    """A streamed step starts when the next one asks it for a chunk, and so inside that one."""
    run = current_operation()
    while run is not None and _name_in(run, call.instance) is None:
        run = run.parent
    return None if run is None else run.context


PART_HOOKS = [
    Hook(
        f"langchain_core.runnables.base:Runnable.{'|'.join(_WAYS_IN)}",
        _Part,
        subclasses=True,
        when=_is_part,
        parent=_chain_context,
    )
]
"""They are on every runnable, so they go in only once `step_spans` is on."""


def failed_part(run: Operation, error: BaseException, is_streamed: bool) -> str | None:
    """The step of a chain that raised, by the traceback. A stream's error also passes all later steps."""
    frames = [
        frame for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_code.co_name in _WAYS_IN
    ]
    names = (_name_in(run, frame.f_locals.get("self")) for frame in frames[:: -1 if is_streamed else 1])
    return next(filter(None, names), None)
