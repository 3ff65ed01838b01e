"""A traced program behaves as it does untraced, and holds no more memory."""

import asyncio
import contextvars
import gc
import subprocess
import sys
import weakref

import pytest
from agentscope import event
from agentscope.agent import Agent
from agentscope.message import TextBlock, UserMsg
from agentscope.model import OpenAIChatModel
from agentscope.tool import FunctionTool, ToolChunk

import samespan
from tests.support import Reply

from .programs import (
    QUESTION,
    REQUESTS,
    Allowed,
    agent,
    calling,
    confirmation,
    drain,
    links,
    model,
    resumes,
    weather,
)

FIRST_SPANS = """
import asyncio, sys, samespan
from blockbuster import blockbuster_ctx
from opentelemetry.sdk.trace import TracerProvider
from tests.adapters.agentscope.programs import QUESTION, Allowed, agent, client

def weather(city: str):
    raise KeyError(city)

async def main():
    # The SDK imports modules at its first request.
    await client(sys.argv[1], "warm-up")([QUESTION])
    samespan.instrument_agentscope(capture_content=True, tracer_provider=TracerProvider())
    guide = agent(client(sys.argv[1], stream=True), Allowed(weather))
    with blockbuster_ctx(), samespan.usage() as used:
        await guide.reply(QUESTION)
    print(used.model_calls, used.tool_calls)

asyncio.run(main())
"""


class UnprintableError(Exception):
    def __str__(self):
        return 404


async def off_and_on(program):
    """What a program returns, or the class of what it raises: first untraced, then traced."""
    found = []
    for traced in (False, True):
        if traced:
            samespan.instrument_agentscope(capture_content=True)
        (ending,) = await asyncio.wait_for(asyncio.gather(program(), return_exceptions=True), 20)
        found.append(type(ending) if isinstance(ending, BaseException) else ending)
    return found


def alive(references):
    gc.collect()
    return [found for reference in references if (found := reference()) is not None]


async def alive_later(references):
    """AgentScope 2.0.4 drops generators of its own, which the loop takes some rounds to close."""
    for _ in range(20):
        await asyncio.sleep(0)
    return alive(references)


@pytest.mark.parametrize("concurrent", [True, False])
async def test_a_tool_error_that_cannot_be_printed(server, telemetry, concurrent):
    def weather(city: str):
        raise UnprintableError

    async def program():
        guide = agent(model(server, calling(), "Rain."), Allowed(weather, is_concurrency_safe=concurrent))
        return (await guide.reply(QUESTION)).get_text_content()

    untraced, traced = await off_and_on(program)
    assert traced == untraced
    assert telemetry.attributes("execute_tool weather")["error.type"].endswith("UnprintableError")


async def test_a_property_that_raises_costs_only_its_span(server, telemetry, complaints):
    class Secretive(OpenAIChatModel):
        async def _call_api(self, *args, **kwargs):
            return await inner([QUESTION])

        def _refuse(self):
            raise PermissionError

        credential = property(_refuse, lambda self, value: None)

    async def program():
        model(server, "Rain.")
        return (await agent(outer).reply(QUESTION)).get_text_content()

    inner, outer = model(server), model(server, name="outer")
    outer.__class__ = Secretive
    complaints.expect("PermissionError")
    assert await off_and_on(program) == ["Rain.", "Rain."]
    assert telemetry.tree() == "invoke_agent guide\n  chat m"


def test_the_first_spans_do_no_blocking_io(server, pytestconfig):
    pytest.importorskip("blockbuster")
    server.script("warm-up", "Ready.")
    server.script("m", calling(), "Write to ann@example.com.")
    command = [sys.executable, "-c", FIRST_SPANS, server.url]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert done.stdout == "2 1\n", done.stderr
    assert "Blocking" not in done.stderr


async def test_classes_that_the_program_drops_are_collected(server, traced):
    async def request():
        kinds = [type("Own", (base,), {}) for base in (Agent, OpenAIChatModel, Allowed)]
        chat_model = model(server, calling(), "Rain.", kind=kinds[1])
        await agent(chat_model, kinds[2](weather), kind=kinds[0]).reply(QUESTION)
        return [weakref.ref(kind) for kind in kinds]

    assert not await alive_later(await request())
    assert len(traced.spans) == 4


async def test_a_task_that_outlives_a_turn_keeps_neither_its_agent_nor_its_input(server, traced):
    contexts = []

    def weather(city: str):
        contexts.append(contextvars.copy_context())
        return "Rain."

    async def request():
        guide, question = agent(model(server, calling(), "Rain."), Allowed(weather)), UserMsg("user", "Well?")
        await guide.reply(question)
        return weakref.ref(guide), weakref.ref(question)

    assert not await alive_later(await request())
    assert len(contexts) == 1


async def test_a_reply_stream_keeps_no_events(server, traced):
    guide, deltas = agent(model(server, Reply("rain " * 50), stream=True)), []
    async for item in guide.reply_stream(QUESTION):
        if isinstance(item, event.TextBlockDeltaEvent):
            deltas.append(weakref.ref(item))
        elif isinstance(item, event.TextBlockEndEvent):
            kept = alive(deltas[:-1])
    assert len(deltas) > 2 and not kept


async def test_a_tool_stream_keeps_no_more_text_than_can_be_exported(traced):
    class Text(str):
        pass

    async def weather():
        for _ in range(200):
            chunk = ToolChunk(content=[TextBlock(text="")])
            chunk.content[0].text = Text("rain " * 200)
            texts.append(weakref.ref(chunk.content[0].text))
            yield chunk

    samespan.configure(max_content_bytes=1000)
    texts, stream = [], await Allowed(weather)()
    for _ in range(200):
        await anext(stream)
    assert len(alive(texts)) < 20
    await drain(stream)
    assert traced.attributes("execute_tool weather")["samespan.content.truncated"]


@pytest.mark.parametrize("then", ["the stream is closed", "the loop goes on", "the loop ends"])
def test_leaving_at_a_request_is_a_pause(server, traced, then):
    async def ask():
        stream = guide.reply_stream(QUESTION)
        async for item in stream:
            if isinstance(item, REQUESTS):
                break
        if then == "the stream is closed":
            await stream.aclose()
        del stream
        if then == "the loop goes on":
            await traced.settled()
        return item

    guide = agent(model(server, calling(), "Rain."), FunctionTool(weather, is_concurrency_safe=False))
    request = asyncio.run(ask())
    guide.model = model(server, "Rain.")
    asyncio.run(guide.reply(confirmation(request)))
    paused, resumed = traced.named("invoke_agent guide")
    assert paused.attributes["samespan.outcome"] == "paused"
    assert links(resumed) == resumes(paused)
