"""A traced program does what it does untraced, and keeps no more in memory."""

import asyncio
import gc
import subprocess
import sys
import weakref

import pytest
import wrapt
from opentelemetry import context
from pydantic_ai import Agent, FunctionToolset, ModelResponse, PartDeltaEvent, TextPart
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel as Canned
from pydantic_graph import GraphBuilder

import samespan

from .props import QUESTION, calling, iterate_streams, run, run_stream, weather

FIRST_SPANS = """
import asyncio, sys, samespan
from opentelemetry.sdk.trace import TracerProvider
samespan.instrument_pydantic_ai(capture_content=True, tracer_provider=TracerProvider())
assert "pydantic_ai" not in sys.modules
from blockbuster import blockbuster_ctx
from opentelemetry.instrumentation.utils import suppress_instrumentation
from pydantic_ai import Agent
from pydantic_graph import GraphBuilder

def find(order: str) -> dict:
    return {"owner": "ann@example.com"}

agent = Agent("test", tools=[find])
builder = GraphBuilder(output_type=str)

@builder.step
async def ask(ctx):
    async with agent.run_stream("Where?") as result:
        return await result.get_output()

builder.add_edge(builder.start_node, ask)
builder.add_edge(ask, builder.end_node)

# The framework itself reads files in its first run.
with suppress_instrumentation():
    asyncio.run(builder.build().run())
with samespan.usage() as used, blockbuster_ctx():
    asyncio.run(builder.build().run())
print(used.model_calls, used.tool_calls)
"""


class UnprintableError(Exception):
    def __str__(self):
        return 404

    __repr__ = __str__


async def off_and_on(program):
    """What a program returns or raises, first untraced and then traced."""
    endings = []
    for switch in (samespan.uninstrument, lambda: samespan.instrument_pydantic_ai(capture_content=True)):
        switch()
        (ending,) = await asyncio.gather(program(), return_exceptions=True)
        endings.append(type(ending) if isinstance(ending, BaseException) else ending)
    return endings


async def test_an_error_that_cannot_be_printed(telemetry, agent):
    def weather() -> str:
        raise UnprintableError

    assert await off_and_on(lambda: run(agent(calling(), tools=[weather]))) == [UnprintableError] * 2
    assert telemetry.tree().endswith("execute_tool weather !UnprintableError")


def _cycle():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize("make", [UnprintableError, _cycle, lambda: b"\xff", lambda: {"days": iter([1, 2])}])
async def test_results_that_are_not_plain_data(telemetry, agent, server, make):
    def weather() -> object:
        return make()

    async def program():
        await run(agent(calling(), "Rain.", tools=[weather]))
        return server.requests[-1].body["messages"][-1]["content"]

    off, on = await off_and_on(program)
    assert off == on
    assert "execute_tool weather" in telemetry.tree()


async def test_an_output_that_cannot_be_printed(traced, agent):
    value = UnprintableError()

    def advise(garment: str) -> object:
        return value

    assert await run(agent(calling("final_result", garment="coat"), output_type=advise)) is value
    assert traced.tree() == "invoke_agent guide\n  chat m\n  execute_tool final_result"


def broken(self):
    raise LookupError


async def test_properties_that_raise_cost_no_span(traced):
    class Odd(Model):
        model_name = system = base_url = settings = property(broken)
        profile = Canned().profile

        async def request(self, messages, model_settings, model_request_parameters):
            return ModelResponse([TextPart("Rain.")])

    assert (await Odd().request(QUESTION, None, ModelRequestParameters())).text == "Rain."
    assert traced.tree() == "chat"


async def test_other_wrappers_get_the_real_objects(telemetry, monkeypatch):
    seen = []

    def note(wrapped, instance, args, kwargs):
        seen.append(instance)
        return wrapped(*args, **kwargs)

    for owner, name in ((Agent, "iter"), (Canned, "request_stream"), (FunctionToolset, "call_tool")):
        monkeypatch.setattr(owner, name, wrapt.FunctionWrapper(vars(owner)[name], note))
    samespan.instrument_pydantic_ai()
    guide = Agent(model := Canned(), toolsets=[toolset := FunctionToolset([weather])])
    await run_stream(guide)
    samespan.uninstrument()
    assert set(map(id, seen)) == {id(guide), id(model), id(toolset)}


def test_the_first_spans_do_no_blocking_io_and_later_imports_are_caught():
    pytest.importorskip("blockbuster")
    done = subprocess.run([sys.executable, "-c", FIRST_SPANS], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2 1\n", "")


async def _are_collected(program):
    references = [weakref.ref(thing) for thing in await asyncio.create_task(program())]
    await asyncio.sleep(0)
    gc.collect()
    return [reference() is None for reference in references]


async def test_classes_that_the_program_drops_are_collected(traced):
    async def program():
        agent, model, toolset = kinds = [
            type("Own", (base,), {}) for base in (Agent, Canned, FunctionToolset)
        ]
        await run(agent(model(), toolsets=[toolset([weather])]))
        return kinds

    samespan.uninstrument()
    untraced = await _are_collected(program)
    samespan.instrument_pydantic_ai()
    assert await _are_collected(program) == untraced and any(untraced)
    assert len(traced.spans) == 4


class Secret:
    pass


@pytest.mark.parametrize("way", [run, run_stream, iterate_streams])
async def test_an_ended_run_is_not_kept(traced, way):
    contexts = []

    async def weather() -> str:
        # As a task does that outlives the run.
        contexts.append(context.get_current())
        return "Rain."

    async def program():
        builder = GraphBuilder(deps_type=Secret, output_type=str)

        @builder.step
        async def ask(ctx):
            return await way(Agent(Canned(), tools=[weather]), deps=ctx.deps)

        builder.add_edge(builder.start_node, ask)
        builder.add_edge(ask, builder.end_node)
        await builder.build().run(deps=(secret := Secret()))
        return [secret]

    assert await _are_collected(program) == [True]
    assert len(contexts) == 1 and len(traced.spans) == 5


async def test_chunks_are_not_kept(traced):
    async def words(messages, info):
        for _ in range(50):
            yield "word "

    chunks, most_alive = [], 0
    async with model_request_stream(FunctionModel(stream_function=words), QUESTION) as events:
        async for event in events:
            chunks += [weakref.ref(event)] * isinstance(event, PartDeltaEvent)
            most_alive = max(most_alive, sum(chunk() is not None for chunk in chunks))
    assert len(chunks) == 49 and most_alive <= 2 and len(traced.spans) == 1
