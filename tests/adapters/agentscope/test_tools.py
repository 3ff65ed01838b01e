import asyncio
import functools
import json
import sys
from pathlib import Path

import pytest
from agentscope import event, mcp
from agentscope.agent import ContextConfig
from agentscope.exception import DeveloperOrientedException
from agentscope.message import Base64Source, DataBlock, TextBlock, ToolCallBlock
from agentscope.middleware import MiddlewareBase
from agentscope.state import AgentState
from agentscope.tool import ToolChunk, ToolGroup, Toolkit, ToolMiddlewareBase, ToolResponse

from tests.support import Call, Reply, outline

from .programs import OSLO, QUESTION, Allowed, agent, calling, drain, leave_at, model, requests_in, weather

ARGUMENTS, RESULT = "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"


async def use(server, telemetry, tool, arguments=OSLO, **options):
    """The attributes of the tool's span, after an agent has called it once."""
    await agent(model(server, calling(arguments=arguments), "Rain."), tool, **options).reply(QUESTION)
    return telemetry.attributes("execute_tool weather")


def heard_by_the_model(server):
    return server.requests[-1].body["messages"][-1]["content"]


async def test_a_generator_tool_keeps_its_own_span_across_a_yield(server, traced):
    async def weather(city: str):
        with traced.tracer.start_as_current_span("radar"):
            yield "Rain "
            traced.tracer.start_span("sweep").end()
            yield "today."

    assert (
        (await use(server, traced, Allowed(weather)))[RESULT] == heard_by_the_model(server) == "Rain today."
    )
    assert "  execute_tool weather\n    radar\n      sweep\n" in traced.tree()


def _breaking_generator(city: str):
    yield "Rain "
    raise KeyError(city)


async def _breaking_async_generator(city: str):
    yield "Rain "
    raise KeyError(city)


async def _breaking(city: str):
    raise KeyError(city)


class _Passing(ToolMiddlewareBase):
    async def on_tool_call(self, tool, input_kwargs, next_handler):
        async for chunk in next_handler(**input_kwargs):
            yield chunk


class _Overriding(Allowed):
    async def __call__(self, **kwargs):
        raise KeyError("radar")


@pytest.mark.parametrize(
    "tool",
    [
        Allowed(_breaking_generator, name="weather"),
        Allowed(_breaking_async_generator, name="weather"),
        Allowed(_breaking, name="weather", middlewares=[_Passing()]),
        _Overriding(weather),
    ],
    ids=["generator", "async generator", "tool middleware", "own __call__"],
)
async def test_a_swallowed_exception_keeps_its_class(server, traced, tool):
    found = await use(server, traced, tool)
    assert (found["error.type"], RESULT in found) == ("KeyError", False)
    assert "error.type" not in traced.attributes("invoke_agent guide")


async def test_a_timeout_in_an_override_is_no_cancellation(server, traced):
    async def weather(city: str):
        await asyncio.Event().wait()

    class Impatient(Allowed):
        async def __call__(self, **kwargs):
            async with asyncio.timeout(0):
                return await super().__call__(**kwargs)

    assert (await use(server, traced, Impatient(weather)))["error.type"] == "TimeoutError"
    traced.clear()
    with pytest.raises(TimeoutError):
        await Impatient(weather)(city="Oslo")
    assert traced.tree() == "execute_tool weather !TimeoutError"


async def test_a_consumer_that_leaves_at_the_errors_text_does_not_hide_it(server, traced):
    guide = agent(model(server, calling()), Allowed(_breaking, name="weather", is_concurrency_safe=False))
    await (await leave_at(guide.reply_stream(QUESTION), event.ToolResultTextDeltaEvent)).aclose()
    assert traced.tree() == "invoke_agent guide ~cancelled\n  chat m\n  execute_tool weather !KeyError"


@pytest.mark.parametrize("concurrent", [True, False])
@pytest.mark.parametrize("raised_by", ["the tool", "the toolkit"])
async def test_a_developers_error_fails_the_agent_and_is_recorded_once(server, traced, concurrent, raised_by):
    class Faulty(Allowed):
        async def call(self, **kwargs):
            if raised_by == "the tool":
                raise DeveloperOrientedException("no key")
            return "no chunk"

    with pytest.raises((DeveloperOrientedException, ExceptionGroup)):
        await use(server, traced, Faulty(weather, is_concurrency_safe=concurrent))
    assert traced.tree() == outline("""
        invoke_agent guide !DeveloperOrientedException
          chat m
          execute_tool weather !DeveloperOrientedException
    """)
    assert [len(span.events) for span in traced.spans] == [0, 0, 1]


