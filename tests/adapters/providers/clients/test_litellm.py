"""LiteLLM, through the openai SDK, its own HTTP client and its native code."""

import asyncio
import gc
import inspect
import os
from unittest import mock

import pytest

import samespan
from tests.support import Gate, Reply, Usage, outline, refusing_url

from ..asking import ASK, COUNTED, short, tokens

litellm = pytest.importorskip("litellm")
pytestmark = pytest.mark.usefixtures("plain")

BOTH = pytest.mark.parametrize("stream", [False, True])
# LiteLLM's prefix, and who is paid.
PROVIDERS = {
    "openai": "openai",
    "deepseek": "deepseek",
    "anthropic": "anthropic",
    "ollama_chat": "ollama",
    "gemini": "gcp.gemini",
}
INPUTS = {
    "completion": {"messages": ASK},
    "text_completion": {"prompt": "Hello"},
    "responses": {"input": "Hello"},
    "create": {"messages": ASK, "max_tokens": 9},
}
FUNCTIONS = [prefix + name for name in INPUTS for prefix in ("", "a")]
GREETED = [{"role": "user", "parts": [{"type": "text", "content": "Hello"}]}]


@pytest.fixture(scope="module", autouse=True)
def no_default_ollama():
    """To price a call, LiteLLM asks Ollama about the model, and not always at the call's own address."""
    with refusing_url() as url, mock.patch.dict(os.environ, OLLAMA_API_BASE=url):
        yield


def target(server, prefix, model="m"):
    urls = {"openai": server.url, "deepseek": server.url, "gemini": f"{server.origin}/v1beta"}
    return {"model": f"{prefix}/{model}", "api_base": urls.get(prefix, server.origin), "api_key": "none"}


async def called(function, **arguments):
    """The reply, or all the chunks of a stream."""
    reply = function(**arguments)
    reply = await reply if inspect.isawaitable(reply) else reply
    if not arguments.get("stream"):
        return reply
    return [chunk async for chunk in reply] if inspect.iscoroutinefunction(function) else list(reply)


async def asked(server, name, prefix, stream=False, **options):
    if name == "create" and prefix in ("anthropic", "deepseek"):
        pytest.skip("LiteLLM has no such sync call")
    function = getattr(litellm.anthropic.messages if "create" in name else litellm, name)
    given = INPUTS[name.removeprefix("a")] | (COUNTED if stream and "completion" in name else {})
    return await called(function, **target(server, prefix), **given, stream=stream, **options)


def said(telemetry, name="chat m"):
    [message] = short(telemetry, name)["output.messages"]
    return "".join(part["content"] for part in message["parts"])


@BOTH
@pytest.mark.parametrize("prefix", PROVIDERS)
@pytest.mark.parametrize("name", FUNCTIONS)
async def test_each_function_gives_one_span_of_who_was_paid(server, telemetry, name, prefix, stream):
    server.script("m", Reply("It will rain.", usage=Usage(100, 20)))
    with samespan.usage() as used:
        await asked(server, name, prefix, stream)
    span = "text_completion m" if "text" in name else "chat m"
    assert telemetry.tree() == span
    found = short(telemetry, span)
    wanted = {
        "provider.name": PROVIDERS[prefix],
        "server.port": server.port,
        "request.model": "m",
        "request.stream": stream or None,
        "response.finish_reasons": ["stop"],
        "usage.input_tokens": 100,
        "usage.output_tokens": 20,
        "input.messages": GREETED,
    }
    assert {key: found.get(key) for key in wanted} == wanted
    assert said(telemetry, span) == "It will rain."
    assert (used.input_tokens, used.output_tokens) == (100, 20)


@BOTH
@pytest.mark.parametrize("prefix", PROVIDERS)
@pytest.mark.parametrize("name", ["completion", "acreate"])
async def test_estimates_and_zeros_are_not_usage(server, telemetry, name, prefix, stream):
    # From these two, LiteLLM refuses a reply with no counts at all.
    server.script(
        "m", Reply("It will rain.", usage=Usage(0, 0) if prefix in ("anthropic", "gemini") else None)
    )
    await asked(server, name, prefix, stream)
    assert tokens(telemetry) == (None,) * 5


async def test_cached_and_reasoning_tokens(server, telemetry):
    server.script("m", Reply("Rain.", usage=Usage(100, 20, cache_read=64, reasoning=7)))
    await asked(server, "completion", "gemini")
    assert tokens(telemetry) == (100, 20, 64, None, 7)


@pytest.mark.parametrize("usage", [Usage(7, 0), None])
@pytest.mark.parametrize("prefix", ["openai", "ollama"])
@pytest.mark.parametrize("name", ["embedding", "aembedding"])
async def test_embeddings(server, telemetry, name, prefix, usage):
    server.script("m", Reply(usage=usage))
    await called(getattr(litellm, name), **target(server, prefix), input=["Hello"])
    found = short(telemetry, "embeddings m")
    assert telemetry.tree() == "embeddings m"
    assert (found["provider.name"], found["embeddings.dimension.count"]) == (prefix, 4)
    assert found.get("usage.input_tokens") == (usage and 7)


