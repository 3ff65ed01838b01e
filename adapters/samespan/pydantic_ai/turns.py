"""An agent's turn. Every way to run an agent passes through `Agent.iter`."""

import traceback
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.pydantic_ai import messages
from samespan.pydantic_ai.framework import is_a
from samespan_core.context.current import CURRENT, restored
from samespan_core.context.pauses import Pause
from samespan_core.hooks import Call, Ending, Observer, ToolCalls, with_context
from samespan_core.operations import AgentRun
from samespan_core.operations.errors import is_cancellation

_DRIVER = create_key("samespan.pydantic_ai.driver")
_TURN = create_key("samespan.pydantic_ai.turn")
_OTHER_RUNS = ("pydantic_ai.agent", "pydantic_ai.direct", "pydantic_ai.embeddings", "pydantic_graph")


class Driver(Observer):
    """Reads `run` and `run_stream`, where the block of `iter` holds the framework's own code."""

    turn: "Turn | None" = None

    def on_start(self) -> None:
        self.context = Context({**CURRENT.get(), _DRIVER: self})

    def on_exit(self, error: BaseException | None) -> None:
        if self.turn is not None:
            self.turn.note_exit(error)

    def on_end(self) -> None:
        # A task that was started during the run keeps this object in its context.
        self.turn = None
        del self.call


class Turn(Observer):
    """Reads `iter`. The span starts with the agent's graph: only then are its name and conversation known."""

    operation: AgentRun | None = None
    resumed: Pause | None = None
    announced: tuple[Any, ...] = ()
    """The calls that an event has said are waiting. A consumer that leaves there has cancelled nothing."""
    has_consumer = True
    """The program's own code runs between the turn's pieces of work."""

    _run: Any = None
    _state: Any = None
    _consumers_error: BaseException | None = None
    _error: BaseException | None = None

    @staticmethod
    def current() -> "Turn | None":
        turn: Any = CURRENT.get().get(_TURN)
        return None if turn is None or turn.finished else turn

    def on_start(self) -> None:
        context = CURRENT.get()
        driver: Any = context.get(_DRIVER)
        if driver is not None and not driver.finished:
            driver.turn, self.covers_block = self, True
            self.has_consumer = driver.call.site.method != "run"
        self.context = Context({**context, _DRIVER: None, _TURN: self})
        self.seen_calls: dict[str, int] = {}
        """The step in which each tool call got its span, or began to wait, by the call's id."""
        self._known_by: list[int] = []

    def begin(self, state: Any, first_node: Any) -> None:
        call, self._state = self.call, state
        agent, history = call.instance, state.message_history
        # A template's text may need the run's dependencies, which are content.
        description = agent._description if isinstance(agent._description, str) else None
        run = AgentRun(
            call.framework, agent.name, description=description, conversation_id=state.conversation_id
        )
        self.operation = run
        CURRENT.set(run.context)
        run.record_run_id(state.run_id)
        if first_node.deferred_tool_results is not None:
            self.resumed = call.pauses.take(_pause_key(history))
            run.resumes(self.resumed)
        run.record_input(messages.question(first_node.user_prompt, history))

    def on_enter(self, value: Any) -> None:
        self._run = value
        self.know(self._state)

    def know(self, thing: object) -> None:
        """The consumer will go on with the turn through this object."""
        if self.has_consumer and self.operation is not None and not self.finished:
            self._known_by.append(id(thing))
            self.call.state[id(thing)] = self

    def on_exit(self, error: BaseException | None) -> None:
        if not self.covers_block:
            self.note_exit(error)

    def note_exit(self, error: BaseException | None) -> None:
        if error is not None and error is not self._error and not _came_from_the_run(error):
            self._consumers_error = error

    def note_failure(self, error: BaseException) -> None:
        """It counts even if the consumer catches it, unless the turn gets a result after all."""
        if not self.finished and isinstance(error, Exception) and not isinstance(error, StopAsyncIteration):
            self._error = error

    def on_result(self, result: Any) -> None:
        if (run := self.operation) is None:
            return
        if (answer := result.result) is None:
            self._fail(run, self._error or GeneratorExit())
        elif is_a(answer.output, "DeferredToolRequests"):
            self._pause(run, [*answer.output.approvals, *answer.output.calls])
        else:
            run.record_output(messages.of_value("assistant", answer.output))

    def on_error(self, error: BaseException) -> None:
        if self._run is not None and (error is self._consumers_error or type(error) is GeneratorExit):
            self.on_result(self._run)
        else:
            # A turn can fail before it has a graph, as for want of a model.
            self.operation = self.operation or AgentRun(self.call.framework, self.call.instance.name)
            self._fail(self.operation, error)

    def on_end(self) -> None:
        try:
            if self.operation is not None and not self.operation.ended and self._run is not None:
                self._settle_unrun_calls(self.operation)
        finally:
            for key in self._known_by:
                if self.call.state.get(key) is self:
                    del self.call.state[key]
            if self.operation is not None:
                self.operation.end()
            # A task that was started during the turn keeps this object in its context.
            self._run = self._state = self._error = self._consumers_error = None
            self.announced = ()
            del self.call

    def _fail(self, run: AgentRun, error: BaseException) -> None:
        if not (is_cancellation(error) or is_a(error, "RunCancelled")):
            run.error, run.outcome = error, "limit" if is_a(error, "UsageLimitExceeded") else None
        elif waiting := [call for call in self.announced if call.tool_call_id not in self.seen_calls]:
            self._pause(run, waiting)
        else:
            run.outcome = "cancelled"

    def _pause(self, run: AgentRun, waiting: list[Any]) -> None:
        self.seen_calls |= {request.tool_call_id: self._state.run_step for request in waiting}
        pause = run.pause(request.tool_name for request in waiting)
        self.call.pauses.keep(_pause_key(self._state.message_history), pause)

    def _settle_unrun_calls(self, run: AgentRun) -> None:
        """Those that a limit refused, or that the turn passed over once it had its answer."""
        state = self._state
        response = last_response(state.message_history)
        if response is None or response.run_id != state.run_id or response.state != "complete":
            return
        ending = Ending.denied() if run.outcome == "limit" else Ending.cancelled()
        # Some servers give the same ids in every reply. With no result yet, only this step's count.
        latest = next((message for message in reversed(state.message_history) if message.parts), None)
        since = state.run_step if latest is response else 0
        for request in response.tool_calls:
            if self.seen_calls.get(request.tool_call_id, -1) < since:
                tool = self._run.ctx.deps.tool_manager.get_tool_def(request.tool_name)
                with restored(run.context):
                    ToolCalls.settle(
                        run.framework,
                        messages.request_of(request),
                        ending,
                        description=tool and tool.description,
                    )


