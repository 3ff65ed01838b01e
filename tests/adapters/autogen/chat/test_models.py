import asyncio
import collections
import contextlib
import copy
import dataclasses
import itertools
import pickle

import pydantic
import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_core.models import CreateResult, SystemMessage
from autogen_core.tools import FunctionTool
from autogen_ext.models.cache import ChatCompletionCache
from autogen_ext.models.openai import OpenAIChatCompletionClient
from autogen_ext.models.replay import ReplayChatCompletionClient

import samespan
from samespan import providers
from samespan.autogen import clients
from samespan_core.operations.endpoints import endpoint_attributes
from tests.support import Reply

from ..core.programs import Echo
from .props import ABILITIES, QUESTION, texts

COUNTED = {"stream_options": {"include_usage": True}}


class FirstThatWorks(ReplayChatCompletionClient):
    def __init__(self, *clients):
        super().__init__([])
        self.clients = clients

    async def create(self, messages, **options):
        for client in self.clients:
            with contextlib.suppress(Exception):
                return await client.create(messages, **options)
        raise LookupError("no model answered")

    def create_stream(self, messages, **options):
        return self.clients[0].create_stream(messages, **options)


async def whole(client):
    return await client.create(QUESTION)


async def streamed(client):
    return [item async for item in client.create_stream(QUESTION)][-1]


async def test_each_attempt_of_a_wrapper_has_its_own_span(traced, model):
    main = model("main", Reply(status=503))
    await AssistantAgent("guide", FirstThatWorks(main, main, model("spare", "Rain."))).run(task="hi")
    assert traced.tree() == "invoke_agent guide\n  chat main !503\n  chat main !503\n  chat spare"
    turn = traced.attributes("invoke_agent guide")
    assert (turn["samespan.total.model_calls"], turn["samespan.total.input_tokens"]) == (3, 30)


async def test_a_wrapper_that_returns_the_inner_stream(traced, model):
    await streamed(FirstThatWorks(model("m", "Rain.", **COUNTED)))
    assert traced.tree() == "chat m"
    assert traced.attributes("chat m")["gen_ai.usage.input_tokens"] == 30


async def test_a_wrapper_that_fails_before_asking(traced, model):
    class Budget(FirstThatWorks):
        async def create(self, messages, **options):
            raise PermissionError

    with pytest.raises(PermissionError):
        await whole(Budget(model("m", "Rain.")))
    assert traced.tree() == "chat m !PermissionError"


async def test_a_subclass_with_a_fallback(traced, model):
    class Careful(OpenAIChatCompletionClient):
        async def create(self, messages, **options):
            try:
                return await super().create(messages, **options)
            except Exception:
                return await self.spare.create(messages, **options)

    client = model("main", Reply(status=500), kind=Careful)
    client.spare = model("spare", "Rain.")
    await whole(client)
    assert traced.tree() == "chat main !500\nchat spare"


async def test_the_input_is_what_a_subclass_passes_on(traced, model):
    class Brief:
        async def create(self, messages, **options):
            return await super().create([SystemMessage(content="Be brief."), *messages], **options)

    await whole(model("m", "Rain.", kind=type("Mixed", (Brief, OpenAIChatCompletionClient), {})))
    assert texts(traced.attributes("chat m"), "input") == ["Be brief.", "Will it rain?"]


@pytest.mark.parametrize("ask", [whole, streamed])
async def test_a_cache_hit_behind_another_wrapper_uses_no_tokens(traced, model, server, ask):
    client = FirstThatWorks(ChatCompletionCache(model("m", "Rain today.", **COUNTED)))
    with samespan.usage() as used:
        assert [(await ask(client)).content for _ in range(2)] == ["Rain today."] * 2
    assert (len(server.requests), used.input_tokens) == (1, 30)
    assert traced.tree() == "chat m\nchat m"
    miss, hit = map(traced.attributes, traced.spans)
    assert "samespan.cache.hit" not in miss
    assert hit["samespan.cache.hit"] is True
    assert texts(hit, "output") == ["Rain today."]
    assert "gen_ai.usage.input_tokens" not in hit


async def test_a_cached_stream_that_is_never_read_has_no_span(traced, model):
    await ChatCompletionCache(model("m", "Rain.")).create_stream(QUESTION).aclose()
    assert not traced.spans


async def test_the_replay_client_is_no_cache(traced):
    assert (await whole(ReplayChatCompletionClient(["Rain."]))).cached
    call = traced.attributes("chat")
    assert "samespan.cache.hit" not in call
    assert call["gen_ai.usage.output_tokens"] == 1


