"""Tool calls. One passes an agent, a workbench, `run_json` and `run`, and may start at any of them.

The outermost layer owns the span. The inner ones add what only they can see.
"""

import contextlib
import inspect
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from samespan.autogen import reading
from samespan.autogen.agents import Turn
from samespan.autogen.framework import AUTOGEN, AutoGenWatch, chosen, fail, is_a
from samespan_core.hooks.old import Args, Kwargs, Watch, argument
from samespan_core.operations import ToolCall, running


class Use(ToolCall):
    tool: Any = None
    entered = False
    """The tool's own code has begun, so its arguments did fit, and any further call is a new one."""
    raised: BaseException | None = None
    """What the tool raised. A workbench turns it into text, and may yet recover."""
    failed = False
    """The tool's value reports a failure that the workbench does not notice."""

    def reaches(self, tool: Any) -> None:
        """A workbench that tries again comes here again."""
        self.tool, self.entered, self.raised = tool, False, None
        self.describe(getattr(tool, "description", None))
        if is_a(tool, "TaskRunnerTool"):
            self.transfers("return_to_caller", chosen(tool._task_runner, "name"))

    def fail_with(self, error: BaseException) -> None:
        if not self.entered and type(error).__name__ == "ValidationError":
            self.error_type = "invalid_arguments"
        elif type(error) is Exception and is_a(self.tool, "McpToolAdapter"):
            # How the adapter passes on a server's error result.
            self.error_type = "tool_error"
        fail(self, error)

    def end(self) -> None:
        self.tool = self.raised = None
        if self.failed and self.error is None:
            self.error_type = self.error_type or "tool_error"
        super().end()


def _under_way(name: object, call_id: object) -> Use | None:
    """The call that an outer layer has opened. A workbench may know the tool by another name."""
    use = running(Use)
    if use is None or (call_id and call_id == use.call_id):
        return use
    return use if not use.entered and (name == use.name or call_id == use.call_id) else None


class _Owner(AutoGenWatch[Use]):
    def __init__(self, use: Use, arguments: object) -> None:
        super().__init__(use)
        self._arguments = arguments

    def on_start(self) -> None:
        self.operation.record_arguments(self._arguments)

    def on_error(self, error: BaseException) -> None:
        self.operation.fail_with(error)

    def _conclude(self, is_error: bool, text: str, known: bool = True) -> None:
        use = self.operation
        if not is_error:
            if use.wants_content:
                use.record_result(reading.without_media(text))
        elif use.raised is not None:
            use.fail_with(use.raised)
        elif text in _not_found_texts(use.name):
            use.error_type = "tool_not_found"
        elif _parses(self._arguments):
            use.error_type = "tool_error"
        else:
            # An agent gives up on malformed arguments before it looks for the tool.
            use.error_type = "invalid_arguments" if known else "tool_not_found"


def _not_found_texts(name: str) -> tuple[str, ...]:
    return (
        f"Error: tool '{name}' not found in any workbench",
        f"Tool {name} not found.",
        f"Unknown tool: {name}",
    )


def _parses(arguments: object) -> bool:
    try:
        return not isinstance(arguments, str) or isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        return False


def open_request(instance: None, args: Args, kwargs: Kwargs) -> Watch:
    """An AssistantAgent acts on one call that its model asked for."""
    request, turn = argument(args, kwargs, 0, "tool_call"), running(Turn)
    offered = turn.offered_tools if turn else ()
    description = _description(offered, request.name)
    handoff = getattr(turn.source, "_handoffs", {}).get(request.name) if turn else None
    use = Use(AUTOGEN, request.name, call_id=request.id, description=description)
    # Of several handoffs, only the first takes effect.
    if turn and handoff and not turn.handed_off:
        turn.handed_off = True
        use.transfers("pass_control", handoff.target)
    return _Request(
        use, request.arguments, known=description is not None or not (turn and turn.own_model_calls)
    )


