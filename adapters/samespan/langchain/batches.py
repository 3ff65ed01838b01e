"""A chain's `batch` takes all inputs through each step together. Each input is still a run of its own."""

import sys
from collections.abc import Callable
from typing import Any

from opentelemetry.context import Context, create_key
from opentelemetry.trace import get_current_span, set_span_in_context

from samespan.langchain import chains
from samespan_core.base.guard import report
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks.old import Args, Kwargs, Watch, argument

BATCH = create_key("samespan.langchain.batch")


class Batch(Watch):
    """Only LangChain's run ids tell whose input a step is working on."""

    def __init__(self, chain: Any, inputs: list[Any], config: Any) -> None:
        configs = config if isinstance(config, list | tuple) else [config] * len(inputs)
        self._runs = [chains.Run(chain, given, own) for given, own in zip(inputs, configs, strict=False)]
        self._unclaimed = self._runs[::-1]
        self._by_run_id: dict[object, chains.Run] = {}
        # Whatever cannot be told apart, such as one request with all prompts, counts for the first run.
        self.context = Context({**self._runs[0].operation.context, BATCH: self})

    def on_start(self) -> None:
        for run in self._runs:
            run.on_start()

    def on_result(self, result: Any) -> None:
        for run, output in zip(self._runs, result, strict=False):
            if isinstance(output, Exception):
                run.on_error(output)
            else:
                run.on_result(output)

    def on_error(self, error: BaseException) -> None:
        for run in self._runs:
            run.on_error(error)

    def on_end(self) -> None:
        self.context = None
        for run in self._runs:
            run.on_end()

    def context_for(self, config: Any, current: Context) -> Context | None:
        """`current`, moved to the run that the call belongs to, unless a step has started a span in it."""
        own = self.context
        if own is None or current[OPERATION] is not own[OPERATION]:
            return None
        if get_current_span(current) is not get_current_span(own):
            return None
        # A step need not pass its config on: LangChain also keeps it in a context variable.
        inherited = sys.modules["langchain_core.runnables.config"].var_child_runnable_config.get() or {}
        callbacks = config.get("callbacks") or inherited.get("callbacks")
        run = self._by_run_id.get(getattr(callbacks, "parent_run_id", None))
        if run is None:
            return None
        moved = Context({**current, OPERATION: run.operation, BATCH: None})
        return set_span_in_context(get_current_span(run.context), moved)

    def claim(self, manager: Any) -> Callable[[Any], None]:
        """The batch starts its runs in the order of its inputs. Later ones descend from those."""
        run = self._unclaimed.pop() if self._unclaimed else self._by_run_id.get(manager.parent_run_id)

        def started(run_manager: Any) -> None:
            if run is not None:
                self._by_run_id[run_manager.run_id] = run

        return started


def open_batch(chain: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    inputs, config = argument(args, kwargs, 0, "inputs"), argument(args, kwargs, 1, "config")
    if not chains.is_outermost():
        return None
    if chains.is_wrapper(chain) or not isinstance(inputs, list | tuple) or not inputs or config == []:
        return chains.silence()
    return Batch(chain, list(inputs), config)


def note_run_id(wrapped: Callable[..., Any], manager: Any, args: Args, kwargs: Kwargs) -> Any:
    """A plain wrapper, because from the first batch on every node of every graph comes by here."""
    started = _claim(manager)
    run_manager = wrapped(*args, **kwargs)
    if started is not None:
        started(run_manager)
    return run_manager


def note_async_run_id(wrapped: Callable[..., Any], manager: Any, args: Args, kwargs: Kwargs) -> Any:
    if (started := _claim(manager)) is None:
        return wrapped(*args, **kwargs)

    async def start() -> Any:
        started(run_manager := await wrapped(*args, **kwargs))
        return run_manager

    return start()


def _claim(manager: Any) -> Callable[[Any], None] | None:
    try:
        batch: Any = CURRENT.get().get(BATCH)
        return None if batch is None else Batch.claim(batch, manager)
    except Exception as failure:
        report(failure)
        return None
