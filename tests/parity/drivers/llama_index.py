"""LlamaIndex."""

import contextlib
import inspect
import json
from dataclasses import dataclass, field

import pytest
from llama_index.core import VectorStoreIndex
from llama_index.core.agent.workflow import AgentStream, AgentWorkflow, FunctionAgent
from llama_index.core.llms import (
    ChatMessage,
    CompletionResponse,
    CustomLLM,
    ImageBlock,
    LLMMetadata,
    TextBlock,
)
from llama_index.core.memory import BaseMemoryBlock, ChatMemoryBuffer, ChatSummaryMemoryBuffer
from llama_index.core.schema import TextNode
from llama_index.core.tools import FunctionTool, ToolOutput, ToolSelection, calling
from llama_index.llms.openai import OpenAIResponses
from llama_index.llms.openai_like import OpenAILike
from openai import NOT_GIVEN
from workflows import Context, Workflow, step
from workflows.context import PickleSerializer
from workflows.events import Event, HumanResponseEvent, InputRequiredEvent, StartEvent, StopEvent

from . import is_older

KEY = "unused"
ABILITIES = {"is_chat_model": True, "is_function_calling_model": True}


def _integration(name):
    return pytest.importorskip(f"llama_index.{name}", exc_type=ImportError)


def model(url, name, *, provider="openai", stream=False, retries=0, timeout=20, context=10**8, **settings):
    made = _model(url, name, provider, context, {"max_retries": retries, "timeout": timeout}, settings)
    # In LlamaIndex it is the agent that chooses to stream.
    vars(made)["streams"] = stream
    return made


def _model(url, name, provider, context, limits, settings):
    if provider == "ollama":
        more = {"num_predict": settings.pop("max_tokens", None)}
        kind = _integration("llms.ollama").Ollama
        return kind(name, url, context_window=context, additional_kwargs=more, **settings)
    settings |= {"model": name, "api_key": KEY}
    if provider == "gemini":
        kind = _integration("llms.google_genai").GoogleGenAI
        return kind(http_options={"base_url": url}, context_window=context, max_retries=0, **settings)
    if provider == "anthropic":
        if not isinstance(_integration("llms.anthropic.utils").MessageParam, type):
            pytest.skip("LlamaIndex's class fails with this version of anthropic")
        return _with_metadata(_integration("llms.anthropic").Anthropic)(base_url=url, **limits, **settings)
    if provider == "responses":
        settings["max_output_tokens"] = settings.pop("max_tokens", None)
        return _with_metadata(OpenAIResponses)(
            api_base=url, additional_kwargs={"top_p": NOT_GIVEN}, **limits, **settings
        )
    # Left alone, these classes send a temperature of their own.
    more = {"stream_options": {"include_usage": True}}
    more |= {"top_p": settings.pop("top_p")} if "top_p" in settings else {}
    more |= {} if "temperature" in settings else {"temperature": NOT_GIVEN}
    settings |= {"additional_kwargs": more, **limits}
    if provider == "azure":
        kind = _with_metadata(_integration("llms.azure_openai").AzureOpenAI)
        return kind(engine=name, azure_endpoint=url, api_version="2024-10-21", **settings)
    kind = _integration("llms.deepseek").DeepSeek if provider == "deepseek" else OpenAILike
    return kind(
        api_base=url, context_window=context, should_use_structured_outputs=True, **ABILITIES, **settings
    )


def _with_metadata(kind):
    """These classes refuse a model that is not in their tables."""

    class Known(kind):
        _tokenizer = property(lambda self: None)

        @property
        def metadata(self):
            return LLMMetadata(model_name=self.model, **ABILITIES)

    return Known


def subclassed_model(url, name):
    class Audited(OpenAILike):
        async def achat(self, messages, **kwargs):
            return await super().achat(messages, **kwargs)

    plain = model(url, name)
    return Audited(
        model=name, api_base=url, api_key=KEY, additional_kwargs=plain.additional_kwargs, **ABILITIES
    )


def own_model(name, answer):
    class Canned(CustomLLM):
        metadata = property(lambda self: LLMMetadata(model_name=name))

        def complete(self, prompt, formatted=False, **kwargs):
            return CompletionResponse(text=answer)

        def chat(self, messages, **kwargs):
            reply = super().chat(messages, **kwargs)
            reply.additional_kwargs = {"prompt_tokens": 5, "completion_tokens": 2}
            return reply

        stream_complete = complete

    return Canned()


