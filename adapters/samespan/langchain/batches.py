"""A chain's `batch` takes all inputs through each step together. Each input is still a run of its own."""

import sys
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import get_current_span, set_span_in_context

from samespan.langchain import chains
from samespan.langchain.objects import BATCH
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks import Call, Observer


class _Batch(Observer):
    """The runs of one batch. Only LangChain's run ids tell whose input a step is working on."""

    def on_start(self) -> None:
        call, inputs, config = self.call, self.call["inputs"], self.call["config"]
        configs = config if isinstance(config, list | tuple) else [config] * len(inputs)
        self._runs: list[chains.ChainRun] = []
        self._runs += (chains.ChainRun(call, *given).opened() for given in zip(inputs, configs, strict=False))
        self.unclaimed = self._runs[::-1]
        self.by_run_id: dict[object, chains.ChainRun | None] = {}
        # Whatever cannot be told apart, such as one request with all prompts, counts for the first run.
        self.context = Context({**self._runs[0].operation.context, BATCH: self})

    def on_result(self, result: Any) -> None:
        for run, output in zip(self._runs, result, strict=False):
            run.finish("on_error" if isinstance(output, Exception) else "on_result", output)

    def on_error(self, error: BaseException) -> None:
        for run in self._runs:
            run.finish("on_error", error)

    def on_end(self) -> None:
        for run in self._runs:
            run.finish()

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
        run = self.by_run_id.get(getattr(callbacks, "parent_run_id", None))
        if run is None:
            return None
        moved = Context({**current, OPERATION: run.operation, BATCH: None})
        return set_span_in_context(get_current_span(run.context), moved)


class StepStart(Observer):
    """Learns a run id. A batch starts its runs in the order of its inputs. Later ones descend from those."""

    def on_start(self) -> None:
        batch: Any = CURRENT.get()[BATCH]
        self._by_run_id, parent_id = batch.by_run_id, self.call.instance.parent_run_id
        self._run = batch.unclaimed.pop() if batch.unclaimed else batch.by_run_id.get(parent_id)

    def on_result(self, result: Any) -> None:
        self._by_run_id[result.run_id] = self._run


def is_running(call: Call) -> bool:
    return CURRENT.get().get(BATCH) is not None


def open_batch(call: Call) -> Observer | None:
    if not chains.is_outermost():
        return None
    has_runs = isinstance(call["inputs"], list | tuple) and call["inputs"] and call["config"] != []
    return _Batch(call) if has_runs and not chains.is_wrapper(call.instance) else chains.without_spans(call)
