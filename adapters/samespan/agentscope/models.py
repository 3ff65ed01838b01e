"""A call to a chat model, with the retries that the model makes by itself."""

import re
import sys
from typing import Any

from samespan.agentscope import content, selection
from samespan.agentscope.framework import class_name
from samespan_core.base.messages import Message, ToolRequest, tool_definition
from samespan_core.hooks import Call, Observer, Progress, Reader
from samespan_core.operations import ModelCall, Tokens

_CACHE_COUNTED_APART = ("anthropic", "minimax")
_DROPS_REASONING = ("OpenAIChat", "OpenAIMultiAgent", "Ollama", "XAI")
_INVENTED_ID = re.compile(r"[0-9a-f]{32}")


class Chat(Reader[ModelCall]):
    """A call for a reply, or for structured output."""

    follows_result = True
    forced_call: tuple[str, str] | None = None
    """The id and name of the tool call by which the model gave a structured answer."""
    _given: tuple[Any, Any] = (None, None)

    def start(self, call: Call) -> ModelCall:
        model, kind = call.instance, getattr(call.instance.__class__, "type", None)
        self.is_structured, self._turn = call.site.method != "__call__", selection.current_turn()
        self._provider = (
            kind.removesuffix("_chat").removesuffix("_response") if isinstance(kind, str) else None
        )
        return ModelCall(
            call.framework,
            getattr(model, "model", None),
            provider=self._provider,
            url=endpoint(model) if self._provider else None,
            parameters=_settings(model, call.kwargs),
            json_output=self.is_structured,
        )

    def read_input(self, call: Call) -> None:
        self.record_input(call["messages"], None if self.is_structured else call["tools"])

    def has_recorded(self, messages: Any, tools: Any) -> bool:
        return messages is self._given[0] and tools is self._given[1]

    def record_input(self, messages: Any, tools: Any) -> None:
        """Record what is sent. An override, or the request for structured output, may change it later."""
        if self.has_recorded(messages, tools):
            return
        self._given = messages, tools
        call, turn = self.operation, self._turn
        if isinstance(messages, list | tuple) and messages and class_name(messages[0]) == "Msg":
            reader = turn.agent.name if turn is not None and call.parent is turn.operation else None
            reasoning = _sends_reasoning(getattr(self.call.instance, "formatter", None))
            definitions = map(tool_definition, tools) if isinstance(tools, list | tuple) else ()
            call.record_input(content.history(messages, reader, reasoning), definitions)

    def on_item(self, item: Any) -> Progress | None:
        # A response is a dict, whose items are much quicker to read than its attributes and methods.
        if isinstance(item, dict) and dict.get(item, "is_last"):
            self.operation.streamed = True
            return Progress.FINAL
        if not self.operation.wire_chunk_times:
            self.operation.saw_chunk()
        return None

    def on_result(self, result: Any) -> None:
        call, kind = self.operation, class_name(result)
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
                self._turn.seen_calls.update(requests)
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


class _StructuredAttempt(Observer):
    """One request for structured output."""

    follows_result = True

    def __init__(self, call: Call, chat: Chat) -> None:
        super().__init__(call)
        self._chat, chat.forced_call = chat, None
        self._spent_before = chat.operation.response.tokens

    def on_item(self, item: Any) -> None:
        chat = self._chat
        if class_name(item) != "ChatResponse":
            return
        if chat.forced_call is None:
            calls = ((block.id, block.name) for block in item.content if block.type == "tool_call")
            chat.forced_call = next(calls, None)
        # The result has only the last attempt's usage.
        if (tokens := chat.tokens(item.get("usage"))) and (tokens := tokens.checked()):
            chat.operation.response.tokens = tokens.plus(self._spent_before)

    def on_result(self, result: Any) -> None:
        self.on_item(result)


def needs_attempt(call: Call) -> bool:
    """Whether a single request can add anything to its model call's span."""
    chat = Chat.running(call.instance)
    if chat is None or chat.is_structured:
        return chat is not None
    return chat.operation.wants_content and not (
        call["tool_choice"] is None and chat.has_recorded(call["messages"], call["tools"])
    )


def read_attempt(call: Call) -> Observer | None:
    if (chat := Chat.running(call.instance)) is None:
        return None
    if chat.operation.wants_content:
        chat.record_input(call["messages"], _offered(call.instance, call["tools"], call["tool_choice"]))
    return _StructuredAttempt(call, chat) if chat.is_structured else None


def endpoint(model: Any) -> object:
    fields = getattr(getattr(model, "credential", None), "__dict__", {})
    return fields.get("base_url") or fields.get("host") or fields.get("api_host")


def _offered(model: Any, tools: Any, choice: Any) -> Any:
    """The tools that are sent. A choice hides the others, in every bundled model but OpenAI's Responses."""
    allowed = getattr(choice, "tools", None)
    if not (allowed and tools) or class_name(model) in ("ChatModelBase", "OpenAIResponseModel"):
        return tools
    return [tool for tool in tools if tool_definition(tool).name in allowed]


def _sends_reasoning(formatter: Any) -> bool:
    """Whether the model is shown its earlier reasoning."""
    kind = class_name(formatter)
    if kind == "DashScopeChatFormatter":
        return bool(formatter.supports_thinking_input)
    return not kind.startswith(_DROPS_REASONING)


def _settings(model: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    own = getattr(getattr(model, "parameters", None), "__dict__", {})
    if own.get("reasoning_effort") and own.get("thinking_enable") is False:
        return {**own, "reasoning_effort": None, **keywords}
    return {**own, **keywords}


def _may_be_invented(response_id: object) -> bool:
    """Whether AgentScope may have made the id up, with a factory that the program can replace."""
    if not isinstance(response_id, str) or _INVENTED_ID.fullmatch(response_id):
        return True
    factory = getattr(sys.modules.get("agentscope._utils._common"), "_id_factory", None)
    return getattr(factory, "__module__", None) != "agentscope._utils._common"
