"""Deferred tools."""

import asyncio

import pytest
from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    FunctionToolset,
    ModelMessagesTypeAdapter,
    ModelRetry,
    Tool,
    messages,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls

import samespan
from tests.support import Call, Reply

from .props import WAYS, calling, weather

WAITS = [str, DeferredToolRequests]
PAUSED = "invoke_agent guide ~paused\n  chat m"
RESUMED = "\ninvoke_agent guide\n  execute_tool weather\n  chat m"
CALL = "m-call-1-1"


def external():
    return [ExternalToolset([Tool(weather).tool_def])]


async def resume(guide, paused, **results):
    history = ModelMessagesTypeAdapter.validate_json(paused.all_messages_json())
    return await guide.run(message_history=history, deferred_tool_results=DeferredToolResults(**results))


def links(telemetry):
    paused, resumed = telemetry.roots
    return [link.context.span_id == paused.context.span_id for link in resumed.links]


@pytest.mark.parametrize("way", WAYS)
async def test_a_pause_is_no_cancellation(traced, agent, way):
    guide = agent(calling(), tools=[Tool(weather, requires_approval=True)], output_type=WAITS)
    assert len((await way(guide)).approvals) == 1
    assert traced.tree() == PAUSED
    assert list(traced.attributes("invoke_agent guide")["samespan.pending_tools"]) == ["weather"]


async def test_a_toolset_that_asks_for_approval(traced, agent):
    toolset = FunctionToolset([weather]).approval_required()
    guide = agent(calling(), "Rain.", toolsets=[toolset], output_type=WAITS)
    await resume(guide, await guide.run("Rain?"), approvals={CALL: True})
    assert (traced.tree(), links(traced)) == (PAUSED + RESUMED, [True])


@pytest.mark.parametrize(
    ("deferral", "results"),
    [(ApprovalRequired, {"approvals": {CALL: True}}), (CallDeferred, {"calls": {CALL: "Rain."}})],
)
async def test_a_tool_that_defers_itself(traced, agent, deferral, results):
    guide = agent(calling(), "Rain.", output_type=WAITS)

    @guide.tool
    def weather(ctx) -> str:
        if not ctx.tool_call_approved:
            raise deferral
        return "Rain."

    await resume(guide, await guide.run("Rain?"), **results)
    assert (traced.tree(), links(traced)) == (f"{PAUSED}\n  execute_tool weather ~paused{RESUMED}", [True])


async def test_one_call_runs_and_one_waits(traced, agent):
    tools = [Tool(weather, requires_approval=True), Tool(weather, name="tide")]
    guide = agent(calling("weather", "tide"), "Rain.", tools=tools, output_type=WAITS)
    await resume(guide, await guide.run("Rain?"), approvals={CALL: True})
    assert (traced.tree(), links(traced)) == (f"{PAUSED}\n  execute_tool tide{RESUMED}", [True])


async def test_an_external_tool_that_fails(traced, agent):
    guide = agent(calling(), "Sorry.", toolsets=external(), output_type=WAITS)
    await resume(guide, await guide.run("Rain?"), calls={CALL: ModelRetry("No station.")})
    assert "execute_tool weather !tool_error" in traced.tree()


async def test_pauses_with_the_same_call_id_are_told_apart(traced, agent):
    same_id = Reply(calls=[Call("weather", {}, "call-0")])
    guide = agent(same_id, same_id, "Rain.", toolsets=external(), output_type=WAITS)
    first, _ = await guide.run("Rain?"), await guide.run("Rain?")
    await resume(guide, first, calls={"call-0": "Rain."})
    wanted, _, resumed = traced.roots
    assert [link.context.span_id for link in resumed.links] == [wanted.context.span_id]


async def test_resumed_where_the_pause_is_unknown(traced, agent):
    """As in another process. The history holds nothing of ours, so there is no link."""
    guide = agent(calling(), "Rain.", toolsets=external(), output_type=WAITS)
    paused = await guide.run("Rain?")
    assert f"{traced.roots[0].context.trace_id:032x}" not in paused.all_messages_json().decode()
    samespan.uninstrument()
    samespan.instrument_pydantic_ai()
    await resume(guide, paused, calls={CALL: "Rain."})
    assert (traced.tree(), links(traced)) == (PAUSED + RESUMED, [])
    first, second = traced.roots
    assert first.start_time < traced.span("execute_tool weather").start_time < first.end_time
    assert first.attributes["gen_ai.conversation.id"] == second.attributes["gen_ai.conversation.id"]


@pytest.mark.skipif(not hasattr(messages, "DeferredToolRequestsEvent"), reason="no event announces a pause")
@pytest.mark.parametrize("has_handler", [False, True])
async def test_leaving_at_the_event_that_announces_the_pause(traced, agent, has_handler):
    async def wait(ctx, requests):
        await asyncio.Event().wait()

    handlers = [HandleDeferredToolCalls(wait)] * has_handler
    guide = agent(calling(), toolsets=external(), output_type=WAITS, capabilities=handlers)
    async with guide.run_stream_events("Rain?") as events:
        async for event in events:
            if isinstance(event, messages.DeferredToolRequestsEvent):
                break
    assert traced.tree() == PAUSED
