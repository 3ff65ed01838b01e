"""Operations keep nothing alive, and never block the program's event loop."""

import asyncio
import gc
import subprocess
import sys

import pytest
from opentelemetry.sdk.trace import TracerProvider

import samespan
from samespan_core.context.current import Scope
from samespan_core.operations import Operation

FIRST_SPANS = """
import asyncio, samespan
from blockbuster import blockbuster_ctx
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.trace import TracerProvider
samespan.instrument(capture_content=True, tracer_provider=TracerProvider(), meter_provider=MeterProvider())

@samespan.tool
def find(order):
    raise KeyError(order)

@samespan.agent
async def answer(question):
    with samespan.model_call("m", "openai") as call:
        call.record(input=question, output="ann@example.com", input_tokens=3)
    find("A-1")

async def main():
    with samespan.session(user_id="u7"), samespan.usage() as used:
        await asyncio.gather(answer("Where?"), return_exceptions=True)
    print(used.model_calls, used.tool_calls)

with blockbuster_ctx():
    asyncio.run(main())
"""


def test_the_first_spans_do_no_blocking_io():
    pytest.importorskip("blockbuster")
    done = subprocess.run([sys.executable, "-c", FIRST_SPANS], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1 1\n", "")


async def test_runs_that_each_start_the_next_do_not_pile_up():
    samespan.configure(tracer_provider=TracerProvider(shutdown_on_exit=False))
    alive, tasks = asyncio.Future(), set()

    def count():
        gc.collect()
        return sum(issubclass(type(each), Operation | Scope | samespan.Usage) for each in gc.get_objects())

    @samespan.agent
    async def turn(left):
        with samespan.session(user_id="u7"), samespan.usage():
            if not left:
                return alive.set_result(count())
            tasks.add(task := asyncio.create_task(turn(left - 1)))
            task.add_done_callback(tasks.discard)
            return await asyncio.sleep(0)

    before = count()
    await turn(200)
    assert await alive - before < 30


async def test_a_task_that_outlives_a_usage_block_still_counts():
    updates = []
    with samespan.usage() as used, samespan.usage(lambda counts: updates.append(counts.tool_calls)):
        task = asyncio.create_task(asyncio.to_thread(samespan.tool(print)))
    await task
    assert (used.tool_calls, updates) == (1, [1])
