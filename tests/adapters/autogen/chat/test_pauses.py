import contextlib
import json

import pytest
from autogen_agentchat.agents import UserProxyAgent
from autogen_agentchat.conditions import HandoffTermination, TextMentionTermination
from autogen_agentchat.messages import HandoffMessage
from autogen_agentchat.teams import RoundRobinGroupChat, Swarm

import samespan
from tests.support import outline

from .props import calling

ASKS = calling("transfer_to_user")
ANSWER = HandoffMessage(source="user", target="guide", content="Oslo")


@pytest.fixture
def desk(agent):
    def make(*replies, others=()):
        ending = HandoffTermination("user") | TextMentionTermination("Rain")
        return Swarm([agent("guide", *replies, handoffs=["user"]), *others], termination_condition=ending)

    return make


def links(traced):
    runs = traced.named("invoke_workflow")
    ids = [run.context.span_id for run in runs]
    return [[ids.index(link.context.span_id) for link in run.links] for run in runs]


async def test_a_handoff_to_the_user_is_a_pause(traced, desk):
    team = desk(ASKS, ASKS, "Rain.")
    for task in ("Weather?", ANSWER, ANSWER, ANSWER):
        await team.run(task=task)
    assert traced.tree().startswith(
        outline("""
            invoke_workflow ~paused
              invoke_agent guide
                chat guide
                execute_tool transfer_to_user
        """)
    )
    runs = [run.attributes for run in traced.roots]
    assert [run.get("samespan.outcome") for run in runs] == ["paused", "paused", None, None]
    assert [run["samespan.total.input_tokens"] for run in runs] == [30] * 4
    assert links(traced) == [[], [0], [1], []]


async def test_a_handoff_to_a_user_proxy_that_stops_the_team(traced, desk):
    await desk(ASKS, others=[UserProxyAgent("user")]).run(task="Weather?")
    assert traced.tree().startswith("invoke_workflow ~paused")


async def saved_pause(desk):
    team = desk(ASKS)
    await team.run(task="Weather?")
    return json.loads(json.dumps(await team.save_state(), default=str))


async def resume(desk, state):
    team = desk("Rain.")
    await team.load_state(state)
    assert (await team.run(task=ANSWER)).messages[-1].content == "Rain."
    return await team.save_state()


async def test_the_link_travels_in_saved_state(traced, desk):
    state = await saved_pause(desk)
    finished = await resume(desk, state)
    assert links(traced) == [[], [0]]
    assert state.keys() - finished.keys() == {"samespan_pause"}


async def test_such_a_state_loads_without_samespan(traced, desk):
    state = await saved_pause(desk)
    samespan.uninstrument()
    assert "samespan_pause" not in await resume(desk, state)


@pytest.mark.parametrize("damage", [None, 7, "00-zz", {}])
async def test_a_damaged_mark_only_loses_the_link(traced, desk, damage):
    await resume(desk, {**await saved_pause(desk), "samespan_pause": damage})
    assert links(traced) == [[], []]


async def test_a_reset_forgets_the_pause(traced, desk):
    team = desk(ASKS, "Rain.")
    await team.run(task="Weather?")
    await team.reset()
    await team.run(task="Weather in Oslo?")
    assert links(traced) == [[], []]


@pytest.mark.parametrize(("target", "outcome"), [("expert", None), ("user", "paused")])
async def test_a_handoff_inside_an_inner_team(traced, agent, target, outcome):
    members = [agent("guide", calling(f"transfer_to_{target}"), handoffs=[target]), agent("expert", "Rain.")]
    inner = Swarm(members, name="inner", termination_condition=HandoffTermination(target))
    await RoundRobinGroupChat([inner], name="outer", max_turns=1).run(task="Weather?")
    runs = [traced.attributes(f"invoke_workflow {name}") for name in ("outer", "inner")]
    assert [run.get("samespan.outcome") for run in runs] == [outcome] * 2


async def leave_at_handoff(team):
    async with contextlib.aclosing(team.run_stream(task="Weather?")) as stream:
        while not isinstance(await anext(stream), HandoffMessage):
            pass


async def test_leaving_the_stream_at_the_handoff_is_no_cancellation(traced, desk):
    team = desk(ASKS, "Rain.")
    await leave_at_handoff(team)
    await team.run(task=ANSWER)
    assert [run.attributes.get("samespan.outcome") for run in traced.roots] == ["paused", None]
    assert links(traced) == [[], [0]]


async def test_leaving_at_a_handoff_that_does_not_stop_the_team(traced, agent):
    members = [agent("guide", ASKS, handoffs=["user"]), UserProxyAgent("user", input_func=lambda _: "Oslo")]
    await leave_at_handoff(Swarm(members, max_turns=2, termination_condition=HandoffTermination("boss")))
    assert traced.tree().startswith("invoke_workflow ~cancelled")
