"""More than one agent."""

import functools

import pytest

from tests.support import Gate, Reply

from ..drivers import is_older
from ..expected import agent, answer, chat, message, said, step, tool, workflow
from ..scenario import scenario
from .props import (
    ANSWER,
    ANSWERED,
    ASKED,
    ERROR_WORDING,
    FORECAST,
    ONE_TOOL,
    OSLO,
    QUESTION,
    calling,
    cancel,
    use_one_tool,
    weather,
)

SHARING = {
    "each framework shows a member the others' work in its own way": [
        "chat:input.messages",
        "invoke_agent:input.messages",
    ]
}
WITH_STEPS = SHARING | {"AgentScope gives a step a tool to hand its result on": ["tool.definitions"]}


def _member(stage, name, *replies, **options):
    return stage.agent(name=name, model=stage.model(*replies, name=f"{name}-m"), **options)


def _turn(name, **more):
    return agent(
        chat(model=f"{name}-m", error=more.get("error"), outcome=more.get("outcome")), name=name, **more
    )


async def _consult(stage, reply):
    expert = _member(stage, "expert", reply)

    async def weather(city: str) -> str:
        """Tell the weather in a city."""
        return await stage.ask(expert, city)

    await use_one_tool(stage, weather)


CONSULTED = {"input.messages": [message("user", OSLO["city"])], "output.messages": answer(FORECAST)}


@scenario(
    agent(
        chat(),
        tool(_turn("expert", content=CONSULTED), has={"agent.name": "guide", "transfer.mode": None}),
        chat(),
        has={"samespan.total.input_tokens": 90, "samespan.total.model_calls": 3},
    )
)
async def agent_inside_a_tool(stage):
    await _consult(stage, FORECAST)


@scenario(agent(chat(), tool(_turn("expert", error="500"), error="500"), chat()), differs=ERROR_WORDING)
async def agent_inside_a_tool_fails(stage):
    await _consult(stage, Reply(status=500, error=said("overloaded")))


DELEGATED = {"transfer.mode": "return_to_caller", "transfer.target.name": "expert"}


@scenario(
    agent(chat(), tool(_turn("expert", content=CONSULTED), name="expert", has=DELEGATED), chat()),
    differs={
        "each framework has its own format for the task and its result": [
            "tool.call.arguments",
            "tool.call.result",
            "chat:input.messages",
            "chat:output.messages",
        ]
    },
    verbatim=False,
)
async def agent_made_into_a_tool(stage):
    name, arguments = stage.task_for("expert", OSLO["city"])
    lead = functools.partial(stage.agent, calling(name, arguments=arguments), ANSWER)
    await stage.delegate(lead, _member(stage, "expert", FORECAST), QUESTION)
    assert FORECAST in repr(stage.server.requests[-1].body)


def _only_the_other_agent_is_named(recording):
    if recording.mode == "on" and recording.column in ("langchain", "autogen"):
        heard = recording.telemetry.attributes("chat writer-m")["gen_ai.input.messages"]
        # Older agents of LangChain do not put their name on their messages.
        other = None if recording.column == "langchain" and is_older("langchain", "1.1.3") else "scout"
        assert [item.get("name") for item in (*heard[:2], heard[-1])] == [None, None, other]


@scenario(
    workflow(
        agent(chat(model="scout-m"), tool(), chat(model="scout-m"), name="scout"),
        _turn("writer", content={"output.messages": ANSWERED}),
        has={
            "samespan.total.input_tokens": 90,
            "samespan.total.model_calls": 3,
            "samespan.total.tool_calls": 1,
        },
        content={"input.messages": ASKED, "output.messages": ANSWERED},
    ),
    differs=SHARING,
    also=_only_the_other_agent_is_named,
)
async def relay(stage):
    if stage.column == "agentscope":
        found, told = (
            calling("GenerateStructuredOutput", arguments={"handover": t}) for t in (FORECAST, ANSWER)
        )
    else:
        found, told = FORECAST, ANSWER
    members = [_member(stage, "scout", calling(), found, tools=[weather]), _member(stage, "writer", told)]
    assert await stage.run_team(stage.relay(members, "desk"), QUESTION) == ANSWER


