"""Runs of a LangGraph graph: an agent's turn if LangChain built it as an agent, and else a workflow."""

import weakref
from collections import deque
from typing import Any

from opentelemetry.context import Context

from samespan.langchain import loops, messages, pauses, pii, steps, tools, verdicts
from samespan.langchain.interrupts import Interruptible
from samespan.langchain.objects import conversation_of, is_a
from samespan_core.config import settings
from samespan_core.context.pauses import Pause
from samespan_core.hooks import Call, Observer, Progress, Reader
from samespan_core.operations import AgentRun

_AGENT_NODES = (("model", "langchain.agents.factory"), ("agent", "langgraph.prebuilt.chat_agent_executor"))
_RESUMING = "__pregel_resuming"


class GraphRun(Interruptible, Reader[AgentRun]):
    """One run of a graph, from its input or from a pause."""

    loop: Any = None
    resumed: Pause | None = None
    """The pause that this run started from, until its first step is over."""

    _old_interrupts: tuple[Any, ...] = ()

    def start(self, call: Call) -> AgentRun:
        graph, config = call.instance, call["config"]
        # A subgraph gets its old input again when its parent is resumed.
        self._may_repeat_input = bool(((config or {}).get("configurable") or {}).get(_RESUMING))
        self.node_contexts: dict[str, Context] = {}
        """Of the running nodes that have a span, by the id of their task."""
        self._last: deque[Any] = deque([None], maxlen=1)
        # No Python code runs for a chunk.
        self.on_item = self._last.append  # type: ignore[method-assign,assignment]
        return AgentRun(
            call.framework,
            _name(graph, config),
            workflow=not _is_agent(graph),
            conversation_id=conversation_of(config, graph.config),
        )

    def on_reentry(self, call: Call) -> Observer:
        """A graph that calls itself runs again."""
        return GraphRun(call)

    def on_start(self) -> None:
        self.call.state.graph_runs[id(self)] = weakref.ref(self)
        if settings.current().capture_content != "NO_CONTENT":
            pii.apply_rules(self.call.instance, self.operation)
        run, caller = self.operation, tools.ToolRun.running()
        if caller is not None and not run.is_workflow and _stands_for_an_agent(caller.state.tool):
            caller.operation.transfers("return_to_caller", run.name)

    def read_input(self, call: Call) -> None:
        if not self._may_repeat_input:
            run = self.operation
            # A node's name need not be its agent's, but no one outside an outermost graph has spoken.
            members = () if not run.is_workflow else None if run.parent is None else call.instance.nodes
            run.record_input(messages.run_input(call["input"], run.name, members))

    def on_result(self, result: Any) -> None:
        if self.operation.wants_content and self.loop is not None and self.loop.output is not None:
            self.operation.record_output(messages.run_output(self.loop.output))

    def on_error(self, error: BaseException) -> None:
        if verdicts.is_limit(error) and self._raised_it_itself(error):
            self.operation.outcome = "limit"
        super().on_error(error)

    def on_end(self) -> None:
        self.call.state.graph_runs.pop(id(self), None)
        self.loop = None
        self._last.append(None)

    def enter(self, loop: Any) -> Pause | None:
        """The loop has loaded its checkpoint. Gives the pause at which that stands."""
        self.loop = loop
        if self._may_repeat_input and not loop.checkpoint["channel_versions"]:
            self._may_repeat_input = False
            self.read_input(self.call)
        if not loop.checkpointer:
            return None
        self._old_interrupts = tuple(loops.interrupts(loop))
        return pauses.find(self.call.pauses, loop)

    def leave(self, error: BaseException | None) -> None:
        """The loop is about to be left. A graph that is not nested swallows its interrupt there."""
        loop, run = self.loop, self.operation
        if error is None:
            self.progress = Progress.COMPLETE if loop.status == "done" else Progress.RUNNING
            return
        # An event loop that shuts down cancels a dropped stream, where it would otherwise close it.
        closed = isinstance(error, GeneratorExit) or (
            not isinstance(error, Exception) and loops.is_idle(loop)
        )
        if is_a(error, "GraphInterrupt") or (closed and self._was_interrupted()):
            if pause := self.pause():
                pauses.keep(self.call.pauses, loop, pause)
        elif closed and not _is_token(self._last[0]) and loops.has_nothing_left(loop):
            self.progress = Progress.COMPLETE
            if run.wants_content:
                run.record_output(messages.run_output(loops.output_so_far(loop)))
        elif is_a(error, "ToolCallLimitExceededError") and not run.is_workflow:
            verdicts.deny_unanswered(run, loop)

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


class _Resumption(Observer):
    """New input on a paused thread starts afresh. LangGraph says which it is once it has read the input."""

    def __init__(self, call: Call, run: GraphRun, pause: Pause) -> None:
        self.call, self._run, self._pause = call, run, pause
        self._supplied = list(pauses.supplied_results(call.pauses, run.loop))

    def on_result(self, result: Any) -> None:
        run = self._run
        if run.loop.config["configurable"].get(_RESUMING):
            run.resumed = self._pause
            run.operation.resumes(self._pause)
            for request, reply in self._supplied:
                verdicts.answered_elsewhere(run.operation, run.loop, request, reply, self._pause)


def is_in_workflow(call: Call) -> bool:
    return (run := GraphRun.running()) is not None and run.operation.is_workflow


def enter_loop(call: Call) -> Observer | None:
    run = GraphRun.running()
    pause = run.enter(call.instance) if run is not None and run.loop is None else None
    return _Resumption(call, run, pause) if run and pause else None


def finish_step(call: Call) -> None:
    if (run := GraphRun.running()) is not None and run.loop is call.instance:
        resumed, run.resumed = run.resumed, None
        if not run.operation.is_workflow:
            verdicts.read_step(run.operation, run.loop, resumed)


def leave_loop(call: Call) -> None:
    if (run := GraphRun.running()) is not None and run.loop is call.instance:
        run.leave(call["exc_value"])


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
    return name or steps.entrypoint_name(graph)


def _stands_for_an_agent(tool: Any) -> bool:
    """Whether `as_tool()` made the tool, or it is a deep agent's `task`."""
    module = getattr(getattr(tool, "func", None), "__module__", None)
    return module in ("langchain_core.tools.convert", "deepagents.middleware.subagents")


def _is_token(item: Any) -> bool:
    """Whether an item belongs to the stream mode `messages`, in any of the shapes that items have."""
    if type(item) is dict:
        return item.get("type") == "messages"
    while type(item) is tuple and item:
        if is_a(item[0], "BaseMessage"):
            return True
        item = item[-1]
    return False
