import asyncio
import contextvars
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import samespan


def ask(tokens=10):
    with samespan.model_call("m") as call:
        call.record(input_tokens=tokens, output_tokens=1)


def test_counts_are_live_with_no_provider():
    seen = []
    with samespan.usage(on_update=lambda used: seen.append((used.input_tokens, used.tool_calls))) as used:
        ask()
        samespan.tool(len)("x")
        ask()
    ask()
    assert seen == [(10, 0), (10, 1), (20, 1)]
    assert repr(used) == "Usage(input_tokens=20, output_tokens=2, model_calls=2, tool_calls=1)"


async def test_nested_and_concurrent_blocks_stay_apart():
    async def request(tokens):
        async with samespan.usage() as used:
            for _ in range(2):
                ask(tokens)
                await asyncio.sleep(0)
        return used.input_tokens

    with samespan.usage() as everything:
        assert await asyncio.gather(request(1), request(100)) == [2, 200]
    assert everything.input_tokens == 202


def test_threads_lose_no_count():
    with samespan.usage() as used, ThreadPoolExecutor(8) as pool:
        for _ in range(400):
            pool.submit(contextvars.copy_context().run, ask)
    assert (used.model_calls, used.input_tokens) == (400, 4000)


def test_a_failing_callback_warns_once_and_stops_nothing(telemetry, caplog):
    with samespan.usage(on_update=lambda used: 1 / 0) as used:
        ask()
        ask()
    assert used.model_calls == len(telemetry.spans) == 2
    assert len(caplog.messages) == 1 and "ZeroDivisionError" in caplog.text


def test_an_async_callback_is_refused():
    with pytest.raises(TypeError, match="plain function"):
        samespan.usage(on_update=asyncio.sleep)


def test_the_counts_can_be_pickled():
    with samespan.usage(on_update=lambda used: None) as used:
        ask()
    assert repr(pickle.loads(pickle.dumps(used))) == repr(used)
