import contextlib
import sys
from pathlib import Path

import pytest
from agent_framework import Agent, Content, MCPStdioTool, MiddlewareTermination, function_middleware, tool

from .props import calling, since, weather


@pytest.fixture
def through(traced, agent):
    """Runs one tool call through a middleware, and gives the lines below the first model call."""

    async def run(process, function=weather):
        middleware = [function_middleware(process)]
        await agent("guide", calling(city="Oslo"), "Rain.", tools=[function], middleware=middleware).run("hi")
        return [line.strip() for line in traced.tree().splitlines()[2:]]

    return run


async def test_middleware_changes_the_arguments_and_the_result(traced, through):
    async def change(context, call_next):
        context.arguments = {"city": "Bergen"}
        await call_next()
        context.result = "checked"

    assert await through(change) == ["execute_tool weather", "chat guide"]
    call = traced.attributes("execute_tool weather")
    assert (call["gen_ai.tool.call.arguments"], call["gen_ai.tool.call.result"]) == (
        {"city": "Bergen"},
        "checked",
    )


async def test_middleware_retries_in_one_span(through):
    results = iter([None, "rain"])

    async def weather(city: str) -> str:
        return next(results).upper()

    async def retry(context, call_next):
        with contextlib.suppress(AttributeError):
            await call_next()
        await call_next()

    assert await through(retry, weather) == ["execute_tool weather", "chat guide"]


async def test_middleware_answers_in_the_tools_place(traced, through):
    async def remembered(context, call_next):
        context.result = "sun"

    assert await through(remembered) == ["execute_tool weather", "chat guide"]
    assert traced.attributes("execute_tool weather")["gen_ai.tool.call.result"] == "sun"


@pytest.mark.parametrize("refusal", [None, Content.from_error(message="No."), {"error": "No."}])
async def test_middleware_refuses_the_call(through, refusal):
    async def refuse(context, call_next):
        context.result = refusal

    assert await through(refuse) == ["execute_tool weather ~denied", "chat guide"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", ["scout", None])
async def test_a_result_that_an_agent_passes_on_is_no_second_call(traced, model, agent, name, stream):
    @function_middleware
    async def stop(context, call_next):
        await call_next()
        raise MiddlewareTermination

    scout = Agent(model("m", calling()), name=name, tools=[weather], middleware=[stop])
    run = scout.run("hi", stream=stream)
    found = await (run.get_final_response() if stream else run)
    await agent("writer", "Rain.", tools=[weather]).run(["hi", *found.messages])
    assert len(traced.named("execute_tool weather")) == 1


async def test_middleware_ends_the_loop_before_the_tool(through):
    async def refuse(context, call_next):
        context.result = "Not allowed."
        raise MiddlewareTermination

    assert await through(refuse) == ["execute_tool weather ~denied"]


async def test_middleware_ends_the_loop_after_the_tool(traced, through):
    async def stop(context, call_next):
        await call_next()
        raise MiddlewareTermination

    assert await through(stop) == ["execute_tool weather"]
    assert traced.attributes("execute_tool weather")["gen_ai.tool.call.result"] == "rain in Oslo"


async def test_middleware_raises(through):
    async def broken(context, call_next):
        raise LookupError

    assert await through(broken) == ["execute_tool weather !LookupError", "chat guide"]


async def test_a_tool_beyond_its_number_of_calls_is_denied(traced, agent):
    await agent("guide", calling(), calling(), "Rain.", tools=[tool(weather, max_invocations=1)]).run("hi")
    assert [span.attributes.get("samespan.outcome") for span in traced.named("execute_tool weather")] == [
        None,
        "denied",
    ]


@since("1.13")
async def test_an_unknown_tool_that_stops_the_run(traced, model):
    client = model(
        "m", calling("radar"), function_invocation_configuration={"terminate_on_unknown_calls": True}
    )
    with pytest.raises(KeyError):
        await Agent(client, tools=[weather]).run("hi")
    assert traced.tree().endswith("Error\n  chat m\n  execute_tool radar !tool_not_found")


async def test_a_tool_called_like_a_function(traced):
    inner = tool(weather)

    @tool
    def trip(place: str) -> str:
        return place

    assert (await inner("Bergen"), trip(place="Oslo")) == ("rain in Bergen", "Oslo")
    assert traced.tree() == "execute_tool weather\nexecute_tool trip"
    call = traced.attributes("execute_tool weather")
    assert (call["gen_ai.tool.call.arguments"], call["gen_ai.tool.call.result"]) == (
        {"city": "Bergen"},
        "rain in Bergen",
    )


async def test_a_tool_inside_a_tool(traced):
    @tool
    async def trip(place: str) -> str:
        return await tool(weather)(place)

    await trip.invoke(place="Oslo")
    assert traced.tree() == "execute_tool trip\n  execute_tool weather"
    assert traced.attributes("execute_tool trip")["gen_ai.tool.call.arguments"] == {"place": "Oslo"}


async def test_an_image_in_a_result(traced):
    @tool
    def radar() -> list:
        return [Content.from_text("Now:"), Content.from_data(b"picture", "image/png")]

    await radar.invoke()
    assert traced.attributes("execute_tool radar")["gen_ai.tool.call.result"] == "Now:\n[image]"


async def test_an_mcp_tool_called_by_code(traced):
    pytest.importorskip("mcp")
    server = str(Path(__file__).parents[2] / "parity" / "mcp_server.py")
    async with MCPStdioTool("kiosk", sys.executable, args=[server, ""], load_prompts=False) as kiosk:
        await kiosk.call_tool("price", item="tea")
        with pytest.raises(Exception, match="price"):
            await kiosk.call_tool("price", item="moon")
    sold, refused = traced.named("execute_tool price")
    assert sold.attributes["gen_ai.tool.call.result"] == "tea costs 3"
    assert refused.attributes["error.type"] == "tool_error"
    assert "agent_framework" not in {span.instrumentation_scope.name for span in traced.spans}
