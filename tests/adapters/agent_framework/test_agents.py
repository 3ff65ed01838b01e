import asyncio

import pytest
from agent_framework import (
    Agent,
    AgentResponse,
    AgentResponseUpdate,
    BaseAgent,
    Content,
    Message,
    MiddlewareTermination,
    RawAgent,
    ResponseStream,
    agent_middleware,
)
from opentelemetry import trace

import samespan

from .props import QUESTION, calling, texts, weather

ONE_CALL = "invoke_agent guide\n  chat guide"


class Relay(BaseAgent):
    """A user's own agent, on a chat client."""

    def __init__(self, client):
        super().__init__(name="guide")
        self.client = client

    async def _updates(self):
        yield AgentResponseUpdate(contents=[Content.from_text(await self._ask())], role="assistant")

    async def _ask(self):
        return (await self.client.get_response(QUESTION)).text

    async def _answer(self):
        return AgentResponse(messages=[Message("assistant", [await self._ask()])])

    def run(self, question=None, *, stream=False, **options):
        return (
            ResponseStream(self._updates(), finalizer=AgentResponse.from_updates)
            if stream
            else self._answer()
        )


class Audited(Agent):
    def run(self, *args, **kwargs):
        return super().run(*args, **kwargs)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("kind", [Relay, Audited, RawAgent])
async def test_any_agent_has_one_span(traced, model, kind, stream):
    client = model("guide", "Rain.")
    guide = Relay(client) if kind is Relay else kind(client, name="guide")
    run = guide.run("hi", stream=stream)
    assert type(run) is ResponseStream or not stream
    assert (await (run.get_final_response() if stream else run)).text == "Rain."
    assert traced.tree() == ONE_CALL
    turn = traced.attributes("invoke_agent guide")
    assert (texts(turn, "input"), texts(turn, "output")) == (["hi"], ["Rain."])


async def test_an_agent_without_a_name(traced, model):
    await Agent(model("m", "Rain.")).run("hi")
    assert traced.tree() == "invoke_agent\n  chat m"


async def test_a_result_hook_that_raises_fails_the_turn(traced, model):
    def refuse(response):
        raise PermissionError

    class Guarded(Agent):
        def run(self, *args, **kwargs):
            return super().run(*args, **kwargs).with_result_hook(refuse)

    with pytest.raises(PermissionError):
        await Guarded(model("guide", "Rain."), name="guide").run("hi", stream=True).get_final_response()
    assert traced.tree() == "invoke_agent guide !PermissionError\n  chat guide"


async def test_a_stream_stepped_by_many_tasks(traced, agent):
    stream, words = agent("guide", "It will rain.").run("hi", stream=True), []
    while update := await asyncio.ensure_future(anext(stream, None)):
        words.append(update.text)
    assert "".join(words) == "It will rain." and traced.tree() == ONE_CALL


async def test_leaving_at_the_finish_reason_cancels_nothing(traced, agent):
    async for update in agent("guide", calling(), "Rain.", tools=[weather]).run("hi", stream=True):
        if update.finish_reason == "stop":
            break
    await traced.settled()
    assert traced.tree() == f"{ONE_CALL}\n  execute_tool weather\n  chat guide"
    assert texts(traced.attributes("invoke_agent guide"), "output") == ["Rain."]


async def test_a_stream_belongs_to_the_session_that_made_it(traced, agent):
    with samespan.session("talk"):
        stream = agent("guide", "Rain.").run("hi", stream=True)
    await stream.get_final_response()
    assert [span.attributes["gen_ai.conversation.id"] for span in traced.spans] == ["talk"] * 2


async def test_middleware_that_asks_again_is_inside_the_turn(traced, agent):
    @agent_middleware
    async def twice(context, call_next):
        await call_next()
        await call_next()

    await agent("guide", "Sun.", "Rain.", middleware=[twice]).run("hi")
    assert traced.tree() == f"{ONE_CALL}\n  chat guide"
    assert texts(traced.attributes("invoke_agent guide"), "output") == ["Rain."]


async def test_middleware_that_ends_the_turn(traced, agent):
    @agent_middleware
    async def decline(context, call_next):
        context.result = AgentResponse(messages=[Message("assistant", ["Not today."])])
        raise MiddlewareTermination

    await agent("guide", "Rain.", middleware=[decline]).run("hi")
    assert traced.tree() == "invoke_agent guide"
    assert texts(traced.attributes("invoke_agent guide"), "output") == ["Not today."]


@pytest.mark.parametrize("limit", ["max_iterations", "max_function_calls"])
async def test_a_streamed_turn_reaches_a_limit(traced, model, limit):
    client = model("guide", calling(), "Rain.", function_invocation_configuration={limit: 1})
    await Agent(client, name="guide", tools=[weather]).run("hi", stream=True).get_final_response()
    assert traced.tree() == "invoke_agent guide ~limit\n  chat guide\n  execute_tool weather\n  chat guide"


async def test_the_session_of_an_agent_that_is_a_tool_is_no_conversation(traced, agent):
    expert = agent("expert", "Rain.").as_tool(name="ask")
    await agent("guide", calling("ask", task="Oslo?"), "Rain.", tools=[expert]).run("hi")
    assert traced.attributes("execute_tool ask")["gen_ai.transfer.target.name"] == "expert"
    assert ["gen_ai.conversation.id" in span.attributes for span in traced.spans] == [False] * 6


async def test_a_turn_starts_when_it_is_awaited(traced, agent):
    guide = agent("guide", "Rain.")
    guide.run("Never asked.").close()
    queued = guide.run("hi")
    with samespan.session("talk-1"), trace.get_tracer("app").start_as_current_span("worker"):
        await queued
    assert traced.tree() == "worker\n  invoke_agent guide\n    chat guide"
    assert traced.attributes("chat guide")["session.id"] == "talk-1"