@pytest.fixture
def cache():
    litellm.enable_cache()
    yield litellm.cache.cache.cache_dict
    litellm.disable_cache()


async def stored(cache):
    """LiteLLM writes to its cache in the background."""
    async with asyncio.timeout(60):
        while not cache:
            await asyncio.sleep(0.01)


@BOTH
@pytest.mark.parametrize("name", ["completion", "acompletion", "aresponses", "acreate"])
async def test_a_cached_reply_is_a_hit_with_no_usage(server, telemetry, cache, name, stream):
    server.script("m", "Rain.")
    await asked(server, name, "anthropic", stream)
    await stored(cache)
    await asked(server, name, "anthropic", stream)
    assert len(server.requests) == 1
    found = [(span.name, span.attributes.get("samespan.cache.hit")) for span in telemetry.spans]
    assert found == [("chat m", None), ("chat m", True)]
    assert [span.attributes.get("gen_ai.usage.input_tokens") for span in telemetry.spans] == [30, None]
    assert "Rain." in telemetry.spans[1].attributes["gen_ai.output.messages"]


@pytest.mark.parametrize("name", ["embedding", "aembedding"])
async def test_cached_embeddings(server, telemetry, cache, name):
    for _ in range(2):
        await called(getattr(litellm, name), **target(server, "openai"), input=["Hello"])
        await stored(cache)
    hit = telemetry.spans[1]
    assert hit.name == "embeddings m" and hit.attributes["samespan.cache.hit"]
    assert "gen_ai.usage.input_tokens" not in hit.attributes


@pytest.mark.parametrize(
    ("name", "stream"),
    [("completion", False), ("acompletion", True), ("aresponses", False), ("acreate", False)],
)
async def test_a_mock_response_is_not_billed(server, telemetry, name, stream):
    await asked(server, name, "anthropic", stream, mock_response="Rain.")
    assert not server.requests and telemetry.tree() == "chat m"
    assert tokens(telemetry) == (None,) * 5


def test_a_name_that_is_imported_and_a_model_without_a_prefix(server, telemetry):
    from litellm import completion

    server.script("gpt-4o", "Rain.")
    completion("gpt-4o", ASK, api_base=server.url, api_key="none")
    assert short(telemetry, "chat gpt-4o")["provider.name"] == "openai"


def test_an_alias_gives_way_to_the_model_whose_own_name_may_have_a_slash(server, telemetry, monkeypatch):
    monkeypatch.setattr(litellm, "model_alias_map", {"quick": "openrouter/openai/m"})
    server.script("openai/m", "Rain.")
    litellm.completion("quick", ASK, api_base=server.url, api_key="none")
    found = short(telemetry, "chat openai/m")
    assert (found["provider.name"], found["request.model"]) == ("openrouter", "openai/m")


@pytest.mark.parametrize("prefix", ["openai", "anthropic"])
def test_a_refused_connection_has_no_status(telemetry, prefix):
    with refusing_url() as url, pytest.raises(Exception) as raised:
        litellm.completion(f"{prefix}/m", ASK, api_base=url, api_key="none", max_retries=0)
    assert telemetry.tree() == f"chat m !{type(raised.value).__name__}"


@pytest.mark.parametrize("closes", [True, False])
@pytest.mark.parametrize("prefix", ["openai", "anthropic", "gemini"])
async def test_a_stream_that_is_left_is_cancelled(server, telemetry, prefix, closes):
    server.script("m", Reply("a b c", stream_gate=Gate()))
    stream = await litellm.acompletion(**target(server, prefix), messages=ASK, stream=True)
    if closes:
        await stream.aclose()
    else:
        del stream
        gc.collect()
    assert short(telemetry)["samespan.outcome"] == "cancelled"


@BOTH
async def test_an_abnormal_ending_that_litellm_calls_stop(server, telemetry, stream):
    content = {"role": "model", "parts": [{"text": "Half"}]}
    usage = {"promptTokenCount": 5, "candidatesTokenCount": 1, "totalTokenCount": 6}
    reply = {
        "candidates": [{"content": content, "finishReason": "MALFORMED_FUNCTION_CALL"}],
        "usageMetadata": usage,
    }
    server.answer_with([reply] if stream else reply)
    with mock.patch.object(server.protocols[0], "model", return_value="m"):
        await asked(server, "completion", "gemini", stream)
    assert short(telemetry)["response.finish_reasons"] == ["error"]


