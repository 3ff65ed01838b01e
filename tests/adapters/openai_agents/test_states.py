import json
import subprocess
import sys

import agents
import pytest

import samespan
from tests.support import outline

from .props import BOTH_WAYS, calling, tool, whole

# It instruments before it imports the SDK, whose modules then import each other's hooks.
REJECT_ELSEWHERE = """
import asyncio, sys, samespan
from tests.support import Telemetry
telemetry = Telemetry()
samespan.instrument_openai_agents(capture_content=True, **telemetry.providers)
from blockbuster import blockbuster_ctx
from tests.adapters.openai_agents.props import Canned, agents, tool, whole

async def main(saved):
    guide = agents.Agent("guide", model=Canned(), tools=[tool(needs_approval=True)])
    state = await agents.RunState.from_string(guide, saved)
    state.reject(*state.get_interruptions())
    with blockbuster_ctx():
        await whole(guide, state)

asyncio.run(main(sys.stdin.read()))
print(telemetry.tree(), *(link.context.span_id for link in telemetry.roots[0].links), sep="\\n")
"""


def links(span):
    return [link.context.span_id for link in span.links]


async def test_a_state_is_resumed_in_another_process_with_no_blocking_io(traced, agent, pytestconfig):
    pytest.importorskip("blockbuster")
    result = await whole(agent("guide", calling("weather"), tools=[tool(needs_approval=True)]), "hi")
    command, saved = [sys.executable, "-c", REJECT_ELSEWHERE], result.to_state().to_string()
    done = subprocess.run(command, input=saved, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    paused = traced.span("invoke_agent guide").context.span_id
    assert done.stderr == ""
    assert done.stdout == f"invoke_agent guide\n  execute_tool weather ~denied\n  chat\n{paused}\n"


@BOTH_WAYS
async def test_a_workflow_pauses_after_a_handoff(traced, agent, run):
    writer = agent("writer", calling("weather"), "Rain.", tools=[tool(needs_approval=True)])
    scout = agent("scout", calling("transfer_to_writer"), handoffs=[writer])
    state = await agents.RunState.from_json(scout, (await run(scout, "hi")).to_state().to_json())
    state.approve(*state.get_interruptions())
    assert (await run(scout, state)).final_output == "Rain."
    assert traced.tree() == outline("""
        invoke_workflow ~paused
          invoke_agent scout
            chat scout
            execute_tool transfer_to_writer
          invoke_agent writer ~paused
            chat writer
        invoke_workflow
          invoke_agent writer
            execute_tool weather
            chat writer
    """)
    paused, resumed = traced.roots
    assert links(resumed) == [paused.context.span_id]
    assert traced.attributes(paused)["samespan.pending_tools"] == ["weather"]


async def test_an_agent_that_is_a_tool_pauses(traced, agent):
    expert = agent("expert", calling("weather"), "Rain.", tools=[tool(needs_approval=True)])
    guide = agent(
        "guide", calling("ask", arguments={"input": "hi"}), "Rain.", tools=[expert.as_tool("ask", "")]
    )
    result = await whole(guide, "hi")
    state = result.to_state()
    state.approve(*result.interruptions)
    await whole(guide, state)
    assert traced.tree() == outline("""
        invoke_agent guide ~paused
          chat guide
          execute_tool ask ~paused
            invoke_agent expert ~paused
              chat expert
        invoke_agent guide
          execute_tool ask
            invoke_agent expert
              execute_tool weather
              chat expert
          chat guide
    """)
    paused, resumed = traced.named("invoke_agent expert")
    assert links(resumed) == [paused.context.span_id]


async def test_calls_that_are_decided_one_by_one_have_one_span_each(traced, agent):
    guide = agent("guide", calling("weather", "weather"), "Rain.", tools=[tool(needs_approval=True)])
    result = await whole(guide, "hi")
    for decide in (agents.RunState.reject, agents.RunState.approve):
        decide(state := result.to_state(), result.interruptions[0])
        result = await whole(guide, state)
    assert traced.tree() == outline("""
        invoke_agent guide ~paused
          chat guide
        invoke_agent guide ~paused
          execute_tool weather ~denied
        invoke_agent guide
          execute_tool weather
          chat guide
    """)


async def test_a_saved_state_gains_one_key_and_loads_untraced(traced, agent):
    guide = agent("guide", calling("weather"), "Rain.", tools=[tool(needs_approval=True)])
    state = (await whole(guide, "hi")).to_state()
    saved = state.to_string()
    samespan.uninstrument()
    assert json.loads(saved).keys() - state.to_json().keys() == {"samespan_pause"}
    state = await agents.RunState.from_string(guide, saved)
    state.approve(*state.get_interruptions())
    assert (await whole(guide, state)).final_output == "Rain."
