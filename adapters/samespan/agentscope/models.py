"""A call to a chat model, with the retries that the model makes by itself."""

import re
import sys
from functools import lru_cache
from typing import Any

from samespan.agentscope import content, selection
from samespan.agentscope.content import kind_of
from samespan.agentscope.framework import AGENTSCOPE
from samespan_core.base.messages import Message, ToolRequest, tool_definition
from samespan_core.hooks.old import Args, Kwargs, OperationWatch, Watch, argument
from samespan_core.operations import ModelCall, Tokens, running

_CACHE_COUNTED_APART = ("anthropic", "minimax")
_DROPS_REASONING = ("OpenAIChat", "OpenAIMultiAgent", "Ollama", "XAI")
_INVENTED_ID = re.compile(r"[0-9a-f]{32}")


class _Chat(OperationWatch[ModelCall]):
    follows_result = True
    forced_call: tuple[str, str] | None = None
    """The id and name of the tool call by which the model gave a structured answer."""

    def __init__(self, model: Any, messages: Any, tools: Any, keywords: Kwargs, json_output: bool) -> None:
        self.model, self._given, self.is_structured = model, (messages, tools), json_output
        self._turn = selection.current_turn()
        self._provider = _provider(model.__class__)
        super().__init__(
            ModelCall(
                AGENTSCOPE,
                getattr(model, "model", None),
                provider=self._provider,
                url=endpoint(model) if self._provider else None,
                parameters=_settings(model, keywords),
                json_output=json_output,
                source=self,
            )
        )

    def on_start(self) -> None:
        if self.operation.wants_content:
            self._record_input(*self._given)

    def sends(self, messages: Any, tools: Any) -> None:
        """An override, or the request for structured output, may have changed what the caller gave."""
        if messages is not self._given[0] or tools is not self._given[1]:
            self._given = messages, tools
            self._record_input(messages, tools)

    def _record_input(self, messages: Any, tools: Any) -> None:
        call, turn = self.operation, self._turn
        if isinstance(messages, list | tuple) and messages and kind_of(type(messages[0])) == "Msg":
            reader = turn.agent.name if turn is not None and call.parent is turn.operation else None
            reasoning = _sends_reasoning(getattr(self.model, "formatter", None))
            definitions = map(tool_definition, tools) if isinstance(tools, list | tuple) else ()
            call.record_input(content.history(messages, reader, reasoning), definitions)

    def on_item(self, item: Any) -> None:
        # A response is a dict, whose items are much quicker to read than its attributes.
        if not isinstance(item, dict) or not item.get("is_last"):
            self.operation.saw_chunk()
        elif not self.operation.ended:
            # The consumer need not ask for more, and the call is over.
            self.operation.streamed = True
            self.on_result(item)
            self.operation.end()

    def on_result(self, result: Any) -> None:
        call, kind = self.operation, kind_of(type(result))
        if kind not in ("ChatResponse", "StructuredResponse"):
            return
        fields = result if isinstance(result, dict) else vars(result)
        if not self.is_structured or call.response.tokens is None:
            call.response.tokens = self.tokens(fields.get("usage"))
        if call.wire is None and not _may_be_invented(fields.get("id")):
            call.response.id = fields["id"]
        blocks, ending = fields["content"], fields.get("finished_reason")
        if kind == "StructuredResponse" and self.forced_call:
            requests = [self.forced_call[0]]
            output = iter([Message("assistant", (ToolRequest(*self.forced_call, blocks),))])
        elif kind == "StructuredResponse":
            requests, output = [], content.structured_answer(blocks)
        else:
            requests, output = [b.id for b in blocks if b.type == "tool_call"], content.answer(blocks)
        if self._turn is not None and call.parent is self._turn.operation:
            # In 2.0.4 the attribute is always the class's default, so the agent takes the call for complete.
            self._turn.missed_cancellation = ending == "interrupted" != result.finished_reason
        if ending == "interrupted":
            call.outcome = "cancelled"
            if self._turn is not None:
                # The model had not finished asking for these.
                self._turn.settled_calls.update(requests)
        else:
            call.response.called_tools = bool(requests)
            call.record_output(output)

    def tokens(self, usage: Any) -> Tokens | None:
        if not isinstance(usage, dict):
            return None
        sent = usage.get("input_tokens")
        read, written = usage.get("cache_input_tokens"), usage.get("cache_creation_input_tokens")
        if sent is not None and self._provider in _CACHE_COUNTED_APART:
            sent += (read or 0) + (written or 0)
        return Tokens(sent, usage.get("output_tokens"), read, written)


