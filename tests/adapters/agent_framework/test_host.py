"""A traced program does what it does untraced, and keeps no more in memory."""

import asyncio
import gc
import subprocess
import sys
import weakref

import pytest
import wrapt
from agent_framework import (
    Agent,
    AgentSession,
    BaseChatClient,
    ChatResponse,
    FunctionTool,
    Message,
    Workflow,
    WorkflowBuilder,
    tool,
)
from agent_framework.openai import OpenAIChatCompletionClient

import samespan
from tests.support import Reply

from .props import calling, guarded, weather

FIRST_SPANS = """
import asyncio, sys, samespan
from opentelemetry.sdk.trace import TracerProvider
samespan.instrument_agent_framework(capture_content=True, tracer_provider=TracerProvider())
assert "agent_framework" not in sys.modules
from agent_framework import Agent, BaseChatClient, ChatResponse, ChatResponseUpdate, Content
from agent_framework import FunctionInvocationLayer, WorkflowBuilder
from blockbuster import blockbuster_ctx

def find(order: str) -> str:
    raise KeyError(order)

asks = Content.from_function_call("c1", "find", arguments={"order": "A-1"})
replies = [asks, Content.from_text("ann@example.com")]

class Client(FunctionInvocationLayer, BaseChatClient):
    def _inner_get_response(self, **request):
        async def updates():
            yield ChatResponseUpdate(contents=[replies.pop(0)], role="assistant")
        return self._build_response_stream(updates())

guide = Agent(Client(), name="guide", tools=[find])
desk = WorkflowBuilder(start_executor=guide, output_from=[guide]).build()

async def main():
    with samespan.usage() as used:
        await desk.run("Where?", stream=True).get_final_response()
    print(used.model_calls, used.tool_calls)

with blockbuster_ctx():
    asyncio.run(main())
"""


class UnprintableError(Exception):
    def __str__(self):
        return 404


async def off_and_on(program):
    """What a program returns or raises, first untraced and then traced."""
    endings = []
    for switch in (samespan.uninstrument, lambda: samespan.instrument_agent_framework(capture_content=True)):
        switch()
        (ending,) = await asyncio.gather(program(), return_exceptions=True)
        endings.append(type(ending) if isinstance(ending, BaseException) else ending)
    return endings


async def test_a_tool_error_that_cannot_be_printed(telemetry, agent):
    async def find() -> str:
        raise UnprintableError

    async def program():
        telemetry.clear()
        return (await agent("guide", calling("find"), "Lost.", tools=[find]).run("hi")).text

    off, on = await off_and_on(program)
    assert off == on
    # Older releases print it themselves, and so raise the other.
    assert telemetry.attributes("execute_tool find")["error.type"] in ("UnprintableError", "TypeError")


async def test_a_result_that_cannot_be_printed(traced):
    value = UnprintableError()

    @tool
    def find() -> object:
        return value

    assert find() is value and traced.tree() == "execute_tool find"


async def test_properties_that_raise_cost_no_span(traced):
    def broken(self):
        raise LookupError

    class Client(BaseChatClient):
        service_url = broken

        async def _inner_get_response(self, **request):
            return ChatResponse(messages=[Message("assistant", ["Rain."])])

    class Own(Agent):
        description = property(broken, lambda self, value: None)

    guide = Own(Client(), name="guide")
    Client.model = property(broken)
    assert (await guide.run("hi")).text == "Rain."
    assert traced.tree() == "invoke_agent guide\n  chat"


async def test_other_wrappers_get_the_real_objects(telemetry, agent, monkeypatch):
    seen = []

    def note(wrapped, instance, args, kwargs):
        seen.append(instance)
        return wrapped(*args, **kwargs)

    for owner, name in ((Agent, "run"), (FunctionTool, "invoke"), (Workflow, "_run_core")):
        monkeypatch.setattr(owner, name, wrapt.FunctionWrapper(vars(owner)[name], note))
    samespan.instrument_agent_framework()
    guide = agent("guide", calling(), "Rain.", tools=[sky := tool(weather)])
    await (desk := WorkflowBuilder(start_executor=guide, output_from=[guide]).build()).run("hi")
    samespan.uninstrument()
    assert list(map(id, seen)) == [id(desk), id(guide), id(sky)] and len(telemetry.spans) == 5


def test_the_first_spans_do_no_blocking_io():
    pytest.importorskip("blockbuster")
    done = subprocess.run([sys.executable, "-c", FIRST_SPANS], capture_output=True, text=True)
    assert done.stdout == "2 1\n" and "samespan" not in done.stderr and "Blocking" not in done.stderr


async def collected(request):
    references = await asyncio.create_task(request())
    # The loop closes dropped generators, one layer at a time.
    for _ in range(20):
        gc.collect()
        if all(reference() is None for reference in references):
            return True
        for _ in range(20):
            await asyncio.sleep(0)
    return False


async def test_classes_that_the_program_drops_are_collected(traced, model):
    async def request():
        bases = Agent, OpenAIChatCompletionClient, FunctionTool
        agent, client, function = kinds = [type("Own", (base,), {}) for base in bases]
        tools = [function(name="weather", func=weather)]
        await agent(model("m", calling(), "Rain.", kind=client), tools=tools).run("hi")
        return list(map(weakref.ref, kinds))

    assert await collected(request) and len(traced.spans) == 4


async def test_a_task_that_outlives_a_run_keeps_none_of_its_objects(traced, agent):
    tasks = []

    async def weather() -> str:
        tasks.append(asyncio.create_task(asyncio.Event().wait()))
        return "rain"

    async def request():
        guide, question = agent("guide", calling(), "Rain.", tools=[weather]), Message("user", ["hi"])
        response = await (stream := guide.run(question, stream=True)).get_final_response()
        return list(map(weakref.ref, (guide, question, stream, response)))

    assert await collected(request)
    tasks.pop().cancel()


async def test_a_paused_run_keeps_neither_its_agent_nor_its_session(traced, agent):
    async def request():
        guide, session = agent("guide", calling(), tools=[guarded()]), AgentSession()
        await guide.run("hi", session=session)
        return [weakref.ref(guide), weakref.ref(session)]

    assert await collected(request) and traced.tree().startswith("invoke_agent guide ~paused")


async def test_the_chunks_of_a_dropped_stream_are_not_kept(traced, agent):
    async def request():
        stream = agent("guide", Reply("It will rain all day.")).run("hi", stream=True)
        references = [weakref.ref(await anext(stream)) for _ in range(3)]
        del stream
        await traced.settled()
        return references

    assert await collected(request) and traced.tree().startswith("invoke_agent guide ~cancelled")


async def test_runs_in_other_threads_and_loops(traced, server):
    server.script("m", "Rain.")

    def ask(conversation):
        client = OpenAIChatCompletionClient("m", base_url=server.url, api_key="unused")
        asyncio.run(Agent(client).run("hi", session=AgentSession(session_id=conversation)))

    await asyncio.gather(*(asyncio.to_thread(ask, name) for name in "ab"))
    assert sorted(span.attributes["gen_ai.conversation.id"] for span in traced.spans) == [*"aabb"]
