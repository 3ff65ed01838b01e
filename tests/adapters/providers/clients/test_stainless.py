"""The ways in which the openai and anthropic packages hand over a reply."""

import asyncio
import gc
import json
import pickle
import sys
import threading

import pytest
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

import samespan
from tests.support import Call, Gate, Reply, Telemetry, outline

from ..asking import ASK, CHAT, COUNTED, answered, anthropic_client, openai_chat, openai_client, short, tokens

pytestmark = pytest.mark.usefixtures("plain")
STREAM = {"stream": True, **CHAT}


def inside(manager, use):
    with manager as entered:
        return use(entered)


async def ainside(manager, use):
    async with manager as entered:
        return await use(entered)


async def alist(items):
    return [item async for item in items]


def chat(server, sync=True):
    return openai_client(server, sync).chat.completions


def lazy(server, sync=True, **more):
    return chat(server, sync).with_streaming_response.create(**CHAT, **more)


def azure(server):
    sdk = pytest.importorskip("openai")
    return sdk.AzureOpenAI(azure_endpoint=server.origin, api_key="none", api_version="2024-10-21")


async def aparsed_stream(response):
    return await alist(await response.parse())


WAYS = {
    "raw, parsed": lambda s: chat(s).with_raw_response.create(**CHAT).parse(),
    "raw, never parsed": lambda s: chat(s).with_raw_response.create(**CHAT),
    "raw stream": lambda s: list(chat(s).with_raw_response.create(**STREAM, **COUNTED).parse()),
    "lazy, parsed": lambda s: inside(lazy(s), lambda r: r.parse()),
    "lazy, as json": lambda s: inside(lazy(s), lambda r: r.json()),
    "lazy, in small pieces": lambda s: inside(lazy(s), lambda r: list(r.iter_bytes(7))),
    "lazy stream, parsed": lambda s: inside(lazy(s, stream=True, **COUNTED), lambda r: list(r.parse())),
    "lazy stream, as lines": lambda s: inside(
        lazy(s, stream=True, **COUNTED), lambda r: list(r.iter_lines())
    ),
    "lazy stream, in pieces": lambda s: inside(
        lazy(s, stream=True, **COUNTED), lambda r: list(r.iter_bytes(7))
    ),
    "parse": lambda s: chat(s).parse(**CHAT),
    "stream helper": lambda s: inside(chat(s).stream(**CHAT, **COUNTED), list),
    "responses stream helper": lambda s: inside(
        openai_client(s).responses.stream(model="m", input=ASK), list
    ),
    "azure": lambda s: azure(s).chat.completions.create(**CHAT),
    "anthropic beta": lambda s: anthropic_client(s).beta.messages.create(**CHAT),
    "anthropic raw": lambda s: anthropic_client(s).messages.with_raw_response.create(**CHAT),
    "anthropic stream helper": lambda s: inside(anthropic_client(s).messages.stream(**CHAT), list),
    "anthropic beta stream helper": lambda s: inside(anthropic_client(s).beta.messages.stream(**CHAT), list),
    "anthropic lazy stream": lambda s: inside(
        anthropic_client(s).messages.with_streaming_response.create(**STREAM), lambda r: list(r.iter_lines())
    ),
    "async raw": lambda s: chat(s, False).with_raw_response.create(**CHAT),
    "async lazy": lambda s: ainside(lazy(s, False), lambda r: r.json()),
    "async lazy stream": lambda s: ainside(lazy(s, False, stream=True, **COUNTED), aparsed_stream),
    "async lazy stream, as lines": lambda s: ainside(
        lazy(s, False, stream=True, **COUNTED), lambda r: alist(r.iter_lines())
    ),
    "async stream helper": lambda s: ainside(chat(s, False).stream(**CHAT, **COUNTED), alist),
    "async anthropic stream helper": lambda s: ainside(
        anthropic_client(s, False).messages.stream(**CHAT), alist
    ),
}


def use(way, server):
    result = WAYS[way](server)
    return asyncio.run(result) if asyncio.iscoroutine(result) else result


@pytest.mark.parametrize("way", WAYS)
def test_every_way_gives_the_same_span(server, telemetry, way):
    server.script("m", "One moment.")
    kept = use(way, server)
    found = short(telemetry)
    assert kept and telemetry.tree() == "chat m"
    assert tokens(telemetry)[:2] == (30, 12) and "samespan.outcome" not in found
    assert found["input.messages"][0]["parts"] == [{"type": "text", "content": "Hello"}]
    assert found["output.messages"][0]["parts"] == [{"type": "text", "content": "One moment."}]
    assert ("response.time_to_first_chunk" in found) == ("stream" in way)


