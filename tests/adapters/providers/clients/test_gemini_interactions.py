"""The Interactions API of `google-genai`."""

import contextlib
import gc
import typing

import pytest

import samespan
from tests.support import Call, Gate, Reply, Usage

from ..asking import answered, gemini_client, openai_chat, short, tokens

pytestmark = pytest.mark.usefixtures("plain")
BOTH = pytest.mark.parametrize("stream", [False, True])


def interact(server, stream, sync=True, **more):
    client = gemini_client(server)
    request = {"model": "m", "input": "Hello", "generation_config": {"max_output_tokens": 9}} | more
    return (client if sync else client.aio).interactions.create(stream=stream, **request)


@BOTH
@pytest.mark.parametrize("sync", [True, False])
@pytest.mark.parametrize("has_span", [False, True])
async def test_a_call_gives_one_whole_span(server, telemetry, stream, sync, has_span):
    calls, usage = [Call("weather", {"city": "Oslo"}, "c1")], Usage(100, 20, cache_read=64, reasoning=7)
    server.script("m", Reply("One moment.", calls, reasoning="think it", usage=usage))
    with samespan.model_call("m") if has_span else contextlib.nullcontext():
        reply = interact(server, stream) if sync else await interact(server, stream, sync)
        assert not stream or (list(reply) if sync else [event async for event in reply])
    found = short(telemetry)
    assert telemetry.tree() == "chat m" and tokens(telemetry) == (100, 20, 64, None, 7)
    assert (found["provider.name"], found["request.max_tokens"]) == ("gcp.gemini", 9)
    assert (found["response.id"], found["response.finish_reasons"]) == ("m-reply-1", ["tool_call"])
    assert ("response.time_to_first_chunk" in found) == stream
    assert has_span or found["output.messages"][0]["parts"] == [
        {"type": "reasoning", "content": "think it"},
        {"type": "text", "content": "One moment."},
        {"type": "tool_call", "id": "c1", "name": "weather", "arguments": {"city": "Oslo"}},
    ]


def test_steps_become_messages(server, telemetry):
    server.script("m", "Rain.")
    steps = [
        {"type": "user_input", "content": [{"type": "text", "text": "Hello"}]},
        {"type": "model_output", "content": [{"type": "text", "text": "One moment."}]},
        {"type": "function_call", "id": "c1", "name": "t", "arguments": {}},
        {"type": "function_result", "call_id": "c1", "result": "wet"},
    ]
    interact(server, False, input=steps, system_instruction="Be brief.", previous_interaction_id="i0")
    found = short(telemetry)
    assert [(m["role"], *(part["type"] for part in m["parts"])) for m in found["input.messages"]] == [
        ("system", "text"),
        ("user", "text"),
        ("assistant", "text", "tool_call"),
        ("tool", "tool_call_response"),
    ]
    assert found["request.previous_response.id"] == "i0"


def test_a_stream_is_read_once_after_another_sdk_has_been_used(server, telemetry):
    server.script("m", "a b")
    answered(openai_chat, server, True)
    answered(interact, server, True)
    assert len({span.attributes["gen_ai.output.messages"] for span in telemetry.spans}) == 1


def test_vertex_is_named(server, telemetry):
    server.script("m", "a")
    gemini_client(server, vertex=True).interactions.create(model="m", input="Hello")
    assert short(telemetry)["provider.name"] == "gcp.vertex_ai"


@BOTH
def test_an_http_error_is_named_by_its_status(server, telemetry, stream):
    server.script("m", Reply(status=400))
    with pytest.raises(Exception, match="scripted"):
        interact(server, stream)
    assert telemetry.tree() == "chat m !400"


def test_an_error_event_is_an_error_though_nothing_raises(server, telemetry):
    server.script("m", Reply("Half an", breaks="error"))
    answered(interact, server, True)
    assert telemetry.tree() == "chat m !api_error"


@pytest.mark.parametrize("closes", [False, True])
@pytest.mark.parametrize("events_read", [0, 1])
def test_a_stream_that_is_closed_or_dropped_is_cancelled(server, telemetry, closes, events_read):
    server.script("m", Reply("a b c", stream_gate=Gate()))
    stream = interact(server, True)
    for _ in range(events_read):
        next(stream)
    if closes:
        stream.close()
    else:
        del stream
        gc.collect()
    assert short(telemetry)["samespan.outcome"] == "cancelled"


def test_every_status_that_ends_an_interaction_has_a_reason(server, telemetry):
    statuses = pytest.importorskip("google.genai._gaos.types.interactions.interaction").InteractionStatus
    for status in set(typing.get_args(typing.get_args(statuses)[0])) - {"in_progress", "queued"}:
        server.script("m", Reply("a", finish=status))
        interact(server, False)
        [reason] = telemetry.spans[-1].attributes["gen_ai.response.finish_reasons"]
        assert (reason == "stop") == (status in ("completed", "idle")), status
