"""Traces the toy framework, without importing it."""

from typing import Any

from samespan.kit import (
    Adapter,
    AgentRun,
    Call,
    Ending,
    Hook,
    Message,
    ModelCall,
    Progress,
    Reader,
    Tokens,
    ToolReader,
    ToolRequest,
    ToolResponse,
)


def to_message(note: Any) -> Message:
    if note.role == "tool":
        return Message("tool", (ToolResponse(note.call_id, note.text),))
    if note.tool is not None:
        return Message(note.role, (ToolRequest(note.call_id, note.tool, note.arguments),))
    return Message(note.role, note.text)


class AgentTurn(Reader[AgentRun]):
    def start(self, call: Call) -> AgentRun:
        return AgentRun(call.framework, call.instance.name, conversation_id=call["chat_id"])

    def read_input(self, call: Call) -> None:
        self.operation.record_input([Message("user", call["question"])])

    def on_item(self, item: Any) -> Progress | None:
        # A consumer that stops at the answer has cancelled nothing.
        return Progress.FINAL if item.role == "assistant" and item.tool is None else None

    def on_result(self, result: Any) -> None:
        self.operation.record_output(map(to_message, [result]))


class Completion(Reader[ModelCall]):
    def start(self, call: Call) -> ModelCall:
        return ModelCall(call.framework, call.instance.name, provider="toy")

    def read_input(self, call: Call) -> None:
        self.operation.record_input(map(to_message, call["history"]))

    def on_result(self, result: Any) -> None:
        self.operation.response.tokens = Tokens(*result.tokens)
        self.operation.response.finish_reasons = ["stop" if result.tool is None else "tool_call"]
        self.operation.record_output(map(to_message, [result]))


class RequestedTool(ToolReader):
    """The agent knows the call's id, and whether there is such a tool."""

    layer = "requested"

    def start(self, call: Call) -> ToolRequest:
        note = call["request"]
        return ToolRequest(note.call_id, note.tool, note.arguments)

    def result(self, value: Any) -> Ending:
        is_known = self.request.name in self.call.instance.tools
        return Ending.completed(value) if is_known else Ending.not_found()


class RunningTool(ToolReader):
    """Only the tool sees the exception that the agent swallows. It also serves direct calls."""

    def start(self, call: Call) -> ToolRequest:
        self.description = call.instance.description
        return ToolRequest(None, call.instance.name, call["arguments"])


ADAPTER = Adapter(
    name="toy",
    requires=["toy>=1,<2"],
    hooks=[
        Hook("toy:Agent.stream", AgentTurn, subclasses=True),
        Hook("toy:Model.complete", Completion, subclasses=True),
        Hook("toy:Agent.act", RequestedTool),
        Hook("toy:Tool.run", RunningTool, subclasses=True),
    ],
)
