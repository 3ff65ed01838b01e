"""A traced program does what it does untraced, and keeps no more in memory."""

import asyncio
import copy
import gc
import pickle
import subprocess
import sys
import weakref

import pytest
import wrapt
from llama_index.core.llms import ChatMessage, CompletionResponse, MockLLM
from llama_index.core.tools import FunctionTool
from workflows import Workflow

import samespan

from .props import calling, doing, refund, until_asked, weather

FIRST_SPANS = """
import asyncio, sys, samespan
from opentelemetry.sdk.trace import TracerProvider
samespan.instrument_llama_index(capture_content=True, tracer_provider=TracerProvider())
assert not [name for name in sys.modules if name.startswith(("llama_index", "workflows"))]
from blockbuster import blockbuster_ctx
from llama_index.core.agent.workflow import ReActAgent
from llama_index.core.llms import CompletionResponse, MockLLM
from llama_index.core.memory import ChatMemoryBuffer

replies = iter(['Thought: Look.\\nAction: find\\nAction Input: {"order": "A-1"}', "ann@example.com"])

class Model(MockLLM):
    def stream_complete(self, prompt, formatted=False, **kwargs):
        yield CompletionResponse(text=(text := next(replies)), delta=text)

def find(order: str) -> str:
    raise KeyError(order)

agent = ReActAgent(llm=Model(), tools=[find])
memory = ChatMemoryBuffer.from_defaults(tokenizer_fn=str.split)

async def main():
    with samespan.usage() as used:
        await agent.run("Where?", memory=memory)
    print(used.model_calls, used.tool_calls)

with blockbuster_ctx():
    asyncio.run(main())
"""


class UnprintableError(Exception):
    def __str__(self):
        return 404

    __repr__ = __str__


async def off_and_on(program):
    """What a program returns or raises, first untraced and then traced."""
    endings = []
    for switch in (samespan.uninstrument, lambda: samespan.instrument_llama_index(capture_content=True)):
        switch()
        async with asyncio.timeout(20):
            (ending,) = await asyncio.gather(program(), return_exceptions=True)
        endings.append(type(ending) if isinstance(ending, BaseException) else ending)
    return endings


@pytest.mark.parametrize("raises", [True, False])
async def test_a_tools_error_or_result_that_cannot_be_printed(telemetry, agent, raises):
    async def find(city: str) -> object:
        if raises:
            raise UnprintableError
        return UnprintableError()

    async def program():
        result = await agent("guide", calling("find"), "Sorry.", tools=[find]).run("Where?")
        return result.tool_calls[0].tool_output.content

    off, on = await off_and_on(program)
    assert off == on and "__str__" in on
    assert "execute_tool find !TypeError" in telemetry.tree()


async def test_a_workflows_input_and_result_that_cannot_be_printed(telemetry):
    value, numbers = UnprintableError(), iter(range(2))

    async def program():
        return await doing(lambda _: asyncio.sleep(0, [value])).run(given=value, numbers=numbers)

    off, on = await off_and_on(program)
    assert off == on and list(numbers) == [0, 1]
    assert telemetry.tree().startswith("invoke_workflow Job")


@pytest.mark.parametrize("messages", ["Rain?", [{"role": "user"}], None])
async def test_wrong_messages_fail_as_they_do_untraced(telemetry, messages):
    off, on = await off_and_on(lambda: MockLLM().achat(messages))
    assert off == on and telemetry.tree().endswith(f" !{on.__name__}")


def broken(self):
    raise LookupError


def test_properties_that_raise_cost_no_span(traced):
    class Model(MockLLM):
        metadata = model = property(broken)

        def chat(self, messages, **kwargs):
            return "Rain."

    class Tool(FunctionTool):
        metadata = property(broken)

        def call(self):
            return "Rain."

    assert Model().chat([ChatMessage("Well?")]) == Tool.from_defaults(weather)() == "Rain."
    assert len(traced.spans) == 2 and traced.tree().endswith("execute_tool Tool")


async def test_other_wrappers_get_the_real_objects(telemetry, monkeypatch):
    seen = []

    def note(wrapped, instance, args, kwargs):
        seen.extend((instance, result := wrapped(*args, **kwargs)))
        return result

    for owner, name in ((Workflow, "run"), (MockLLM, "complete")):
        monkeypatch.setattr(owner, name, wrapt.FunctionWrapper(vars(owner)[name], note))
    samespan.instrument_llama_index()
    flow, llm = doing(lambda _: asyncio.sleep(0)), MockLLM()
    handler, reply = flow.run(), llm.complete("Rain?")
    await handler
    samespan.uninstrument()
    assert list(map(id, seen)) == list(map(id, (flow, handler, llm, reply)))


def test_a_model_can_be_copied_and_pickled(traced):
    for twin in (copy.deepcopy(MockLLM()), pickle.loads(pickle.dumps(MockLLM()))):
        assert twin.complete("Rain?").text == "Rain?"
    assert len(traced.spans) == 2


def test_the_first_spans_do_no_blocking_io_and_instrumenting_imports_nothing():
    pytest.importorskip("blockbuster")
    done = subprocess.run([sys.executable, "-c", FIRST_SPANS], capture_output=True, text=True)
    assert done.stdout == "2 1\n" and "samespan" not in done.stderr and "Blocking" not in done.stderr


async def _alive(request):
    references = [weakref.ref(value) for value in await asyncio.create_task(request())]
    await asyncio.sleep(0)
    for _ in range(2):
        gc.collect()
    return [type(reference()).__name__ for reference in references if reference() is not None]


async def test_classes_that_the_program_drops_are_collected(traced):
    async def request():
        class Model(MockLLM):
            def complete(self, prompt, formatted=False, **kwargs):
                return CompletionResponse(text=prompt)

        tool, flow = type("Own", (FunctionTool,), {}), doing(lambda _: asyncio.sleep(0))
        Model().complete("Rain?")
        await tool.from_defaults(weather).acall("Oslo")
        await flow.run()
        return Model, tool, type(flow)

    assert await _alive(request) == [] and len(traced.spans) == 3


async def test_a_task_that_outlives_a_run_keeps_no_more_than_it_does_untraced(telemetry):
    tasks = []

    class Value:
        pass

    async def leave_a_task(ctx):
        tasks.append(asyncio.create_task(asyncio.Event().wait()))
        return Value()

    async def request():
        flow, given = doing(leave_a_task), Value()
        return flow, given, await flow.run(given=given)

    off, on = await off_and_on(lambda: _alive(request))
    assert off == on and telemetry.tree() == "invoke_workflow Job"
    for task in tasks:
        task.cancel()


async def test_an_ended_run_is_collected(traced):
    async def request():
        handler = doing(lambda _: asyncio.sleep(0)).run()
        await handler
        return handler, handler.ctx

    assert await _alive(request) == []


def test_chunks_are_not_kept(traced):
    class Talker(MockLLM):
        def stream_complete(self, prompt, formatted=False, **kwargs):
            yield from (CompletionResponse(text="word" * count, delta="word") for count in range(50))

    chunks, most_alive = [], 0
    for chunk in Talker().stream_complete("Well?"):
        chunks.append(weakref.ref(chunk))
        most_alive = max(most_alive, sum(chunk() is not None for chunk in chunks))
    assert (len(chunks), most_alive, traced.tree()) == (50, 1, "text_completion")


async def test_a_pause_is_no_cancellation(traced, agent):
    handler = await until_asked(agent("clerk", calling("refund"), tools=[refund]).run("Pay."))
    await handler.cancel_run()
    assert traced.tree() == "invoke_agent clerk ~paused\n  chat clerk\n  execute_tool refund ~paused"
