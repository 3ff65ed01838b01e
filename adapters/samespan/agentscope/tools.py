"""A tool call that runs. It passes up to three hooks, of which the outermost opens the span.

`Agent._acting` is outside the agent's middlewares, `Toolkit.call_tool` is the real work, and
`ToolBase.__call__` is the last place where the tool's exception exists.
"""

import asyncio
import json
import re
import traceback
from typing import Any

from samespan.agentscope import content, selection, state, toolkits
from samespan.agentscope.content import kind_of
from samespan.agentscope.framework import AGENTSCOPE
from samespan_core.hooks.old import Args, Kwargs, OperationWatch, Watch, argument
from samespan_core.operations import ToolCall, running

_MOST_TOKENS_A_CHARACTER = 4
_REFUSED_CALL = re.compile(r"(\S+)\(\) (?:got an unexpected keyword argument|missing \d+ required)")


def record_ending(call: ToolCall, result_state: str, output: Any) -> None:
    if result_state == "error":
        call.error_type = "tool_error"
    elif result_state == "interrupted":
        call.outcome = "cancelled"
    elif result_state == "denied":
        call.outcome = "denied"
    elif call.wants_content:
        call.record_result(content.text_of(output))


class _Execution(OperationWatch[ToolCall]):
    raised: BaseException | None = None
    tool: Any = None
    """The tool object, once the call has reached it."""
    working_task: object = None
    """The task in which the toolkit is running the call, while it is."""
    in_background = False

    _had_chunk = False

    def __init__(self, toolkit: Any, request: Any, agent: Any = None, session_id: object = None) -> None:
        call = ToolCall(AGENTSCOPE, request.name, call_id=request.id, conversation_id=session_id, source=self)
        super().__init__(call)
        self.request, self._toolkit, self._agent = request, toolkit, agent
        self.arguments, self._call_id = request.input, request.id
        self.is_agents = agent is not None
        self.reached_toolkit = not self.is_agents

    def on_start(self) -> None:
        self.operation.record_arguments(self.arguments)

    def on_item(self, item: Any) -> None:
        if kind_of(type(item)) != "ToolResponse":
            self._had_chunk = True
            if self.raised is not None:
                # The consumer may leave at the error's text.
                _record_exception(self.operation, self.tool, self.raised)
            return
        if self.working_task is not None and self.working_task is not asyncio.current_task():
            # A middleware answered with a placeholder. The span stays with the real work.
            self.in_background = True
            return
        self.answered = True
        self.record(item)
        # The toolkit also yields an empty response just before it raises.
        is_result = item.content or self._had_chunk
        if self.raised is not None or (is_result and not self._may_be_cut(item)):
            self.operation.end()
        elif is_result and (turn := selection.current_turn()) is not None:
            # The consumer may leave before this generator is asked for more.
            turn.when_stored[self._call_id] = self._end_as_stored

    def reaches(self, tool: Any, arguments: Kwargs) -> None:
        self.tool = tool
        self.operation.describe(getattr(tool, "description", None))
        if self.operation.wants_content and not _is_json(self.arguments):
            # AgentScope has repaired them.
            self.operation.record_arguments(_without_state(arguments))

    def record(self, response: Any) -> None:
        call = self.operation
        if self.tool is None:
            call.describe(toolkits.description(self._toolkit, self.request.name))
        if self.raised is not None:
            _record_exception(call, self.tool, self.raised)
        elif response.state == "error" and self.reached_toolkit and self.tool is None:
            call.error_type = toolkits.fault(content.text_of(response.content))
        else:
            record_ending(call, response.state, response.content)

    def _may_be_cut(self, response: Any) -> bool:
        """The agent shortens a long result after this point. Media count towards its length."""
        if self._agent is None or not self.operation.wants_content:
            return False
        blocks, limit = response.content, self._agent.context_config.tool_result_limit
        if not isinstance(blocks, str) and any(block.type != "text" for block in blocks):
            return True
        return bool(len(content.text_of(blocks)) * _MOST_TOKENS_A_CHARACTER > limit)

    def _end_as_stored(self) -> None:
        self.on_result(None)
        self.on_end()

    def on_result(self, result: Any) -> None:
        call = self.operation
        if self._agent is not None and call.wants_content and not (call.ended or self.in_background):
            for block in state.reply_blocks(self._agent):
                if block.type == "tool_result" and block.id == call.call_id:
                    call.record_result(content.text_of(block.output))

    def on_error(self, error: BaseException) -> None:
        if not self.in_background:
            super().on_error(error)

    def on_end(self) -> None:
        if not self.in_background:
            self.raised = None
            self.operation.end()


