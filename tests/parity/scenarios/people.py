"""Runs that wait for a person or for a tool that runs elsewhere."""

from ..expected import agent, chat, said, tool
from ..scenario import scenario
from .props import ANSWER, ANSWERED, ASKED, ERROR_WORDING, FORECAST, OSLO, QUESTION, calling, weather

PAUSED = agent(
    chat(),
    outcome="paused",
    has={"samespan.pending_tools": ["weather"], "samespan.total.input_tokens": 30},
    content={"input.messages": ASKED},
)
CALL = {"tool.call.id": "m-call-1-1"}
RAN = tool(has=CALL, content={"tool.call.arguments": OSLO, "tool.call.result": FORECAST})


def _resumed(tool_span):
    has = {"samespan.total.input_tokens": 30, "samespan.total.model_calls": 1}
    return agent(tool_span, chat(), follows=0, has=has, content={"output.messages": ANSWERED})


async def _pause(stage, **tools):
    guide = stage.agent(calling(), ANSWER, **tools)
    return guide, await stage.ask_until_paused(guide, QUESTION)


@scenario(PAUSED, _resumed(RAN))
async def confirmed(stage):
    assert await stage.decide(*await _pause(stage, confirmed=[weather]), allow=True) == ANSWER


@scenario(PAUSED, _resumed(RAN), modes=("off",))
async def confirmed_on_an_agent_made_from_saved_state(stage):
    paused, request = await _pause(stage, confirmed=[weather])
    fresh = stage.agent(model=stage.driver.model(stage.server.url, "m"), confirmed=[weather])
    assert await stage.decide(stage.restore(paused, fresh), request, allow=True) == ANSWER


DENIED = tool(outcome="denied", has=CALL, content={"tool.call.arguments": OSLO})


@scenario(PAUSED, _resumed(DENIED), differs=ERROR_WORDING)
async def rejected(stage):
    assert await stage.decide(*await _pause(stage, confirmed=[weather]), allow=False) == ANSWER


BERGEN = {"city": said("Bergen")}


@scenario(
    PAUSED,
    _resumed(tool(has=CALL, content={"tool.call.arguments": BERGEN})),
    differs={"each framework tells the model of an edit in its own way": ["chat:input.messages"]},
)
async def edited(stage):
    assert (
        await stage.decide(*await _pause(stage, confirmed=[weather]), allow=True, arguments=BERGEN) == ANSWER
    )


def _tool_span_covers_the_wait(recording):
    paused, resumed = recording.roots
    assert paused.span.start_time < resumed.children[0].span.start_time < resumed.span.start_time


@scenario(PAUSED, _resumed(RAN), also=_tool_span_covers_the_wait)
async def run_elsewhere(stage):
    assert await stage.supply_result(*await _pause(stage, external=[weather]), FORECAST) == ANSWER


@scenario(agent(chat(), DENIED, chat()), differs=ERROR_WORDING)
async def refused_by_a_policy(stage):
    assert await stage.ask(stage.agent(calling(), ANSWER, forbidden=[weather]), QUESTION) == ANSWER


@scenario(
    agent(chat(), outcome="paused", has={"samespan.pending_tools": ["weather"]}),
    agent(RAN, chat(), outcome="paused", follows=0, has={"samespan.total.input_tokens": 30}),
    agent(
        tool(has={"tool.call.id": "m-call-2-1"}), chat(), follows=2, has={"samespan.total.input_tokens": 30}
    ),
    modes=("off",),
)
async def confirmed_twice(stage):
    guide = stage.agent(calling(), calling(), ANSWER, confirmed=[weather])
    request = await stage.ask_until_paused(guide, QUESTION)
    request = await stage.allow_until_paused(guide, request)
    assert await stage.decide(guide, request, allow=True) == ANSWER
