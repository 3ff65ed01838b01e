"""An agent and its tools, when all goes well."""

import asyncio

from opentelemetry.instrumentation.utils import suppress_instrumentation

from tests.support import Call, Reply, Usage

from ..expected import PRESENT, Such, agent, answer, chat, message, said, tool, tool_call, tool_result
from ..recording import PORT, SECONDS
from ..scenario import scenario
from .props import (
    ANSWER,
    ANSWERED,
    ASKED,
    FORECAST,
    ONE_TOOL,
    OSLO,
    PROMPT,
    QUESTION,
    calling,
    use_one_tool,
    weather,
)

TURN = {"input.messages": ASKED, "output.messages": ANSWERED}
CALL = tool_call("m-call-1-1", "weather", OSLO)


@scenario(
    agent(
        chat(content={"input.messages": PROMPT, "output.messages": ANSWERED, "tool.definitions": None}),
        has={"samespan.total.model_calls": 1, "samespan.total.tool_calls": 0, "agent.description": None},
        content=TURN,
    )
)
async def plain_answer(stage):
    assert await stage.ask(stage.agent(ANSWER), QUESTION) == ANSWER


def _in_full(stream):
    first = chat(
        has={
            "provider.name": "openai",
            "agent.name": "guide",
            "request.stream": stream or None,
            "response.time_to_first_chunk": SECONDS if stream else None,
            "response.id": "m-reply-1",
            "response.model": "m-0613",
            "response.finish_reasons": ["tool_call"],
            "usage.input_tokens": 90,
            "usage.output_tokens": 25,
            "usage.cache_read.input_tokens": 64,
            "usage.cache_write.input_tokens": None,
            "usage.reasoning.output_tokens": 9,
            "server.address": "127.0.0.1",
            "server.port": PORT,
        },
        content={
            "input.messages": PROMPT,
            "output.messages": answer(CALL, finish="tool_call"),
            "tool.definitions": [
                {"type": "function", "name": "weather", "description": weather.__doc__, "parameters": PRESENT}
            ],
        },
    )
    lookup = tool(
        has={"tool.type": "function", "tool.description": weather.__doc__, "tool.call.id": "m-call-1-1"},
        content={"tool.call.arguments": OSLO, "tool.call.result": FORECAST},
    )
    history = [*PROMPT, message("assistant", CALL), message("tool", tool_result("m-call-1-1", FORECAST))]
    second = chat(content={"input.messages": history, "output.messages": ANSWERED})
    totals = {"input_tokens": 120, "output_tokens": 37, "model_calls": 2, "tool_calls": 1}
    return agent(
        first, lookup, second, has={f"samespan.total.{k}": n for k, n in totals.items()}, content=TURN
    )


DETAILED = calling(usage=Usage(input=90, output=25, cache_read=64, reasoning=9))


@scenario(_in_full(stream=False))
async def one_tool(stage):
    assert await stage.ask(stage.agent(DETAILED, ANSWER, tools=[weather]), QUESTION) == ANSWER


@scenario(_in_full(stream=True))
async def one_tool_streamed(stage):
    words = await stage.words(stage.agent(DETAILED, ANSWER, tools=[weather], stream=True), QUESTION)
    assert words == ["PSST ", "take ", "an ", "umbrella"]


@scenario(agent(chat(), tool(), chat(), content=TURN))
async def text_beside_a_tool_call(stage):
    await stage.ask(stage.agent(calling(text=said("let me look")), ANSWER, tools=[weather]), QUESTION)


def _lookup(place, city):
    content = {"tool.call.arguments": {"city": said(city)}, "tool.call.result": said(f"{city} is wet")}
    return tool(has={"tool.call.id": f"m-call-{place}"}, content=content)


@scenario(
    agent(chat(), _lookup("1-1", "Oslo"), _lookup("1-2", "Bergen"), chat(), _lookup("2-1", "Oslo"), chat())
)
async def parallel_tools_then_another(stage):
    async def weather(city: str) -> str:
        """Tell the weather in a city."""
        await asyncio.sleep(0.005)
        return f"{city} is wet"

    both = Reply(calls=[Call("weather", OSLO), Call("weather", {"city": said("Bergen")})])
    assert await stage.ask(stage.agent(both, calling(), ANSWER, tools=[weather]), QUESTION) == ANSWER


@scenario(agent(chat(), tool(name="clock", content={"tool.call.arguments": {}}), chat()))
async def blocking_tool_without_arguments(stage):
    def clock() -> str:
        """Tell the time."""
        return said("noon")

    await use_one_tool(stage, clock, {})


@scenario(
    agent(chat(), tool(content={"tool.call.result": Such("the text", lambda t: FORECAST in t)}), chat()),
    differs={"each framework has its own text for a dict": ["tool.call.result", "chat:input.messages"]},
)
async def tool_returns_a_dict(stage):
    async def weather(city: str) -> dict:
        """Tell the weather in a city."""
        return {"forecast": FORECAST, "wet": True}

    await use_one_tool(stage, weather)


@scenario(tool(has={"agent.name": None}, content={"tool.call.arguments": OSLO, "tool.call.result": FORECAST}))
async def tool_called_by_code(stage):
    assert await stage.run_tool(weather, OSLO) == FORECAST


AGAIN = said("and tomorrow?")


@scenario(
    agent(chat(), content=TURN),
    agent(
        chat(content={"input.messages": [*PROMPT, message("assistant", ANSWER), message("user", AGAIN)]}),
        has={"samespan.total.input_tokens": 30},
        content={"input.messages": [message("user", AGAIN)], "output.messages": answer(said("dry"))},
    ),
)
async def second_turn(stage):
    guide = stage.agent(ANSWER, said("dry"), remembers=True)
    await stage.ask(guide, QUESTION)
    assert await stage.ask(guide, AGAIN) == said("dry")


@scenario(ONE_TOOL, instrumented=False, modes=("on",))
async def made_before_instrumenting_twice(stage):
    guide = stage.agent(calling(), ANSWER, tools=[weather])
    # Until now, AutoGen made spans of its own.
    stage.telemetry.clear()
    stage.instrument()
    stage.instrument()
    assert await stage.ask(guide, QUESTION) == ANSWER


@scenario(agent(chat()), all_recorded=False, modes=("on",))
async def uninstrumented_between_turns(stage):
    guide = stage.agent(ANSWER)
    await stage.ask(guide, QUESTION)
    stage.uninstrument()
    assert await stage.ask(guide, QUESTION) == ANSWER


def _nothing_else_left(recording):
    assert not recording.points
    assert not recording.telemetry.logs


@scenario(all_recorded=False, modes=("on",), also=_nothing_else_left)
async def suppressed(stage):
    with suppress_instrumentation():
        await use_one_tool(stage)


@scenario(agent(chat(), has={"agent.description": "Knows the weather."}), modes=("off",))
async def described_agent(stage):
    await stage.ask(stage.agent(ANSWER, description="Knows the weather."), QUESTION)


@scenario(agent(chat(), content={"input.messages": ASKED}))
async def empty_answer(stage):
    await stage.ask(stage.agent(Reply("", finish="length")), QUESTION)