def _logged(function):
    @functools.wraps(function)
    async def logging(*args, **kwargs):
        return await function(*args, **kwargs)

    return logging


class _OwnCall(Allowed):
    async def call(self, city):
        return await super().call(city=city)


class _OwnSignature(Allowed):
    async def __call__(self, city):
        return await super().__call__(city=city)


@pytest.mark.parametrize(
    "tool",
    [Allowed(weather), Allowed(_logged(weather)), _OwnCall(weather), _OwnSignature(weather)],
    ids=["function", "decorated", "own call", "own __call__"],
)
async def test_an_extra_argument_does_not_fit(server, traced, tool):
    found = await use(server, traced, tool, {**OSLO, "day": "Monday"})
    assert found["error.type"] == "invalid_arguments"


@pytest.mark.parametrize("slip", [lambda city: len(city, city), lambda city: _breaking(town=city)])
async def test_a_type_error_inside_the_tool_is_its_own(server, traced, slip):
    def weather(city: str):
        return slip(city)

    assert (await use(server, traced, Allowed(weather)))["error.type"] == "TypeError"


async def test_a_tool_of_an_inactive_group_is_not_found(server, traced):
    toolkit = Toolkit(tool_groups=[ToolGroup(name="sky", description="Sky.", tools=[Allowed(weather)])])
    assert (await use(server, traced, None, toolkit=toolkit))["error.type"] == "tool_not_found"


async def test_injected_state_is_no_argument(server, traced):
    def weather(city: str, **injected):
        return "Rain."

    tool = Allowed(weather, is_state_injected=True)
    tool.input_schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    assert (await use(server, traced, tool, '{"city": "Oslo",,}'))[ARGUMENTS] == OSLO


async def test_a_result_that_the_agent_cuts_is_recorded_as_cut(server, traced):
    tool = Allowed(lambda city: "rain " * 500, name="weather")
    found = await use(server, traced, tool, context_config=ContextConfig(tool_result_limit=50))
    assert "TRUNCATED" in found[RESULT]
    assert found[RESULT] == heard_by_the_model(server)


async def test_text_that_is_cut_after_an_image_is_not_recorded(server, traced):
    def weather(city: str):
        image = DataBlock(source=Base64Source(data="AAAA", media_type="image/png"))
        return ToolChunk(content=[TextBlock(text="Map:"), image, TextBlock(text="Rain.")])

    found = await use(server, traced, Allowed(weather), context_config=ContextConfig(tool_result_limit=500))
    assert found[RESULT] == heard_by_the_model(server)
    assert "Rain." not in found[RESULT]


@pytest.mark.parametrize("result", ["rain " * 500, ToolChunk(content=[])], ids=["cut", "empty"])
async def test_a_tool_is_complete_once_the_consumer_has_its_result(server, traced, result):
    tool = Allowed(lambda city: result, name="weather", is_concurrency_safe=False)
    guide = agent(model(server, calling()), tool, context_config=ContextConfig(tool_result_limit=50))
    await (await leave_at(guide.reply_stream(QUESTION), event.ToolResultEndEvent)).aclose()
    assert traced.tree() == "invoke_agent guide ~cancelled\n  chat m\n  execute_tool weather"
    assert ("TRUNCATED" in traced.exported_text()) == isinstance(result, str)


async def test_a_middleware_that_answers_in_the_tools_place(server, traced):
    class Cache(MiddlewareBase):
        async def on_acting(self, agent, input_kwargs, next_handler):
            yield ToolResponse(content=[TextBlock(text="As before.")])

    found = await use(server, traced, Allowed(weather), middlewares=[Cache()])
    assert (found[RESULT], found["gen_ai.tool.description"]) == ("As before.", weather.__doc__)


@pytest.mark.parametrize("shows_progress", [False, True])
async def test_a_middleware_that_tries_again_with_other_arguments(server, traced, shows_progress):
    class Retry(MiddlewareBase):
        async def on_acting(self, agent, input_kwargs, next_handler):
            async for item in next_handler(**input_kwargs):
                if shows_progress and isinstance(item, ToolChunk):
                    yield item
            mended = input_kwargs["tool_call"].model_copy(update={"input": '{"city": "Bergen"}'})
            async for item in next_handler(tool_call=mended):
                yield item

    tool = Allowed(lambda city: {"Bergen": "Rain."}[city], name="weather")
    found = await use(server, traced, tool, middlewares=[Retry()])
    assert (found[ARGUMENTS], found[RESULT], found.get("error.type")) == ({"city": "Bergen"}, "Rain.", None)


