import asyncio

import agentscope
import pydantic
import pytest
from agentscope import credential
from agentscope import model as models
from agentscope.agent import ModelConfig
from agentscope.message import AssistantMsg, SystemMsg, TextBlock, ThinkingBlock
from agentscope.middleware import MiddlewareBase
from agentscope.tool import ToolChoice

from samespan import providers
from tests.support import Reply, Usage

from .programs import QUESTION, agent, calling, drain, model, texts


class Advice(pydantic.BaseModel):
    garment: str


class Local(models.ChatModelBase):
    def __init__(self, **fields):
        super().__init__(credential.DashScopeCredential(api_key="unused"), "local", self.Parameters())
        self.fields = fields

    async def _call_api(self, model_name, messages, tools=None, tool_choice=None, **kwargs):
        async def chunks():
            for word in ("Rain ", "today."):
                usage = models.ChatUsage(input_tokens=5, output_tokens=2, time=0)
                yield models.ChatResponse([TextBlock(id="a", text=word)], False, usage=usage, **self.fields)

        return chunks()


async def test_the_models_own_retries_share_one_span(server, traced):
    await model(server, Reply("Rain.", fail_first=2), max_retries=2, retry_delay=0)([QUESTION])
    assert (traced.tree(), len(server.requests)) == ("chat m", 3)


async def test_each_of_the_agents_retries_has_a_span(server, traced):
    guide = agent(model(server, Reply("Rain.", fail_first=1)), model_config=ModelConfig(max_retries=1))
    await guide.reply(QUESTION)
    assert traced.tree() == "invoke_agent guide\n  chat m !503\n  chat m"


async def test_a_routed_call_names_the_model_that_answered(server, traced):
    class Router(MiddlewareBase):
        async def on_model_call(self, agent, input_kwargs, next_handler):
            return await next_handler(**{**input_kwargs, "current_model": model(server, "Rain.", name="big")})

    await agent(model(server, "Sun."), middlewares=[Router()]).reply(QUESTION)
    assert traced.tree() == "invoke_agent guide\n  chat big"


async def test_calls_that_a_middleware_makes_at_once_are_each_counted(server, traced):
    class Vote(MiddlewareBase):
        async def on_model_call(self, agent, input_kwargs, next_handler):
            return (await asyncio.gather(*[next_handler(**input_kwargs) for _ in range(3)]))[0]

    await agent(model(server, "Rain.", "Rain.", "Sun."), middlewares=[Vote()]).reply(QUESTION)
    assert traced.tree() == "invoke_agent guide" + "\n  chat m" * 3
    assert traced.attributes("invoke_agent guide")["samespan.total.input_tokens"] == 90


@pytest.mark.parametrize("stream", [False, True])
async def test_structured_output_shows_what_was_really_asked_and_answered(server, traced, stream):
    reply = calling("generate_structured_output", {"garment": "coat"})
    await model(server, reply, stream=stream).generate_structured_output([QUESTION], Advice)
    found = traced.attributes("chat m")
    (sent,) = server.requests[0].body["messages"]
    assert texts(traced, "chat m", "input") == [part["text"] for part in sent["content"]]
    assert [tool["name"] for tool in found["gen_ai.tool.definitions"]] == ["generate_structured_output"]
    (part,) = found["gen_ai.output.messages"][0]["parts"]
    assert (part["id"], part["arguments"]) == ("m-call-1-1", {"garment": "coat"})
    assert found["gen_ai.usage.input_tokens"] == 30


@pytest.mark.skipif(
    not hasattr(models.ChatModelBase, "_get_disable_thinking_kwargs"), reason="it tries only one way"
)
async def test_every_attempt_at_structured_output_is_paid_for(server, traced):
    replies = "No.", calling("generate_structured_output", {"garment": "coat"})
    await model(server, *replies).generate_structured_output([QUESTION], Advice)
    assert traced.attributes("chat m")["gen_ai.usage.input_tokens"] == 60


@pytest.mark.skipif(
    not hasattr(models.ChatModelBase, "_get_disable_thinking_kwargs"), reason="it tries only one way"
)
@pytest.mark.parametrize("stream", [False, True])
async def test_without_the_tap_every_attempt_is_still_paid_for(server, traced, stream):
    providers.TAP.release("agentscope")
    replies = "No.", calling("generate_structured_output", {"garment": "coat"})
    await model(server, *replies, stream=stream).generate_structured_output([QUESTION], Advice)
    assert traced.attributes("chat m")["gen_ai.usage.input_tokens"] == 60


