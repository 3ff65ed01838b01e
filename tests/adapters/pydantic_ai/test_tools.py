"""Function tools behind toolsets and capabilities, and the tools that give the answer."""

import asyncio

import pytest
from pydantic_ai import (
    Agent,
    FunctionToolset,
    ModelResponse,
    ModelRetry,
    ToolCallPart,
    ToolReturn,
    UnexpectedModelBehavior,
    UsageLimitExceeded,
    UsageLimits,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import SkipToolExecution
from pydantic_ai.models.function import FunctionModel

from tests.support import Call, Reply, outline

from .props import ONE_TOOL, WAYS, Advice, calling, run, run_stream, texts, weather

COAT = calling("final_result", garment="coat")


@pytest.mark.parametrize("way", WAYS)
async def test_an_output_tool(traced, agent, way):
    assert await way(agent(COAT, output_type=Advice)) == Advice(garment="coat")
    assert traced.tree() == "invoke_agent guide\n  chat m\n  execute_tool final_result"
    tool = traced.attributes("execute_tool final_result")
    assert (tool["gen_ai.tool.call.arguments"], tool["gen_ai.tool.call.id"]) == (
        {"garment": "coat"},
        "m-call-1-1",
    )
    assert texts(traced, "invoke_agent guide", "output") == ['{"garment":"coat"}']


async def test_retries_of_an_output_tool(traced, agent):
    replies = calling("final_result", hat=1), calling("final_result", garment="shorts"), COAT
    guide = agent(*replies, output_type=Advice, retries=2)

    @guide.output_validator
    def check(advice):
        if advice.garment == "shorts":
            raise ModelRetry("Too cold.")
        return advice

    await run(guide)
    assert traced.tree() == outline("""
        invoke_agent guide
          chat m
          execute_tool final_result !invalid_arguments
          chat m
          execute_tool final_result !ModelRetry
          chat m
          execute_tool final_result
    """)


@pytest.mark.parametrize(
    ("reply", "tool"),
    [
        (calling("final_result", hat=1), "final_result !invalid_arguments"),
        (calling(city=[]), "weather !invalid_arguments"),
        (calling("tide"), "tide !tool_not_found"),
        (calling("stubborn"), "stubborn !ModelRetry"),
    ],
)
async def test_the_last_retry(traced, agent, reply, tool):
    def stubborn() -> str:
        raise ModelRetry("Again.")

    with pytest.raises(UnexpectedModelBehavior) as raised:
        await run(agent(reply, tools=[weather, stubborn], output_type=Advice, retries=1))
    assert (
        traced.tree() == f"invoke_agent guide !{raised.typename}" + f"\n  chat m\n  execute_tool {tool}" * 2
    )


async def test_an_exception_that_ends_the_run_is_recorded_once(traced, agent):
    def weather() -> str:
        raise KeyError

    with pytest.raises(KeyError):
        await run(agent(calling(), tools=[weather]))
    assert traced.tree() == "invoke_agent guide !KeyError\n  chat m\n  execute_tool weather !KeyError"
    assert [span.name for span in traced.spans if span.events] == ["execute_tool weather"]


@pytest.mark.parametrize("way", [run, run_stream])
@pytest.mark.parametrize(("strategy", "ending"), [("early", " ~cancelled"), ("exhaustive", "")])
async def test_a_call_beside_the_answer(traced, agent, way, strategy, ending):
    both = Reply(calls=[Call("final_result", {"garment": "coat"}), Call("weather", {})])
    await way(agent(both, output_type=Advice, tools=[weather], end_strategy=strategy))
    wanted = [
        "invoke_agent guide",
        "  chat m",
        "  execute_tool final_result",
        f"  execute_tool weather{ending}",
    ]
    assert sorted(traced.tree().splitlines()) == sorted(wanted)


async def test_an_output_function_that_hands_over(traced, agent, model):
    expert = Agent(model("Rain.", name="big"), name="expert")

    async def hand_over(garment: str) -> str:
        return await run(expert)

    await run(agent(COAT, output_type=hand_over))
    assert traced.tree().endswith("  execute_tool final_result\n    invoke_agent expert\n      chat big")


async def test_the_name_that_the_model_knows(traced, agent):
    await run(agent(calling("sky_weather"), "Rain.", toolsets=[FunctionToolset([weather]).prefixed("sky")]))
    assert traced.tree() == ONE_TOOL.replace("weather", "sky_weather")


@pytest.mark.parametrize("stage", ["before_tool_execute", "after_tool_execute"])
async def test_a_result_that_a_capability_gives(traced, agent, stage):
    async def replace(self, ctx, **given):
        if "result" not in given:
            raise SkipToolExecution("Sun.")
        return "Sun."

    capability = type("Replace", (AbstractCapability,), {stage: replace})()
    await run(agent(calling(), "Sun.", tools=[weather], capabilities=[capability]))
    assert traced.tree() == ONE_TOOL
    assert traced.attributes("execute_tool weather")["gen_ai.tool.call.result"] == "Sun."


async def test_a_results_metadata_stays_private(traced, agent):
    def weather() -> ToolReturn:
        return ToolReturn({"sky": "grey"}, metadata="for the program")

    await run(agent(calling(), "Rain.", tools=[weather]))
    assert traced.span("execute_tool weather").attributes["gen_ai.tool.call.result"] == '{"sky":"grey"}'
    assert "for the program" not in traced.exported_text()


async def test_a_tool_that_runs_out_of_time(traced, agent):
    async def radar() -> str:
        return await asyncio.Future()

    await agent(calling("radar"), "Wet.", tools=[radar], tool_timeout=0.001).run("Rain?")
    assert "  execute_tool radar !TimeoutError\n" in traced.tree()


async def test_a_refused_call_with_the_id_of_an_earlier_one(traced):
    def answer(messages, info):
        return ModelResponse(parts=[ToolCallPart("weather", {}, "call_0")])

    guide = Agent(FunctionModel(answer, model_name="m"), tools=[weather])
    with pytest.raises(UsageLimitExceeded):
        await guide.run("Rain?", usage_limits=UsageLimits(tool_calls_limit=1))
    assert traced.tree() == f"{ONE_TOOL}\n  execute_tool weather ~denied".replace(
        "guide", "guide !UsageLimitExceeded ~limit"
    )