@BOTH
@pytest.mark.parametrize("usage", [Usage(100, 4, cache_read=90), Usage(0, 0)])
@pytest.mark.parametrize("name", ["completion", "acompletion"])
async def test_counts_in_a_format_that_only_litellm_reads(server, telemetry, name, usage, stream):
    server.script("m", Reply("It will rain.", usage=usage))
    where = {"api_base": server.origin, "api_key": "none", "aws_region_name": "us-east-1"}
    keys = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
    await called(
        getattr(litellm, name), model="bedrock/converse/m", messages=ASK, stream=stream, **where, **keys
    )
    assert (short(telemetry)["provider.name"], said(telemetry)) == ("aws.bedrock", "It will rain.")
    assert tokens(telemetry)[:3] == ((100, 4, 90) if usage.input else (None,) * 3)


def router(server, prefix, **options):
    deployments = [
        {"model_name": group, "litellm_params": target(server, prefix, model) | {"max_retries": 0}}
        for group, model in (("first", "m"), ("second", "spare"))
    ]
    return litellm.Router(model_list=deployments, **options)


@pytest.mark.parametrize(("prefix", "stream"), [("openai", False), ("anthropic", True)])
@pytest.mark.parametrize("name", ["completion", "acompletion"])
async def test_a_routers_retries_share_a_span_and_its_fallback_has_its_own(
    server, telemetry, name, prefix, stream
):
    server.script("m", Reply(status=500), Reply(status=500))
    server.script("spare", Reply("Rain.", fail_first=1))
    routing = router(server, prefix, num_retries=1, fallbacks=[{"first": ["second"]}])
    await called(getattr(routing, name), model="first", messages=ASK, stream=stream)
    assert len(server.requests) == 4
    assert telemetry.tree() == outline("""
        chat m !500
        chat spare
    """)
    assert short(telemetry, "chat spare")["usage.input_tokens"] == 30


async def test_a_router_that_fails_for_good_and_its_other_functions(server, telemetry):
    server.script("m", Reply(status=400))
    server.script("spare", "Rain.", "Rain.")
    routing = router(server, "anthropic", num_retries=0)
    with pytest.raises(litellm.BadRequestError):
        await routing.acompletion("first", ASK)
    await routing.aresponses(model="second", input="Hello")
    await routing.aanthropic_messages(model="second", messages=ASK, max_tokens=9)
    assert telemetry.tree().splitlines() == ["chat m !400", "chat spare", "chat spare"]
    assert [span.attributes.get("gen_ai.usage.input_tokens") for span in telemetry.spans] == [None, 30, 30]


@pytest.mark.parametrize("name", ["completion", "acompletion"])
async def test_a_calls_own_fallback_has_its_own_span(server, telemetry, name):
    server.script("m", Reply(status=400))
    server.script("spare", "Rain.")
    await asked(server, name, "openai", fallbacks=["openai/spare"])
    assert telemetry.tree().splitlines() == ["chat m !400", "chat spare"]


@BOTH
@pytest.mark.parametrize("usage", [Usage(100, 20), None])
@pytest.mark.parametrize("prefix", ["openai", "ollama_chat"])
def test_once_under_a_frameworks_model_class(server, telemetry, prefix, usage, stream):
    models = pytest.importorskip("langchain_core.language_models")
    messages = pytest.importorskip("langchain_core.messages")
    outputs = pytest.importorskip("langchain_core.outputs")

    class ThroughLiteLLM(models.BaseChatModel):
        model: str = f"{prefix}/m"
        _llm_type = "litellm"

        def _generate(self, *args, **kwargs):
            more = {"stream": True, **COUNTED} if stream else {}
            reply = litellm.completion(**target(server, prefix), messages=ASK, **more)
            counts = (list(reply)[-1] if stream else reply).usage
            told = {"input_tokens": counts.prompt_tokens, "output_tokens": counts.completion_tokens}
            message = messages.AIMessage(
                "Rain.", usage_metadata={**told, "total_tokens": counts.total_tokens}
            )
            return outputs.ChatResult(generations=[outputs.ChatGeneration(message=message)])

    samespan.instrument()
    server.script("m", Reply("Rain.", usage=usage))
    ThroughLiteLLM().invoke("Hello")
    assert telemetry.tree() == "chat m"
    assert short(telemetry)["provider.name"] == PROVIDERS[prefix]
    assert tokens(telemetry)[:2] == ((100, 20) if usage else (None, None))


@pytest.mark.parametrize("several", ["prompts", "models"])
def test_a_batch_of_completions_counts_where_it_was_asked_for(server, telemetry, several):
    sdk = pytest.importorskip("litellm")
    server.script("m", "Rain.")
    login = {"api_base": server.url, "api_key": "none"}

    @samespan.agent("a")
    def agent():
        if several == "prompts":
            return sdk.batch_completion("openai/m", [ASK, ASK], **login)
        return sdk.batch_completion_models_all_responses(models=["openai/m"] * 2, messages=ASK, **login)

    with samespan.usage() as used:
        assert len(agent()) == 2
    assert [span.name for span in telemetry.children("invoke_agent a")] == ["chat m", "chat m"]
    assert used.input_tokens == 60
