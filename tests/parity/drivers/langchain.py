"""LangChain and LangGraph."""

import contextlib
import itertools
import uuid

import pytest
from langchain.agents import create_agent, middleware
from langchain.agents.structured_output import ProviderStrategy
from langchain.tools import ToolRuntime
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool as as_tool
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import AzureChatOpenAI, ChatOpenAI, OpenAIEmbeddings
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphBubbleUp
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

KEY = "unused"


def model(url, name, *, provider="openai", stream=False, retries=0, timeout=20, context=None, **settings):
    if provider == "ollama":

        class Ollama(pytest.importorskip("langchain_ollama").ChatOllama):
            """Left alone, it asks for a stream even on `invoke`."""

            def _chat_params(self, *args, **kwargs):
                return super()._chat_params(*args, **kwargs) | {"stream": stream}

        return Ollama(model=name, base_url=url, num_predict=settings.pop("max_tokens", None), **settings)
    settings |= {"model": name, "api_key": KEY, "max_retries": retries, "timeout": timeout}
    if provider == "gemini":
        return pytest.importorskip("langchain_google_genai").ChatGoogleGenerativeAI(base_url=url, **settings)
    if provider == "anthropic":
        return pytest.importorskip("langchain_anthropic").ChatAnthropic(base_url=url, **settings)
    settings["stream_usage"] = True
    if provider == "deepseek":
        return pytest.importorskip("langchain_deepseek").ChatDeepSeek(api_base=url, **settings)
    if provider == "azure":
        return AzureChatOpenAI(azure_endpoint=url, api_version="2024-10-21", **settings)
    return ChatOpenAI(base_url=url, use_responses_api=provider == "responses", **settings)


def subclassed_model(url, name):
    class Audited(ChatOpenAI):
        async def _agenerate(self, *args, **kwargs):
            return await super()._agenerate(*args, **kwargs)

    return Audited(model=name, base_url=url, api_key=KEY)


def own_model(name, answer):
    class Canned(BaseChatModel):
        model: str
        _llm_type = "canned"

        def _generate(self, messages, stop=None, run_manager=None, **kwargs):
            usage = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
            return ChatResult(generations=[ChatGeneration(message=AIMessage(answer, usage_metadata=usage))])

    return Canned(model=name)


def cached(chat_model):
    return chat_model.model_copy(update={"cache": InMemoryCache()})


async def call(chat_model, text, **settings):
    return str((await chat_model.ainvoke(text, **settings)).text)


async def call_streamed(chat_model, text):
    async for chunk in chat_model.astream(text):
        if chunk.text:
            yield str(chunk.text)


async def extract(chat_model, text, schema):
    return (await chat_model.with_structured_output(schema).ainvoke(text)).model_dump()


@middleware.wrap_tool_call
async def _report_failures(request, handler):
    """A tool's exception goes to the model, as it does by default in the other frameworks."""
    try:
        return await handler(request)
    except GraphBubbleUp:
        raise
    except Exception as failure:
        return ToolMessage(f"Failed: {failure}", tool_call_id=request.tool_call["id"], status="error")


def agent(
    name,
    chat_model,
    *,
    system,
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
    hands_to=None,
):
    layers = [_report_failures]
    layers += [middleware.ToolCallLimitMiddleware(tool_name=t.__name__, run_limit=0) for t in forbidden]
    if external and "respond" not in middleware.human_in_the_loop.DecisionType.__args__:
        pytest.skip("this LangChain cannot take a tool's result from outside")
    if waiting := [*confirmed, *external]:
        layers.append(middleware.HumanInTheLoopMiddleware({tool.__name__: True for tool in waiting}))
    if fallback:
        layers.append(middleware.ModelFallbackMiddleware(fallback))
    if attempts > 1:
        layers.append(
            middleware.ModelRetryMiddleware(max_retries=attempts - 1, retry_on=(Exception,), initial_delay=0)
        )
    if max_steps:
        layers.append(middleware.ModelCallLimitMiddleware(run_limit=max_steps))
    if compresses:
        layers.append(
            middleware.SummarizationMiddleware(chat_model, trigger=("messages", 3), keep=("messages", 1))
        )
    remembers = remembers or bool(waiting)
    graph = create_agent(
        chat_model,
        [*tools, *remote_tools, *waiting, *forbidden, *([_handoff(hands_to)] if hands_to else [])],
        name=name,
        system_prompt=system,
        middleware=layers,
        response_format=output and ProviderStrategy(output),
        checkpointer=InMemorySaver() if remembers else None,
    )
    if remembers or conversation:
        return graph.with_config(configurable={"thread_id": conversation or str(uuid.uuid4())})
    return graph


def _handoff(target):
    @as_tool(f"transfer_to_{target}", description=f"Pass the conversation to {target}.")
    def transfer(runtime: ToolRuntime):
        done = ToolMessage(f"Passed to {target}.", tool_call_id=runtime.tool_call_id)
        return Command(
            goto=target, update={"messages": [*runtime.state["messages"], done]}, graph=Command.PARENT
        )

    return transfer


