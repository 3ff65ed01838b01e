"""Microsoft Agent Framework."""

import base64
import contextlib
import json
from dataclasses import dataclass
from unittest import mock

import agent_framework as af
import openai
import pytest
from agent_framework import Agent, AgentSession, Content, Message
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient, OpenAIEmbeddingClient

KEY = "unused"


@dataclass
class Chat:
    """An agent or a workflow, and the session of its conversation if it has one."""

    runner: object
    session: AgentSession | None = None

    def run(self, news, **options):
        return self.runner.run(news, **options, **({"session": self.session} if self.session else {}))


def model(url, name, *, provider="openai", stream=False, retries=0, timeout=20, context=None, **settings):
    client = _client(url, name, provider, {"api_key": KEY, "max_retries": retries, "timeout": timeout})
    # Here it is each call that brings the settings.
    client.settings = settings
    return client


def _client(url, name, provider, connection):
    if provider == "ollama":
        return pytest.importorskip("agent_framework_ollama").OllamaChatClient(host=url, model=name)
    if provider == "anthropic":
        kind = pytest.importorskip("agent_framework_anthropic").AnthropicClient
        sdk = pytest.importorskip("anthropic").AsyncAnthropic(base_url=url, **connection)
        return kind(model=name, anthropic_client=sdk)
    if provider == "gemini":
        kind = pytest.importorskip("agent_framework_gemini").GeminiChatClient
        sdk = pytest.importorskip("google.genai").Client(api_key=KEY, http_options={"base_url": url})
        return kind(model=name, client=sdk)
    if provider == "azure":
        sdk = openai.AsyncAzureOpenAI(azure_endpoint=url, api_version="2024-10-21", **connection)
    else:
        sdk = openai.AsyncOpenAI(base_url=url, **connection)
    kind = OpenAIChatClient if provider == "responses" else OpenAIChatCompletionClient
    return kind(name, async_client=sdk)


def subclassed_model(url, name):
    class Audited(OpenAIChatCompletionClient):
        def _inner_get_response(self, **request):
            return super()._inner_get_response(**request)

    return Audited(name, base_url=url, api_key=KEY)


def own_model(name, answer):
    class Canned(af.BaseChatClient):
        model = name

        async def _inner_get_response(self, *, messages, stream, options, **kwargs):
            usage = {"input_token_count": 5, "output_token_count": 2}
            return af.ChatResponse(messages=[Message("assistant", [answer])], usage_details=usage)

    return Canned()


def _options(chat_model, **more):
    options = getattr(chat_model, "settings", {}) | more
    # Otherwise the service keeps the history, and only what is new is sent.
    return options | ({"store": False} if isinstance(chat_model, OpenAIChatClient) else {})


def _respond(chat_model, text, stream=False, **settings):
    options = _options(chat_model, **settings)
    return chat_model.get_response([Message("user", [text])], stream=stream, options=options)


async def call(chat_model, text, **settings):
    return (await _respond(chat_model, text, **settings)).text


async def call_streamed(chat_model, text):
    async for update in _updates(_respond(chat_model, text, stream=True)):
        if update.text:
            yield update.text


async def extract(chat_model, text, schema):
    return (await _respond(chat_model, text, response_format=schema)).value.model_dump()


def _refusing(names):
    @af.function_middleware
    async def refuse(context, call_next):
        if context.function.name not in names:
            await call_next()

    return refuse


def _trying_again(attempts, fallback):
    @af.chat_middleware
    async def try_again(context, call_next):
        for _ in range(attempts if fallback else attempts - 1):
            with contextlib.suppress(Exception):
                await call_next()
                return
        if fallback:
            options = {**context.options, "model": fallback.model}
            context.result = await fallback.get_response(context.messages, options=options)
        else:
            await call_next()

    return try_again


def _declared(function):
    whole = af.tool(function)
    return af.FunctionTool(name=whole.name, description=whole.description, input_model=whole.input_model)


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
    max_steps=None,
    compresses=False,
    output=None,
    hands_to=None,
    description=None,
):
    tools = [*tools, *forbidden, *filter(None, [remote_tools]), *map(_declared, external)]
    tools += [af.tool(function, approval_mode="always_require") for function in confirmed]
    middleware = [_refusing([function.__name__ for function in forbidden])] if forbidden else []
    if fallback or attempts > 1:
        middleware.append(_trying_again(attempts, fallback))
    if max_steps:
        chat_model.function_invocation_configuration["max_iterations"] = max_steps
    summary = af.SummarizationStrategy(client=chat_model, target_count=1, threshold=0) if compresses else None
    made = Agent(
        chat_model,
        system,
        name=name,
        description=description,
        tools=tools,
        middleware=middleware,
        default_options=_options(chat_model, **({"response_format": output} if output else {})),
        compaction_strategy=summary,
    )
    has_session = remembers or conversation or confirmed or external
    return Chat(made, AgentSession(session_id=conversation) if has_session else None)


async def ask(chat, text, *, png=None, image_url=None):
    images = [Content.from_data(base64.b64decode(png), "image/png")] if png else []
    images += [Content.from_uri(image_url, media_type="image/png")] if image_url else []
    return (await chat.run(Message("user", [text, *images]))).messages[-1].text


