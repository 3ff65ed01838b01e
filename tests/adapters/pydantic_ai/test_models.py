"""Direct requests, wrappers, and models whose SDK the tap does not read."""

import pytest
from pydantic_ai import (
    Agent,
    AudioUrl,
    BinaryContent,
    Embedder,
    ModelRequest,
    ModelResponse,
    PromptedOutput,
    RequestUsage,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.direct import (
    model_request,
    model_request_stream,
    model_request_stream_sync,
    model_request_sync,
)
from pydantic_ai.embeddings import TestEmbeddingModel as CannedEmbeddings
from pydantic_ai.embeddings.wrapper import WrapperEmbeddingModel
from pydantic_ai.exceptions import FallbackExceptionGroup
from pydantic_ai.models import ModelRequestContext, ModelRequestParameters
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.models.wrapper import WrapperModel

from tests.support import Gate, Reply
from tests.support.wire.verbatim import Verbatim

from .props import QUESTION, Advice, in_a_thread, run, run_stream, texts


async def test_blocking_requests(traced, model):
    def stream():
        with model_request_stream_sync(model("Take a coat."), QUESTION) as events:
            return list(events)

    await in_a_thread(lambda: model_request_sync(model("Take a coat."), QUESTION))
    await in_a_thread(stream)
    assert traced.tree() == "chat m\nchat m"
    assert [texts(traced, span, "output") for span in traced.spans] == [["Take a coat."]] * 2
    assert [span.attributes["gen_ai.usage.input_tokens"] for span in traced.spans] == [30, 30]


async def test_a_stream_ends_with_its_last_event(traced, model):
    async with model_request_stream(model("1 is <"), QUESTION) as events:
        async for _ in events:
            pass
        assert texts(traced, "chat m", "output") == [events.get().text]


@pytest.mark.parametrize("is_read", [False, True])
async def test_a_stream_that_is_cancelled(traced, model, is_read):
    async with model_request_stream(model(Reply("Take a coat.", stream_gate=Gate())), QUESTION) as events:
        if is_read:
            async for _ in events:
                await events.cancel()
    assert traced.tree() == "chat m ~cancelled"


@pytest.mark.parametrize("way", [run, run_stream])
async def test_fallbacks_and_wrappers(traced, model, way):
    chain = FallbackModel(model(Reply(status=503)), WrapperModel(model("Rain.", name="spare")))
    await way(Agent(WrapperModel(chain), name="guide"))
    assert traced.tree() == "invoke_agent guide\n  chat m !503\n  chat spare"
    assert traced.attributes("invoke_agent guide")["samespan.total.model_calls"] == 2


async def test_every_fallback_fails(traced, model):
    chain = FallbackModel(model(Reply(status=503)), model(Reply(status=429), name="spare"))
    with pytest.raises(FallbackExceptionGroup):
        await run(Agent(chain, name="guide"))
    assert traced.tree() == "invoke_agent guide !429\n  chat m !503\n  chat spare !429"


async def test_a_model_that_asks_another_counts_once(traced, model):
    async def ask(messages, info):
        return await model_request(model("Rain."), messages)

    await run(Agent(FunctionModel(ask, model_name="router"), name="guide"))
    assert traced.tree() == "invoke_agent guide\n  chat router\n    chat m"
    totals = traced.attributes("invoke_agent guide")
    assert (totals["samespan.total.model_calls"], totals["samespan.total.input_tokens"]) == (1, 30)


async def test_an_override_that_changes_the_messages(traced, model):
    class Polite(OpenAIChatModel):
        async def request(self, messages, *args):
            return await super().request([ModelRequest.user_text_prompt("Please?")], *args)

    await model_request(model("Rain.", kind=Polite), QUESTION)
    assert texts(traced, "chat m", "input") == ["Please?"]


async def test_what_the_framework_adds_to_the_prompt(traced, agent, server):
    guide = agent('{"garment": "coat"}', system_prompt="Be kind.", instructions="Be brief.")
    await run(guide, output_type=PromptedOutput(Advice))
    assert texts(traced, "chat m", "input") == [
        sent["content"] for sent in server.requests[0].body["messages"]
    ]


async def test_a_model_that_the_tap_does_not_read(traced):
    def answer(messages, info):
        usage = RequestUsage(input_tokens=9, output_tokens=4, cache_read_tokens=5)
        return ModelResponse([ToolCallPart("weather")], usage=usage, provider_response_id="r-1")

    model = FunctionModel(answer, model_name="own", settings={"temperature": 0.5, "seed": 1})
    await model_request(model, QUESTION, model_settings={"seed": 7})
    wanted = {
        "request.temperature": 0.5,
        "request.seed": 7,
        "request.stream": None,
        "response.id": "r-1",
        "response.finish_reasons": ["tool_call"],
        "usage.input_tokens": 9,
        "usage.cache_read.input_tokens": 5,
    }
    assert {key: traced.attributes("chat own").get(f"gen_ai.{key}") for key in wanted} == wanted


async def test_a_stream_that_the_tap_does_not_read(traced):
    async def words(messages, info):
        for word in ("Take ", "a ", "coat."):
            yield word

    await run_stream(Agent(FunctionModel(stream_function=words, model_name="own"), name="guide"))
    assert traced.tree() == "invoke_agent guide\n  chat own"
    assert texts(traced, "chat own", "output") == ["Take a coat."]
    assert traced.attributes("chat own")["gen_ai.response.time_to_first_chunk"] > 0


async def test_media(traced):
    content = [
        AudioUrl("https://example.org/call?key=s3cret"),
        BinaryContent(b"%PDF", media_type="application/pdf"),
    ]
    model = FunctionModel(lambda messages, info: ModelResponse([TextPart("Rain.")]), model_name="own")
    await model_request(model, [ModelRequest([SystemPromptPart("Listen."), UserPromptPart(content)])])
    _, question = traced.attributes("chat own")["gen_ai.input.messages"]
    assert [(part["type"], part["modality"]) for part in question["parts"]] == [
        ("uri", "audio"),
        ("blob", "document"),
    ]
    assert "s3cret" not in traced.exported_text()


async def test_embeddings_that_the_tap_does_not_read(traced):
    embedder = Embedder(WrapperEmbeddingModel(CannedEmbeddings("e", dimensions=3)))
    result = await in_a_thread(lambda: embedder.embed_query_sync("Rain in Oslo"))
    attributes = traced.attributes("embeddings e")
    assert attributes["gen_ai.embeddings.dimension.count"] == 3
    assert attributes["gen_ai.usage.input_tokens"] == result.usage.input_tokens


async def test_compaction_is_a_model_call(traced, model, server):
    item = {"type": "compaction", "id": "c-1", "encrypted_content": "opaque"}
    usage = {"input_tokens": 70, "output_tokens": 9, "total_tokens": 79}
    reply = {"id": "r-1", "object": "response.compaction", "created_at": 1, "output": [item], "usage": usage}
    server.protocols = [Verbatim(reply)]
    responses, plain = model("unused", kind=OpenAIResponsesModel), model("unused")
    request = ModelRequestContext(
        model=responses,
        messages=QUESTION,
        model_settings=None,
        model_request_parameters=ModelRequestParameters(),
    )
    await responses.compact_messages(request)
    with pytest.raises(NotImplementedError):
        await plain.compact_messages(request)
    assert traced.tree() == "chat m"
    assert traced.attributes("chat m")["gen_ai.usage.input_tokens"] == 70
