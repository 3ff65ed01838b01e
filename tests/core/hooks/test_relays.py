"""A relayed generator must do exactly what the bare one does."""

import asyncio
import gc
import inspect
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry import trace

import samespan
from samespan_core.base.framework import Framework
from samespan_core.hooks import Observer, Progress, Reader
from samespan_core.hooks.wrappers import traced_function
from samespan_core.operations import AgentRun
from tests.support import Telemetry

SEEDED = settings(derandomize=True, deadline=None, max_examples=150, database=None)
MOVES = st.lists(st.sampled_from(["next", "send", "handled", "fatal", "close"]), max_size=6)
FRAMEWORK = Framework("test")
ERRORS = {"handled": KeyError, "fatal": OSError}


def counting(log):
    try:
        for number in range(3):
            try:
                log.append((yield number))
            except KeyError:
                log.append("handled")
        return "the end"
    finally:
        log.append("cleaned up")


async def counting_async(log):
    try:
        for number in range(3):
            try:
                log.append((yield number))
            except KeyError:
                log.append("handled")
    finally:
        await asyncio.sleep(0)
        log.append("cleaned up")


async def play(function, moves):
    log = []
    generator = function(log)
    prefix = "a" if inspect.isasyncgen(generator) else ""
    for move in ["next", *moves, "close"]:
        name, *args = {"next": ("send", None), "send": ("send", 7), "close": ("close",)}.get(move) or (
            "throw",
            ERRORS[move](),
        )
        try:
            result = getattr(generator, prefix + name)(*args)
            log.append(await result if prefix else result)
        except Exception as error:
            log.append(repr(error))
    return log


@pytest.mark.parametrize("function", [counting, counting_async])
@SEEDED
@given(moves=MOVES)
def test_any_use_of_a_generator_gives_the_same_and_one_span(function, moves):
    with Telemetry().installed() as telemetry:
        assert asyncio.run(play(samespan.agent(function), moves)) == asyncio.run(play(function, moves))
    assert (len(telemetry.spans), telemetry.open_spans) == (1, [])


async def test_context_stays_inside_each_step_even_across_tasks(telemetry):
    @samespan.agent
    async def stream():
        with telemetry.tracer.start_as_current_span("held"):
            yield 1
            telemetry.tracer.start_span("inside").end()
        yield 2

    async for _ in stream():
        assert trace.get_current_span() is trace.INVALID_SPAN
    assert telemetry.tree() == "invoke_agent stream\n  held\n    inside"


@pytest.mark.parametrize("ending", ["dropped", "in a cycle", "left to the loop's shutdown"])
def test_an_abandoned_stream_is_closed_once_and_quietly(telemetry, ending):
    log, loop_errors, kept = [], [], []

    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda _, problem: loop_errors.append(problem))
        holder = [samespan.agent(counting_async)(log)]
        await anext(holder[0])
        {"dropped": [], "in a cycle": holder}.get(ending, kept).append(holder)
        del holder
        gc.collect()
        await asyncio.sleep(0.01)

    asyncio.run(main())
    assert (log, loop_errors) == (["cleaned up"], [])
    assert telemetry.tree() == "invoke_agent counting_async ~cancelled"


@pytest.mark.filterwarnings("error")
async def test_what_never_starts_leaves_no_open_span_and_no_warning(telemetry):
    task = asyncio.create_task(samespan.agent("lazy")(asyncio.sleep)(1))
    returned = asyncio.create_task(samespan.agent("eager")(lambda: asyncio.sleep(1))())
    samespan.agent("stream")(lambda: counting_async([]))()
    task.cancel(), returned.cancel()
    await asyncio.wait([task, returned])
    del task, returned
    await telemetry.settled()
    assert telemetry.tree() == "invoke_agent eager ~cancelled\ninvoke_agent stream ~cancelled"


async def test_a_timeout_passes_through(telemetry):
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.01):
            await samespan.tool(asyncio.sleep)(5)
    assert telemetry.tree() == "execute_tool sleep ~cancelled"


def test_with_no_provider_the_generator_is_the_programs_own():
    assert samespan.agent(counting)([]).gi_code is counting.__code__


@pytest.mark.parametrize("method", ["on_start", "on_item", "on_result", "on_end", "__init__"])
def test_a_faulty_observer_is_logged_once_without_its_text(telemetry, complaints, method):
    complaints.expect("Internal error .KeyError.")
    faulty = type("Faulty", (Observer,), {method: lambda *args: {}["the user's text"]})
    function = traced_function(counting, FRAMEWORK, faulty)
    assert [list(function([])) for _ in range(2)] == [[0, 1, 2]] * 2
    assert len(complaints.lines) == 1 and "user's" not in complaints.lines[0]


class Turn(Reader):
    """Each item says itself what it means."""

    def start(self, call):
        self.seen = call["seen"]
        return AgentRun(call.framework, "turn")

    def on_item(self, item):
        self.seen.append(item)
        return Progress.SKIP_CLASS if isinstance(item, int) else item


def items_of(items, seen):
    yield from items


async def async_items_of(items, seen):
    for item in items:
        yield item
        await asyncio.sleep(0)


LEAVING = {
    "at a chunk": ([None], " ~cancelled"),
    "at the result": ([None, Progress.FINAL], ""),
    "once complete": ([Progress.COMPLETE, None], ""),
    "at a pause": ([Progress.PAUSED], " ~paused"),
    "after the run went on": ([Progress.PAUSED, Progress.RUNNING], " ~cancelled"),
}


@pytest.mark.parametrize("way", ["sync", "closed", "dropped as the loop ends"])
@pytest.mark.parametrize("place", LEAVING)
def test_leaving_a_stream_cancels_only_what_is_unfinished(telemetry, place, way):
    items, outcome = LEAVING[place]

    async def read():
        stream = traced_function(async_items_of, FRAMEWORK, Turn)([*items, None], [])
        for _ in items:
            await anext(stream)
        if way == "closed":
            await stream.aclose()

    if way == "sync":
        list(itertools.islice(traced_function(items_of, FRAMEWORK, Turn)([*items, None], []), len(items)))
    else:
        asyncio.run(read())
    assert telemetry.tree() == f"invoke_agent turn{outcome}"


def test_a_reader_is_spared_what_it_has_no_use_for(telemetry):
    items, seen = [1, 2, None, 3, Progress.FINAL, None], []
    assert list(traced_function(items_of, FRAMEWORK, Turn)(items, seen)) == items
    assert seen == [1, None, Progress.FINAL]


async def test_a_relay_has_the_name_of_what_it_stands_for(telemetry):
    made = [
        samespan.agent(counting)([]),
        samespan.agent(counting_async)([]),
        samespan.agent(play)(counting, []),
    ]
    assert [each.__qualname__ for each in made] == ["counting", "counting_async", "play"]
    made[2].close()
