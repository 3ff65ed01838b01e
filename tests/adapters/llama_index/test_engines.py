import gc

import pytest
from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.memory import Memory
from llama_index.core.query_engine import CustomQueryEngine
from llama_index.core.schema import TextNode
from llama_index.core.tools import QueryEngineTool

from tests.support import Gate, Reply

from .props import calling, doing, said

RAG = "invoke_workflow\n  retrieval\n    embeddings\n  chat m"


@pytest.fixture
def index():
    return VectorStoreIndex([TextNode(text="It rains in Oslo.")], embed_model=MockEmbedding(embed_dim=2))


def _assert_answered(telemetry, tree=RAG):
    assert telemetry.tree() == tree
    assert said(telemetry, "invoke_workflow", "input") == ["Rain?"]
    assert said(telemetry, "invoke_workflow") == ["Wet today."]
    assert telemetry.attributes("invoke_workflow")["samespan.total.model_calls"] == 1


@pytest.mark.parametrize("streaming", [False, True])
def test_a_query_engine(index, traced, model, streaming):
    response = index.as_query_engine(model("m", "Wet today."), streaming=streaming).query("Rain?")
    assert bool(traced.named("invoke_workflow")) != streaming
    assert str(response) == "Wet today."
    _assert_answered(traced)


async def test_a_query_engine_streamed_asynchronously(index, traced, model):
    response = await index.as_query_engine(model("m", "Wet today."), streaming=True).aquery("Rain?")
    assert [word async for word in response.async_response_gen() if word] == ["Wet ", "today."]
    _assert_answered(traced)


def test_an_answer_that_is_dropped(index, traced, model):
    engine = index.as_query_engine(model("m", Reply("Wet today.", stream_gate=Gate())), streaming=True)
    next(engine.query("Rain?").response_gen)
    gc.collect()
    assert traced.tree() == f"{RAG} ~cancelled".replace("workflow", "workflow ~cancelled")


@pytest.mark.parametrize("streaming", [False, True])
def test_an_engine_that_fails(index, traced, model, streaming):
    with pytest.raises(Exception, match="busy"):
        str(
            index.as_query_engine(model("m", Reply(status=429, error="busy")), streaming=streaming).query("?")
        )
    assert traced.tree() == f"{RAG} !429".replace("workflow", "workflow !429")


@pytest.mark.parametrize("mode", ["simple", "context", "condense_question", "condense_plus_context"])
@pytest.mark.parametrize("method", ["chat", "stream_chat", "astream_chat"])
async def test_a_chat_engine(index, traced, model, mode, method):
    engine = index.as_chat_engine(mode, model("m", "Wet today."), streaming=method != "chat")
    if method == "astream_chat":
        words = [word async for word in (await engine.astream_chat("Rain?")).async_response_gen()]
    else:
        words = (
            [engine.chat("Rain?").response] if method == "chat" else engine.stream_chat("Rain?").response_gen
        )
    assert "".join(words) == "Wet today."
    _assert_answered(traced, "invoke_workflow\n  chat m" if mode == "simple" else RAG)


async def test_a_chat_engines_conversation(index, traced, model):
    memory = Memory.from_defaults(session_id="talk-9")
    await index.as_chat_engine("simple", model("m", "Wet."), memory=memory).achat("Rain?")
    assert [span.attributes["gen_ai.conversation.id"] for span in traced.spans] == ["talk-9"] * 2


def test_only_the_outermost_engine_is_a_workflow(index, traced, model):
    inner = index.as_query_engine(model("m", "Wet."))

    class Almanac(CustomQueryEngine):
        def custom_query(self, query_str):
            return inner.query(query_str)

    Almanac().query("Rain?")
    assert traced.tree() == RAG.replace("workflow", "workflow Almanac")


async def test_an_engine_as_a_tool(index, traced, model, agent):
    almanac = QueryEngineTool.from_defaults(index.as_query_engine(model("m", "Wet.")), "almanac")
    await agent("guide", calling("almanac", input="Rain?"), "Wet.", tools=[almanac]).run("Well?")
    assert (
        "  execute_tool almanac\n    retrieval\n      embeddings\n    chat m\n  chat guide" in traced.tree()
    )


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_workflow_lasts_until_its_streamed_answer_is_read(index, traced, model, is_async):
    engine = index.as_query_engine(model("m", "Wet today."), streaming=True)

    async def work(ctx):
        return await engine.aquery("Rain?") if is_async else engine.query("Rain?")

    response = await doing(work).run(user_msg="Rain?")
    assert str(await response.get_response() if is_async else response) == "Wet today."
    assert traced.tree() == RAG.replace("workflow", "workflow Job")
    assert said(traced, "invoke_workflow Job") == ["Wet today."]
    assert traced.attributes("invoke_workflow Job")["samespan.total.model_calls"] == 1


def test_a_streamed_answer_that_its_engine_has_read_already(index, traced, model):
    inner = index.as_query_engine(model("m", "Wet today."), streaming=True)

    class Logged(CustomQueryEngine):
        def custom_query(self, query_str):
            str(response := inner.query(query_str))
            return response

    assert Logged().query("Rain?").response_txt == "Wet today."
    assert traced.tree() == RAG.replace("workflow", "workflow Logged")
    assert said(traced, "invoke_workflow Logged") == ["Wet today."]
