"""Finds the run that a call belongs to by its `config`, where the context does not tell."""

from typing import Any

from opentelemetry.context import Context

from samespan.langchain import graphs
from samespan.langchain.batches import BATCH
from samespan_core.context.current import CURRENT, OPERATION, restored
from samespan_core.hooks.old import Args, Kwargs, Opener, Watch, argument


def placed(opener: Opener, *, keyword_only: bool = False) -> Opener:
    """For a method whose second parameter, or whose keyword, is `config`."""

    def open_in_place(instance: Any, args: Args, kwargs: Kwargs) -> Watch | None:
        config = kwargs.get("config") if keyword_only else argument(args, kwargs, 1, "config")
        context = _context_for(config if isinstance(config, dict) else {})
        if context is None:
            return opener(instance, args, kwargs)
        return _open_in(context, opener, instance, args, kwargs)

    return open_in_place


def placed_by_metadata(opener: Opener) -> Opener:
    """For a method that gets only a `run_manager`, whose metadata ends a namespace with the task's id."""

    def open_in_place(instance: Any, args: Args, kwargs: Kwargs) -> Watch | None:
        if OPERATION not in CURRENT.get() and (manager := kwargs.get("run_manager")):
            namespace = manager.metadata.get("langgraph_checkpoint_ns")
            if namespace and (context := graphs.context_of_task(namespace.rpartition(":")[2])):
                return _open_in(context, opener, instance, args, kwargs)
        return opener(instance, args, kwargs)

    return open_in_place


def _open_in(context: Context, opener: Opener, instance: Any, args: Args, kwargs: Kwargs) -> Watch:
    with restored(context):
        watch = opener(instance, args, kwargs) or Watch()
    if watch.context is None:
        watch.context = context
    return watch


def _context_for(config: dict[str, Any]) -> Context | None:
    current = CURRENT.get()
    batch: Any = current.get(BATCH)
    if batch is not None:
        context: Context | None = batch.context_for(config, current)
        return context
    if OPERATION not in current and (task_id := (config.get("configurable") or {}).get("__pregel_task_id")):
        # A node has handed its config to a thread of its own, which does not inherit the context.
        return graphs.context_of_task(task_id)
    return None
