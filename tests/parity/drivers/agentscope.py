"""AgentScope."""

import contextlib
import inspect
import json
from importlib.metadata import version

import agentscope.agent
import pytest
from agentscope import credential, embedding, event, mcp, rag
from agentscope import model as models
from agentscope.agent import Agent, ContextConfig, ModelConfig, ReActConfig
from agentscope.formatter import OpenAIChatFormatter
from agentscope.message import (
    Base64Source,
    DataBlock,
    TextBlock,
    ToolCallBlock,
    ToolResultBlock,
    ToolResultState,
    URLSource,
    UserMsg,
)
from agentscope.permission import PermissionBehavior, PermissionDecision
from agentscope.state import AgentState
from agentscope.tool import FunctionTool, ToolChunk, Toolkit

KEY = "unused"
_OPENAI_SDK = {
    "openai": (models.OpenAIChatModel, credential.OpenAICredential),
    "responses": (models.OpenAIResponseModel, credential.OpenAICredential),
    "deepseek": (models.DeepSeekChatModel, credential.DeepSeekCredential),
    "dashscope": (models.DashScopeChatModel, credential.DashScopeCredential),
}


def _requires(present, feature):
    if not present:
        pytest.skip(f"AgentScope {version('agentscope')} has no {feature}")


def model(url, name, *, provider="openai", stream=False, retries=0, timeout=20, context=10**8, **settings):
    client = {"max_retries": retries, "timeout": timeout}
    if provider == "ollama":
        pytest.importorskip("ollama")
        kind, login, client = models.OllamaChatModel, credential.OllamaCredential(host=url), {}
    elif provider == "gemini":
        pytest.importorskip("google.genai")
        kind, login = models.GeminiChatModel, credential.GeminiCredential(api_key=KEY)
        client = {"http_options": {"base_url": url}}
    elif provider == "anthropic":
        kind, login = models.AnthropicChatModel, credential.AnthropicCredential(api_key=KEY, base_url=url)
    else:
        kind, login = _OPENAI_SDK[provider][0], _OPENAI_SDK[provider][1](api_key=KEY, base_url=url)
    parameters = kind.Parameters(**settings)
    return kind(login, name, parameters, stream, max_retries=0, context_size=context, client_kwargs=client)


def subclassed_model(url, name):
    class Audited(models.OpenAIChatModel):
        async def __call__(self, *args, **kwargs):
            return await super().__call__(*args, **kwargs)

    return Audited(credential.OpenAICredential(api_key=KEY, base_url=url), name, stream=False)


def own_model(name, answer):
    class Canned(models.ChatModelBase):
        formatter = OpenAIChatFormatter()

        async def _call_api(self, model_name, messages, tools=None, tool_choice=None, **kwargs):
            usage = models.ChatUsage(input_tokens=5, output_tokens=2, time=0)
            return models.ChatResponse(content=[TextBlock(text=answer)], is_last=True, usage=usage)

    login = credential.OpenAICredential(api_key=KEY)
    return Canned(login, name, models.ChatModelBase.Parameters(), stream=False)


async def call(chat_model, text, **settings):
    return (await chat_model([UserMsg("user", text)], **settings)).content[-1].text


async def call_streamed(chat_model, text):
    async for response in await chat_model([UserMsg("user", text)]):
        if not response.is_last:
            yield response.content[-1].text


async def extract(chat_model, text, schema):
    return (await chat_model.generate_structured_output([UserMsg("user", text)], schema)).content


class _Tool(FunctionTool):
    """`FunctionTool(permission=...)` in a form that 2.0.4 has too."""

    def __init__(self, function, behavior=PermissionBehavior.ALLOW, external=False):
        super().__init__(function)
        self.behavior, self.is_external_tool = behavior, external

    async def check_permissions(self, *args, **kwargs):
        return PermissionDecision(behavior=self.behavior, message="as configured")


def agent(
    name,
    chat_model,
    *,
    system,
    tools=(),
    remote_tools=None,
    confirmed=(),
    external=(),
    forbidden=(),
    conversation=None,
    remembers=False,
    fallback=None,
    attempts=1,
    max_steps=10,
    compresses=False,
    output=None,
):
    toolkit = Toolkit(
        [
            *(_Tool(tool) for tool in tools),
            *(_Tool(tool, PermissionBehavior.ASK) for tool in confirmed),
            *(_Tool(tool, PermissionBehavior.DENY) for tool in forbidden),
            *(_Tool(tool, external=True) for tool in external),
        ],
        mcps=remote_tools,
    )
    options = {}
    if hasattr(agentscope.agent, "InjectionConfig"):
        # By default the time of day is added to the prompt, which the other frameworks do not do.
        options["injection_config"] = agentscope.agent.InjectionConfig(inject_runtime_state=False)
    if conversation:
        options["state"] = AgentState(session_id=conversation)
    if compresses:
        options["context_config"] = ContextConfig(trigger_ratio=0.5)
    return Agent(
        name,
        system,
        chat_model,
        toolkit,
        model_config=ModelConfig(fallback_model=fallback, max_retries=attempts - 1),
        react_config=ReActConfig(max_iters=max_steps),
        **options,
    )


