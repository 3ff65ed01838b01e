"""A traced program does what it does untraced, and keeps no more in memory.

`test_states.py` checks, in the process that it starts, that the first spans do no blocking I/O.
"""

import asyncio
import gc
import weakref

import agents
import pytest
import wrapt
from openai.types.responses import ResponseTextDeltaEvent

import samespan

from .props import BOTH_WAYS, Canned, calling, tool, whole


class Unprintable(Exception):
    def __str__(self):
        return 404


async def off_and_on(program):
    """What a program returns or raises, first untraced and then traced."""
    endings = []
    for switch in (samespan.uninstrument, lambda: samespan.instrument_openai_agents(capture_content=True)):
        switch()
        (ending,) = await asyncio.gather(program(), return_exceptions=True)
        endings.append(type(ending) if isinstance(ending, BaseException) else ending.final_output)
    return endings


async def test_a_tool_error_that_cannot_be_printed(telemetry, agent):
    async def find() -> str:
        raise Unprintable

    off, on = await off_and_on(
        lambda: whole(agent("guide", calling("find"), "No.", tools=[tool(find)]), "hi")
    )
    assert off == on and "execute_tool find !Unprintable" in telemetry.tree()


async def test_a_result_that_cannot_be_printed(telemetry, agent):
    async def find() -> object:
        return Unprintable()

    off, on = await off_and_on(
        lambda: whole(agent("guide", calling("find"), "No.", tools=[tool(find)]), "hi")
    )
    assert off == on and "execute_tool find" in telemetry.tree()


def broken(self):
    raise LookupError


async def test_properties_that_raise_cost_no_span(traced):
    class Model(Canned):
        model_name = property(broken)

    class Session:
        session_id, session_settings = property(broken), None

        async def get_items(self, limit=None):
            return []

        async def add_items(self, items):
            pass

    assert (
        await whole(agents.Agent("guide", model=Model()), "hi", session=Session())
    ).final_output == "Rain."
    assert traced.tree() == "invoke_agent guide\n  chat"


async def test_other_wrappers_get_the_real_objects(telemetry, monkeypatch):
    seen = []

    def note(wrapped, instance, args, kwargs):
        seen.append(instance)
        return wrapped(*args, **kwargs)

    for owner, name in ((Canned, "get_response"), (agents.run.AgentRunner, "run")):
        monkeypatch.setattr(owner, name, wrapt.FunctionWrapper(vars(owner)[name], note))
    samespan.instrument_openai_agents()
    result = await whole(agents.Agent("guide", model=(model := Canned())), "hi")
    samespan.uninstrument()
    assert type(result) is agents.RunResult and telemetry.tree() == "invoke_agent guide\n  chat"
    assert list(map(id, seen)) == [id(agents.run.get_default_agent_runner()), id(model)]


async def test_classes_that_the_program_drops_are_collected(traced):
    async def request():
        agent, model = kinds = [type("Own", (base,), {}) for base in (agents.Agent, Canned)]
        await whole(agent("guide", model=model()), "hi")
        return list(map(weakref.ref, kinds))

    references = await asyncio.create_task(request())
    await asyncio.sleep(0)
    gc.collect()
    assert len(traced.spans) == 2 and [reference() for reference in references] == [None] * 2


@BOTH_WAYS
async def test_a_task_that_outlives_a_run_keeps_no_more_than_untraced(telemetry, agent, run):
    tasks = []

    async def weather() -> str:
        tasks.append(asyncio.create_task(asyncio.Event().wait()))
        return "rain"

    async def request():
        paused = tool(weather, name_override="radar", needs_approval=True)
        writer = agent("writer", calling("weather"), calling("radar"), tools=[tool(weather), paused])
        scout = agent("scout", calling("transfer_to_writer"), handoffs=[writer])
        result = await run(scout, "hi")
        return list(map(weakref.ref, (scout, writer, writer.model, result, result.to_state())))

    alive = []
    for switch in (samespan.uninstrument, lambda: samespan.instrument_openai_agents(capture_content=True)):
        switch()
        references = await asyncio.create_task(request())
        await asyncio.sleep(0)
        gc.collect()
        alive.append([reference() is not None for reference in references])
    for task in tasks:
        task.cancel()
    assert alive[0] == alive[1] and telemetry.tree().startswith("invoke_workflow ~paused")


async def test_chunks_are_not_kept(traced):
    class Talker(Canned):
        async def stream_response(self):
            for _ in range(50):
                yield ResponseTextDeltaEvent.model_construct(type="response.output_text.delta", delta="word")

    chunks, most_alive = [], 0
    async for item in Talker().stream_response():
        chunks.append(weakref.ref(item))
        most_alive = max(most_alive, sum(chunk() is not None for chunk in chunks))
    assert (len(chunks), most_alive, traced.tree()) == (50, 1, "chat")


@pytest.mark.parametrize(("reply", "ending"), [(calling("weather"), " ~paused"), ("Rain.", "")])
async def test_a_reader_that_cancels_at_the_end_has_cancelled_nothing(traced, agent, reply, ending):
    result = agents.Runner.run_streamed(agent("guide", reply, tools=[tool(needs_approval=True)]), "hi")
    while not (result.interruptions or result.final_output):
        await asyncio.sleep(0)
    result.cancel()
    await traced.settled()
    assert traced.tree() == f"invoke_agent guide{ending}\n  chat guide"
