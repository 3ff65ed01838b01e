from agentscope import middleware
from agentscope.agent import Agent

import samespan
from samespan.agentscope import TracingMiddleware
from tests.support import outline

from .programs import QUESTION, Allowed, agent, calling, drain, model, weather

ONE_TOOL = outline("""
    invoke_agent guide
      chat m
      execute_tool weather
      chat m
""")


def guide(server, *middlewares):
    return agent(model(server, calling(), "Rain."), Allowed(weather), middlewares=list(middlewares))


async def test_only_the_agent_that_carries_it_is_traced(server, telemetry):
    await guide(server, TracingMiddleware()).reply(QUESTION)
    await guide(server).reply(QUESTION)
    await model(server, "Rain.")([QUESTION])
    assert telemetry.tree() == ONE_TOOL


async def test_its_spans_equal_those_of_the_global_switch_and_are_not_doubled(server, telemetry):
    async def spans_of(*middlewares):
        telemetry.clear()
        with samespan.session("talk"):
            await drain(guide(server, *middlewares).reply_stream(QUESTION))
        assert telemetry.tree() == ONE_TOOL
        return [{**span.attributes, "samespan.framework.run_id": None} for span in telemetry.spans]

    samespan.configure(capture_content=True)
    alone = await spans_of(TracingMiddleware())
    samespan.instrument_agentscope()
    assert alone == await spans_of() == await spans_of(TracingMiddleware(), TracingMiddleware())


async def test_an_inner_agent_is_traced_only_if_it_carries_it_too(server, telemetry):
    chosen = agent(model(server, "Wet.", name="a"), name="chosen", middlewares=[TracingMiddleware()])
    other = agent(model(server, "Dry.", name="b"), name="other")

    async def weather(city: str) -> str:
        await other.reply(QUESTION)
        await chosen.reply(QUESTION)
        return "Rain."

    outer = agent(model(server, calling(), "Rain."), Allowed(weather), middlewares=[TracingMiddleware()])
    await outer.reply(QUESTION)
    assert telemetry.tree() == outline("""
        invoke_agent guide
          chat m
          execute_tool weather
            invoke_agent chosen
              chat a
          chat m
    """)


async def test_uninstrument_stops_it(server, telemetry):
    carrier = guide(server, TracingMiddleware())
    samespan.uninstrument()
    assert (await carrier.reply(QUESTION)).get_text_content() == "Rain."
    assert not telemetry.spans


async def test_uninstrument_forgets_that_everything_was_traced(server, telemetry):
    samespan.instrument_agentscope()
    samespan.uninstrument()
    await guide(server, TracingMiddleware()).reply(QUESTION)
    await guide(server).reply(QUESTION)
    assert telemetry.tree() == ONE_TOOL


async def test_an_agent_without_it_streams_with_nothing_in_between(server, telemetry):
    own_code = Agent.reply_stream.__code__
    carrier = guide(server, TracingMiddleware())
    assert carrier.reply_stream(QUESTION).ag_code is not own_code
    assert guide(server).reply_stream(QUESTION).ag_code is own_code


async def test_the_built_in_middleware_is_silent_while_the_adapter_is_on(server, telemetry):
    samespan.instrument_agentscope()
    await guide(server, middleware.TracingMiddleware()).reply(QUESTION)
    assert telemetry.tree() == ONE_TOOL
    assert "Oslo" not in telemetry.exported_text()
    telemetry.clear()
    samespan.uninstrument()
    await guide(server, middleware.TracingMiddleware()).reply(QUESTION)
    assert {span.instrumentation_scope.name for span in telemetry.spans} == {"agentscope"}


async def test_the_built_in_middleware_is_silent_only_beside_ours(server, telemetry):
    await guide(server, middleware.TracingMiddleware(), TracingMiddleware()).reply(QUESTION)
    assert telemetry.tree() == ONE_TOOL
    telemetry.clear()
    await guide(server, middleware.TracingMiddleware()).reply(QUESTION)
    assert {span.instrumentation_scope.name for span in telemetry.spans} == {"agentscope"}