class _Work(Watch):
    """One run by the toolkit. A middleware may change the call, repeat it or move it to another task."""

    def __init__(self, execution: _Execution, request: Any) -> None:
        self._execution, self._request = execution, request

    def on_start(self) -> None:
        execution = self._execution
        execution.raised, execution.reached_toolkit = None, True
        execution.operation.error = execution.operation.error_type = None
        execution.working_task = asyncio.current_task()
        if self._request.input != execution.arguments:
            execution.arguments = self._request.input
            execution.operation.record_arguments(execution.arguments)
        execution.request = self._request

    def on_item(self, item: Any) -> None:
        if kind_of(type(item)) == "ToolResponse":
            execution = self._execution
            execution.working_task = None
            if execution.in_background:
                execution.record(item)
                execution.operation.end()

    def on_error(self, error: BaseException) -> None:
        if self._execution.in_background:
            self._execution.operation.fail(error)


class _Raised(Watch):
    follows_result = True

    def __init__(self, execution: _Execution) -> None:
        self._execution = execution

    def on_result(self, result: Any) -> None:
        # An override may have handled what `super()` raised.
        self._execution.raised = None

    def on_error(self, error: BaseException) -> None:
        if isinstance(error, Exception):
            self._execution.raised = error


class _DirectCall(OperationWatch[ToolCall]):
    """The program calls a tool object itself, and so adds up its chunks itself."""

    follows_result = True

    def __init__(self, tool: Any, arguments: Kwargs) -> None:
        name = getattr(tool, "name", None) or type(tool).__name__
        super().__init__(
            ToolCall(AGENTSCOPE, name, description=getattr(tool, "description", None), source=self)
        )
        self._tool, self._arguments, self._state = tool, arguments, "success"
        self._texts: list[str] = []

    def on_start(self) -> None:
        self.operation.record_arguments(_without_state(self._arguments))

    def on_item(self, item: Any) -> None:
        if kind_of(type(item)) == "ToolChunk":
            if item.state != "running" and self._state == "success":
                self._state = item.state
            if self.operation.wants_content:
                self._texts += [block.text for block in item.content if block.type == "text"]

    def on_result(self, result: Any) -> None:
        self.on_item(result)
        record_ending(self.operation, self._state, "".join(self._texts))

    def on_error(self, error: BaseException) -> None:
        _record_exception(self.operation, self._tool, error)


def open_acting(agent: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if not selection.covers_here():
        return None
    request = argument(args, kwargs, 0, "tool_call")
    if (turn := selection.current_turn()) is not None:
        turn.settled_calls.add(request.id)
    return _Execution(agent.toolkit, request, agent)


def open_toolkit_call(toolkit: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if not selection.covers_here():
        return None
    request, outer = argument(args, kwargs, 0, "tool_call"), _running_source()
    if (
        isinstance(outer, _Execution)
        and outer.is_agents
        and (
            request.id == outer.request.id or (request.name == outer.request.name and not outer.working_task)
        )
    ):
        return _Work(outer, request)
    session_id = getattr(argument(args, kwargs, 1, "state"), "session_id", None)
    return _Execution(toolkit, request, session_id=session_id)


def open_tool(tool: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if not selection.covers_here():
        return None
    outer, name = _running_source(), getattr(tool, "name", None)
    if isinstance(outer, _Execution) and outer.request.name == name:
        if outer.tool is None:
            outer.reaches(tool, kwargs)
        return _Raised(outer)
    if isinstance(outer, _DirectCall) and outer.operation.name == (name or type(tool).__name__):
        return None
    return _DirectCall(tool, kwargs)


def _running_source() -> object:
    return call.source if (call := running(ToolCall)) else None


def _without_state(arguments: Kwargs) -> Kwargs:
    return {name: value for name, value in arguments.items() if name != "_agent_state"}


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _record_exception(call: ToolCall, tool: Any, error: BaseException) -> None:
    if _is_binding_error(tool, error):
        call.error_type = "invalid_arguments"
    else:
        call.error = error


def _is_binding_error(tool: Any, error: BaseException) -> bool:
    """A function's schema lets extra arguments through. Python then refuses them before the function runs."""
    if type(error) is not TypeError or not error.args or not isinstance(text := error.args[0], str):
        return False
    if refused := _REFUSED_CALL.match(text):
        entries = (getattr(tool, name, None) for name in ("_func", "call", "__call__"))
        if any(getattr(entry, "__qualname__", None) == refused[1] for entry in entries):
            return True
    # A partial or a callable object has no such name.
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__") == "agentscope.tool._adapters" and " argument" in text
