"""LCEL chains. The outermost is a workflow, unless it is inside an agent or merely dresses up one call."""

import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.langchain import messages
from samespan.langchain.objects import LANGCHAIN, conversation_of, is_a
from samespan.langchain.steps import Step
from samespan_core.base.messages import Message
from samespan_core.context.current import CURRENT
from samespan_core.hooks.old import Args, Kwargs, Watch, argument
from samespan_core.operations import AgentRun, ToolCall, current_operation

_INSIDE = create_key("samespan.langchain.inside_a_chain")
# These have spans of their own. A `ChannelWrite` is LangGraph's plumbing, which `update_state` chains.
_SINGLE_CALLS = ("BaseLanguageModel", "BaseTool", "BaseRetriever", "Pregel", "ChannelWrite")


class Run(Step[AgentRun]):
    is_workflow = True

    def __init__(self, chain: Any, given: Any, config: Any) -> None:
        self._given = given
        self._chunks: list[Any] = []
        name = (config or {}).get("run_name") or getattr(chain, "name", None)
        run = AgentRun(
            LANGCHAIN,
            # LangChain names its own chains after their classes.
            None if not name or str(name).startswith("Runnable") else name,
            workflow=self.is_workflow,
            conversation_id=conversation_of(config),
            source=self,
        )
        super().__init__(run)

    def on_start(self) -> None:
        if self.operation.wants_content:
            self.operation.record_input(messages.run_input(self._given, None, None))

    def on_item(self, item: Any) -> None:
        if self.operation.wants_content:
            self._chunks.append(item)

    def on_result(self, result: Any) -> None:
        self.operation.record_output(self._output(result))

    def _output(self, result: Any) -> Iterator[Message]:
        yield from messages.run_output(_joined(self._chunks) if self._chunks else result)


def open_run(chain: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if not is_outermost():
        return None
    if is_wrapper(chain):
        return silence()
    return Run(chain, argument(args, kwargs, 0, "input"), argument(args, kwargs, 1, "config"))


def open_stream(chain: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    """Some `stream` methods are plain functions that return a generator."""
    watch = open_run(chain, args, kwargs)
    if watch is not None:
        watch.follows_result = True
    return watch


def is_outermost() -> bool:
    operation = current_operation()
    while operation is not None:
        is_others_workflow = (
            isinstance(operation, AgentRun) and operation.is_workflow and operation.framework is not LANGCHAIN
        )
        if not (operation.ended or is_others_workflow or isinstance(operation, ToolCall)):
            return False
        operation = operation.parent
    return _INSIDE not in CURRENT.get()


def silence() -> Watch:
    """A watch under which no chain gets a span."""
    watch = Watch()
    watch.context = Context({**CURRENT.get(), _INSIDE: True})
    return watch


def is_wrapper(runnable: Any) -> bool:
    """Whether it only adds settings, retries, fallbacks or parsing to something with a span of its own."""
    if any(is_a(runnable, kind) for kind in _SINGLE_CALLS):
        return True
    if is_a(runnable, "RunnableBindingBase"):
        return is_wrapper(runnable.bound)
    if is_a(runnable, "DynamicRunnable"):
        return is_wrapper(runnable.default)
    if is_a(runnable, "RunnableWithFallbacks"):
        return all(map(is_wrapper, runnable.runnables))
    if not is_a(runnable, "RunnableSequence"):
        return type(runnable).__name__ == "_ConfigurableModel"
    first, *rest = runnable.steps
    if is_a(first, "ChannelWrite") or (len(rest) == 1 and _asks_for_structure(first)):
        return True
    return is_wrapper(first) and all(is_a(step, "BaseLLMOutputParser") for step in rest)


def _asks_for_structure(step: Any) -> bool:
    """The first of the two steps that `with_structured_output` gives."""
    if is_a(step, "RunnableParallel"):
        step = step.steps__.get("raw")
    return is_a(step, "RunnableBindingBase") and "ls_structured_output_format" in step.kwargs


def _joined(chunks: list[Any]) -> Any:
    """Text, messages and a parallel step's dicts come in pieces. A parser gives ever fuller wholes."""
    first, *rest = chunks
    if all(isinstance(chunk, str) for chunk in chunks):
        return "".join(chunks)
    try:
        if rest and is_a(first, "BaseMessageChunk"):
            return first + rest
        if is_a(first, "AddableDict"):
            return reduce(operator.add, chunks)
    except (TypeError, ValueError):
        pass
    return chunks[-1]
