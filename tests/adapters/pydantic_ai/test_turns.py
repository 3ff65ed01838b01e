"""Every way to run an agent gives the same turn."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from pydantic_ai import (
    Agent,
    ModelHTTPError,
    ModelRetry,
    UsageLimitExceeded,
    UsageLimits,
    UserError,
    exceptions,
)
from pydantic_ai.agent import WrapperAgent
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.direct import model_request
from pydantic_ai.models.test import TestModel as Canned

import samespan
from tests.support import Gate, Reply, outline

from .props import (
    ONE_TOOL,
    QUESTION,
    WAYS,
    calling,
    iterate,
    iterate_streams,
    run,
    run_stream,
    texts,
    weather,
)

each_way = pytest.mark.parametrize("way", WAYS)


@each_way
async def test_a_turn_and_its_consumers_own_span(traced, agent, way):
    current = set()
    with traced.tracer.start_as_current_span("request") as request:
        guide = agent(calling(), "Take a coat.", tools=[weather])
        assert await way(guide, lambda: current.add(trace.get_current_span())) == "Take a coat."
        current.add(trace.get_current_span())
    assert current == {request}
    assert traced.tree() == "request\n  " + ONE_TOOL.replace("\n", "\n  ")
    assert texts(traced, "invoke_agent guide", "input") == ["Rain?"]
    assert texts(traced, "invoke_agent guide", "output") == ["Take a coat."]
    assert traced.attributes("invoke_agent guide")["samespan.total.input_tokens"] == 60
    assert [span.attributes["gen_ai.response.id"] for span in traced.named("chat m")] == [
        "m-reply-1",
        "m-reply-2",
    ]


@each_way
async def test_an_error_in_the_model(traced, agent, way):
    with pytest.raises(ModelHTTPError):
        await way(agent(Reply(status=500)))
    assert traced.tree() == "invoke_agent guide !500\n  chat m !500"


@pytest.mark.parametrize("way", [run_stream, iterate_streams])
async def test_an_error_in_mid_stream(traced, agent, way):
    with pytest.raises(Exception, match="overloaded"):
        await way(agent(Reply("Take a warm coat.", breaks="error", error="overloaded")))
    assert traced.tree() == "invoke_agent guide !_OTHER\n  chat m !_OTHER"


async def test_a_turn_that_cannot_start(traced):
    with pytest.raises(UserError):
        await run(Agent(name="guide"))
    assert traced.tree() == "invoke_agent guide !UserError"


async def test_an_error_that_the_consumer_catches(traced, agent):
    async with agent(Reply(status=500)).iter("Rain?") as turn:
        with pytest.raises(ModelHTTPError):
            async for _ in turn:
                pass
    assert traced.tree() == "invoke_agent guide !500\n  chat m !500"


@pytest.mark.parametrize("way", [run_stream, iterate_streams])
async def test_the_consumers_own_error_only_cancels(traced, agent, way):
    def fail():
        if traced.open_spans[1:]:
            raise KeyError

    with pytest.raises(KeyError):
        await way(agent(Reply("Take a coat.", stream_gate=Gate())), fail)
    assert traced.tree() == "invoke_agent guide ~cancelled\n  chat m ~cancelled"


async def test_the_consumers_error_after_the_answer(traced, agent):
    with pytest.raises(KeyError):
        async with agent("Rain.").run_stream("Rain?") as result:
            await result.get_output()
            assert traced.named("chat m")
            raise KeyError
    assert traced.tree() == "invoke_agent guide\n  chat m"


async def test_leaving_between_nodes(traced, agent):
    async with agent(calling(), tools=[weather]).iter("Rain?") as turn:
        async for node in turn:
            if Agent.is_call_tools_node(node):
                break
    assert traced.tree() == "invoke_agent guide ~cancelled\n  chat m\n  execute_tool weather ~cancelled"


async def test_two_turns_stepped_by_one_consumer(traced, agent, model):
    other = Agent(model("Sun.", name="big"), name="other")
    async with agent("Rain.").iter("Rain?") as first, other.iter("Sun?") as second:
        for turn in (first, second):
            node = turn.next_node
            while not Agent.is_end_node(node):
                node = await turn.next(node)
    assert traced.tree() == "invoke_agent guide\n  chat m\ninvoke_agent other\n  chat big"


@pytest.mark.parametrize("way", [run, run_stream, iterate])
async def test_calls_from_capabilities_and_validators(traced, agent, model, way):
    judge = model("Fine.", name="judge")

    class Guard(AbstractCapability):
        async def before_run(self, ctx):
            await model_request(judge, QUESTION)

    guide = agent("Rain.", capabilities=[Guard()])

    @guide.output_validator
    async def check(ctx, output):
        if not ctx.partial_output and len(traced.named("chat judge")) < 2:
            await model_request(judge, QUESTION)
        return output

    await way(guide)
    assert traced.tree() == "invoke_agent guide\n  chat judge\n  chat m\n  chat judge"


async def test_a_validator_that_asks_again(traced, agent):
    guide = agent("Sun.", "Rain.")

    @guide.output_validator
    def check(output):
        if output == "Sun.":
            raise ModelRetry("Look outside.")
        return output

    await run(guide)
    assert traced.tree() == "invoke_agent guide\n  chat m\n  chat m"
    assert "Look outside." in texts(traced, traced.named("chat m")[1], "input")[-1]
    assert texts(traced, "invoke_agent guide", "output") == ["Rain."]


async def test_delegation(traced, agent, model):
    expert = Agent(model("Rain.", name="big"), name="expert")
    guide = agent(calling("consult"), "Take a coat.")

    @guide.tool
    async def consult(ctx) -> str:
        return await run_stream(expert, usage=ctx.usage)

    assert (await guide.run("Rain?")).usage.requests == 3
    assert traced.tree() == outline("""
        invoke_agent guide
          chat m
          execute_tool consult
            invoke_agent expert
              chat big
          chat m
    """)
    totals = [traced.attributes(f"invoke_agent {name}") for name in ("guide", "expert")]
    assert [total["samespan.total.input_tokens"] for total in totals] == [90, 30]
    assert totals[0]["gen_ai.conversation.id"] == totals[1]["gen_ai.conversation.id"]


@pytest.mark.parametrize("way", [run, iterate])
@pytest.mark.parametrize(
    ("limits", "tool"), [({"request_limit": 1}, "weather"), ({"tool_calls_limit": 0}, "weather ~denied")]
)
async def test_usage_limits(traced, agent, way, limits, tool):
    with pytest.raises(UsageLimitExceeded):
        await way(agent(calling(), tools=[weather]), usage_limits=UsageLimits(**limits))
    assert traced.tree() == f"invoke_agent guide !UsageLimitExceeded ~limit\n  chat m\n  execute_tool {tool}"


@pytest.mark.skipif(not hasattr(exceptions, "RunCancelled"), reason="this version cannot")
async def test_a_run_that_cancels_itself(traced, agent):
    with pytest.raises(exceptions.RunCancelled):
        async with agent("Rain.").iter("Rain?") as turn:
            async for _ in turn:
                turn.cancel()
    assert traced.tree() == "invoke_agent guide ~cancelled"


async def test_the_conversation_follows_the_history(traced, agent):
    guide = agent("Rain.")
    first = await guide.run("Rain?")
    second = await guide.run("Still?", message_history=first.all_messages())
    assert {span.attributes["gen_ai.conversation.id"] for span in traced.spans} == {first.conversation_id}
    runs = [span.attributes["samespan.framework.run_id"] for span in traced.named("invoke_agent guide")]
    assert runs == [first.run_id, second.run_id]


async def test_a_question_at_the_end_of_the_history(traced, agent):
    await agent("Rain.").run(message_history=QUESTION)
    assert texts(traced, "invoke_agent guide", "input") == ["Rain?"]


async def test_a_wrapper_agent_adds_no_span(traced, agent):
    await run(WrapperAgent(agent(calling(), "Rain.", tools=[weather])))
    assert traced.tree() == ONE_TOOL


async def test_a_blocking_tool_in_the_programs_pool(traced, agent):
    def weather() -> str:
        with traced.tracer.start_as_current_span("query"):
            return "Rain."

    with ThreadPoolExecutor(1) as pool, Agent.using_thread_executor(pool):
        await run(agent(calling(), "Rain.", tools=[weather]))
    assert "  execute_tool weather\n    query" in traced.tree()


async def _inferred_names():
    by_run, by_stream, by_events, by_iter, unnamed = (Agent(Canned()) for _ in range(5))
    wrapped = WrapperAgent(Agent(Canned()))
    await by_run.run("Rain?")
    await wrapped.run("Rain?")
    await unnamed.run("Rain?", infer_name=False)
    async with by_stream.run_stream("Rain?") as result, by_iter.iter("Rain?"):
        await result.get_output()
    async with contextlib.AsyncExitStack() as stack:
        await anext(await stack.enter_async_context(by_events.run_stream_events("Rain?")))

    def blocking():
        by_sync = Agent(Canned())
        with asyncio.Runner() as runner:
            runner.get_loop()
            by_sync.run_sync("Rain?")
        return by_sync

    agents = [by_run, wrapped, unnamed, by_stream, by_iter, by_events, await asyncio.to_thread(blocking)]
    return [agent.name for agent in agents]


async def test_a_name_inferred_from_a_variable(telemetry):
    untraced = await _inferred_names()
    samespan.instrument_pydantic_ai()
    assert await _inferred_names() == untraced
    assert untraced[:3] == ["by_run", "wrapped", None]
    assert [span.attributes.get("gen_ai.agent.name") for span in telemetry.roots] == untraced