def is_agents_graph(call: Call) -> bool:
    return is_a(call.get("deps"), "GraphAgentDeps")


def begin_turn(call: Call) -> None:
    """The turn's context stays current from here, until the hook on `iter` takes it back."""
    if (turn := Turn.current()) is not None and turn.operation is None:
        turn.begin(call["state"], call["inputs"])


def note_pause(call: Call) -> None:
    if (turn := Turn.current()) is not None:
        turn.announced = (*call["requests"].approvals, *call["requests"].calls)


def last_response(history: list[Any]) -> Any:
    return next((message for message in reversed(history) if message.kind == "response"), None)


def _pause_key(history: list[Any]) -> tuple[object, ...]:
    """It is found again in a history that was saved and loaded."""
    response = last_response(history)
    return () if response is None else (response.run_id, *(part.tool_call_id for part in response.tool_calls))


def _came_from_the_run(error: BaseException) -> bool:
    """Whether the exception that ends a consumer's block was raised by its run, and not by its own code."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if (module := str(frame.f_globals.get("__name__"))).startswith(("pydantic_ai.", "pydantic_graph.")):
            return not module.startswith(_OTHER_RUNS)
    return False


def _turn_of(call: Call) -> Turn | None:
    """The turn that a consumer goes on with, by a call on its run, one of its nodes or their streams."""
    if not call.state:
        return None
    thing = call.instance
    if is_a(thing, "StreamedRunResult"):
        thing = thing._stream_response
    elif not is_a(thing, "AgentStream"):
        thing = (thing.ctx if is_a(thing, "AgentRun") else call["ctx"]).state
    turn = call.state.get(id(thing))
    return turn if isinstance(turn, Turn) else None


def has_turn(call: Call) -> bool:
    return _turn_of(call) is not None


class Piece(Observer):
    """Runs a piece of a turn's work, which its consumer asks for, in the turn's context."""

    def on_start(self) -> None:
        self._turn = turn = _turn_of(self.call)
        if turn is not None and Turn.current() is not turn:
            self.context = turn.context

    def on_enter(self, value: Any) -> None:
        if self._turn is not None:
            self._turn.know(value)

    def on_exit(self, error: BaseException | None) -> None:
        if error is not None and not _came_from_the_run(error):
            self._turn = None

    def on_error(self, error: BaseException) -> None:
        if self._turn is not None:
            self._turn.note_failure(error)


def has_consumer(call: Call) -> bool:
    """Whether any turn has one. A stream does not say whose it is."""
    return Turn in map(type, list(call.state.values()))


def keep_context_in(call: Call) -> Observer:
    """The stream that joins a reply's segments makes the turn's context current, and yields with it so."""
    return with_context(call, CURRENT.get())