class _StructuredAttempt(Watch):
    follows_result = True

    def __init__(self, chat: _Chat) -> None:
        self._chat, chat.forced_call = chat, None
        self._spent_before = chat.operation.response.tokens

    def on_item(self, item: Any) -> None:
        chat = self._chat
        if kind_of(type(item)) != "ChatResponse":
            return
        if chat.forced_call is None:
            calls = ((block.id, block.name) for block in item.content if block.type == "tool_call")
            chat.forced_call = next(calls, None)
        # The result has only the last attempt's usage.
        if (tokens := chat.tokens(item.get("usage"))) and (tokens := tokens.checked()):
            chat.operation.response.tokens = tokens.plus(self._spent_before)

    def on_result(self, result: Any) -> None:
        self.on_item(result)


def open_chat(model: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if not selection.covers_here() or _running_chat(model) is not None:
        return None
    return _Chat(
        model, argument(args, kwargs, 0, "messages"), argument(args, kwargs, 1, "tools"), kwargs, False
    )


def open_structured(model: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if not selection.covers_here() or _running_chat(model) is not None:
        return None
    return _Chat(model, argument(args, kwargs, 0, "messages"), None, kwargs, True)


def open_attempt(model: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    chat = _running_chat(model)
    if chat is None:
        return None
    if chat.operation.wants_content:
        tools = _offered(model, argument(args, kwargs, 2, "tools"), argument(args, kwargs, 3, "tool_choice"))
        chat.sends(argument(args, kwargs, 1, "messages"), tools)
    return _StructuredAttempt(chat) if chat.is_structured else None


def endpoint(model: Any) -> object:
    fields = getattr(getattr(model, "credential", None), "__dict__", {})
    return fields.get("base_url") or fields.get("host") or fields.get("api_host")


def _running_chat(model: Any) -> _Chat | None:
    chat = call.source if (call := running(ModelCall)) else None
    return chat if isinstance(chat, _Chat) and chat.model is model else None


@lru_cache(maxsize=256)
def _provider(model_class: type) -> str | None:
    kind = getattr(model_class, "type", None)
    return kind.removesuffix("_chat").removesuffix("_response") if isinstance(kind, str) else None


def _offered(model: Any, tools: Any, choice: Any) -> Any:
    """A choice that names tools hides the others, in every bundled model but that of OpenAI's Responses."""
    allowed = getattr(choice, "tools", None)
    if not (allowed and tools) or kind_of(type(model)) in ("ChatModelBase", "OpenAIResponseModel"):
        return tools
    return [tool for tool in tools if tool_definition(tool).name in allowed]


def _sends_reasoning(formatter: Any) -> bool:
    """Whether the model is shown its earlier reasoning."""
    kind = kind_of(type(formatter))
    if kind == "DashScopeChatFormatter":
        return bool(formatter.supports_thinking_input)
    return not kind.startswith(_DROPS_REASONING)


def _settings(model: Any, keywords: Kwargs) -> Kwargs:
    own = getattr(getattr(model, "parameters", None), "__dict__", {})
    if own.get("reasoning_effort") and own.get("thinking_enable") is False:
        return {**own, "reasoning_effort": None, **keywords}
    return {**own, **keywords}


def _may_be_invented(response_id: object) -> bool:
    """A response that was given no id makes one up, with a factory that the program can replace."""
    if not isinstance(response_id, str) or _INVENTED_ID.fullmatch(response_id):
        return True
    factory = getattr(sys.modules.get("agentscope._utils._common"), "_id_factory", None)
    return getattr(factory, "__module__", None) != "agentscope._utils._common"
