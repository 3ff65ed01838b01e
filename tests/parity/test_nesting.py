"""One framework inside another gives one trace, with each call once and under its own framework's name."""

import itertools

import pytest

import samespan
from tests.support import outline

from . import drivers
from .scenarios.props import ANSWER, FORECAST, QUESTION, calling, weather
from .stage import Stage

pytestmark = pytest.mark.filterwarnings("ignore:Resolved model mismatch")


@pytest.fixture
def stage(server, telemetry):
    samespan.instrument(capture_content=True)
    return lambda column: Stage(column, drivers.load(column), server, telemetry, traced=True)


def _expert(inner):
    return inner.agent(name="expert", model=inner.model(calling(), FORECAST, name="big"), tools=[weather])


async def _ask_through(outer, function):
    async def consult(city: str) -> str:
        """Ask someone who knows."""
        return await function(city)

    with samespan.session("talk"):
        assert await outer.ask(outer.agent(calling("consult"), ANSWER, tools=[consult]), QUESTION) == ANSWER


def _frameworks(telemetry, *names):
    spans = [span for name in names for span in telemetry.named(name)]
    return {span.attributes["samespan.framework.name"] for span in spans}


@pytest.mark.parametrize(("outer", "inner"), list(itertools.permutations(drivers.FRAMEWORKS, 2)))
async def test_an_agent_in_a_tool(stage, telemetry, outer, inner):
    expert = _expert(inside := stage(inner))
    await _ask_through(stage(outer), lambda city: inside.ask(expert, city))
    assert telemetry.tree() == outline("""
        invoke_agent guide
          chat m
          execute_tool consult
            invoke_agent expert
              chat big
              execute_tool weather
              chat big
          chat m
    """)
    assert _frameworks(telemetry, "invoke_agent guide", "chat m", "execute_tool consult") == {outer}
    assert _frameworks(telemetry, "invoke_agent expert", "chat big", "execute_tool weather") == {inner}
    assert {span.attributes["gen_ai.conversation.id"] for span in telemetry.spans} == {"talk"}
    totals = telemetry.attributes("invoke_agent guide")
    assert [totals[f"samespan.total.{key}"] for key in ("model_calls", "tool_calls")] == [4, 2]
    assert totals["samespan.total.input_tokens"] == 120


@pytest.mark.parametrize("inner", drivers.FRAMEWORKS)
async def test_an_agent_in_a_graphs_node(stage, telemetry, inner):
    graphs = pytest.importorskip("langgraph.graph")
    samespan.configure(step_spans=True)
    expert = _expert(inside := stage(inner))

    async def research(state):
        return {"messages": [await inside.ask(expert, QUESTION)]}

    builder = graphs.StateGraph(graphs.MessagesState).add_node(research).set_entry_point("research")
    await builder.compile(name="desk").ainvoke({"messages": []})
    assert telemetry.tree() == outline("""
        invoke_workflow desk
          step research
            invoke_agent expert
              chat big
              execute_tool weather
              chat big
    """)


@pytest.mark.parametrize("outer", drivers.FRAMEWORKS)
@pytest.mark.parametrize("inner", ["llama_index", "langchain"])
async def test_a_retriever_in_a_tool(stage, server, telemetry, outer, inner):
    inside = stage(inner)
    search = await inside.library(inside.embedder(server.url, "e"), {"note-1": FORECAST}, top_k=1)
    telemetry.clear()

    async def look_up(city):
        (found,) = await search(city)
        return found

    await _ask_through(stage(outer), look_up)
    assert telemetry.tree() == outline("""
        invoke_agent guide
          chat m
          execute_tool consult
            retrieval
              embeddings e
          chat m
    """)
    assert _frameworks(telemetry, "retrieval", "embeddings e") == {inner}


@pytest.mark.parametrize("outer", drivers.FRAMEWORKS)
async def test_a_plain_client_in_a_tool(stage, telemetry, outer):
    plain = stage("plain")
    model = plain.model(FORECAST, name="big")

    async def ask(city):
        return await plain.call(model, city)

    await _ask_through(stage(outer), ask)
    assert telemetry.tree() == "invoke_agent guide\n  chat m\n  execute_tool consult\n    chat big\n  chat m"
