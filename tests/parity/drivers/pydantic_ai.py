"""Pydantic AI and pydantic-graph."""

import base64
import contextlib
import dataclasses
import itertools

import pytest
from openai import AsyncAzureOpenAI, AsyncOpenAI
from pydantic_ai import (
    Agent,
    BinaryContent,
    DeferredToolRequests,
    DeferredToolResults,
    Embedder,
    ExternalToolset,
    FunctionToolset,
    ImageUrl,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ModelRetry,
    NativeOutput,
    PartDeltaEvent,
    PartStartEvent,
    RequestUsage,
    RunContext,
    RunUsage,
    TextPart,
    TextPartDelta,
    Tool,
    ToolApproved,
    UnexpectedModelBehavior,
    UsageLimitExceeded,
    UsageLimits,
    capabilities,
    exceptions,
)
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.embeddings.openai import OpenAIEmbeddingModel
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.ollama import OllamaModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.providers.alibaba import AlibabaProvider
from pydantic_ai.providers.azure import AzureProvider
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_graph import GraphBuilder, reduce_list_append

KEY = "unused"
_PROVIDERS = {"deepseek": DeepSeekProvider, "dashscope": AlibabaProvider, "ollama": OllamaProvider}


def _provider(url, provider, **options):
    if provider == "azure":
        client = AsyncAzureOpenAI(azure_endpoint=url, api_version="2024-10-21", api_key=KEY, **options)
        return AzureProvider(openai_client=client)
    client = AsyncOpenAI(base_url=f"{url}/v1" if provider == "ollama" else url, api_key=KEY, **options)
    return _PROVIDERS.get(provider, OpenAIProvider)(openai_client=client)


def model(url, name, *, provider="openai", stream=False, retries=0, timeout=20, context=None, **settings):
    options = {"max_retries": retries, "timeout": timeout}
    if provider == "gemini":
        pytest.importorskip("google.genai")
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(name, provider=GoogleProvider(api_key=KEY, base_url=url), settings=settings)
    if provider == "anthropic":
        client = pytest.importorskip("anthropic").AsyncAnthropic(base_url=url, api_key=KEY, **options)
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client), settings=settings)
    kind = {"responses": OpenAIResponsesModel, "ollama": OllamaModel}.get(provider, OpenAIChatModel)
    return kind(name, provider=_provider(url, provider, **options), settings=settings)


def subclassed_model(url, name):
    class Audited(OpenAIChatModel):
        async def request(self, *args, **kwargs):
            return await super().request(*args, **kwargs)

    return Audited(name, provider=_provider(url, "openai"))


def own_model(name, answer):
    class Canned(Model):
        model_name, system = name, None

        async def request(self, messages, model_settings, model_request_parameters):
            return ModelResponse([TextPart(answer)], usage=RequestUsage(input_tokens=5, output_tokens=2))

    return Canned()


async def call(chat_model, text, **settings):
    if "stop" in settings:
        settings["stop_sequences"] = settings.pop("stop")
    return (
        await model_request(chat_model, [ModelRequest.user_text_prompt(text)], model_settings=settings)
    ).text


async def call_streamed(chat_model, text):
    async with model_request_stream(chat_model, [ModelRequest.user_text_prompt(text)]) as events:
        async for event in events:
            if word := text_of(event):
                yield word


async def extract(chat_model, text, schema):
    shape = OutputObjectDefinition(schema.model_json_schema(), schema.__name__)
    parameters = ModelRequestParameters(output_mode="native", output_object=shape)
    question = [ModelRequest.user_text_prompt(text)]
    reply = await model_request(chat_model, question, model_request_parameters=parameters)
    return schema.model_validate_json(reply.text).model_dump()


class ReportFailures(capabilities.AbstractCapability):
    """A tool's exception goes to the model, as it does by default in the other frameworks."""

    async def on_tool_execute_error(self, ctx, *, call, tool_def, args, error):
        raise ModelRetry(f"Failed: {error}")


@dataclasses.dataclass
class Chat:
    """An agent, and what a program keeps between its runs."""

    agent: Agent
    options: dict
    remembers: bool
    history: list = dataclasses.field(default_factory=list)

    @property
    def name(self):
        return self.agent.name

    async def run(self, prompt=None, **more):
        result = await self.agent.run(prompt, message_history=self.history, **self.options, **more)
        if self.remembers:
            self.history = result.all_messages()
        return result.output


def _refuse_all(ctx, requests):
    return DeferredToolResults(approvals={request.tool_call_id: False for request in requests.approvals})


def _summarising(chat_model):
    async def summarise(history):
        if len(history) < 3:
            return history
        summary = await model_request(chat_model, [*history[:-1], ModelRequest.user_text_prompt("Sum up.")])
        return [ModelRequest.user_text_prompt(summary.text), history[-1]]

    return capabilities.ProcessHistory(summarise)


