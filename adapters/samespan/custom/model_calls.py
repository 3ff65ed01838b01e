"""`model_call()`: a model span around a call that no adapter sees."""

from collections.abc import Iterable, Iterator, Mapping
from types import TracebackType
from typing import Any, Self

from samespan import providers
from samespan.providers import requested_calls
from samespan.providers.formats import chat_messages
from samespan_core.base.framework import CUSTOM
from samespan_core.base.guard import report
from samespan_core.base.messages import tool_definition
from samespan_core.context.current import CURRENT
from samespan_core.hooks.wrappers import is_active
from samespan_core.operations import ModelCall, Tokens, current_operation


class RecordedCall:
    """What `model_call()` gives. Use it for one `with` or `async with` block."""

    def __init__(self, model: str | None, provider: str | None) -> None:
        self._model, self._provider = model, provider
        self._call: ModelCall | None = None

    def record(
        self,
        *,
        input: object = None,
        output: object = None,
        tools: Iterable[Mapping[str, Any]] | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        finish_reason: str | None = None,
    ) -> None:
        """Say what is known so far; call it as often as you like.

        Args:
            input, output: A string, or messages in OpenAI's or Anthropic's format. The output may
                also be a whole chat completion.
            tools: The tool definitions that the model was given.
            input_tokens, output_tokens: With cached tokens and with reasoning.
            finish_reason: In the provider's words.
        """
        if (call := self._call) is None:
            return
        try:
            response = call.response
            call.record_input(chat_messages.read(input, "user"), map(tool_definition, _if_reusable(tools)))
            if output is not None:
                call.record_output(chat_messages.read(output, "assistant"))
                requests = list(chat_messages.tool_requests(output))
                response.called_tools = bool(requests)
                requested_calls.remember(call, requests)
            if input_tokens is not None:
                response.tokens = (response.tokens or Tokens())._replace(input=input_tokens)
            if output_tokens is not None:
                response.tokens = (response.tokens or Tokens())._replace(output=output_tokens)
            if finish_reason is not None:
                response.finish_reasons = (finish_reason,)
        except Exception as failure:
            report(failure)

    def __enter__(self) -> Self:
        try:
            if is_active():
                providers.TAP.hold("custom")
                call = ModelCall(CUSTOM, self._model, provider=self._provider)
                call.trusts_response = True
                self._call, self._outer = call, CURRENT.get()
                CURRENT.set(call.context)
        except Exception as failure:
            report(failure)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        call, self._call = self._call, None
        if call is not None:
            # No token: each step of a generator, and its clean-up, may run in another thread or task.
            current = current_operation()
            while current is not call and isinstance(current, ModelCall):
                current = current.parent
            if current is call:
                CURRENT.set(self._outer)
            if error is not None:
                call.fail(error)
            call.end()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, traceback)


def model_call(model: str | None, provider: str | None = None) -> RecordedCall:
    """A `with` or `async with` block for one model call, which gives an object with `record()`.

    If the block uses the OpenAI, Anthropic, Ollama or Google GenAI SDK, then the settings, server, tokens
    and finish reason are read from it, and only the content is left to `record()`.
    """
    return RecordedCall(model, provider)


def _if_reusable(tools: Iterable[Any] | None) -> Iterable[Any]:
    """Reading an iterator would use it up for the program. The SDKs' `omit` stands for none."""
    return tools if isinstance(tools, Iterable) and not isinstance(tools, Iterator) else ()
