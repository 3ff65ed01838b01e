"""Runs of a LangGraph graph: an agent's turn if LangChain built it as an agent, and else a workflow."""

import weakref
from typing import Any

from opentelemetry.context import Context

from samespan.langchain import loops, messages, pauses, tools, verdicts
from samespan.langchain.objects import LANGCHAIN, conversation_of, is_a
from samespan.langchain.steps import Step
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.context.pauses import Pause
from samespan_core.hooks.old import Args, Kwargs, Watch, argument
from samespan_core.operations import AgentRun, ToolCall, running

_AGENT_NODES = (("model", "langchain.agents.factory"), ("agent", "langgraph.prebuilt.chat_agent_executor"))
_RESUMING = "__pregel_resuming"
# Weak, so that a dropped stream is still collected if its own graph refers to it.
_open: dict[int, "weakref.ref[_Run]"] = {}


class _Run(Step[AgentRun]):
    loop: Any = None
    resumed: Pause | None = None
    """The pause that this run started from, until its first step is over."""

    _old_interrupts: tuple[Any, ...] = ()
    _last_item: Any = None

    def __init__(self, graph: Any, given: Any, config: Any) -> None:
        self._given, self._nodes = given, graph.nodes
        # A subgraph gets its old input again when its parent is resumed.
        self._may_repeat_input = bool(((config or {}).get("configurable") or {}).get(_RESUMING))
        run = AgentRun(
            LANGCHAIN,
            _name(graph, config),
            workflow=not _is_agent(graph),
            conversation_id=conversation_of(config, graph.config),
            source=self,
        )
        super().__init__(run)
        _open[id(self)] = weakref.ref(self)

    def on_start(self) -> None:
        run = self.operation
        if not self._may_repeat_input:
            self._record_input()
        call = running(ToolCall)
        if call is not None and not run.is_workflow and _was_made_from_a_runnable(tools.running_tool()):
            call.transfers("return_to_caller", run.name)

    def on_item(self, item: Any) -> None:
        self._last_item = item

    def on_result(self, result: Any) -> None:
        if self.operation.wants_content and self.loop is not None:
            self.operation.record_output(messages.run_output(self.loop.output))

    def on_error(self, error: BaseException) -> None:
        if verdicts.is_limit(error) and self._raised_it_itself(error):
            self.operation.outcome = "limit"
        if self.answered and self.loop.output is not None:
            self.on_result(None)
        super().on_error(error)

    def on_end(self) -> None:
        _open.pop(id(self), None)
        self.loop = self._given = self._last_item = None
        super().on_end()

    def enter(self, loop: Any) -> Watch | None:
        self.loop = loop
        if self._may_repeat_input and not loop.checkpoint["channel_versions"]:
            self._record_input()
        if not loop.checkpointer:
            return None
        self._old_interrupts = tuple(loops.interrupts(loop))
        pause = pauses.find(loop)
        return pause and _Resumption(self, pause, list(pauses.supplied_results(loop)))

    def leave(self, error: BaseException | None) -> None:
        """The loop is about to be left. A graph that is not nested swallows its interrupt there."""
        loop, run = self.loop, self.operation
        if error is None:
            self.answered = loop.status == "done"
            return
        closed = isinstance(error, GeneratorExit)
        if is_a(error, "GraphInterrupt") or (closed and self._was_interrupted()):
            if pause := self.pause():
                pauses.keep(loop, pause)
        elif closed and not _is_token(self._last_item) and loops.has_nothing_left(loop):
            self.answered = True
            if run.wants_content:
                run.record_output(messages.run_output(loops.output_so_far(loop)))
        elif is_a(error, "ToolCallLimitExceededError") and not run.is_workflow:
            verdicts.deny_unanswered(loop)

    def _record_input(self) -> None:
        run = self.operation
        if run.wants_content:
            # A node's name need not be its agent's, but no one outside an outermost graph has spoken.
            members = () if not run.is_workflow else None if run.parent is None else self._nodes
            run.record_input(messages.run_input(self._given, run.name, members))

    def _was_interrupted(self) -> bool:
        return any(all(new is not old for old in self._old_interrupts) for new in loops.interrupts(self.loop))

    def _raised_it_itself(self, error: BaseException) -> bool:
        if is_a(error, "GraphRecursionError"):
            return self.loop is not None and self.loop.status == "out_of_steps"
        return not self.operation.is_workflow

    def _own_pending_tools(self) -> tuple[str, ...]:
        if self.loop is None:
            return ()
        return loops.tools_under_review(self.loop) or tuple(
            call["name"] for call in loops.unanswered_calls(self.loop)
        )


class _Resumption(Watch):
    """New input on a paused thread starts afresh. LangGraph says which it is once it has read the input."""

    def __init__(self, run: _Run, pause: Pause, supplied: list[tuple[Any, Any]]) -> None:
        self._run, self._pause, self._supplied = run, pause, supplied

    def on_result(self, result: Any) -> None:
        if self._run.loop.config["configurable"].get(_RESUMING):
            self._run.resumed = self._pause
            self._run.operation.resumes(self._pause)
            for request, reply in self._supplied:
                verdicts.answered_elsewhere(self._run.loop, request, reply, self._pause)


def open_run(graph: Any, args: Args, kwargs: Kwargs) -> Watch:
    return _Run(graph, argument(args, kwargs, 0, "input"), argument(args, kwargs, 1, "config"))


def enter_loop(loop: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    run = _run_with(None)
    return run and run.enter(loop)


def finish_step(loop: Any, args: Args, kwargs: Kwargs) -> None:
    if (run := _run_with(loop)) is not None:
        resumed, run.resumed = run.resumed, None
        if not run.operation.is_workflow:
            verdicts.read_step(run.operation, loop, resumed)


def leave_loop(loop: Any, args: Args, kwargs: Kwargs) -> None:
    if (run := _run_with(loop)) is not None:
        run.leave(argument(args, kwargs, 1, "exc_value"))


def context_of_task(task_id: str) -> Context | None:
    """That of the open run in which a node is at work on this task."""
    for reference in list(_open.values()):
        if (run := reference()) is not None and task_id in getattr(run.loop, "tasks", ()):
            return run.context
    return None


def _run_with(loop: Any) -> _Run | None:
    operation: Any = CURRENT.get().get(OPERATION)
    run = operation and operation.source
    return run if type(run) is _Run and run.loop is loop else None


def _is_agent(graph: Any) -> bool:
    """The graph itself is asked: a run's metadata says the same of every graph inside an agent."""
    if ((graph.config or {}).get("metadata") or {}).get("ls_integration") == "langchain_create_agent":
        return True
    return any(
        getattr(loops.function_of(graph.nodes.get(node)), "__module__", None) == module
        for node, module in _AGENT_NODES
    )


def _name(graph: Any, config: Any) -> str | None:
    name: str | None = graph.name
    if name == "LangGraph":
        name = (config or {}).get("run_name") or (graph.config or {}).get("run_name")
    if not name and graph.output_channels == "__end__" and len(graph.nodes) == 1:
        # An `@entrypoint`, whose one node has the name of its function.
        (name,) = graph.nodes
    return name


def _was_made_from_a_runnable(tool: Any) -> bool:
    return getattr(getattr(tool, "func", None), "__module__", None) == "langchain_core.tools.convert"


def _is_token(item: Any) -> bool:
    """Whether an item belongs to the stream mode `messages`, in any of the shapes that items have."""
    if type(item) is dict:
        return item.get("type") == "messages"
    while type(item) is tuple and item:
        if is_a(item[0], "BaseMessage"):
            return True
        item = item[-1]
    return False