@pytest.mark.parametrize("way", [way for way in WAYS if "parsed" in way or "helper" in way])
def test_what_the_sdk_parses_is_read_inside_another_call_too(server, telemetry, way):
    server.script("m", "One moment.")
    with samespan.model_call("m"):
        use(way, server)
    assert telemetry.tree() == "chat m"
    assert tokens(telemetry)[:2] == ((None, None) if "never" in way else (30, 12))


@pytest.mark.parametrize("chunks_read", [0, 2])
@pytest.mark.parametrize(
    "manager",
    [
        lambda s: chat(s).create(**STREAM),
        lambda s: chat(s).stream(**CHAT),
        lambda s: anthropic_client(s).messages.stream(**CHAT),
    ],
)
def test_closing_ends_the_span_at_once_and_the_programs_error_is_not_the_calls(
    server, telemetry, manager, chunks_read
):
    server.script("m", Reply("a b c", stream_gate=Gate()))
    with pytest.raises(KeyError), manager(server) as stream:
        for _ in range(chunks_read):
            next(stream)
        raise KeyError
    assert short(telemetry)["samespan.outcome"] == "cancelled" and "error.type" not in short(telemetry)


async def test_an_async_stream_that_is_closed_unread_is_cancelled(server, telemetry):
    server.script("m", Reply("a b c", stream_gate=Gate()))
    async with await chat(server, False).create(**STREAM):
        pass
    assert short(telemetry)["samespan.outcome"] == "cancelled"


def test_leaving_at_the_finish_reason_cancels_nothing(server, telemetry):
    server.script("m", "a b c")
    with chat(server).create(**STREAM) as stream:
        next(chunk for chunk in stream if chunk.choices[0].finish_reason)
    found = short(telemetry)
    assert "samespan.outcome" not in found and found["output.messages"][0]["parts"][0]["content"] == "a b c"


def test_a_dropped_stream_lets_go_of_its_connection_as_soon_as_when_untraced(server, telemetry):
    server.script("m", Reply("a b c", stream_gate=Gate()))

    def is_closed_without_the_collector():
        stream = openai_chat(server, True)
        response = stream.response
        next(stream)
        del stream
        return response.is_closed

    gc.disable()
    try:
        traced = is_closed_without_the_collector()
        samespan.uninstrument()
        assert traced == is_closed_without_the_collector()
    finally:
        gc.enable()


@pytest.mark.parametrize("read", [0, 1, "up to the finish reason"])
def test_a_stream_that_is_collected_while_metrics_are_read_blocks_nothing(server, telemetry, read):
    server.script("m", "a b c")
    openai_chat(server, False)

    def collect_under_the_sdks_lock(frame, event, _):
        lock = getattr(frame.f_locals.get("self"), "_lock", None)
        if "Histogram" in frame.f_code.co_qualname and hasattr(lock, "locked") and lock.locked():
            sys.setprofile(None)
            gc.collect()

    def read_metrics():
        sys.setprofile(collect_under_the_sdks_lock)
        telemetry.points()

    gc.disable()
    try:
        stream = openai_chat(server, True)
        stream.cycle = stream
        if read:
            next(chunk for chunk in stream if read == 1 or chunk.choices[0].finish_reason)
        del stream
        reader = threading.Thread(target=read_metrics, daemon=True)
        reader.start()
        reader.join(20)
    finally:
        gc.enable()
    assert not reader.is_alive() and len(telemetry.spans) == 2
    for thread in threading.enumerate():
        if thread.name == "samespan-metrics":
            thread.join(20)
    assert sum(point.count for point in telemetry.points("gen_ai.client.inference.duration")) == 2


def test_the_caller_gets_the_sdks_own_objects(server, telemetry):
    sdk = pytest.importorskip("openai")
    server.script("m", "a")
    raw = chat(server).with_raw_response.create(**STREAM)
    assert type(stream := raw.parse()) is sdk.Stream
    assert pickle.loads(pickle.dumps(raw.http_response)).status_code == 200
    assert list(stream)


def test_retries_share_a_span(server, telemetry):
    server.script("m", Reply("a", fail_first=2))
    openai_chat(server, False)
    assert len(server.requests) == 3 and telemetry.tree() == "chat m" and tokens(telemetry)[0] == 30


def test_a_stream_says_if_its_usage_was_not_asked_for(server, telemetry):
    server.script("m", "a", Reply("b", usage=None))
    list(chat(server).create(**STREAM))
    list(chat(server).create(**STREAM, **COUNTED))
    assert [span.attributes.get("samespan.usage.requested") for span in telemetry.spans] == [False, None]


