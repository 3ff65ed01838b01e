"""A traced program does what it does untraced, and keeps no more in memory."""

import asyncio
import gc
import subprocess
import sys
import weakref

import pytest
import wrapt
from autogen_agentchat.agents import AssistantAgent, BaseChatAgent, UserProxyAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import ModelClientStreamingChunkEvent, TextMessage
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core import CancellationToken, DefaultInterventionHandler, SingleThreadedAgentRuntime
from autogen_core.tools import FunctionTool
from autogen_ext.models.replay import ReplayChatCompletionClient

import samespan

from .props import QUESTION, calling, weather

FIRST_SPANS = """
import asyncio, samespan
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core import DefaultInterventionHandler, FunctionCall, SingleThreadedAgentRuntime
from autogen_core.models import CreateResult, RequestUsage
from autogen_ext.models.replay import ReplayChatCompletionClient
from blockbuster import blockbuster_ctx
from opentelemetry.sdk.trace import TracerProvider
samespan.instrument_autogen(capture_content=True, tracer_provider=TracerProvider())

def find(order: str) -> str:
    raise KeyError(order)

calls = [FunctionCall("c1", '{"order": "A-1"}', "find")]
asks = CreateResult(finish_reason="function_calls", content=calls, usage=RequestUsage(1, 1), cached=False)
model = ReplayChatCompletionClient([asks, "ann@example.com"])
model.model_info["function_calling"] = True
agent = AssistantAgent("guide", model, tools=[find], max_tool_iterations=2, model_client_stream=True)

async def main():
    runtime = SingleThreadedAgentRuntime(intervention_handlers=[DefaultInterventionHandler()])
    runtime.start()
    with samespan.usage() as used:
        await RoundRobinGroupChat([agent], max_turns=1, runtime=runtime).run(task="Where?")
    await runtime.stop()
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
    for switch in (samespan.uninstrument, lambda: samespan.instrument_autogen(capture_content=True)):
        switch()
        async with asyncio.timeout(20):
            (ending,) = await asyncio.gather(program(), return_exceptions=True)
        endings.append(type(ending) if isinstance(ending, BaseException) else ending)
    return endings


async def test_a_tool_error_that_cannot_be_printed(telemetry, agent):
    async def find() -> str:
        raise UnprintableError

    async def program():
        telemetry.clear()
        return (await agent("guide", calling("find"), tools=[find]).run(task="hi")).messages[-1].content

    off, on = await off_and_on(program)
    assert off == on and "__str__" in on
    assert telemetry.tree().endswith("execute_tool find !UnprintableError")


async def test_an_agents_error_that_cannot_be_printed():
    class Broken(ReplayChatCompletionClient):
        async def create(self, *args, **kwargs):
            raise UnprintableError

    with samespan.usage():
        endings = await off_and_on(lambda: AssistantAgent("guide", Broken([])).run(task="hi"))
    assert endings == [TypeError, TypeError]


async def test_a_result_that_cannot_be_printed(traced):
    value = UnprintableError()

    async def find() -> object:
        return value

    tool = FunctionTool(find, "")
    assert await tool.run(tool.args_type()(), CancellationToken()) is value
    assert traced.tree() == "execute_tool find"


def broken(self):
    raise LookupError


async def test_properties_that_raise_cost_no_span(traced):
    class Client(ReplayChatCompletionClient):
        model = model_name = property(broken)

    class Agent(AssistantAgent):
        description = property(broken)

    response = await Agent("guide", Client(["Rain."])).on_messages([], CancellationToken())
    assert response.chat_message.content == "Rain."
    assert traced.tree() == "invoke_agent guide\n  chat"


async def test_other_wrappers_get_the_real_objects(telemetry, monkeypatch):
    seen = []

    def note(wrapped, instance, args, kwargs):
        seen.append(instance)
        return wrapped(*args, **kwargs)

    methods = (
        (FunctionTool, "run"),
        (UserProxyAgent, "_get_input"),
        (SingleThreadedAgentRuntime, "_process_next"),
    )
    for owner, name in methods:
        monkeypatch.setattr(owner, name, wrapt.FunctionWrapper(vars(owner)[name], note))
    samespan.instrument_autogen()
    tool, person = FunctionTool(lambda: "rain", "", name="sky"), UserProxyAgent("ann", input_func=str)
    runtime = SingleThreadedAgentRuntime(intervention_handlers=[DefaultInterventionHandler()])
    await tool.run_json({}, CancellationToken())
    await person.run()
    runtime.start()
    await asyncio.sleep(0)
    await runtime.stop()
    samespan.uninstrument()
    assert set(map(id, seen)) == {id(tool), id(person), id(runtime)}


def test_the_first_spans_do_no_blocking_io():
    pytest.importorskip("blockbuster")
    done = subprocess.run([sys.executable, "-c", FIRST_SPANS], capture_output=True, text=True)
    assert done.stdout == "2 1\n" and "samespan" not in done.stderr and "Blocking" not in done.stderr


async def test_classes_that_the_program_drops_are_collected(traced):
    async def request():
        bases = AssistantAgent, ReplayChatCompletionClient, FunctionTool, RoundRobinGroupChat
        agent, client, tool, team = kinds = [type("Own", (base,), {}) for base in bases]
        await team([agent("guide", client(["Rain."]))], max_turns=1).run(task="hi")
        await tool(weather, "").run_json({}, CancellationToken())
        return list(map(weakref.ref, kinds))

    references = await asyncio.create_task(request())
    await traced.settled()
    await asyncio.sleep(0)
    gc.collect()
    assert len(traced.spans) == 4 and [reference() for reference in references] == [None] * 4


async def test_a_task_that_outlives_a_call_keeps_none_of_its_objects(traced):
    tasks = []

    class Client(ReplayChatCompletionClient):
        async def create(self, *args, **kwargs):
            tasks.append(asyncio.create_task(asyncio.Event().wait()))
            return await super().create(*args, **kwargs)

    class Router(Client):
        def __init__(self, inner):
            super().__init__([])
            self.inner = inner

        async def create(self, *args, **kwargs):
            return await self.inner.create(*args, **kwargs)

    async def request():
        client = Client(["Rain."] * 2)
        agent = AssistantAgent("guide", router := Router(client))
        await router.create(QUESTION)
        async for _ in agent.run_stream(task="hi"):
            pass
        return list(map(weakref.ref, (client, router, agent)))

    references = await asyncio.create_task(request())
    await asyncio.sleep(0.01)
    gc.collect()
    assert len(tasks) == 2 and [reference() for reference in references] == [None] * 3
    for task in tasks:
        task.cancel()


async def test_chunks_are_not_kept(traced):
    class Talker(BaseChatAgent):
        produced_message_types = on_messages = on_reset = None

        async def on_messages_stream(self, messages, cancellation_token):
            for _ in range(50):
                yield ModelClientStreamingChunkEvent(content="word", source=self.name)
            yield Response(chat_message=TextMessage(content="Done.", source=self.name))

    chunks, most_alive = [], 0
    async for item in Talker("guide", "Talks.").run_stream(task="hi"):
        chunks += [weakref.ref(item)] * isinstance(item, ModelClientStreamingChunkEvent)
        most_alive = max(most_alive, sum(chunk() is not None for chunk in chunks))
    assert (len(chunks), most_alive, traced.tree()) == (50, 1, "invoke_agent guide")