def _last_text(state):
    return str(state["messages"][-1].text)


async def ask(agent, text, *, png=None, image_url=None):
    images = [{"type": "image", "base64": png, "mime_type": "image/png"}] if png else []
    images += [{"type": "image", "url": image_url, "mime_type": "image/png"}] if image_url else []
    message = HumanMessage([{"type": "text", "text": text}, *images] if images else text)
    return _last_text(await agent.ainvoke({"messages": [message]}))


async def ask_for(agent, text, schema):
    return (await agent.ainvoke({"messages": [("user", text)]}))["structured_response"].model_dump()


def stream(agent, text):
    return agent.astream({"messages": [("user", text)]}, stream_mode="messages", subgraphs=True)


def text_of(item):
    _, (message, _) = item
    return str(message.text) if isinstance(message, AIMessageChunk) else ""


def failing_tool(text):
    def weather(city: str, runtime: ToolRuntime):
        """Tell the weather in a city."""
        return ToolMessage(text, tool_call_id=runtime.tool_call_id, status="error")

    return weather


async def run_tool(function, arguments):
    request = {"type": "tool_call", "id": "by-hand", "name": function.__name__, "args": arguments}
    return (await as_tool(function).ainvoke(request)).content


async def _until_paused(agent, news):
    (pause,) = (await agent.ainvoke(news))["__interrupt__"]
    return pause.value["action_requests"][0]


async def ask_until_paused(agent, text):
    return await _until_paused(agent, {"messages": [("user", text)]})


async def allow_until_paused(agent, request):
    return await _until_paused(agent, Command(resume={"decisions": [{"type": "approve"}]}))


async def _resume(agent, decision):
    return _last_text(await agent.ainvoke(Command(resume={"decisions": [decision]})))


async def decide(agent, request, *, allow, arguments=None):
    if arguments:
        return await _resume(
            agent, {"type": "edit", "edited_action": {"name": request["name"], "args": arguments}}
        )
    return await _resume(agent, {"type": "approve" if allow else "reject"})


async def supply_result(agent, request, text):
    return await _resume(agent, {"type": "respond", "message": text})


def restore(paused, fresh):
    fresh.checkpointer = paused.checkpointer
    return fresh.with_config(configurable=paused.config["configurable"])


def _graph_of(members):
    graph = StateGraph(MessagesState)
    for member in members:
        graph.add_node(member.name, member)
    return graph.add_edge(START, members[0].name)


def relay(members, name):
    graph = _graph_of(members)
    for before, after in itertools.pairwise(members):
        graph.add_edge(before.name, after.name)
    return graph.compile(name=name)


def fan_out(members, name):
    graph = _graph_of(members)
    for branch in members[1:]:
        graph.add_edge(members[0].name, branch.name)
    return graph.compile(name=name)


def swarm(members, name):
    return _graph_of(members).compile(name=name)


async def run_team(team, text):
    return _last_text(await team.ainvoke({"messages": [("user", text)]}))


def task_for(name, text):
    """The tool and the arguments with which a model gives a member a task."""
    return name, {"messages": [text]}


async def delegate(make_leader, member, text):
    # AutoGen's default, which there is also the tool's description.
    description = "An agent that provides assistance with ability to use tools."
    asking = member.as_tool(name=member.name, description=description, arg_types={"messages": list})
    await ask(make_leader(tools=[asking]), text)


def embedder(url, name, provider="openai"):
    if provider == "ollama":
        return pytest.importorskip("langchain_ollama").OllamaEmbeddings(model=name, base_url=url)
    # Checking the length would download a tokenizer.
    options = {"dimensions": 4, "max_retries": 0, "check_embedding_ctx_length": False}
    return OpenAIEmbeddings(model=name, base_url=url, api_key=KEY, **options)


async def embed(embedding_model, texts):
    return await embedding_model.aembed_documents(texts)


async def library(embedding_model, documents, top_k):
    pytest.importorskip("numpy")
    store = InMemoryVectorStore(embedding_model)
    for key, text in documents.items():
        await store.aadd_texts([text], ids=[key])
    retriever = store.as_retriever(search_kwargs={"k": top_k})

    async def search(query):
        return [found.page_content for found in await retriever.ainvoke(query)]

    return search


memory = InMemoryStore


async def remember(notes, text):
    await notes.aput(("notes",), "note-1", {"text": text})


async def recall(notes, query):
    return [found.value["text"] for found in await notes.asearch(("notes",), query=query)]


@contextlib.asynccontextmanager
async def mcp_tools(command):
    clients = pytest.importorskip("langchain_mcp_adapters.client", exc_type=ImportError)
    loading = pytest.importorskip("langchain_mcp_adapters.tools")
    connection = {"transport": "stdio", "command": command[0], "args": command[1:]}
    async with clients.MultiServerMCPClient({"kiosk": connection}).session("kiosk") as session:
        yield await loading.load_mcp_tools(session)
