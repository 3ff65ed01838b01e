import functools
from typing import ClassVar

from autogen_agentchat.agents import AssistantAgent
from autogen_core import FunctionCall
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_core.models import (
    AssistantMessage,
    ChatCompletionClient,
    CreateResult,
    RequestUsage,
    UserMessage,
)
from autogen_core.tools import FunctionTool

from benchmarks.overhead import workload
from benchmarks.overhead.workload import SYSTEM, USAGE, find_order, sentence
from examples.scripted_model import NAME


def _result(content, reason):
    usage = RequestUsage(USAGE.input, USAGE.output)
    return CreateResult(finish_reason=reason, content=content, usage=usage, cached=False)


class Model(ChatCompletionClient):
    _create_args: ClassVar = {"model": "m", "temperature": 0.2}
    model_info: ClassVar = {
        "vision": True,
        "function_calling": True,
        "json_output": False,
        "structured_output": False,
        "family": "unknown",
    }
    capabilities = close = actual_usage = total_usage = count_tokens = remaining_tokens = None

    async def create(self, messages, **kwargs):
        reply = workload.reply(to_question=isinstance(messages[-1], UserMessage))
        calls = [FunctionCall(call.id, call.json, call.name) for call in reply.calls]
        return _result(calls, "function_calls") if calls else _result(reply.text, "stop")

    async def create_stream(self, messages, **kwargs):
        for piece in workload.stream.pieces():
            yield piece
        yield _result("word " * workload.stream.chunks, "stop")


_MODEL, _TOOL = Model(), FunctionTool(find_order, find_order.__doc__)


@functools.cache
def _openai_model(url):
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    return OpenAIChatCompletionClient(
        model=NAME, base_url=url, api_key="unused", model_info=Model.model_info, temperature=0.2
    )


def _agent(history, model, stream):
    earlier = [
        UserMessage(content=text, source="user")
        if role == "user"
        else AssistantMessage(content=text, source="support")
        for role, text in history
    ]
    return AssistantAgent(
        "support",
        model,
        tools=[_TOOL],
        system_message=SYSTEM,
        max_tool_iterations=10,
        model_context=UnboundedChatCompletionContext(earlier),
        model_client_stream=stream,
    )


def prepare(history, url=None):
    agent, question = _agent(history, _openai_model(url) if url else _MODEL, False), sentence()
    return lambda: agent.run(task=question)


def prepare_stream():
    agent, question = _agent([], _MODEL, True), sentence()
    return lambda: agent.run_stream(task=question)
