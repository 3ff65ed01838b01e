"""Tool calls that the agent does not run: refused, faulty, interrupted or run elsewhere."""

import json
from typing import Any

from samespan.agentscope import endings, selection, state, toolkits, tools
from samespan.agentscope.framework import class_name
from samespan.agentscope.workflows import TEAM_TOOL
from samespan_core.hooks import Call, Ending, Observer, ToolCalls


def record_refusal(call: Call) -> None:
    ending = Ending.denied() if call["state"] == "denied" else endings.of_complaint(call["message"])
    _settle(call, call["tool_call"], ending)


def record_interruption(call: Call) -> None:
    if (turn := selection.current_turn()) is not None:
        for block in state.unfinished_calls(call.instance):
            if block.id not in turn.seen_calls:
                _settle(call, block, Ending.cancelled())


def brings_results(call: Call) -> bool:
    return bool(getattr(call["event"], "execution_results", None)) and selection.is_traced(call)


class ExternalResults(Observer):
    """The results of calls that ran elsewhere. One counts once the agent has accepted it."""

    def on_start(self) -> None:
        self._results = {result.id: result for result in self.call["event"].execution_results}

    def on_item(self, item: Any) -> None:
        if class_name(item) == "ToolResultEndEvent":
            for block in state.unfinished_calls(self.call.instance):
                if block.id == item.tool_call_id:
                    result = self._results[block.id]
                    _settle(self.call, block, endings.of_result(result.state, result.output))


def _settle(call: Call, block: Any, ending: Ending) -> None:
    agent, was_sent = call.instance, block.state == "submitted"
    ToolCalls.settle(
        call.framework,
        tools.take_request(block),
        ending,
        description=toolkits.description(agent.toolkit, block.name),
        start_time=state.time_sent(agent, block.id) if was_sent else None,
        transfer=("return_to_caller", _member(block.input)) if was_sent and block.name == TEAM_TOOL else None,
    )


def _member(arguments: str) -> str | None:
    try:
        return str(json.loads(arguments)["member"])
    except (ValueError, LookupError, TypeError):
        # AgentScope repairs malformed JSON for its own use, and keeps the text as the model wrote it.
        return None