async def test_leaving_a_stream_at_its_result_is_no_cancellation(traced, model):
    async with contextlib.aclosing(model("m", "Rain.").create_stream(QUESTION)) as stream:
        async for item in stream:
            if isinstance(item, CreateResult):
                break
    assert traced.tree() == "chat m"
    assert "gen_ai.usage.input_tokens" not in traced.attributes("chat m")


async def test_a_model_named_for_one_call(traced, model, server):
    server.script("big", "Rain.")
    await model("m", "Sun.").create(QUESTION, extra_create_args={"model": "big"})
    assert traced.tree() == "chat big"


async def test_a_client_can_still_be_copied_and_saved(traced, model):
    client = model("m", "Rain.")
    saved = OpenAIChatCompletionClient.load_component(client.dump_component())
    for twin in (copy.deepcopy(client), pickle.loads(pickle.dumps(client)), saved):
        await whole(twin)
        await twin.close()
    assert traced.tree().splitlines() == ["chat m"] * 3


@pytest.mark.parametrize(
    ("name", "url", "provider"),
    [
        ("gemini-2.0-flash", "https://generativelanguage.googleapis.com/v1beta/openai/", "gcp.gemini"),
        ("deepseek-chat", "https://api.deepseek.com", "deepseek"),
        ("qwen-plus", "https://dashscope.aliyuncs.com/compatible-mode/v1", "dashscope"),
    ],
)
def test_vendors_behind_the_openai_client(name, url, provider):
    client = OpenAIChatCompletionClient(model=name, base_url=url, api_key="unused", model_info=ABILITIES)
    target = clients.target(client, None)
    assert endpoint_attributes(target.provider, target.url)["gen_ai.provider.name"] == provider


async def test_a_subclass_with_a_cache_of_its_own(traced, model):
    class Remembering(OpenAIChatCompletionClient):
        last = None

        async def create(self, messages, **options):
            if self.last:
                return self.last.model_copy(update={"cached": True})
            self.last = await super().create(messages, **options)
            return self.last

    client = model("m", "Rain.", kind=Remembering)
    for _ in range(2):
        await whole(client)
    assert [span.attributes.get("gen_ai.usage.input_tokens") for span in traced.spans] == [30, None]


async def test_streamed_structured_output(traced, model):
    class Advice(pydantic.BaseModel):
        garment: str

    client = model("m", '{"garment": "coat"}', **COUNTED)
    async for _ in client.create_stream(QUESTION, json_output=Advice):
        pass
    call = traced.attributes("chat m")
    assert (call["gen_ai.output.type"], call["gen_ai.response.id"]) == ("json", "m-reply-1")
    assert (texts(call, "output"), call["gen_ai.usage.input_tokens"]) == (['{"garment": "coat"}'], 30)


async def test_reasoning_in_think_tags(traced, model):
    await whole(model("m", "<think>Clouds.</think>Rain.", model_info={**ABILITIES, "family": "r1"}))
    (message,) = traced.attributes("chat m")["gen_ai.output.messages"]
    assert message["parts"] == [
        {"type": "reasoning", "content": "Clouds."},
        {"type": "text", "content": "Rain."},
    ]


async def test_azure_ai_inference(traced, server):
    pytest.importorskip("azure.ai.inference")
    from autogen_ext.models.azure import AzureAIChatCompletionClient
    from azure.core.credentials import AzureKeyCredential

    server.script("m", "Rain.")
    client = AzureAIChatCompletionClient(
        model="m", endpoint=server.url, credential=AzureKeyCredential("unused"), model_info=ABILITIES
    )
    await whole(client)
    await client.close()
    call = traced.attributes("chat m")
    assert (call["gen_ai.provider.name"], call["server.port"]) == ("azure.ai.inference", server.port)
    assert (call["gen_ai.usage.input_tokens"], call["gen_ai.response.finish_reasons"]) == (30, ["stop"])


@dataclasses.dataclass
class Route:
    weight: int
    client: object


@pytest.mark.parametrize(
    ("keep", "pick"),
    [
        (lambda client: itertools.cycle([client]), next),
        (lambda client: collections.deque([client]), lambda kept: kept[0]),
        (lambda client: {"cheap": [(1, client)]}, lambda kept: kept["cheap"][0][1]),
        (lambda client: [Route(1, client)], lambda kept: kept[0].client),
    ],
    ids=["cycle", "deque", "nested", "dataclass"],
)
async def test_a_router_has_no_span_wherever_it_keeps_its_clients(traced, model, keep, pick):
    class Router(ReplayChatCompletionClient):
        async def create(self, messages, **options):
            return await pick(self.kept).create(messages, **options)

    router = Router([])
    router.kept = keep(model("m", "Rain."))
    for _ in range(3):
        await whole(router)
    assert traced.tree().splitlines() == ["chat m"] * 3