async def call(chat_model, text, **settings):
    return (await chat_model.achat([ChatMessage(text)], **settings)).message.content


async def call_streamed(chat_model, text):
    async with contextlib.aclosing(await chat_model.astream_chat([ChatMessage(text)])) as chunks:
        async for chunk in chunks:
            if chunk.delta:
                yield chunk.delta


async def extract(chat_model, text, schema):
    return (await chat_model.as_structured_llm(schema).achat([ChatMessage(text)])).raw.model_dump()


@dataclass
class Runner:
    """An agent or a workflow, with what each of its runs is given."""

    flow: Workflow
    name: str | None
    options: dict = field(default_factory=dict)
    make_memory: object = None
    handler: object = None

    def run(self, question):
        memory = {"memory": self.make_memory()} if self.make_memory else {}
        return self.flow.run(user_msg=question, **memory, **self.options)


def _as_tool(function, **options):
    if isinstance(function, FunctionTool):
        return function
    # By default a tool's description would start with its signature.
    return FunctionTool.from_defaults(function, description=inspect.getdoc(function), **options)


def _asking(function):
    """LlamaIndex has no list of tools to confirm. A tool asks from inside its own code."""

    async def ask_first(ctx: Context, city: str) -> str:
        reply = await ctx.wait_for_event(HumanResponseEvent, InputRequiredEvent(), waiter_id=city)
        return reply.get("result") or await function(**reply.get("arguments") or {"city": city})

    ask_first.__doc__ = function.__doc__
    return _as_tool(ask_first, name=function.__name__)


def _handoff(target):
    async def transfer(ctx: Context) -> str:
        await ctx.store.set("next_agent", target)
        return f"Passed to {target}."

    description = f"Pass the conversation to {target}."
    return FunctionTool.from_defaults(transfer, name=f"transfer_to_{target}", description=description)


def _buffer(**options):
    return ChatMemoryBuffer.from_defaults(token_limit=10**8, tokenizer_fn=str.split, **options)


def agent(
    name,
    chat_model,
    *,
    system,
    tools=(),
    remote_tools=(),
    confirmed=(),
    conversation=None,
    remembers=False,
    max_steps=None,
    compresses=False,
    output=None,
    hands_to=None,
    **described,
):
    tools = [*map(_as_tool, tools), *remote_tools, *map(_asking, confirmed)]
    flow = FunctionAgent(
        name=name,
        llm=chat_model,
        system_prompt=system,
        tools=tools + ([_handoff(hands_to)] if hands_to else []),
        streaming=vars(chat_model).get("streams", False),
        output_cls=output,
        can_handoff_to=[],
        **described,
    )
    if max_steps and is_older("llama-index-core", "0.14.13"):
        pytest.skip("this LlamaIndex can only raise at its limit")
    options = {"max_iterations": max_steps, "early_stopping_method": "generate"} if max_steps else {}
    keyed = {"chat_store_key": conversation} if conversation else {}
    kept = _buffer(**keyed)
    if compresses:
        kept = ChatSummaryMemoryBuffer.from_defaults(llm=chat_model, token_limit=1000, tokenizer_fn=str.split)
    return Runner(flow, name, options, lambda: kept if remembers else _buffer(**keyed))


async def ask(agent, text, *, png=None, image_url=None):
    images = [ImageBlock(image=png.encode(), image_mimetype="image/png")] if png else []
    images += [ImageBlock(url=image_url, image_mimetype="image/png")] if image_url else []
    return str(await agent.run(ChatMessage([TextBlock(text=text), *images]) if images else text))


run_team = ask


async def ask_for(agent, text, schema):
    return (await agent.run(text)).structured_response


async def stream(agent, text):
    handler = agent.run(text)
    try:
        async for event in handler.stream_events():
            yield event
        await handler
    finally:
        # The run is a task of its own, which would go on.
        await handler.cancel_run()


def text_of(item):
    return item.delta if isinstance(item, AgentStream) else ""


def failing_tool(text):
    def weather(city: str):
        """Tell the weather in a city."""

    failure = ToolOutput(content=text, tool_name="weather", raw_input={}, raw_output=text, is_error=True)
    return _as_tool(weather, callback=lambda _: failure)


async def run_tool(function, arguments):
    asked = ToolSelection(tool_id="by-hand", tool_name=function.__name__, tool_kwargs=arguments)
    return (await calling.acall_tool_with_selection(asked, [_as_tool(function)])).content