async def ask(agent, text, *, png=None, image_url=None):
    blocks = [TextBlock(text=text)]
    if png:
        blocks.append(DataBlock(source=Base64Source(data=png, media_type="image/png")))
    if image_url:
        blocks.append(DataBlock(source=URLSource(url=image_url, media_type="image/png")))
    return (await agent.reply(UserMsg("user", blocks))).get_text_content()


async def ask_for(agent, text, schema):
    _requires("structured_schema" in inspect.signature(agent.reply).parameters, "structured replies")
    return (await agent.reply(UserMsg("user", text), structured_schema=schema)).structured_output


def stream(agent, text):
    return agent.reply_stream(UserMsg("user", text))


def text_of(item):
    return item.delta if isinstance(item, event.TextBlockDeltaEvent) else ""


def failing_tool(text):
    def weather(city: str):
        """Tell the weather in a city."""
        return ToolChunk(content=[TextBlock(text=text)], state=ToolResultState.ERROR)

    return weather


async def run_tool(function, arguments):
    request = ToolCallBlock(id="by-hand", name=function.__name__, input=json.dumps(arguments))
    chunks = [chunk async for chunk in Toolkit([_Tool(function)]).call_tool(request, AgentState())]
    return chunks[-1].content[0].text


async def _until_paused(events):
    waits = (event.RequireUserConfirmEvent, event.RequireExternalExecutionEvent)
    (request,) = [item async for item in events if isinstance(item, waits)]
    return request


async def ask_until_paused(agent, text):
    return await _until_paused(stream(agent, text))


async def allow_until_paused(agent, request):
    return await _until_paused(agent.reply_stream(_decision(request, allow=True)))


async def decide(agent, request, **decision):
    return (await agent.reply(_decision(request, **decision))).get_text_content()


def _decision(request, *, allow, arguments=None):
    (asked,) = request.tool_calls
    if arguments:
        asked = asked.model_copy(update={"input": json.dumps(arguments)})
    decision = event.ConfirmResult(confirmed=allow, tool_call=asked)
    return event.UserConfirmResultEvent(reply_id=request.reply_id, confirm_results=[decision])


async def supply_result(agent, request, text):
    (asked,) = request.tool_calls
    result = ToolResultBlock(id=asked.id, name=asked.name, output=text, state=ToolResultState.SUCCESS)
    resume = event.ExternalExecutionResultEvent(reply_id=request.reply_id, execution_results=[result])
    return (await agent.reply(resume)).get_text_content()


def restore(paused, fresh):
    fresh.state = AgentState.model_validate_json(paused.state.model_dump_json())
    return fresh


def relay(members, name):
    sop = pytest.importorskip("agentscope.sop", reason=f"AgentScope {version('agentscope')} has no workflows")
    for member in members:
        # Otherwise a cancelled turn counts as a failed attempt, and the step starts again.
        member.react_config.interruption_raise_cancelled_error = True
    return sop.SOPEngine(sop.SOP(name, [sop.SOPStep(m.name, "Do your part.", m) for m in members]))


async def run_team(team, text):
    async for _ in team.reply_stream(UserMsg("user", text)):
        pass
    handover = team.state.steps[-1].submission
    return handover and handover[0].text


def task_for(name, text):
    """The tool and the arguments with which a model gives a member a task."""
    return "TeamAssign", {"member": name, "prompt": text}


async def delegate(make_leader, member, text):
    pipeline = pytest.importorskip("agentscope.pipeline")
    _requires(hasattr(pipeline, "TeamPipeline"), "teams")
    team = pipeline.TeamPipeline(
        make_leader(), [pipeline.TeamMember(agent=member, description="Knows more.")]
    )
    async for _ in stream(team, text):
        pass


def embedder(url, name, provider="openai"):
    if provider == "ollama":
        pytest.importorskip("ollama")
        return embedding.OllamaEmbeddingModel(credential.OllamaCredential(host=url), name, dimensions=4)
    login = credential.OpenAICredential(api_key=KEY, base_url=url)
    return embedding.OpenAIEmbeddingModel(login, name, dimensions=4, max_retries=0)


async def embed(embedding_model, texts):
    return (await embedding_model(texts)).embeddings


async def library(embedding_model, documents, top_k):
    pytest.importorskip("qdrant_client")
    base = rag.KnowledgeBase(
        "notes", "Notes.", embedding_model, rag.QdrantStore(location=":memory:"), "notes"
    )
    for key, text in documents.items():
        chunk = rag.Chunk(content=TextBlock(text=text), source=key, chunk_index=0, total_chunks=1)
        await base.insert_document([chunk], document_id=key)

    async def search(query):
        return [found.chunk.content.text for found in await base.search([query], top_k=top_k)]

    return search


@contextlib.asynccontextmanager
async def mcp_tools(command):
    config = mcp.StdioMCPConfig(command=command[0], args=command[1:])
    client = mcp.MCPClient(name="kiosk", is_stateful=True, mcp_config=config)
    await client.connect()
    try:
        yield [client]
    finally:
        await client.close()
