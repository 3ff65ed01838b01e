"""The framework's own spans and metrics, which are on by default."""

import pytest
from agent_framework import (
    AgentResponse,
    AgentResponseUpdate,
    BaseAgent,
    Content,
    ResponseStream,
    WorkflowBuilder,
    WorkflowContext,
    executor,
)
from agent_framework.observability import OBSERVABILITY_SETTINGS, AgentTelemetryLayer, get_tracer
from opentelemetry import trace

import samespan

from .props import calling, closes_streams, weather


@pytest.mark.parametrize("stream", [False, True])
async def test_they_are_off_meanwhile_and_come_back(telemetry, agent, monkeypatch, stream):
    monkeypatch.setattr(OBSERVABILITY_SETTINGS, "enable_sensitive_data", True)
    samespan.instrument_agent_framework()
    guide = agent("guide", *[calling(city="Tromso"), "Tromso is wet."] * 2, tools=[weather])

    async def scopes():
        telemetry.clear()
        run = WorkflowBuilder(start_executor=guide, output_from=[guide]).build().run("Tromso?", stream=stream)
        await (run.get_final_response() if stream else run)
        return {span.instrumentation_scope.name for span in telemetry.spans}

    assert await scopes() == {"samespan"} and len(telemetry.spans) == 5
    assert "Tromso" not in telemetry.exported_text()
    assert not telemetry.points("gen_ai.client.token.usage")
    samespan.uninstrument()
    assert await scopes() == {"agent_framework"}
    assert {"invoke_agent guide", "chat guide", "execute_tool weather"} < {s.name for s in telemetry.spans}
    assert telemetry.points("gen_ai.client.token.usage")


def test_the_program_keeps_its_settings_and_its_tracer(traced):
    assert OBSERVABILITY_SETTINGS.ENABLED is True
    get_tracer().start_span("own").end()
    assert traced.tree() == "own"


@pytest.mark.parametrize("enabled", [False, True])
async def test_an_executor_is_in_the_workflows_span(traced, monkeypatch, enabled):
    monkeypatch.setattr(OBSERVABILITY_SETTINGS, "enable_instrumentation", enabled)

    @executor
    async def note(text: str, context: WorkflowContext[None, str]) -> None:
        trace.get_current_span().set_attribute("app.noted", True)

    await WorkflowBuilder(name="desk", start_executor=note, output_from=[note]).build().run("hi")
    assert traced.attributes("invoke_workflow desk")["app.noted"] is True


@closes_streams
@pytest.mark.parametrize("enabled", [False, True])
async def test_a_closed_stream_leaves_the_same_history(telemetry, agent, monkeypatch, enabled):
    monkeypatch.setattr(OBSERVABILITY_SETTINGS, "enable_instrumentation", enabled)
    guide, histories = agent("guide", "It will rain."), []
    for switch in (samespan.uninstrument, samespan.instrument_agent_framework):
        switch()
        telemetry.clear()
        stream = guide.run("hi", stream=True, session=(session := guide.create_session()))
        while not (await anext(stream)).text:
            pass
        await stream.close()
        histories.append([message.text for message in session.state["in_memory"].get("messages", ())])
    assert histories[0] == histories[1]
    assert telemetry.tree() == "invoke_agent guide ~cancelled\n  chat guide ~cancelled"


async def test_the_layer_still_makes_a_stream_of_a_coroutine(traced):
    async def updates():
        yield AgentResponseUpdate(contents=[Content.from_text("Rain.")], role="assistant")

    class Raw(BaseAgent):
        async def run(self, messages=None, **options):
            return ResponseStream(updates(), finalizer=AgentResponse.from_updates)

    class Guide(AgentTelemetryLayer, Raw):
        pass

    assert [update.text async for update in Guide(name="guide").run("hi", stream=True)] == ["Rain."]
    assert traced.tree() == "invoke_agent guide"
