"""AutoGen."""

import asyncio
import contextlib
import inspect
import json

import pytest
from autogen_agentchat import teams
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.base import Handoff
from autogen_agentchat.messages import ModelClientStreamingChunkEvent, MultiModalMessage
from autogen_agentchat.tools import AgentTool
from autogen_core import CancellationToken, Image
from autogen_core.memory import ListMemory, MemoryContent
from autogen_core.models import CreateResult, RequestUsage, UserMessage
from autogen_core.tools import FunctionTool, StaticWorkbench, TextResultContent, ToolResult
from autogen_ext.models.cache import ChatCompletionCache
from autogen_ext.models.openai import AzureOpenAIChatCompletionClient, OpenAIChatCompletionClient
from autogen_ext.models.replay import ReplayChatCompletionClient

KEY = "unused"
ABILITIES = {
    "family": "unknown",
    **dict.fromkeys(("vision", "function_calling", "json_output", "structured_output"), True),
}


def model(url, name, *, provider="openai", stream=False, retries=0, timeout=20, context=None, **settings):
    client = _client(
        url, provider, stream, retries, timeout, {"model": name, "model_info": ABILITIES}, settings
    )
    # Here it is the agent that decides to stream.
    client.wants_stream = stream
    return client


def _client(url, provider, stream, retries, timeout, identity, settings):
    if provider == "ollama":
        pytest.importorskip("ollama")
        from autogen_ext.models.ollama import OllamaChatCompletionClient

        options = {"num_predict" if key == "max_tokens" else key: value for key, value in settings.items()}
        return OllamaChatCompletionClient(host=url, options=options, **identity)
    settings |= {"api_key": KEY, "max_retries": retries, "timeout": timeout, **identity}
    if provider == "anthropic":
        sdk = pytest.importorskip("anthropic")
        if "temperature" not in inspect.signature(sdk.resources.AsyncMessages.create).parameters:
            pytest.skip(f"AutoGen always sends a temperature, which anthropic {sdk.__version__} refuses")
        from autogen_ext.models.anthropic import AnthropicChatCompletionClient

        return AnthropicChatCompletionClient(base_url=url, **settings)
    if stream:
        settings["stream_options"] = {"include_usage": True}
    if provider == "azure":
        return AzureOpenAIChatCompletionClient(azure_endpoint=url, api_version="2024-10-21", **settings)
    return OpenAIChatCompletionClient(base_url=url, **settings)


def subclassed_model(url, name):
    class Audited(OpenAIChatCompletionClient):
        async def create(self, *args, **kwargs):
            return await super().create(*args, **kwargs)

    return Audited(model=name, base_url=url, api_key=KEY, model_info=ABILITIES)


def own_model(name, answer):
    # The replay client stands in for the seven other abstract methods.
    class Canned(ReplayChatCompletionClient):
        model = name

        async def create(self, messages, **kwargs):
            usage = RequestUsage(prompt_tokens=5, completion_tokens=2)
            return CreateResult(content=answer, finish_reason="unknown", usage=usage, cached=False)

    return Canned([])


def cached(chat_model):
    return ChatCompletionCache(chat_model)


def _user(text):
    return [UserMessage(content=text, source="user")]


async def call(chat_model, text, **settings):
    return (await chat_model.create(_user(text), extra_create_args=settings)).content


async def call_streamed(chat_model, text):
    async for item in chat_model.create_stream(_user(text)):
        if isinstance(item, str):
            yield item


async def extract(chat_model, text, schema):
    return json.loads((await chat_model.create(_user(text), json_output=schema)).content)


def agent(
    name,
    chat_model,
    *,
    system,
    tools=(),
    remote_tools=None,
    remembers=False,
    max_steps=10,
    output=None,
    hands_to=None,
    **about,
):
    if tools and isinstance(tools[0], StaticWorkbench):
        remote_tools, tools = tools[0], ()
    handoffs = hands_to and [
        Handoff(
            target=hands_to,
            description=f"Pass the conversation to {hands_to}.",
            message=f"Passed to {hands_to}.",
        )
    ]
    return AssistantAgent(
        name,
        chat_model,
        system_message=system,
        tools=list(tools) or None,
        workbench=remote_tools,
        handoffs=handoffs,
        max_tool_iterations=max_steps,
        output_content_type=output,
        reflect_on_tool_use=False,
        model_client_stream=getattr(chat_model, "wants_stream", False),
        **about,
    )


async def ask(agent, text, *, png=None):
    task = MultiModalMessage(source="user", content=[text, Image.from_base64(png)]) if png else text
    return (await agent.run(task=task)).messages[-1].to_text()


async def ask_for(agent, text, schema):
    return (await agent.run(task=text)).messages[-1].content.model_dump()


def stream(agent, text):
    return agent.run_stream(task=text)


def text_of(item):
    return item.content if isinstance(item, ModelClientStreamingChunkEvent) else ""


def _function_tool(function):
    return FunctionTool(function, description=function.__doc__)


def failing_tool(text):
    """Only a workbench can return an error without raising."""

    def weather(city: str) -> str:
        """Tell the weather in a city."""

    class Closed(StaticWorkbench):
        async def call_tool(self, name, arguments=None, cancellation_token=None, call_id=None):
            return ToolResult(name=name, result=[TextResultContent(content=text)], is_error=True)

    return Closed([_function_tool(weather)])


async def run_tool(function, arguments):
    return await _function_tool(function).run_json(arguments, CancellationToken(), call_id="by-hand")


def relay(members, name):
    return teams.RoundRobinGroupChat(members, name=name, max_turns=len(members))


def fan_out(members, name):
    builder = teams.DiGraphBuilder()
    for member in members:
        builder.add_node(member)
    for branch in members[1:]:
        builder.add_edge(members[0], branch)
    return teams.GraphFlow(members, builder.build(), name=name)


def swarm(members, name):
    return teams.Swarm(members, name=name, max_turns=len(members))


async def run_team(team, text):
    """Only its token stops a team: a cancelled task waits for the members to finish."""
    token = CancellationToken()
    run = asyncio.create_task(team.run(task=text, cancellation_token=token))
    try:
        return (await asyncio.shield(run)).messages[-1].to_text()
    except asyncio.CancelledError:
        token.cancel()
        await asyncio.wait([run])
        raise


def task_for(name, text):
    """The tool and the arguments with which a model gives a member a task."""
    return name, {"task": text}


async def delegate(make_leader, member, text):
    await ask(make_leader(tools=[AgentTool(member)]), text)


memory = ListMemory


async def remember(notes, text):
    await notes.add(MemoryContent(content=text, mime_type="text/plain"))


async def recall(notes, query):
    return [found.content for found in (await notes.query(query)).results]


@contextlib.asynccontextmanager
async def mcp_tools(command):
    mcp = pytest.importorskip("autogen_ext.tools.mcp", reason="AutoGen needs mcp<2", exc_type=ImportError)
    parameters = mcp.StdioServerParams(command=command[0], args=command[1:], read_timeout_seconds=30)
    async with mcp.McpWorkbench(parameters) as workbench:
        yield workbench
