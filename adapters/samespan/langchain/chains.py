"""LCEL chains. The outermost is a workflow, unless it is inside an agent or merely dresses up one call."""

from collections.abc import Iterator
from typing import Any, Self

from opentelemetry.context import Context, create_key

from samespan.langchain import messages, steps
from samespan.langchain.interrupts import Interruptible
from samespan.langchain.objects import conversation_of, is_a
from samespan_core.base.messages import Message
from samespan_core.config import settings
from samespan_core.context.current import CURRENT
from samespan_core.hooks import Call, Observer, Progress, Reader, StreamedText, with_context
from samespan_core.operations import AgentRun, ToolCall, current_operation

_INSIDE = create_key("samespan.langchain.inside_a_chain")
# These have spans of their own. A `ChannelWrite` is LangGraph's plumbing, which `update_state` chains.
_SINGLE_CALLS = ("BaseLanguageModel", "BaseTool", "BaseRetriever", "Pregel", "ChannelWrite")
# Message chunks are joined this many at a time, which costs far less than one by one.
_MAX_LOOSE_CHUNKS = 256


class ChainRun(Interruptible, Reader[AgentRun]):
    """One input's way through a chain."""

    is_workflow = True

    def __init__(self, call: Call, given: Any, config: Any) -> None:
        self.call, self._given, self._config = call, given, config
        self._chunks: list[Any] = []

    def opened(self) -> Self:
        """Start the span of a run that has no call of its own, as in a batch."""
        self._open()
        return self

    def start(self, call: Call) -> AgentRun:
        name = (self._config or {}).get("run_name") or getattr(call.instance, "name", None)
        return AgentRun(
            call.framework,
            # LangChain names its own chains after their classes.
            None if not name or str(name).startswith("Runnable") else name,
            workflow=self.is_workflow,
            conversation_id=conversation_of(self._config),
        )

    def on_start(self) -> None:
        if settings.current().step_spans:
            self.call.site.state.add_hooks(steps.PART_HOOKS)

    def read_input(self, call: Call) -> None:
        self.operation.record_input(messages.run_input(self._given, None, None))

    def on_item(self, item: Any) -> Progress | None:
        """Text, messages and a parallel step's dicts come in pieces. A parser gives ever fuller wholes."""
        if not self.operation.wants_content:
            return Progress.SKIP_CLASS
        chunks = self._chunks
        if isinstance(item, str):
            if not chunks or type(chunks[0]) is not StreamedText:
                chunks[:] = [StreamedText()]
            chunks[0].add(item)
        elif chunks and is_a(item, "BaseMessageChunk") and is_a(chunks[0], "BaseMessageChunk"):
            chunks.append(item)
            if len(chunks) > _MAX_LOOSE_CHUNKS:
                chunks[:] = [_sum(chunks[0], chunks[1:], item)]
        else:
            chunks[:] = [_sum(chunks[0], item, item) if chunks and is_a(chunks[0], "AddableDict") else item]
        return None

    def on_result(self, result: Any) -> None:
        self.operation.record_output(self._output(result))

    def on_error(self, error: BaseException) -> None:
        super().on_error(error)
        if name := steps.failed_part(self.operation, error, self.call.site.method.endswith("stream")):
            self.operation.step_failed(name, error)

    def _output(self, result: Any) -> Iterator[Message]:
        if self._chunks:
            first, *rest = self._chunks
            result = _sum(first, rest, rest[-1]) if rest else first
        yield from messages.run_output(str(result) if type(result) is StreamedText else result)


def open_run(call: Call) -> Observer | None:
    if not is_outermost():
        return None
    run = without_spans(call) if is_wrapper(call.instance) else ChainRun(call, call["input"], call["config"])
    # Some `stream` methods are plain functions that return a generator.
    run.follows_result = call.site.method.endswith("stream")
    return run


def is_outermost() -> bool:
    operation = current_operation()
    while operation is not None:
        is_workflow = isinstance(operation, AgentRun) and operation.is_workflow
        is_others_workflow = is_workflow and operation.framework.name != "langchain"
        if not (operation.ended or is_others_workflow or isinstance(operation, ToolCall)):
            return False
        operation = operation.parent
    return _INSIDE not in CURRENT.get()


def without_spans(call: Call) -> Observer:
    """An observer under which no chain gets a span."""
    return with_context(call, Context({**CURRENT.get(), _INSIDE: True}))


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


def _sum(earlier: Any, later: Any, otherwise: Any) -> Any:
    try:
        return earlier + later
    except Exception:
        # Adding dicts runs the code of the values in them.
        return otherwise
