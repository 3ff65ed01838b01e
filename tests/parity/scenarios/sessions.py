"""Conversation ids, and context on its way through tasks, threads and the program's own spans."""

import asyncio

from opentelemetry import baggage, context

from ..expected import agent, chat, message, said, span, tool
from ..scenario import scenario
from .props import ANSWER, FORECAST, QUESTION, calling, use_one_tool, weather


def _run(has):
    return agent(chat(has=has), tool(has=has), chat(has=has), has=has)


def _in(conversation):
    return {"conversation.id": conversation}


def _vendor_learns_nothing(recording):
    assert not [request for request in recording.server.requests if "talk-7" in repr(request)]


@scenario(
    _run({**_in("talk-7"), "user.id": "u-3", "app.tenant": "acme", "app.seats": 4}),
    in_session=False,
    also=_vendor_learns_nothing,
)
async def user_and_attributes(stage):
    async with stage.session("talk-7", user_id="u-3", attributes={"app.tenant": "acme", "app.seats": 4}):
        await use_one_tool(stage)


@scenario(
    chat(has=_in("inner")), chat(has=_in("outer")), chat(has=_in(None)), in_session=False, modes=("off",)
)
async def innermost_session_wins(stage):
    model = stage.model(ANSWER)
    with stage.session("outer"):
        with stage.session("inner"):
            await stage.call(model, QUESTION)
        await stage.call(model, QUESTION)
    await stage.call(model, QUESTION)


@scenario(_run(_in("own")), _run(_in("given")), in_session=False, modes=("off",))
async def conversation_of_the_framework(stage):
    model = stage.model(calling(), ANSWER, by_turn=True)
    await stage.ask(stage.agent(model=model, tools=[weather], conversation="own"), QUESTION)
    with stage.session("given"):
        await stage.ask(stage.agent(model=model, tools=[weather], conversation="own"), QUESTION)


@scenario(
    agent(
        chat(),
        tool(agent(chat(model="big", has=_in("own")), name="expert", has=_in("own"))),
        chat(),
        has=_in("own"),
    ),
    in_session=False,
    modes=("off",),
)
async def inner_agent_joins_the_conversation(stage):
    expert = stage.agent(name="expert", model=stage.model(FORECAST, name="big"), conversation="other")

    async def weather(city: str) -> str:
        """Tell the weather in a city."""
        return await stage.ask(expert, city)

    await use_one_tool(stage, weather, conversation="own")


@scenario(chat(has=_in("callers")), in_session=False, modes=("off",))
async def conversation_from_baggage(stage):
    token = context.attach(baggage.set_baggage("gen_ai.conversation.id", "callers"))
    try:
        await stage.call(stage.model(ANSWER), QUESTION)
    finally:
        context.detach(token)


def _asked_by(number):
    has = _in(f"talk-{number}")
    question = {"input.messages": [message("user", said(f"question {number}"))]}
    return agent(chat(has=has), tool(has=has), chat(has=has), has=has, content=question)


@scenario(*map(_asked_by, range(6)), in_session=False, concurrent=True)
async def concurrent_sessions_on_one_model(stage):
    model = stage.model(calling(), ANSWER, by_turn=True)

    async def converse(number):
        with stage.session(f"talk-{number}"):
            await stage.ask(stage.agent(model=model, tools=[weather]), said(f"question {number}"))

    await asyncio.gather(*map(converse, range(6)))


@scenario(*map(_asked_by, range(2)), in_session=False, concurrent=True, modes=("on",))
async def sessions_in_threads(stage):
    stage.server.script("m", calling(), ANSWER, by_turn=True)
    guides = [stage.agent(model=stage.driver.model(stage.server.url, "m"), tools=[weather]) for _ in range(2)]

    def converse(number):
        with stage.session(f"talk-{number}"):
            asyncio.run(stage.ask(guides[number], said(f"question {number}")))

    await asyncio.gather(*(asyncio.to_thread(converse, number) for number in range(2)))


@scenario(
    span(
        "request", agent(chat(), tool(span("query"), name="radar"), tool(span("query"), name="gauge"), chat())
    ),
    modes=("off",),
)
async def own_spans_around_and_inside(stage):
    async def radar(city: str) -> str:
        """Read the radar."""
        with stage.span("query"):
            await asyncio.sleep(0)
        return FORECAST

    def gauge(city: str) -> str:
        """Read the gauge."""
        with stage.span("query"):
            return FORECAST

    with stage.span("request"):
        await stage.ask(stage.agent(calling("radar", "gauge"), ANSWER, tools=[radar, gauge]), QUESTION)


@scenario(span("request", agent(chat()), span("send"), span("send")), modes=("off",))
async def own_spans_between_chunks(stage):
    with stage.span("request"):
        async for item in stage.stream(stage.agent(said("yes"), stream=True), QUESTION):
            if stage.text_of(item):
                with stage.span("send"):
                    pass