def agent(
    name,
    chat_model,
    *,
    system,
    description=None,
    tools=(),
    remote_tools=(),
    confirmed=(),
    external=(),
    forbidden=(),
    conversation=None,
    remembers=False,
    fallback=None,
    attempts=1,
    max_steps=None,
    compresses=False,
    output=None,
):
    layers, toolsets = [ReportFailures()], [*remote_tools]
    if forbidden:
        layers.append(capabilities.HandleDeferredToolCalls(_refuse_all))
    if compresses:
        layers.append(_summarising(chat_model))
    if external:
        toolsets.append(ExternalToolset([Tool(function).tool_def for function in external]))
    if spares := [*filter(None, [fallback]), *[chat_model] * (attempts - 1)]:
        chat_model = FallbackModel(chat_model, *spares)
    waits = bool(confirmed or external)
    made = Agent(
        chat_model,
        name=name,
        description=description,
        instructions=system,
        tools=[*tools, *(Tool(function, requires_approval=True) for function in (*confirmed, *forbidden))],
        toolsets=toolsets,
        capabilities=layers,
        output_type=[str, DeferredToolRequests] if waits else NativeOutput(output) if output else str,
        retries=3,
    )
    options = {
        "conversation_id": conversation,
        "usage_limits": max_steps and UsageLimits(request_limit=max_steps),
    }
    return Chat(made, options, remembers or waits)


async def ask(chat, text, *, png=None, image_url=None):
    images = [BinaryContent(base64.b64decode(png), media_type="image/png")] if png else []
    images += [ImageUrl(image_url, media_type="image/png")] if image_url else []
    # The other frameworks end such runs without an exception.
    with contextlib.suppress(UsageLimitExceeded, UnexpectedModelBehavior):
        return await chat.run([text, *images] if images else text)


async def ask_for(chat, text, schema):
    return (await chat.run(text)).model_dump()


async def stream(chat, text):
    if not isinstance(chat, Chat):
        words = []
        await chat.run(inputs=text, deps=words)
        for word in words:
            yield word
        return
    async with chat.agent.run_stream_events(text, **chat.options) as events:
        async for event in events:
            yield event


def text_of(item):
    if isinstance(item, PartStartEvent) and isinstance(item.part, TextPart):
        return item.part.content
    is_text = isinstance(item, PartDeltaEvent) and isinstance(item.delta, TextPartDelta)
    return item.delta.content_delta if is_text else ""


def failing_tool(text):
    if not hasattr(exceptions, "ToolFailed"):
        pytest.skip("this Pydantic AI has no error results")

    def weather(city: str):
        """Tell the weather in a city."""
        raise exceptions.ToolFailed(text)

    return weather


async def run_tool(function, arguments):
    toolset = FunctionToolset([function])
    ctx = RunContext(deps=None, model=own_model("none", ""), usage=RunUsage(), tool_call_id="by-hand")
    (tool,) = (await toolset.get_tools(ctx)).values()
    return await toolset.call_tool(function.__name__, arguments, ctx, tool)


def _first(requests):
    return [*requests.approvals, *requests.calls][0]


async def ask_until_paused(chat, text):
    return _first(await chat.run(text))


async def allow_until_paused(chat, request):
    return _first(await decide(chat, request, allow=True))


async def decide(chat, request, *, allow, arguments=None):
    verdict = ToolApproved(override_args=arguments) if arguments else allow
    return await chat.run(
        deferred_tool_results=DeferredToolResults(approvals={request.tool_call_id: verdict})
    )


async def supply_result(chat, request, text):
    return await chat.run(deferred_tool_results=DeferredToolResults(calls={request.tool_call_id: text}))


def restore(paused, fresh):
    fresh.history = ModelMessagesTypeAdapter.validate_json(ModelMessagesTypeAdapter.dump_json(paused.history))
    return fresh


def _step(builder, member):
    async def work(ctx):
        if not isinstance(member, Chat):
            return await member.run(inputs=ctx.inputs, deps=ctx.deps)
        if ctx.deps is None:
            return await ask(member, ctx.inputs)
        ctx.deps.extend(events := [event async for event in stream(member, ctx.inputs)])
        return events[-1].result.output

    return builder.step(work, node_id=member.name)


def relay(members, name):
    builder = GraphBuilder(name=name, input_type=str, output_type=str)
    steps = [_step(builder, member) for member in members]
    for before, after in itertools.pairwise([builder.start_node, *steps, builder.end_node]):
        builder.add_edge(before, after)
    return builder.build()


def fan_out(members, name):
    builder = GraphBuilder(name=name, input_type=str, output_type=list)
    first, *branches = [_step(builder, member) for member in members]
    join = builder.join(reduce_list_append, initial_factory=list)
    builder.add(
        builder.edge_from(builder.start_node).to(first),
        builder.edge_from(first).to(*branches),
        builder.edge_from(*branches).to(join),
        builder.edge_from(join).to(builder.end_node),
    )
    return builder.build()


async def run_team(team, text):
    return await team.run(inputs=text, infer_name=False)


def embedder(url, name, provider="openai"):
    return Embedder(OpenAIEmbeddingModel(name, provider=_provider(url, provider, max_retries=0)))


async def embed(embedding_model, texts):
    return (await embedding_model.embed_documents(texts, settings={"dimensions": 4})).embeddings


@contextlib.asynccontextmanager
async def mcp_tools(command):
    transports = pytest.importorskip("fastmcp.client.transports")
    from pydantic_ai.mcp import MCPToolset

    transport = transports.StdioTransport(command[0], command[1:], keep_alive=False)
    async with MCPToolset(transport, init_timeout=30) as toolset:
        yield [toolset]