async def test_only_the_tools_that_the_choice_allows_are_sent(server, traced):
    tools = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in ("sun", "rain")]
    await model(server, "Rain.")([QUESTION], tools, ToolChoice(mode="auto", tools=["rain"]))
    recorded = [tool["name"] for tool in traced.attributes("chat m")["gen_ai.tool.definitions"]]
    assert recorded == [tool["function"]["name"] for tool in server.requests[0].body["tools"]] == ["rain"]


async def test_what_an_override_adds_is_part_of_the_input(server, traced):
    class Strict(models.OpenAIChatModel):
        async def __call__(self, messages, **kwargs):
            return await super().__call__([SystemMsg("system", "Obey."), *messages], **kwargs)

    await model(server, "Rain.", kind=Strict)([QUESTION])
    assert texts(traced, "chat m", "input") == ["Obey.", "Will it rain?"]


async def test_a_users_own_stream_ends_with_its_last_chunk(traced):
    stream = await Local()([QUESTION])
    async for chunk in stream:
        if chunk.is_last:
            break
    found = traced.attributes("chat local")
    assert texts(traced, "chat local") == ["Rain today."]
    assert (found["gen_ai.request.stream"], found["gen_ai.usage.output_tokens"]) == (True, 2)
    assert found["gen_ai.response.time_to_first_chunk"] > 0
    assert not {"gen_ai.response.id", "gen_ai.provider.name", "server.address"} & found.keys()
    await stream.aclose()


async def test_an_id_is_reported_only_if_it_cannot_be_invented(traced, monkeypatch):
    await drain(await Local(id="reply-7")([QUESTION]))
    monkeypatch.setattr(agentscope._utils._common, "_id_factory", lambda: "made-up")
    await drain(await Local()([QUESTION]))
    assert [span.attributes.get("gen_ai.response.id") for span in traced.spans] == ["reply-7", None]


async def test_without_the_tap_anthropics_input_still_includes_its_cache(server, traced):
    providers.TAP.release("agentscope")
    server.script("m", Reply("Rain.", usage=Usage(input=90, cache_read=64, cache_write=10)))
    login = credential.AnthropicCredential(api_key="unused", base_url=server.origin)
    await models.AnthropicChatModel(login, "m", stream=False)([QUESTION])
    (found,) = [span.attributes for span in traced.spans if span.instrumentation_scope.name == "samespan"]
    assert (found["gen_ai.usage.input_tokens"], found["server.port"]) == (90, server.port)


@pytest.mark.parametrize(
    ("vendor", "provider"),
    [("Moonshot", "moonshot_ai"), ("Volcengine", "volcengine"), ("MiniMax", "minimax")],
)
async def test_the_other_bundled_providers(server, traced, vendor, provider):
    if not hasattr(models, f"{vendor}ChatModel"):
        pytest.skip(f"this version has no {vendor}")
    server.script("m", Reply("Rain.", usage=Usage(input=90, cache_read=64)))
    url = server.origin if vendor == "MiniMax" else server.url
    login = getattr(credential, f"{vendor}Credential")(api_key="unused", base_url=url)
    await drain(await getattr(models, f"{vendor}ChatModel")(login, "m")([QUESTION]))
    found = traced.attributes("chat m")
    assert (found["gen_ai.provider.name"], found["gen_ai.usage.input_tokens"]) == (provider, 90)


@pytest.mark.parametrize("vendor", ["OpenAI", "DeepSeek", "DashScope"])
async def test_earlier_reasoning_is_input_only_where_it_is_sent(server, traced, vendor):
    server.script("m", "Rain.")
    login = getattr(credential, f"{vendor}Credential")(api_key="unused", base_url=server.url)
    earlier = AssistantMsg("guide", [ThinkingBlock(thinking="Clouds gather."), TextBlock(text="Maybe.")])
    await getattr(models, f"{vendor}ChatModel")(login, "m", stream=False)([QUESTION, earlier, QUESTION])
    assert ("Clouds" in traced.exported_text()) == ("Clouds" in repr(server.requests[0].body))


async def test_a_reasoning_level_that_is_not_sent_is_not_reported(server, traced):
    for thinking in (False, True):
        settings = models.OpenAIChatModel.Parameters(thinking_enable=thinking, reasoning_effort="low")
        await model(server, "Rain.", parameters=settings)([QUESTION])
    assert [span.attributes.get("gen_ai.request.reasoning.level") for span in traced.spans] == [None, "low"]