async def test_a_wrapper_that_hides_its_client_counts_no_token_twice(traced, model):
    class Lazy(ReplayChatCompletionClient):
        async def create(self, messages, **options):
            return await model("m", "Rain.").create(messages, **options)

    with samespan.usage() as used:
        await whole(Lazy([]))
    assert traced.tree() == "chat\n  chat m"
    assert [span.attributes.get("gen_ai.usage.input_tokens") for span in traced.spans] == [None, 30]
    assert (used.input_tokens, used.model_calls) == (30, 1)


async def test_a_client_that_needs_no_fallback_keeps_its_own_name(traced, model):
    client = Echo()
    client.spare = model("spare", "Rain.")
    await whole(client)
    assert traced.tree() == "chat echo"


async def test_a_fallback_on_the_side_costs_a_shipped_method_nothing(traced, model):
    client = model("m", "Rain.")
    client.spare = model("spare", "Sun.")
    await streamed(client)
    assert traced.attributes("chat m")["gen_ai.response.id"] == "m-reply-1"


class Twice(OpenAIChatCompletionClient):
    async def create(self, messages, **options):
        await super().create(messages, **options)
        return await asyncio.wait_for(super().create(messages, **options), 20)


class BestOfThree(OpenAIChatCompletionClient):
    async def create(self, messages, **options):
        ask = super().create
        return (await asyncio.gather(*(ask(messages, **options) for _ in range(3))))[0]


class BestOfSix(BestOfThree, Twice):
    pass


@pytest.mark.parametrize(("kind", "tokens"), [(Twice, 60), (BestOfThree, 90), (BestOfSix, 180)])
async def test_every_request_of_a_subclass_counts_once(traced, model, kind, tokens):
    await AssistantAgent("guide", model("m", "Rain.", kind=kind)).run(task="hi")
    assert traced.tree() == "invoke_agent guide\n  chat m"
    assert traced.attributes("chat m")["gen_ai.usage.input_tokens"] == tokens
    assert traced.attributes("invoke_agent guide")["samespan.total.input_tokens"] == tokens


async def test_the_requests_add_up_also_through_an_sdk_that_the_tap_does_not_read(traced, model):
    client = model("m", "Rain.", kind=BestOfSix)
    providers.TAP.release("autogen")
    await whole(client)
    assert traced.attributes("chat m")["gen_ai.usage.input_tokens"] == 180


async def test_an_overlapping_request_to_another_model_has_its_own_span(traced, model, server):
    class Race(OpenAIChatCompletionClient):
        async def create(self, messages):
            ask = super().create
            return (await asyncio.gather(ask(messages), ask(messages, extra_create_args={"model": "big"})))[0]

    server.script("big", "Sun.")
    await whole(model("m", "Rain.", kind=Race))
    assert traced.tree() == "chat m\nchat big"
    assert [span.attributes["gen_ai.usage.input_tokens"] for span in traced.spans] == [30, 30]


@pytest.mark.parametrize("ask", [whole, streamed])
@pytest.mark.parametrize(("first", "mark", "tokens"), [(Reply(status=500), " !500", None), ("Hm.", "", 30)])
async def test_a_subclass_that_turns_to_other_models(traced, model, server, ask, first, mark, tokens):
    class Escalating(OpenAIChatCompletionClient):
        async def create(self, messages):
            for name in ("small", "medium", "big"):
                with contextlib.suppress(Exception):
                    result = await super().create(messages, extra_create_args={"model": name})
            return result

        async def create_stream(self, messages):
            for name in ("small", "medium", "big"):
                with contextlib.suppress(Exception):
                    stream = super().create_stream(messages, extra_create_args={"model": name})
                    items = [item async for item in stream]
            yield items[-1]

    server.script("medium", Reply(status=429))
    server.script("big", "Rain.")
    await ask(model("small", first, kind=Escalating, **(COUNTED if ask is streamed else {})))
    assert traced.tree() == f"chat small{mark}\nchat medium !429\nchat big"
    assert [span.attributes.get("gen_ai.usage.input_tokens") for span in traced.spans] == [tokens, None, 30]
    assert texts(traced.attributes("chat big"), "output") == ["Rain."]


async def test_a_tool_with_no_schema_is_the_clients_error_alone(traced, model):
    def forecast(days: int = 1) -> str: ...

    with pytest.raises(ValueError, match="Strict mode"):
        await model("m", "Rain.").create(QUESTION, tools=[FunctionTool(forecast, "", strict=True)])
    assert traced.tree() == "chat m !ValueError"
