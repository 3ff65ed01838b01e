"""What is particular to botocore and aiobotocore."""

import io
import json

import pytest

import samespan
from tests.support import Gate, Reply, Usage
from tests.support.wire.bedrock import VerbatimInvoke

from ..asking import ASK, answered, aws_login, bedrock_client, bedrock_converse, bedrock_invoke, short, tokens

pytestmark = pytest.mark.usefixtures("plain")
INVOKE = {"modelId": "m", "body": json.dumps({"messages": ASK})}
ANSWER = {"choices": [{"message": {"content": "Rain."}, "finish_reason": "stop"}]}


def unread_body(server):
    server.answer_with(ANSWER, "m", VerbatimInvoke, input=11, output=5)
    return bedrock_client(server).invoke_model(**INVOKE)["body"]


def read_into(body):
    buffer = bytearray(1000)
    return buffer[: body.readinto(buffer)]


@pytest.mark.parametrize(
    "read",
    [
        lambda body: body.read(),
        lambda body: body.read(1000),
        lambda body: body.read(0) + b"".join(body.iter_chunks(7)),
        lambda body: b"".join(body.readlines()),
        read_into,
    ],
)
def test_the_program_reads_the_sdks_own_body_in_any_way(server, telemetry, read):
    body = unread_body(server)
    assert type(body).__name__ == "StreamingBody" and body.tell() == 0 and not telemetry.spans
    assert json.loads(read(body)) == ANSWER
    assert short(telemetry)["response.finish_reasons"] == ["stop"]


@pytest.mark.parametrize("ending", ["closed", "dropped", "with"])
def test_a_body_that_is_not_seen_has_its_tokens_and_is_not_cancelled(server, telemetry, ending):
    body = unread_body(server)
    if ending == "with":
        # This gives urllib3's response.
        with body as raw:
            assert json.load(raw) == ANSWER
    elif ending == "closed":
        body.close()
    else:
        del body
    assert tokens(telemetry)[:2] == (11, 5) and "samespan.outcome" not in short(telemetry)


@pytest.mark.parametrize("reads", [True, False])
async def test_an_async_body_ends_its_span(server, telemetry, reads):
    server.answer_with(ANSWER, "m", VerbatimInvoke, input=11, output=5)
    async with bedrock_client(server, sync=False) as client:
        async with (await client.invoke_model(**INVOKE))["body"] as body:
            assert not reads or json.loads(b"".join([piece async for piece in body])) == ANSWER
        assert tokens(telemetry)[:2] == (11, 5)
    assert ("response.finish_reasons" in short(telemetry)) == reads


def test_a_request_in_an_open_file_is_left_to_the_sdk(server, telemetry):
    server.script("m", "Rain.")
    bedrock_client(server).invoke_model(modelId="m", body=io.BytesIO(INVOKE["body"].encode()))["body"].read()
    assert server.requests[0].body == {"messages": ASK} and tokens(telemetry)[:2] == (30, 12)


def test_a_stream_can_be_taken_up_again_and_ends_at_its_last_event(server, telemetry):
    server.script("m", "a b c")
    stream = bedrock_converse(server, True)
    next(iter(stream))
    next(event for event in stream if "metadata" in event)
    assert tokens(telemetry)[:2] == (30, 12) and "samespan.outcome" not in short(telemetry)


def test_a_closed_stream_is_cancelled(server, telemetry):
    server.script("m", Reply("a b c", stream_gate=Gate()))
    stream = bedrock_converse(server, True)
    stream.close()
    assert short(telemetry)["samespan.outcome"] == "cancelled"


def test_stubs_pass_through_and_other_calls_give_no_span(server, telemetry):
    stubber = pytest.importorskip("botocore.stub").Stubber
    client, body = bedrock_client(server), io.BytesIO(b"{}")
    with stubber(client) as stub:
        stub.add_response("list_async_invokes", {})
        stub.add_response("invoke_model", {"body": body, "contentType": "application/json"})
        client.list_async_invokes()
        assert client.invoke_model(**INVOKE)["body"] is body
    assert telemetry.tree() == "chat m" and tokens(telemetry) == (None,) * 5


def through_langchain(server, name, **options):
    kind = getattr(pytest.importorskip("langchain_aws"), name)
    samespan.instrument()
    clients = {"client": bedrock_client(server), "bedrock_client": bedrock_client(server, service="bedrock")}
    return kind(**clients, **aws_login(server), **options)


@pytest.mark.parametrize("method", ["invoke", "ainvoke", "stream", "astream"])
@pytest.mark.parametrize(
    ("name", "ask"), [("ChatBedrockConverse", bedrock_converse), ("ChatBedrock", bedrock_invoke)]
)
async def test_langchain_counts_a_call_once_with_the_same_figures(server, telemetry, name, ask, method):
    claude = "anthropic.claude-sonnet-4-5-20250929-v1:0"
    for model in (claude, "m"):
        server.script(model, Reply("Rain.", usage=Usage(100, 20, cache_read=64, cache_write=6)))
    reply = getattr(through_langchain(server, name, model=claude), method)("Hello")
    if method.startswith("a"):
        assert [chunk async for chunk in reply] if method == "astream" else await reply
    else:
        assert list(reply)
    answered(ask, server, "stream" in method)
    wanted = (".usage.", "finish_reasons", "provider", "server.", "request.stream", "outcome")
    framework, plain = (
        {key: value for key, value in span.attributes.items() if any(word in key for word in wanted)}
        for span in telemetry.spans
    )
    assert framework == plain and plain["gen_ai.usage.input_tokens"] == 100


def test_langchains_embeddings_add_up_in_one_span(server, telemetry):
    titan = "amazon.titan-embed-text-v2:0"
    server.answer_with({"embedding": [1.0, 2.0]}, titan, VerbatimInvoke, input=6)
    kind = pytest.importorskip("langchain_aws").BedrockEmbeddings
    samespan.instrument()
    kind(client=bedrock_client(server), model_id=titan, **aws_login(server)).embed_documents(["a", "b"])
    assert [span.attributes["gen_ai.usage.input_tokens"] for span in telemetry.spans] == [12]