async def _until_paused(agent):
    async with contextlib.aclosing(agent.handler.stream_events()) as events:
        async for event in events:
            if isinstance(event, InputRequiredEvent):
                return event
    raise AssertionError("the run did not pause")


async def ask_until_paused(agent, text):
    agent.handler = agent.run(text)
    return await _until_paused(agent)


async def allow_until_paused(agent, request):
    agent.handler.ctx.send_event(HumanResponseEvent())
    return await _until_paused(agent)


async def _resume(agent, **response):
    agent.handler.ctx.send_event(HumanResponseEvent(**response))
    return str(await agent.handler)


async def decide(agent, request, *, allow, arguments=None):
    return await _resume(agent, arguments=arguments, result=None if allow else "Refused.")


def restore(paused, fresh):
    saved = json.loads(json.dumps(paused.handler.ctx.to_dict(PickleSerializer())))
    fresh.handler = fresh.flow.run(ctx=Context.from_dict(fresh.flow, saved, PickleSerializer()))
    return fresh


def _step(member, takes, gives):
    async def work(self, ctx, ev):
        handler = member.run(ev.user_msg)
        try:
            async for event in handler.stream_events():
                if isinstance(event, AgentStream):
                    ctx.write_event_to_stream(event)
            said = str(await handler)
        finally:
            await handler.cancel_run()
        return StopEvent(said) if gives is StopEvent else gives(user_msg=said)

    return _named_step(work, member.name, takes, gives)


def _named_step(work, name, takes, gives):
    work.__name__, work.__qualname__ = name, f"Team.{name}"
    work.__annotations__ = {"ctx": Context, "ev": takes, "return": gives}
    return step(work)


def _event(name):
    return type(name, (Event,), {"__module__": __name__})


def _team(name, steps):
    return Runner(type(name, (Workflow,), {work.__name__: work for work in steps})(), name)


def relay(members, name):
    if name is None:
        return swarm(members, name)
    events = [StartEvent, *(_event(member.name) for member in members[1:]), StopEvent]
    return _team(name, map(_step, members, events, events[1:]))


def fan_out(members, name):
    first, *branches = members
    briefed, done = _event("Briefed"), _event("Done")

    async def join(self, ctx, ev):
        return StopEvent(ev.user_msg) if ctx.collect_events(ev, [done] * len(branches)) else None

    steps = [_step(first, StartEvent, briefed), *(_step(branch, briefed, done) for branch in branches)]
    return _team(name, [*steps, _named_step(join, "join", done, StopEvent | None)])


def swarm(members, name):
    agents = [member.flow for member in members]
    for member in agents if len(agents) > 1 else ():
        member.description = f"The {member.name}."
    kind = type(name, (AgentWorkflow,), {"__module__": __name__}) if name else AgentWorkflow
    return Runner(kind(agents, root_agent=agents[0].name), name, make_memory=_buffer)


def embedder(url, name, provider="openai"):
    if provider == "ollama":
        return _integration("embeddings.ollama").OllamaEmbedding(name, base_url=url)
    kind = _integration("embeddings.openai").OpenAIEmbedding
    return kind(model_name=name, api_base=url, api_key=KEY, dimensions=4, max_retries=0)


async def embed(embedding_model, texts):
    return await embedding_model.aget_text_embedding_batch(texts)


async def library(embedding_model, documents, top_k):
    index = VectorStoreIndex([], embed_model=embedding_model)
    await index.ainsert_nodes([TextNode(id_=key, text=text) for key, text in documents.items()])
    retriever = index.as_retriever(similarity_top_k=top_k)

    async def search(query):
        return [found.text for found in await retriever.aretrieve(query)]

    return search


class Notes(BaseMemoryBlock[list]):
    name: str = "notes"
    kept: list

    async def _aget(self, messages=None, **block_kwargs):
        return self.kept

    async def _aput(self, messages):
        self.kept += messages


def memory():
    return Notes(kept=[])


async def remember(notes, text):
    await notes.aput([ChatMessage(text)])


async def recall(notes, query):
    return [found.content for found in await notes.aget([ChatMessage(query)])]


@contextlib.asynccontextmanager
async def mcp_tools(command):
    tools = _integration("tools.mcp")
    from mcp import ClientSession, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=command[0], args=command[1:])
    async with stdio_client(server) as pipes, ClientSession(*pipes) as session:
        await session.initialize()
        yield await tools.McpToolSpec(session).to_tool_list_async()