@pytest.mark.parametrize("slow", [True, False])
async def test_an_offloaded_tool_is_timed_until_its_real_result(server, traced, slow):
    pytest.importorskip("apscheduler")
    from agentscope.app._manager import BackgroundTaskManager
    from agentscope.app.message_bus import InMemoryMessageBus
    from agentscope.app.middleware import ToolOffloadMiddleware

    released = asyncio.Event()

    async def weather(city: str):
        if slow:
            await released.wait()
        return "Rain at last."

    async with InMemoryMessageBus() as bus, BackgroundTaskManager(message_bus=bus) as manager:
        offload = ToolOffloadMiddleware(manager, bus, "user", "guide", timeout_secs=0.01 if slow else 20)
        guide = agent(model(server, calling(), "Soon."), Allowed(weather), middlewares=[offload])
        await guide.reply(QUESTION)
        assert [span.name for span in traced.open_spans] == ["execute_tool weather"] * slow
        released.set()
        await traced.settled()
    assert traced.tree() == "invoke_agent guide\n  chat m\n  execute_tool weather\n  chat m"
    assert traced.attributes("execute_tool weather")[RESULT] == "Rain at last."
    assert traced.attributes("invoke_agent guide")["samespan.total.tool_calls"] == (0 if slow else 1)


async def test_calls_that_a_cancellation_keeps_from_starting_are_cancelled(server, traced):
    entered = asyncio.Event()

    async def weather(city: str):
        entered.set()
        await asyncio.Event().wait()

    twice = Reply(calls=[Call("weather", OSLO)] * 2)
    task = asyncio.create_task(
        agent(model(server, twice), Allowed(weather, is_concurrency_safe=False)).reply(QUESTION)
    )
    await entered.wait()
    task.cancel()
    await task
    assert (
        traced.tree() == "invoke_agent guide ~cancelled\n  chat m" + "\n  execute_tool weather ~cancelled" * 2
    )


@pytest.mark.parametrize(
    ("name", "arguments", "ending"),
    [
        ("weather", json.dumps(OSLO), ""),
        ("forecast", "{}", " !tool_not_found"),
        ("weather", "{}", " !invalid_arguments"),
        ("weather", "[1]", " !invalid_arguments"),
    ],
)
async def test_a_toolkit_with_no_agent(traced, name, arguments, ending):
    request = ToolCallBlock(id="by-hand", name=name, input=arguments)
    await drain(Toolkit([Allowed(weather)]).call_tool(request, AgentState(session_id="talk")))
    assert traced.tree() == f"execute_tool {name}{ending}"
    assert traced.spans[0].attributes["gen_ai.conversation.id"] == "talk"


async def test_a_tool_that_calls_another_tool_object(server, traced):
    class Radar(Allowed):
        async def __call__(self, **kwargs):
            return await super().__call__(**kwargs)

    async def outer(city: str) -> ToolChunk:
        return await Radar(weather, name="radar")(city="Bergen")

    await use(server, traced, Allowed(outer, name="weather"))
    assert "  execute_tool weather\n    execute_tool radar\n  chat m" in traced.tree()
    inner = traced.attributes("execute_tool radar")
    assert (inner[ARGUMENTS], inner[RESULT]) == ({"city": "Bergen"}, "Rain in Bergen.")


async def test_an_mcp_tool_that_never_runs_is_still_described(server, traced):
    script = Path(__file__).parents[2] / "parity" / "mcp_server.py"
    config = mcp.StdioMCPConfig(command=sys.executable, args=[str(script), ""])
    kiosk = mcp.MCPClient(name="kiosk", is_stateful=True, mcp_config=config)
    await kiosk.connect()
    try:
        guide = agent(model(server, calling("mcp__kiosk__price", {}), "No."), toolkit=Toolkit(mcps=[kiosk]))
        assert not requests_in(await drain(guide.reply_stream(QUESTION)))
    finally:
        await kiosk.close()
    found = traced.attributes("execute_tool mcp__kiosk__price")
    assert found["error.type"] == "invalid_arguments"
    assert found["gen_ai.tool.description"] == "Tell what an item costs."
