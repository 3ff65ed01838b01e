"""What holds for a plain call through any SDK."""

import asyncio
import gc
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace

import samespan
from tests.support import Call, Gate, Reply, Usage, outline

from .asking import PROVIDERS, answered, litellm_anthropic, short, tokens

pytestmark = [pytest.mark.usefixtures("plain"), pytest.mark.parametrize("ask", PROVIDERS)]
BOTH = pytest.mark.parametrize("stream", [False, True])


@BOTH
@pytest.mark.parametrize("sync", [True, False])
async def test_a_call_gives_one_whole_span(server, telemetry, ask, stream, sync):
    calls = [Call("weather", {"city": "Oslo"}, "c1")]
    server.script("m", Reply("One moment.", calls, reasoning="think it", usage=Usage(100, 20)))
    with samespan.usage() as used:
        reply = ask(server, stream, sync) if sync else await ask(server, stream, sync)
        if stream:
            assert list(reply) if sync else [chunk async for chunk in reply]
    found = short(telemetry)
    wanted = {
        "provider.name": PROVIDERS[ask],
        "server.port": server.port,
        "samespan.framework.name": "custom",
        "samespan.outcome": None,
        "request.model": "m",
        "request.max_tokens": 9,
        "request.stream": stream or None,
        "response.finish_reasons": ["tool_call"],
        "input.messages": [{"role": "user", "parts": [{"type": "text", "content": "Hello"}]}],
    }
    assert {key: found.get(key) for key in wanted} == wanted
    assert ("response.time_to_first_chunk" in found) == stream
    [message] = found["output.messages"]
    # Not every API gives a call an id.
    assert message["parts"][-1].pop("id", "c1") == "c1"
    assert message["parts"] == [
        {"type": "reasoning", "content": "think it"},
        {"type": "text", "content": "One moment."},
        {"type": "tool_call", "name": "weather", "arguments": {"city": "Oslo"}},
    ]
    assert tokens(telemetry)[:2] == (used.input_tokens, used.output_tokens) == (100, 20)
    assert [point.total for point in telemetry.points("gen_ai.client.inference.usage.input_tokens")] == [100]
    assert telemetry.tree() == "chat m"


@BOTH
def test_with_content_off_no_text_leaves(server, telemetry, ask, stream):
    samespan.configure(capture_content=False)
    server.script("m", Reply("Private words", [Call("t", {"a": "Private"})], reasoning="Private"))
    answered(ask, server, stream)
    assert tokens(telemetry)[:2] == (30, 12)
    assert "Private" not in telemetry.exported_text() and "Hello" not in telemetry.exported_text()


@BOTH
def test_it_counts_once_inside_a_call_that_has_a_span_even_from_a_thread_pool(server, telemetry, ask, stream):
    server.script("m", "Rain.")

    @samespan.agent("a")
    def agent():
        with samespan.model_call("m"), ThreadPoolExecutor(1) as pool:
            pool.submit(answered, ask, server, stream).result()
        answered(ask, server, stream)

    agent()
    assert telemetry.tree() == outline("""
        invoke_agent a
          chat m
          chat m
    """)
    assert telemetry.attributes("invoke_agent a")["samespan.total.input_tokens"] == 60


def test_overlapping_streams_in_one_call_are_all_counted(server, telemetry, ask):
    server.script("m", Reply("a b c", usage=Usage(10, 1)), Reply("d e f", usage=Usage(200, 20)))
    with samespan.model_call("m"):
        streams = [iter(ask(server, True)), iter(ask(server, True))]
        while streams := [stream for stream in streams if next(stream, None) is not None]:
            pass
    assert tokens(telemetry)[:2] == (210, 21)


@BOTH
def test_an_http_error_is_named_by_its_status(server, telemetry, ask, stream):
    server.script("m", Reply(status=400))
    with pytest.raises(Exception, match="scripted"):
        answered(ask, server, stream)
    assert telemetry.tree() == "chat m !400"


def test_a_failure_inside_a_stream_is_an_error(server, telemetry, ask):
    server.script("m", Reply("Half an", breaks="error"))
    with pytest.raises(Exception, match="scripted") as raised:
        answered(ask, server, True)
    found = short(telemetry)
    assert found["error.type"] not in ("200", type(raised.value).__name__)
    assert found["response.finish_reasons"] == ["error"]
    assert [event.name for event in telemetry.spans[0].events] == ["exception"]


def test_a_broken_connection_is_named_by_the_exception_that_the_caller_gets(server, telemetry, ask):
    server.script("m", Reply("Half an", breaks="hangs up"))
    with pytest.raises(Exception) as raised:
        answered(ask, server, True)
    assert telemetry.tree() == f"chat m !{type(raised.value).__name__}"


@pytest.mark.parametrize("chunks_read", [0, 1])
def test_a_dropped_stream_is_cancelled_and_nothing_is_kept(server, telemetry, ask, chunks_read):
    server.script("m", Reply("a b c", stream_gate=Gate()))
    stream = ask(server, True)
    for _ in range(chunks_read):
        next(iter(stream))
        assert trace.get_current_span() is trace.INVALID_SPAN
    reference = weakref.ref(stream)
    del stream
    deadline = time.monotonic() + 20
    # LiteLLM holds a stream until a thread has logged its last chunk.
    while reference() is not None or telemetry.open_spans:
        gc.collect()
        if time.monotonic() > deadline:
            break
    assert reference() is None and not telemetry.open_spans
    outcomes = [span.attributes.get("samespan.outcome") for span in telemetry.spans]
    # A stream that sends its request at the first read may have no span yet.
    assert outcomes == ["cancelled"] or not (outcomes or server.requests)


@BOTH
async def test_a_cancelled_task_cancels_the_call(server, telemetry, ask, stream):
    gate = Gate()
    server.script("m", Reply("a b c", **{"stream_gate" if stream else "gate": gate}))

    # Made here, where a missing SDK skips the test.
    reply = ask(server, stream, sync=False)

    async def read():
        return [chunk async for chunk in await reply]

    task = asyncio.create_task(read())
    await gate.reached()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert short(telemetry)["samespan.outcome"] == "cancelled"


@BOTH
def test_a_reply_without_usage_has_unknown_tokens(server, telemetry, ask, stream):
    # LiteLLM refuses a reply of Anthropic's that has no counts at all.
    server.script("m", Reply("Rain.", usage=Usage(0, 0) if ask is litellm_anthropic else None))
    answered(ask, server, stream)
    assert tokens(telemetry) == (None,) * 5
    assert short(telemetry)["response.finish_reasons"] == ["stop"]


def test_after_uninstrument_there_is_no_span(server, telemetry, ask):
    server.script("m", "Rain.")
    samespan.uninstrument("model_clients")
    answered(ask, server, True)
    assert not [span for span in telemetry.spans if span.instrumentation_scope.name == "samespan"]