def _description(tools: Any, name: str) -> str | None:
    """None for a tool that is not among them."""
    for tool in tools:
        if isinstance(tool, Mapping):
            if tool.get("name") == name:
                return tool.get("description") or ""
        elif tool.name == name:
            return tool.description or ""
    return None


class _Request(_Owner):
    def __init__(self, use: Use, arguments: str, known: bool) -> None:
        super().__init__(use, arguments)
        self._known = known

    def on_result(self, result: Any) -> None:
        self._conclude(bool(result[1].is_error), result[1].content, self._known)


def open_agent_request(tools: Any, request: Any) -> Watch:
    """A ToolAgent of autogen-core got a call."""
    use = Use(AUTOGEN, request.name, call_id=request.id, description=_description(tools, request.name))
    return _AgentRequest(use, request.arguments)


class _AgentRequest(_Owner):
    def on_result(self, result: Any) -> None:
        if is_a(result, "FunctionExecutionResult"):
            self._conclude(bool(result.is_error), result.content)

    def on_error(self, error: BaseException) -> None:
        if is_a(error, "ToolExecutionException"):
            error = error.__cause__ or error
        super().on_error(error)


def open_workbench(workbench: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    name, call_id = argument(args, kwargs, 0, "name"), argument(args, kwargs, 3, "call_id")
    if _under_way(name, call_id):
        return None
    return _Workbench(Use(AUTOGEN, name, call_id=call_id), argument(args, kwargs, 1, "arguments"))


class _Workbench(_Owner):
    def on_item(self, item: Any) -> None:
        if is_a(item, "ToolResult"):
            self.on_result(item)
            self.operation.end()

    def on_result(self, result: Any) -> None:
        if is_a(result, "ToolResult") and (result.is_error or self.operation.wants_content):
            self._conclude(result.is_error, result.to_text(replace_image="[Image]"))


@lru_cache(maxsize=1024)
def _may_defer(kind: type, method: str) -> bool:
    """What an `async def` returns is the tool's value, even a generator or a coroutine."""
    return not inspect.iscoroutinefunction(getattr(kind, method, None))


def open_tool(method: str, tool: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    kind: type = type(tool)
    call_id, may_defer = argument(args, kwargs, 2, "call_id"), _may_defer(kind, method)
    if use := _under_way(tool.name, call_id):
        use.reaches(tool)
        return _Witness(use, may_defer)
    return _Direct(tool, argument(args, kwargs, 0, "args"), call_id, may_defer, entered=False)


def open_body(method: str, tool: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    use = running(Use)
    if use and (use.tool is tool or (use.tool is None and not use.entered and use.name == tool.name)):
        use.entered = True
        return None
    kind: type = type(tool)
    return _Direct(tool, argument(args, kwargs, 0, "args"), None, _may_defer(kind, method), entered=True)


class _Witness(Watch):
    def __init__(self, use: Use, may_defer: bool) -> None:
        self._use, self.follows_result = use, may_defer

    def on_error(self, error: BaseException) -> None:
        if not self._use.ended:
            self._use.raised = error


class _Direct(_Owner):
    """The program called the tool itself. The last item of a stream is its value."""

    _last: Any = None

    def __init__(
        self, tool: Any, arguments: object, call_id: str | None, may_defer: bool, *, entered: bool
    ) -> None:
        super().__init__(Use(AUTOGEN, tool.name, call_id=call_id, description=tool.description), arguments)
        self._tool, self._entered, self.follows_result = tool, entered, may_defer

    def on_start(self) -> None:
        self.operation.reaches(self._tool)
        self.operation.entered = self._entered
        super().on_start()

    def on_item(self, item: Any) -> None:
        self._last = item
        if is_a(item, "TaskResult") and is_a(self._tool, "TaskRunnerTool"):
            self.on_result(item)
            self.operation.end()

    def on_result(self, result: Any) -> None:
        if self.operation.wants_content and not self.operation.ended:
            # The value's own __str__ may raise.
            with contextlib.suppress(Exception):
                self._conclude(
                    False, self._tool.return_value_as_string(result if self._last is None else self._last)
                )
