"""Pydantic AI's own spans and metrics are off while the adapter is on."""

import contextlib

import pytest
from pydantic_ai import Agent, Embedder, InstrumentationSettings
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.embeddings import TestEmbeddingModel as CannedEmbeddings
from pydantic_ai.models.instrumented import InstrumentedModel
from pydantic_graph import GraphBuilder, graph_builder

import samespan

from .props import QUESTION, calling, run, run_stream, weather


def own_spans(telemetry):
    return [span for span in telemetry.spans if span.instrumentation_scope.name == "pydantic-ai"]


def own_metrics(telemetry):
    return telemetry.points("gen_ai.client.token.usage")


@pytest.mark.parametrize("way", [run, run_stream])
@pytest.mark.parametrize("switch", ["attribute", "all", "capability", "model"])
async def test_agents(telemetry, model, request, switch, way):
    def advise(garment: str) -> str:
        return garment

    def guide():
        chat = model(calling(city=[]), calling(), calling("final_result", garment="coat"))
        made = Agent(
            InstrumentedModel(chat) if switch == "model" else chat,
            name="guide",
            tools=[weather],
            output_type=advise,
            capabilities=[Instrumentation()] * (switch == "capability"),
        )
        made.instrument = switch == "attribute" or None
        return made

    request.addfinalizer(lambda: Agent.instrument_all(False))
    Agent.instrument_all(switch == "all")
    samespan.instrument_pydantic_ai()
    assert await way(guide()) == "coat"
    tools = "weather !invalid_arguments", "weather", "final_result"
    assert telemetry.tree() == "invoke_agent guide" + "".join(
        f"\n  chat m\n  execute_tool {t}" for t in tools
    )
    assert not own_metrics(telemetry) and "Rain" not in telemetry.exported_text()
    samespan.uninstrument()
    telemetry.clear()
    await run(guide())
    assert own_spans(telemetry) == list(telemetry.spans) != []


async def test_direct_calls(telemetry, model):
    async def program():
        await model_request("test", QUESTION, instrument=True)
        async with model_request_stream(model("Rain."), QUESTION, instrument=True) as events:
            async for _ in events:
                pass
        await Embedder(CannedEmbeddings("e"), instrument=True).embed_query("Rain?")

    samespan.instrument_pydantic_ai()
    await program()
    assert telemetry.tree() == "chat test\nchat m\nembeddings e"
    assert not own_spans(telemetry) and not own_metrics(telemetry)
    samespan.uninstrument()
    await program()
    assert len(own_spans(telemetry)) == 3 and own_metrics(telemetry)


async def test_a_tools_own_span_stays(telemetry, agent):
    samespan.instrument_pydantic_ai()
    guide = agent(calling(), "Rain.")
    guide.instrument = settings = InstrumentationSettings()

    @guide.tool
    def weather(ctx) -> str:
        with ctx.tracer.start_as_current_span("query"):
            return "Rain."

    await run(guide)
    assert "  execute_tool weather\n    query" in telemetry.tree()
    assert settings.include_content


async def test_the_spans_that_remain_get_no_content(telemetry, agent):
    spans = pytest.importorskip("pydantic_ai._telemetry")
    guide = agent(calling(), "Rain.", capabilities=[Instrumentation()])

    @guide.tool
    def weather(ctx) -> str:
        with spans.open_core_span(ctx, "workspace", content={"command": "cat diary"}):
            return "Rain."

    samespan.instrument_pydantic_ai()
    await run(guide)
    assert telemetry.named("workspace") and "diary" not in telemetry.exported_text()


async def test_graphs(telemetry, monkeypatch):
    opened = []
    monkeypatch.setattr(
        graph_builder, "logfire_span", lambda name, **_: opened.append(name) or contextlib.nullcontext()
    )
    builder = GraphBuilder(name="desk")
    builder.add_edge(builder.start_node, builder.end_node)
    samespan.instrument_pydantic_ai()
    await builder.build().run()
    assert (opened, telemetry.tree()) == ([], "invoke_workflow desk")
    samespan.uninstrument()
    await builder.build().run()
    assert len(opened) == 1
