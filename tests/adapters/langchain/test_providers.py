"""Each provider's sync client. The parity suite has the async ones."""

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

import samespan
from tests.support import Call, Reply, Usage

from .props import assert_tree, weather

KEY = {"api_key": "-", "max_retries": 0}
CLIENTS = {
    "openai": ("langchain_openai", "ChatOpenAI", "base_url", "url", {**KEY, "use_responses_api": True}),
    "azure.ai.openai": (
        "langchain_openai",
        "AzureChatOpenAI",
        "azure_endpoint",
        "origin",
        {**KEY, "api_version": "2024-10-21", "stream_usage": True},
    ),
    "anthropic": ("langchain_anthropic", "ChatAnthropic", "base_url", "origin", KEY),
    "deepseek": (
        "langchain_deepseek",
        "ChatDeepSeek",
        "api_base",
        "deepseek_url",
        {**KEY, "stream_usage": True},
    ),
    "ollama": ("langchain_ollama", "ChatOllama", "base_url", "origin", {}),
    "gcp.gemini": ("langchain_google_genai", "ChatGoogleGenerativeAI", "base_url", "origin", KEY),
}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("provider", CLIENTS)
def test_tool_call(telemetry, server, provider, streamed):
    package, class_name, url_keyword, url_name, options = CLIENTS[provider]
    client = getattr(pytest.importorskip(package), class_name)
    server.script("m", Reply(calls=[Call("weather", {"city": "Oslo"})], usage=Usage(input=90, output=25)))
    model = client(model="m", **{url_keyword: getattr(server, url_name)}, **options).bind_tools([weather])
    assert list(model.stream("Weather?")) if streamed else model.invoke("Weather?")

    assert_tree(telemetry, "chat m")
    found = telemetry.attributes("chat m")
    assert (found["gen_ai.provider.name"], found["server.port"]) == (provider, server.port)
    assert (found["gen_ai.usage.input_tokens"], found["gen_ai.usage.output_tokens"]) == (90, 25)
    assert found["gen_ai.response.finish_reasons"] == ["tool_call"]
    (part,) = found["gen_ai.output.messages"][0]["parts"]
    assert (part["name"], part["arguments"]) == ("weather", {"city": "Oslo"})
    (definition,) = found["gen_ai.tool.definitions"]
    assert (definition["name"], list(definition["parameters"]["properties"])) == ("weather", ["city"])


@pytest.mark.parametrize(("given", "name"), [({}, "prod"), ({"model": "named"}, "named")])
def test_azure_goes_by_the_deployment_unless_a_model_is_named(telemetry, server, given, name):
    azure = pytest.importorskip("langchain_openai")
    login = {"azure_endpoint": server.origin, "api_version": "2024-10-21", "azure_deployment": "prod", **KEY}
    for model in ("prod", "named"):
        server.script(model, "Rain.")
    azure.AzureChatOpenAI(**login, **given).invoke("Weather?")
    azure.AzureOpenAIEmbeddings(check_embedding_ctx_length=False, **login, **given).embed_query("Weather?")
    assert telemetry.tree() == f"chat {name}\nembeddings {name}"


def test_a_client_whose_sdk_the_tap_does_not_read(telemetry, server):
    client = pytest.importorskip("langchain_openrouter").ChatOpenRouter
    server.script("m", Reply("Rain.", usage=Usage(40, 9, cache_read=32)))
    list(client(model="m", base_url=server.url, **KEY).stream("Weather?"))
    found = telemetry.attributes("chat m")
    assert (found["gen_ai.provider.name"], found["server.port"]) == ("openrouter", server.port)
    assert (found["gen_ai.usage.input_tokens"], found["gen_ai.usage.cache_read.input_tokens"]) == (40, 32)


def test_cache_writes_by_lifetime_from_langchains_own_report(telemetry):
    details = {"cache_creation": 0, "ephemeral_5m_input_tokens": 20, "ephemeral_1h_input_tokens": 80}
    usage = {"input_tokens": 101, "output_tokens": 1, "total_tokens": 102, "input_token_details": details}
    GenericFakeChatModel(messages=iter([AIMessage("Rain.", usage_metadata=usage)])).invoke("Weather?")
    found = telemetry.attributes("chat")
    assert found["gen_ai.usage.cache_write.input_tokens"] == 100
    assert found["samespan.usage.cache_write.1h.input_tokens"] == 80


def test_a_count_that_the_client_has_corrected_stands(telemetry, server):
    client = pytest.importorskip("langchain_xai").ChatXAI
    usage = {
        "prompt_tokens": 30,
        "completion_tokens": 50,
        "completion_tokens_details": {"reasoning_tokens": 10},
    }
    choice = {"index": 0, "message": {"role": "assistant", "content": "Rain."}, "finish_reason": "stop"}
    server.answer_with(
        {"id": "r", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage}
    )
    reply = client(model="m", base_url=server.url, **KEY).invoke("Weather?")
    assert (
        telemetry.attributes("chat m")["gen_ai.usage.output_tokens"]
        == reply.usage_metadata["output_tokens"]
        == 60
    )


async def test_a_plain_call_in_a_node_is_counted_and_a_models_only_once(telemetry, server, scripted, call):
    graphs, sdk = pytest.importorskip("langgraph.graph"), pytest.importorskip("openai")
    samespan.instrument_model_clients()
    model, plain = scripted("Rain."), sdk.OpenAI(base_url=server.url, api_key="-")

    def node(state):
        plain.chat.completions.create(model="m", messages=[{"role": "user", "content": "Weather?"}])
        return {"messages": [model.invoke(state["messages"])]}

    graph = (
        graphs.StateGraph(graphs.MessagesState).add_node(node).set_entry_point("node").compile(name="desk")
    )
    await call(graph, "invoke", {"messages": "Weather?"})
    assert telemetry.tree() == "invoke_workflow desk\n  chat m\n  chat m"
    assert telemetry.attributes("invoke_workflow desk")["samespan.total.input_tokens"] == 60
    assert {span.attributes["samespan.framework.name"] for span in telemetry.spans} == {"langchain"}


async def test_a_deep_agents_subagents_are_transfers_under_their_own_calls(telemetry, scripted, call):
    deep = pytest.importorskip("deepagents")
    jobs = [Call("task", {"description": f"Price {n}", "subagent_type": "pricer"}) for n in (1, 2)]
    pricer = {"name": "pricer", "description": "Prices.", "system_prompt": "Price it.", "tools": []}
    lead = scripted(Reply(calls=jobs), "Done.")
    agent = deep.create_deep_agent(
        lead, subagents=[pricer | {"model": scripted("4", name="small")}], name="lead"
    )
    await call(agent, "invoke", {"messages": "Go"})
    tasks = telemetry.named("execute_tool task")
    assert len(tasks) == 2
    for task in tasks:
        assert [span.name for span in telemetry.children(task)] == ["invoke_agent pricer"]
        marks = task.attributes["gen_ai.transfer.mode"], task.attributes["gen_ai.transfer.target.name"]
        assert marks == ("return_to_caller", "pricer")
