"""Tool calls that run: functions, agents, MCP servers' tools, the local built-in tools, and handoffs."""

from functools import partial
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.openai_agents import content, errors
from samespan.openai_agents.runs import Run
from samespan.providers.formats.chat_messages import field
from samespan_core.base.messages import ToolRequest
from samespan_core.context.current import CURRENT
from samespan_core.hooks import Call, Ending, Progress, ToolCallState, ToolReader
from samespan_core.operations import current_operation

_UNDECIDED = create_key("samespan.openai_agents.undecided_action")
_TOOL_FIELDS = ("computer_tool", "local_shell_tool", "shell_tool", "apply_patch_tool", "custom_tool")


class Layer(ToolReader):
    """What all the kinds share: the meaning of an exception, the guardrails, and one hook for each call."""

    may_be_answer = False

    def belongs_to(self, state: ToolCallState) -> bool:
        return False

    def error(self, error: BaseException) -> Ending | None:
        error = errors.unwrap(error) or error
        if errors.is_about_arguments(error):
            return Ending(error=error, error_type="invalid_arguments")
        return super().error(error)

    def on_end(self) -> None:
        call = self.state.operation if self.state.owner is self else None
        if call is not None and call.wants_content and (run := Run.of(call.parent)):
            stops = self.may_be_answer and run.agent.tool_use_behavior != "run_llm_again"
            run.screen.check(call, is_answer=stops and run.checks_answers())


class FunctionCall(Layer):
    """Reads a call that needs no approval or has it, with its guardrails. They may replace the result."""

    may_be_answer = True

    def start(self, call: Call) -> ToolRequest:
        self.tool = call["func_tool"]
        self.description, self.runs_agent = self.tool.description, self.tool._is_agent_tool
        return content.request_of(call["tool_call"])

    def on_start(self) -> None:
        if self.runs_agent:
            self.operation.transfers("return_to_caller", getattr(self.tool._agent_instance, "name", None))

    def result(self, value: Any) -> Ending:
        to_text = partial(content.result_text, tool=self.tool, tool_call=self.call.get("tool_call"))
        return Ending.completed(value, to_text)


def is_direct(call: Call) -> bool:
    """Whether a tool is called by code, and not for the model's call under way."""
    outer, tool = FunctionCall.running(), call.instance._function_tool
    return tool is not None and (outer is None or outer.tool.name != tool.name)


class DirectCall(FunctionCall):
    """Reads `on_invoke_tool`. A tool that calls another passes its own context on, with its own call's id."""

    def start(self, call: Call) -> ToolRequest:
        self.tool, context = call.instance._function_tool, call["ctx"]
        self.description, self.runs_agent = self.tool.description, self.tool._is_agent_tool
        is_own = getattr(context, "tool_name", None) == self.tool.name
        return ToolRequest(context.tool_call_id if is_own else None, self.tool.name, call["input"] or "{}")

    def result(self, value: Any) -> Ending:
        return Ending.completed(value, content.result_text)


class McpCall(Layer):
    """Reads a server's `call_tool`. Only here is an error result told from any other."""

    def start(self, call: Call) -> ToolRequest:
        return ToolRequest(None, call["tool_name"], call["arguments"])

    def belongs_to(self, state: ToolCallState) -> bool:
        # The model may know the tool by a longer name, with the server's in it.
        origin = getattr(getattr(state.owner, "tool", None), "_tool_origin", None)
        return self.request.name == state.request.name or (origin is not None and origin.type == "mcp")

    def result(self, value: Any) -> Ending | None:
        if field(value, "is_error") or field(value, "isError"):
            return Ending.failed()
        # An override may have recovered from a failure.
        self.retry()
        return Ending.completed(value.content, content.blocks_text) if self.state.owner is self else None


class Action(Layer):
    """Reads a call of the computer, shell, patch or a custom tool. It may first ask for approval."""

    def start(self, call: Call) -> ToolRequest:
        planned, run = call.get("call") or call["action"], Run.running()
        tool = next(getattr(planned, name) for name in _TOOL_FIELDS if hasattr(planned, name))
        self.description = getattr(tool, "description", None)
        is_approved = run is not None and not run.turn.own_model_calls
        self.defers_span = bool(getattr(tool, "needs_approval", False)) and not is_approved  # type: ignore[misc]
        return content.request_of(planned.tool_call)

    def on_start(self) -> None:
        if self.defers_span:
            self.context = Context({**CURRENT.get(), _UNDECIDED: self})

    def result(self, value: Any) -> Ending | None:
        if value.type == "tool_approval_item":
            self.progress = Progress.PAUSED
            return None
        output = field(value.raw_item, "output")
        endings = [field(entry, "outcome") for entry in output] if isinstance(output, list) else []
        has_failed = any(field(end, "exit_code") or field(end, "type") == "timeout" for end in endings)
        if has_failed or field(value.raw_item, "status") == "failed":
            return Ending.failed()
        return Ending.completed("[Image]" if field(output, "image_url") else value.output)


class Handoff(Layer):
    """Reads the handoffs of one reply, of which only the first takes effect."""

    def start(self, call: Call) -> ToolRequest:
        first = call["run_handoffs"][0]
        self.description, self._run = first.handoff.tool_description, Run.running()
        return content.request_of(first.tool_call)

    def result(self, value: Any) -> Ending:
        if (target := getattr(value.next_step, "new_agent", None)) is None:
            return Ending.failed()
        self.operation.transfers("pass_control", target.name)
        if self._run is not None:
            self._run.next_agent = target
        done = (item for item in self.call["new_step_items"] if item.type == "handoff_output_item")
        return Ending.completed(next((item.raw_item["output"] for item in done), None))

    def on_end(self) -> None:
        super().on_end()
        if (run := self._run) is not None:
            for other in self.call["run_handoffs"][1:]:
                run.settle(
                    content.request_of(other.tool_call), Ending.denied(), other.handoff.tool_description
                )


def running_tool() -> Layer | None:
    """The reader of the call under way, whose span may be deferred."""
    action: Any = CURRENT.get().get(_UNDECIDED)
    return Layer.running() or (action if action and action.state.parent is current_operation() else None)


def note_error(call: Call) -> None:
    if reader := running_tool():
        reader.on_error(call["error"])


def note_timeout(call: Call) -> None:
    if reader := running_tool():
        reader.on_error(call.instance)
