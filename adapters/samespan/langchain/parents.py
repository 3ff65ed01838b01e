"""Finds the run that a call belongs to, where the context does not tell."""

from typing import Any

from opentelemetry.context import Context

from samespan.langchain.objects import BATCH, State
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks import Call


def by_config(call: Call) -> Context | None:
    """For a step of a batch, or a call in a node's own thread, to which the node has handed its config."""
    current = CURRENT.get()
    batch: Any = current.get(BATCH)
    if batch is None and OPERATION in current:
        return None
    config = given if isinstance(given := call.get("config"), dict) else {}
    if batch is not None:
        context: Context | None = batch.context_for(config, current)
        return context
    return _by_task(call.state, (config.get("configurable") or {}).get("__pregel_task_id"))


def by_run_manager(call: Call) -> Context | None:
    """For a method that gets only a `run_manager`, whose metadata ends a namespace with the task's id."""
    if OPERATION in CURRENT.get() or not (manager := call["run_manager"]):
        return None
    return _by_task(call.state, (manager.metadata.get("langgraph_checkpoint_ns") or "").rpartition(":")[2])


def by_search(call: Call) -> Context | None:
    """For `InMemoryStore`, which embeds a query in a thread that does not inherit the context."""
    state: State = call.state
    return (
        None if OPERATION in CURRENT.get() else state.searches.get((id(call.instance), id(call.get("text"))))
    )


def _by_task(state: State, task_id: str | None) -> Context | None:
    for reference in list(state.graph_runs.values()) if task_id else ():
        if (run := reference()) is not None and task_id in getattr(run.loop, "tasks", ()):
            context: Context | None = run.node_contexts.get(task_id) or run.context
            return context
    return None
