"""The program behaves the same when it is traced, and keeps no more in memory."""

import asyncio
import gc
import weakref

import pytest
from blockbuster import blockbuster_ctx
from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import RunnableGenerator, RunnableLambda
from langchain_core.runnables.utils import AddableDict
from langchain_core.tools import tool

import samespan

from .props import ASK, CALLING, Echo, StreamingEcho, assert_tree, texts, values, weather


class Thing:
    pass


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError

    __repr__ = __str__


def streaming(make_chunks):
    def produce(_):
        yield from make_chunks()

    return RunnableLambda(str) | RunnableGenerator(produce)


def interrupting():
    pytest.importorskip("langgraph")
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import MessagesState, StateGraph
    from langgraph.types import interrupt

    graph = StateGraph(MessagesState).add_node("ask", lambda state: {"messages": interrupt("Sure?")})
    return graph.set_entry_point("ask"), InMemorySaver(), {"configurable": {"thread_id": "1"}}


def test_a_dropped_class_is_collected():
    class Model(Echo):
        pass

    Model().invoke("hi")
    kind = weakref.ref(Model)
    del Model
    gc.collect()
    assert kind() is None


def test_an_ended_run_keeps_nothing_of_the_programs(scripted):
    agent = pytest.importorskip("langchain.agents").create_agent(scripted(CALLING, "Rain."), [weather])
    thing = Thing()
    agent.invoke(ASK, {"configurable": {"thing": thing}})
    kept = [weakref.ref(thing), weakref.ref(agent)]
    del thing, agent
    gc.collect()
    assert [reference() for reference in kept] == [None, None]


@pytest.mark.parametrize("shape", [dict, AddableDict])
def test_a_stream_keeps_no_earlier_whole(telemetry, shape):
    made = weakref.WeakSet()

    def chunks():
        for number in range(50):
            made.add(thing := Thing())
            yield shape(thing=thing, **{f"key{number}": 1})

    assert max(len(made) for _ in streaming(chunks).stream("go")) <= 3
    assert "key49" in texts(telemetry, "invoke_workflow", "output")[0]


@pytest.mark.parametrize("piece", [str, AIMessageChunk])
def test_a_long_stream_is_still_joined(telemetry, piece):
    words = [f"w{number} " for number in range(600)]
    list(streaming(lambda: map(piece, words)).stream("go"))
    assert texts(telemetry, "invoke_workflow", "output") == ["".join(words)]


def test_a_result_that_cannot_be_printed(telemetry):
    result = Unprintable()
    assert RunnableLambda(lambda _: result).invoke(Unprintable()) is result
    assert_tree(telemetry, "invoke_workflow")


async def test_an_error_that_cannot_be_printed(telemetry, call, caplog):
    @tool
    def broken() -> str:
        """Fail."""
        raise Unprintable

    with pytest.raises(Unprintable):
        await call(broken, "invoke", {})
    assert_tree(telemetry, "execute_tool broken !Unprintable")
    caplog.clear()


async def test_no_blocking_call_in_the_event_loop(telemetry):
    chain = StreamingEcho() | RunnableLambda(lambda reply: reply.content) | weather
    samespan.uninstrument()
    # LangChain's own first call reads files.
    [chunk async for chunk in chain.astream("Oslo")]
    samespan.instrument_langchain()
    with blockbuster_ctx():
        assert [chunk async for chunk in chain.astream("Oslo")] == ["Oslo is wet"]
    assert_tree(telemetry, "invoke_workflow\n  chat echo\n  execute_tool weather")


def test_leaving_at_an_interrupt_as_the_event_loop_ends_is_a_pause(telemetry):
    builder, saver, config = interrupting()
    graph = builder.compile(saver)

    async def leave():
        async for item in graph.astream(ASK, config):
            if "__interrupt__" in item:
                break

    asyncio.run(leave())
    assert values(telemetry, "samespan.outcome") == ["paused"]


async def test_a_cancellation_beside_an_interrupt_is_no_pause(telemetry):
    builder, saver, config = interrupting()

    async def work(state):
        await asyncio.Event().wait()

    graph = builder.add_node(work).set_entry_point("work").compile(saver)
    running = asyncio.create_task(graph.ainvoke(ASK, config))
    while not (await graph.aget_state(config)).interrupts:
        await asyncio.sleep(0.01)
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    assert values(telemetry, "samespan.outcome") == ["cancelled"]
