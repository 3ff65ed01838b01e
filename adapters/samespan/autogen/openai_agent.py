"""The model call of autogen-ext's OpenAIAgent, which uses the Responses API with no model client."""

from collections.abc import Iterator
from typing import Any

from samespan.autogen import reading
from samespan.autogen.agents import Turn
from samespan.autogen.framework import AUTOGEN, AutoGenWatch, is_a
from samespan_core.base.messages import Message, Text
from samespan_core.hooks.old import Args, Kwargs, Watch
from samespan_core.operations import ModelCall, running


def open_call(responses: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    turn = running(Turn)
    if turn is None or not is_a(turn.source, "OpenAIAgent"):
        return None
    client = responses._client
    provider = "azure" if "Azure" in type(client).__name__ else "openai"
    call = ModelCall(AUTOGEN, kwargs.get("model"), provider=provider, url=client.base_url, parameters=kwargs)
    return _Call(call, kwargs)


class _Call(AutoGenWatch[ModelCall]):
    """The provider tap reads all but the content."""

    def __init__(self, call: ModelCall, request: Kwargs) -> None:
        super().__init__(call)
        self._request = request

    def on_start(self) -> None:
        given, tools = self._request.get("input"), self._request.get("tools") or ()
        if isinstance(given, list):
            self.operation.record_input(_messages(given), reading.definitions(tools))

    def on_result(self, result: Any) -> None:
        if self.operation.wants_content:
            self.operation.record_output([Message("assistant", getattr(result, "output_text", ""))])


def _messages(given: list[Any]) -> Iterator[Message]:
    for message in given:
        content = message["content"]
        if not isinstance(content, str):
            content = tuple(Text(part["text"]) for part in content if "text" in part)
        yield Message(message["role"], content)