@scenario(workflow(_turn("scout", outcome="cancelled"), outcome="cancelled"), differs=WITH_STEPS)
async def team_cancelled(stage):
    gate = Gate()
    team = stage.relay([_member(stage, "scout", Reply(ANSWER, gate=gate))], "desk")
    await cancel(stage.run_team(team, QUESTION), gate.reached())


@scenario(workflow(_turn("scout"), name=None), differs=SHARING, modes=("off",))
async def team_without_a_name(stage):
    await stage.run_team(stage.relay([_member(stage, "scout", ANSWER)], None), QUESTION)


FAILED_AT_SCOUT = {"error": "500", "has": {"samespan.failed_step": "scout"}}


@scenario(workflow(_turn("scout", error="500"), **FAILED_AT_SCOUT), differs=WITH_STEPS)
async def member_fails(stage):
    members = [
        _member(stage, "scout", Reply(status=500, error=said("overloaded"))),
        _member(stage, "writer", ANSWER),
    ]
    with pytest.raises(Exception, match="overloaded"):
        await stage.run_team(stage.relay(members, "desk"), QUESTION)


@scenario(
    workflow(_turn("editor"), _turn("scout"), _turn("writer")),
    concurrent=True,
    differs=SHARING | {"either branch can finish last": ["invoke_workflow:output.messages"]},
)
async def parallel_branches(stage):
    members = [_member(stage, name, said(name)) for name in ("editor", "scout", "writer")]
    await stage.run_team(stage.fan_out(members, "desk"), QUESTION)


HANDOFF = tool(
    name="transfer_to_writer", has={"transfer.mode": "pass_control", "transfer.target.name": "writer"}
)


@scenario(
    workflow(
        agent(chat(model="scout-m"), HANDOFF, name="scout"),
        _turn("writer"),
        content={"output.messages": ANSWERED},
    ),
    differs=SHARING | {"AutoGen's agent ends with a handoff message": ["invoke_agent:output.messages"]},
)
async def handoff(stage):
    scout = _member(stage, "scout", calling("transfer_to_writer", arguments={}), hands_to="writer")
    assert (
        await stage.run_team(stage.swarm([scout, _member(stage, "writer", ANSWER)], "desk"), QUESTION)
        == ANSWER
    )


@scenario(
    workflow(workflow(_turn("scout"), name="field"), _turn("writer"), has={"samespan.total.model_calls": 2}),
    differs=SHARING,
)
async def team_inside_a_team(stage):
    field = stage.relay([_member(stage, "scout", FORECAST)], "field")
    assert (
        await stage.run_team(stage.relay([field, _member(stage, "writer", ANSWER)], "desk"), QUESTION)
        == ANSWER
    )


@scenario(
    workflow(_turn("scout"), _turn("writer"), content={"input.messages": ASKED, "output.messages": ANSWERED}),
    differs=SHARING,
)
async def team_streamed(stage):
    members = [
        stage.agent(name=name, model=stage.model(reply, name=f"{name}-m", stream=True))
        for name, reply in (("scout", FORECAST), ("writer", ANSWER))
    ]
    assert "".join(await stage.words(stage.relay(members, "desk"), QUESTION)) == FORECAST + ANSWER


STEP_SPANS = {"environment": {"SAMESPAN_STEP_SPANS": "true"}}


@scenario(
    workflow(
        step("scout", _turn("scout")),
        step("writer", _turn("writer")),
        has={"samespan.total.model_calls": 2, "samespan.failed_step": None},
    ),
    differs=SHARING,
    **STEP_SPANS,
)
async def steps(stage):
    members = [_member(stage, "scout", FORECAST), _member(stage, "writer", ANSWER)]
    assert await stage.run_team(stage.relay(members, "desk"), QUESTION) == ANSWER


scenario(
    workflow(step("scout", _turn("scout", error="500"), error="500"), **FAILED_AT_SCOUT),
    name="step_fails",
    differs=WITH_STEPS,
    **STEP_SPANS,
)(member_fails)
scenario(
    workflow(step("scout", _turn("scout", outcome="cancelled"), outcome="cancelled"), outcome="cancelled"),
    name="step_cancelled",
    differs=WITH_STEPS,
    **STEP_SPANS,
)(team_cancelled)


@scenario(ONE_TOOL, modes=("off",), **STEP_SPANS)
async def an_agent_has_no_steps(stage):
    await use_one_tool(stage)