@pytest.mark.parametrize("encoding", [{}, {"encoding_format": "float"}])
def test_embeddings(server, telemetry, encoding):
    with samespan.usage() as used:
        openai_client(server).embeddings.create(model="e", input=["Private"], dimensions=6, **encoding)
    found = short(telemetry, "embeddings e")
    assert (found["usage.input_tokens"], used.input_tokens, found["embeddings.dimension.count"]) == (8, 8, 6)
    assert "Private" not in telemetry.exported_text()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_text_completion(server, telemetry):
    server.script("m", "One moment.")
    list(openai_client(server).completions.create(model="m", prompt="Hi", stream=True))
    found = short(telemetry, "text_completion m")
    texts = [found[f"{side}.messages"][0]["parts"][0]["content"] for side in ("input", "output")]
    assert texts == ["Hi", "One moment."] and found["response.time_to_first_chunk"] > 0


def test_other_endpoints_get_no_span(server, telemetry):
    server.answer_with({"input_tokens": 5})
    anthropic_client(server).messages.count_tokens(model="m", messages=ASK)
    openai_client(server).moderations.create(model="m", input="Hello")
    assert len(server.requests) == 2
    assert not [span for span in telemetry.spans if span.instrumentation_scope.name == "samespan"]


@pytest.mark.parametrize(
    "reply",
    [7, "text", {}, {"choices": 3, "usage": "many"}, {"choices": [None], "usage": {"prompt_tokens": "x"}}],
)
def test_a_reply_that_cannot_be_read_changes_nothing_and_has_unknown_usage(server, telemetry, reply):
    server.answer_with(reply)
    traced = repr(openai_chat(server, False))
    samespan.uninstrument()
    assert traced == repr(openai_chat(server, False))
    assert tokens(telemetry) == (None,) * 5


@pytest.mark.parametrize("client", [openai_client, anthropic_client])
def test_messages_given_as_an_iterator_still_reach_the_server(server, telemetry, client):
    server.script("m", "a")
    sdk = client(server)
    (sdk.chat.completions if client is openai_client else sdk.messages).create(
        **CHAT | {"messages": iter(ASK)}
    )
    assert server.requests[0].body["messages"] == ASK
    assert short(telemetry)["input.messages"][0]["parts"][0]["content"] == "Hello"


@pytest.mark.parametrize("capture", [False, True])
def test_a_decorated_tool_gets_the_id_that_the_model_gave(server, telemetry, capture):
    samespan.configure(capture_content=capture)
    server.script("m", Reply(calls=[Call("weather", {"city": city}, city) for city in ("Oslo", "Rome")]))
    weather = samespan.tool("weather")(lambda city: "Rain.")

    @samespan.agent("a")
    def agent():
        reply = inside(chat(server).stream(**CHAT), lambda stream: stream.get_final_completion())
        for call in reversed(reply.choices[0].message.tool_calls):
            weather(**json.loads(call.function.arguments))

    agent()
    assert telemetry.tree() == outline("""
        invoke_agent a
          chat m
          execute_tool weather
          execute_tool weather
    """)
    ids = [span.attributes["gen_ai.tool.call.id"] for span in telemetry.named("execute_tool weather")]
    assert ids == ["Rome", "Oslo"]


@pytest.mark.parametrize("stream", [False, True])
def test_inside_another_instrumentors_span_a_call_is_only_counted(server, telemetry, stream):
    official = pytest.importorskip("opentelemetry.instrumentation.genai.openai").OpenAIInstrumentor()
    server.script("m", "a")
    official.instrument(**telemetry.providers)
    try:
        with samespan.usage() as used:
            samespan.agent("a")(lambda: answered(openai_chat, server, stream))()
    finally:
        official.uninstrument()
    assert telemetry.span("chat m").instrumentation_scope.name != "samespan"
    assert used.input_tokens == telemetry.attributes("invoke_agent a")["samespan.total.input_tokens"] == 30


@pytest.mark.parametrize("embeds", [False, True])
def test_another_instrumentors_call_that_is_not_sampled_is_measured_once(server, embeds):
    official = pytest.importorskip("opentelemetry.instrumentation.genai.openai").OpenAIInstrumentor()
    server.script("m", "a")

    def measured():
        with Telemetry(sampler=ALWAYS_OFF).installed() as telemetry, samespan.usage() as used:
            official.instrument(**telemetry.providers)
            try:
                client = openai_client(server)
                client.embeddings.create(model="m", input="a") if embeds else openai_chat(server, False)
            finally:
                official.uninstrument()
        return sorted(point.name for point in telemetry.points()), used.input_tokens

    names, counted = measured()
    samespan.uninstrument()
    assert names and names == measured()[0] and counted == 30
