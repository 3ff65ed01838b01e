"""Values that JSON, UTF-8 or `repr` cannot take. The program is unchanged, and the spans encode."""

import contextlib

from ..expected import PRESENT, Such, agent, chat, said, tool
from ..scenario import scenario
from .props import ANSWER, OSLO, QUESTION, calling, use_one_tool, weather

OWN_TEXT = {"each framework has its own text for such a value": ["tool.call.result", "chat:input.messages"]}
NO_CALL_ID = {"a plain function is called without an id": ["tool.call.id"]}
BROKEN = said("half \ud83d pair, null \x00, escape \x1b[31m")
MENDED = [Such("the rest of the text", lambda found: "pair, null" in found["parts"][0]["content"])]


@scenario(
    agent(chat(content={"output.messages": MENDED}), content={"output.messages": MENDED}), verbatim=False
)
async def lone_surrogate_in_the_answer(stage):
    assert await stage.ask(stage.agent(BROKEN), QUESTION) == BROKEN


@scenario(
    agent(chat(), tool(content={"tool.call.arguments": {"city": said("Oslo"), "depth": PRESENT}}), chat()),
    verbatim=False,
)
async def nan_in_the_arguments(stage):
    async def weather(city: str, depth: float) -> str:
        """Tell the weather in a city."""
        return said(str(depth))

    await use_one_tool(stage, weather, {**OSLO, "depth": float("nan")})


def _cycle():
    loop = [said("again")]
    loop.append(loop)
    return loop


@scenario(agent(*[chat(), tool()] * 3, chat()), differs=OWN_TEXT)
async def results_that_are_not_json(stage):
    results = iter([_cycle(), said("\xff").encode("latin-1"), {"depth": float("inf")}])

    async def weather(city: str) -> object:
        """Tell the weather in a city."""
        return next(results)

    assert await stage.ask(stage.agent(*[calling()] * 3, ANSWER, tools=[weather]), QUESTION) == ANSWER


class Unprintable:
    def __repr__(self):
        raise RuntimeError(said("do not look"))


@scenario(
    tool(name="inspect", content={"tool.call.arguments": PRESENT}),
    differs={"the objects have other addresses": ["tool.call.arguments"]},
)
async def arguments_that_are_not_data(stage):
    async def inspect(things: list) -> str:
        """Look at things."""
        return said(f"the generator still has {list(things[0])}")

    things = [(n for n in range(2)), b"\xff", {1: 2}]
    assert await stage.run_tool(inspect, {"things": things}) == said("the generator still has [0, 1]")


class Unspeakable(Exception):
    def __str__(self):
        raise RuntimeError(said("do not ask"))


@scenario(tool(error="Unspeakable"), differs=NO_CALL_ID)
async def exception_that_cannot_be_printed(stage):
    async def weather(city: str) -> str:
        """Tell the weather in a city."""
        raise Unspeakable(Unprintable())

    with contextlib.suppress(Unspeakable, RuntimeError):
        await stage.run_tool(weather, OSLO)


@scenario(tool(error="ValueError"), truncates=True, differs=NO_CALL_ID)
async def huge_broken_exception_message(stage):
    async def weather(city: str) -> str:
        """Tell the weather in a city."""
        raise ValueError(BROKEN * 30_000)

    with contextlib.suppress(ValueError):
        await stage.run_tool(weather, OSLO)


@scenario(agent(chat(), tool(name="x" * 128, error="tool_not_found"), chat()), modes=("off",))
async def endless_tool_name(stage):
    assert await stage.ask(stage.agent(calling("x" * 5000), ANSWER, tools=[weather]), QUESTION) == ANSWER