async def ask_for(chat, text, schema):
    return (await chat.run(text)).value.model_dump()


async def _updates(updates):
    try:
        async for update in updates:
            yield update
    finally:
        # The streams of older releases cannot be closed.
        if hasattr(updates, "close"):
            await updates.close()


def stream(chat, text):
    return _updates(chat.run(text, stream=True))


def text_of(item):
    if isinstance(item, af.WorkflowEvent):
        item = item.data if item.type in ("output", "intermediate") else None
    return item.text if isinstance(item, af.AgentResponseUpdate) else ""


def failing_tool(text):
    def weather(city: str):
        """Tell the weather in a city."""
        return Content.from_error(message=text)

    return weather


async def run_tool(function, arguments):
    (result,) = await af.tool(function).invoke(arguments=arguments, tool_call_id="by-hand")
    return result.text


async def ask_until_paused(chat, news):
    (request,) = (await chat.run(news)).user_input_requests
    return request


def _decision(request, allow):
    return Message("user", [request.to_function_approval_response(allow)])


async def allow_until_paused(chat, request):
    return await ask_until_paused(chat, _decision(request, True))


async def decide(chat, request, *, allow):
    return (await chat.run(_decision(request, allow))).messages[-1].text


async def supply_result(chat, request, text):
    result = Content.from_function_result(request.call_id, result=text)
    return (await chat.run(Message("tool", [result]))).messages[-1].text


def restore(paused, fresh):
    return Chat(fresh.runner, AgentSession.from_dict(json.loads(json.dumps(paused.session.to_dict()))))


def _orchestrations():
    return pytest.importorskip("agent_framework_orchestrations")


def relay(members, name):
    runners = [member.runner for member in members]
    first, last = runners[0], runners[-1]
    if isinstance(first, af.Workflow):
        inner = af.WorkflowExecutor(first, first.name)
        builder = af.WorkflowBuilder(name=name, start_executor=inner, output_from=[last])
        return Chat(builder.add_chain([inner, _HandOn("hand on"), *runners[1:]]).build())
    outputs = {"output_from": [last], "intermediate_output_from": runners[:-1]}
    team = _orchestrations().SequentialBuilder(participants=runners, **outputs).build()
    # Older builders take no name.
    team.name = name or team.name
    return Chat(team)


class _HandOn(af.Executor):
    @af.handler
    async def hand_on(self, answer: af.AgentResponse, context: af.WorkflowContext[list[Message]]) -> None:
        await context.send_message(answer.messages)


def fan_out(members, name):
    first, *branches = runners = [member.runner for member in members]
    builder = af.WorkflowBuilder(name=name, start_executor=first, output_from=runners)
    return Chat(builder.add_fan_out_edges(first, branches).build())


def swarm(members, name):
    first, second = runners = [member.runner for member in members]
    for runner in runners:
        runner.require_per_service_call_history_persistence = True
    builder = _orchestrations().HandoffBuilder(
        name=name,
        participants=runners,
        termination_condition=lambda said: said[-1].author_name == second.name,
    )
    builder.add_handoff(first, [second], description=f"Pass the conversation to {second.name}.")
    # The scripted model knows the tool by the other frameworks' name, and there is no setting for it.
    with mock.patch(f"{builder.__module__}.get_handoff_tool_name", "transfer_to_{}".format):
        return Chat(builder.with_start_agent(first).build())


async def run_team(team, text):
    return (await team.run(text)).get_outputs()[-1].messages[-1].text


def task_for(name, text):
    """The tool and the arguments with which a model gives a member a task."""
    return name, {"task": text}


async def delegate(make_leader, member, text):
    # AutoGen's default, which there is also the tool's description.
    description = "An agent that provides assistance with ability to use tools."
    await ask(make_leader(tools=[member.runner.as_tool(description=description)]), text)


def embedder(url, name, provider="openai"):
    if provider == "ollama":
        return pytest.importorskip("agent_framework_ollama").OllamaEmbeddingClient(model=name, host=url)
    sdk = openai.AsyncOpenAI(base_url=url, api_key=KEY, max_retries=0)
    return OpenAIEmbeddingClient(model=name, async_client=sdk)


async def embed(embedding_model, texts):
    return [list(found.vector) for found in await embedding_model.get_embeddings(texts)]


async def library(embedding_model, documents, top_k):
    if not hasattr(af, "InMemoryCollection"):
        pytest.skip("this Agent Framework has no vector stores")
    fields = [
        af.VectorStoreField("key", name="id", type_="str"),
        af.VectorStoreField("data", name="text", type_="str"),
        af.VectorStoreField("vector", name="vector", dimensions=4),
    ]
    definition = af.VectorStoreCollectionDefinition(fields, collection_name="notes")
    notes = af.InMemoryCollection(dict, definition=definition, embedding_generator=embedding_model)
    await notes.ensure_collection_exists()
    await notes.upsert([{"id": key, "text": text, "vector": text} for key, text in documents.items()])

    async def search(query):
        return [found["record"]["text"] async for found in await notes.search(query, top=top_k)]

    return search


def mcp_tools(command):
    pytest.importorskip("mcp")
    return af.MCPStdioTool("kiosk", command[0], args=command[1:], load_prompts=False)
