"""The model call of autogen-ext's OpenAIAgent, which uses the Responses API with no model client."""

from collections.abc import Iterator
from typing import Any

from samespan.autogen import messages
from samespan.autogen.agents import Turn
from samespan.autogen.classes import is_a
from samespan.autogen.errors import AutoGenReader
from samespan_core.base.messages import Message, Text
from samespan_core.hooks import Call
from samespan_core.operations import ModelCall


def is_in_turn(call: Call) -> bool:
    turn = Turn.running()
    return turn is not None and is_a(turn.call.instance, "OpenAIAgent")


class ResponsesCall(AutoGenReader[ModelCall]):
    """Reads the content of the call. The provider tap reads the rest."""

    def start(self, call: Call) -> ModelCall:
        client = call.instance._client
        provider = "azure" if "Azure" in type(client).__name__ else "openai"
        return ModelCall(
            call.framework, call.get("model"), provider=provider, url=client.base_url, parameters=call.kwargs
        )

    def read_input(self, call: Call) -> None:
        if isinstance(given := call.get("input"), list):
            self.operation.record_input(_history(given), messages.definitions(call.get("tools") or ()))

    def on_result(self, result: Any) -> None:
        if self.operation.wants_content:
            self.operation.record_output([Message("assistant", getattr(result, "output_text", ""))])


def _history(given: list[Any]) -> Iterator[Message]:
    for message in given:
        content = message["content"]
        if not isinstance(content, str):
            content = tuple(Text(part["text"]) for part in content if "text" in part)
        yield Message(message["role"], content)
