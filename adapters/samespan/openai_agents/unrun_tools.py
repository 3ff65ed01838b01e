"""Tool calls that never run: unknown ones, and those that a person or a guardrail refuses."""

from typing import Any

from samespan.openai_agents import content, errors
from samespan.openai_agents.runs import Run
from samespan.openai_agents.tools import running_tool
from samespan.providers.formats.chat_messages import field
from samespan_core.base.messages import ToolRequest
from samespan_core.hooks import Call, Ending, Observer


class UnknownTools(Observer):
    """Reads the matching of a reply's calls with tools. By default the first unknown one ends the run."""

    def on_result(self, result: Any) -> None:
        for unknown in getattr(result, "function_tools_not_found", ()):
            self._settle(unknown.tool_call, None)

    def on_error(self, error: BaseException) -> None:
        text = errors.text_of(error, "ModelBehaviorError")
        for item in self.call["response"].output if text.startswith("Tool ") else ():
            name = ".".join(filter(None, (field(item, "namespace"), field(item, "name"))))
            if text.startswith(f"Tool {name} not found in agent "):
                return self._settle(item, error)
        return None

    def _settle(self, item: Any, error: BaseException | None) -> None:
        if run := Run.running():
            run.settle(content.request_of(item), Ending(error=error, error_type="tool_not_found"))


class GuardrailRefusal(Observer):
    """Reads a tool's input guardrail, which may also run before a person is asked."""

    def on_result(self, result: Any) -> None:
        if result.behavior["type"] != "allow":
            _deny(content.request_of(self.call["data"].context.tool_call))


def note_rejection(call: Call) -> None:
    # Older versions do not always pass the call itself.
    item = call.get("tool_call") or getattr(call.get("existing_pending"), "raw_item", None)
    _deny(content.request_of(item) if item else ToolRequest(call["call_id"], call["tool_name"], None))


def _deny(request: ToolRequest) -> None:
    if reader := running_tool():
        reader.record(Ending.denied())
    # A module that is imported after instrumenting has another module's hook under its own.
    elif (run := Run.running()) and request.id not in run.refused_calls:
        run.refused_calls.add(request.id)
        tool = next((tool for tool in run.agent.tools if tool.name == request.name), None)
        run.settle(request, Ending.denied(), getattr(tool, "description", None))
