"""`AgentExecutor` of langchain-classic, which runs an agent without LangGraph."""

from typing import Any

from samespan.langchain import chains, messages, tools
from samespan.langchain.objects import is_a
from samespan_core.base.messages import ToolRequest
from samespan_core.hooks import Call, Ending, Observer, Progress

# The executor says only this when it reaches its limit.
_STOPPED = ("Agent stopped due to iteration limit or time limit.", "Agent stopped due to max iterations.")


class _ExecutorTurn(chains.ChainRun):
    is_workflow = False

    def on_item(self, item: Any) -> Progress | None:
        if (answer := messages.field(item, "output")) is None:
            return None
        if isinstance(answer, str) and answer in _STOPPED:
            self.operation.outcome = "limit"
        if self.operation.wants_content:
            self.operation.record_output(messages.run_output(messages.bare_result(answer)))
        return Progress.COMPLETE

    def on_result(self, result: Any) -> None:
        self.on_item(result)


class AgentAction(tools.RequestedTool):
    """A model's call on its way to the tool, which the executor does not tell the call's id."""

    def start(self, call: Call) -> ToolRequest:
        action = call["agent_action"]
        self.description = getattr(call["name_to_tool_map"].get(action.tool), "description", None)
        return ToolRequest(getattr(action, "tool_call_id", None), action.tool, action.tool_input)

    def result(self, value: Any) -> Ending | None:
        return Ending.not_found() if self.state.operation is None else None


def open_run(call: Call) -> Observer | None:
    if not is_a(call.instance, "AgentExecutor"):
        return chains.open_run(call)
    return _ExecutorTurn(call, messages.field(call["input"], "input") or call["input"], call["config"])
