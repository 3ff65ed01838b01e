"""Converse's requests and replies, through botocore."""

import pytest

from tests.support import Reply
from tests.support.wire.bedrock import VerbatimConverse

from ..asking import answered, bedrock_client, bedrock_converse, short, tokens

pytestmark = pytest.mark.usefixtures("plain")


def test_no_abnormal_stop_reason_is_stop_or_absent(server, telemetry):
    for word in bedrock_client(server).meta.service_model.shape_for("StopReason").enum:
        server.script("m", Reply("a", finish=word))
        bedrock_converse(server, False)
        [reason] = telemetry.spans[-1].attributes["gen_ai.response.finish_reasons"]
        assert (reason == "stop") == (word in ("end_turn", "stop_sequence")), word


@pytest.mark.parametrize("stream", [False, True])
def test_all_that_sets_the_price_is_recorded(server, telemetry, stream):
    usage = {
        "inputTokens": 10,
        "outputTokens": 30,
        "cacheReadInputTokens": 1000,
        "cacheWriteInputTokens": 500,
    }
    usage["cacheDetails"] = [{"ttl": "1h", "inputTokens": 400}, {"ttl": "5m", "inputTokens": 100}]
    router = {
        "promptRouter": {"invokedModelId": "arn:aws:bedrock:r:1:inference-profile/us.amazon.nova-lite-v1:0"}
    }
    ending = {"usage": usage, "serviceTier": {"type": "flex"}, "trace": router}
    server.answer_with([{"metadata": ending}] if stream else ending, "m", VerbatimConverse)
    answered(bedrock_converse, server, stream)
    found = short(telemetry)
    assert tokens(telemetry) == (1510, 30, 1000, 500, None)
    assert [found[f"samespan.usage.cache_write.{ttl}.input_tokens"] for ttl in ("1h", "5m")] == [400, 100]
    assert (found["samespan.service_tier"], found["response.model"]) == ("flex", "us.amazon.nova-lite-v1:0")


def test_a_conversation_is_recorded(server, telemetry):
    server.script("m", "Rain.")
    image = {"image": {"format": "png", "source": {"bytes": b"png"}}}
    result = {"toolResult": {"toolUseId": "c1", "content": [{"json": {"wet": True}}]}}
    bedrock_client(server).converse(
        modelId="m",
        system=[{"text": "Be brief."}, {"cachePoint": {"type": "default"}}],
        messages=[
            {"role": "user", "content": [image]},
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c1", "name": "t", "input": {}}}]},
            {"role": "user", "content": [result, {"guardContent": {"text": {"text": "And?"}}}]},
        ],
        toolConfig={"tools": [{"toolSpec": {"name": "t", "inputSchema": {"json": {"type": "object"}}}}]},
    )
    found = short(telemetry)
    assert [(message["role"], *message["parts"]) for message in found["input.messages"]] == [
        ("system", {"type": "text", "content": "Be brief."}),
        ("user", {"type": "blob", "modality": "image", "mime_type": "image/png"}),
        ("assistant", {"type": "tool_call", "id": "c1", "name": "t", "arguments": {}}),
        ("tool", {"type": "tool_call_response", "id": "c1", "response": '{"wet":true}'}),
        ("user", {"type": "text", "content": "And?"}),
    ]
    assert found["tool.definitions"] == [{"type": "function", "name": "t", "parameters": {"type": "object"}}]
