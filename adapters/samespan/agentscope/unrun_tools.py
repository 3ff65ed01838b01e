"""Tool calls that the agent does not run: refused, faulty, interrupted or run elsewhere."""

import json
from typing import Any

from samespan.agentscope import selection, state, toolkits
from samespan.agentscope.content import kind_of
from samespan.agentscope.framework import AGENTSCOPE
from samespan.agentscope.tools import record_ending
from samespan.agentscope.workflows import TEAM_TOOL
from samespan_core.hooks.old import Args, Kwargs, Watch, argument
from samespan_core.operations import ToolCall


def see_refusal(agent: Any, args: Args, kwargs: Kwargs) -> None:
    if selection.covers_here():
        request, complaint = argument(args, kwargs, 0, "tool_call"), argument(args, kwargs, 1, "message")
        if argument(args, kwargs, 2, "state") == "denied":
            _report(agent, request, "denied")
        else:
            _report(agent, request, "error", fault=toolkits.fault(complaint))


def see_interruption(agent: Any, args: Args, kwargs: Kwargs) -> None:
    if (turn := selection.current_turn()) is not None:
        for request in state.unfinished_calls(agent):
            if request.id not in turn.settled_calls:
                _report(agent, request, "interrupted")


class _ExternalResults(Watch):
    """A result counts once the agent has accepted it."""

    def __init__(self, agent: Any, results: Any) -> None:
        self._agent, self._results = agent, {result.id: result for result in results}

    def on_item(self, item: Any) -> None:
        if kind_of(type(item)) == "ToolResultEndEvent":
            for request in state.unfinished_calls(self._agent):
                if request.id == item.tool_call_id:
                    result = self._results[request.id]
                    _report(self._agent, request, result.state, result.output)


def open_external_results(agent: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    results = getattr(argument(args, kwargs, 0, "event"), "execution_results", None)
    return _ExternalResults(agent, results) if results and selection.covers_here() else None


def _report(agent: Any, request: Any, result_state: str, output: Any = "", fault: str | None = None) -> None:
    was_sent = request.state == "submitted"
    call = ToolCall(
        AGENTSCOPE,
        request.name,
        call_id=request.id,
        description=toolkits.description(agent.toolkit, request.name),
        start_time=state.time_sent(agent, request.id) if was_sent else None,
    )
    try:
        call.record_arguments(request.input)
        record_ending(call, result_state, output)
        call.error_type = fault or call.error_type
        if was_sent and request.name == TEAM_TOOL:
            call.transfers("return_to_caller", _member(request.input))
    finally:
        call.end()


def _member(arguments: str) -> str | None:
    try:
        return str(json.loads(arguments)["member"])
    except (ValueError, LookupError, TypeError):
        # AgentScope repairs malformed JSON for its own use, and keeps the text as the model wrote it.
        return None
