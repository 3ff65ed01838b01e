"""Each maker's bodies in InvokeModel, through botocore."""

import json

import pytest

from tests.support.wire.bedrock import VerbatimInvoke

from ..asking import ASK, bedrock_client, short, tokens

pytestmark = pytest.mark.usefixtures("plain")
METRICS = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 11, "outputTokenCount": 5}}
PROMPT, CHAT = {"prompt": "Hello", "max_tokens": 9}, {"messages": ASK, "max_tokens": 9}
MAKERS = {
    "nova": (
        {"messages": [{"role": "user", "content": [{"text": "Hello"}]}], "inferenceConfig": {"maxTokens": 9}},
        {"output": {"message": {"content": [{"text": "Rain"}]}}, "stopReason": "max_tokens"},
        [
            {"contentBlockDelta": {"delta": {"text": "Rain"}, "contentBlockIndex": 0}},
            {"messageStop": {"stopReason": "max_tokens"}},
            {"metadata": {"usage": {"inputTokens": 11, "outputTokens": 5}}},
        ],
    ),
    "openai": (
        CHAT,
        {"choices": [{"message": {"content": "Rain"}, "finish_reason": "length"}]},
        [
            {"choices": [{"delta": {"content": "Rain"}}]},
            {"choices": [{"delta": {}, "finish_reason": "length"}]},
        ],
    ),
    "llama": (
        {"prompt": "Hello", "max_gen_len": 9},
        {
            "generation": "Rain",
            "prompt_token_count": 11,
            "generation_token_count": 5,
            "stop_reason": "length",
        },
        [
            {
                "generation": "Rain",
                "prompt_token_count": 11,
                "generation_token_count": 1,
                "stop_reason": None,
            },
            {
                "generation": "",
                "prompt_token_count": None,
                "generation_token_count": 5,
                "stop_reason": "length",
            },
        ],
    ),
    "mistral": (
        PROMPT,
        {"outputs": [{"text": "Rain", "stop_reason": "length"}]},
        [
            {"outputs": [{"text": "Rain", "stop_reason": None}]},
            {"outputs": [{"text": "", "stop_reason": "length"}]},
        ],
    ),
    "mistral chat": (
        CHAT,
        {"choices": [{"index": 0, "message": {"content": "Rain"}, "stop_reason": "length"}]},
        [{"choices": [{"index": 0, "message": {"content": "Rain"}, "stop_reason": "length"}]}],
    ),
    "cohere": (
        PROMPT,
        {"generations": [{"text": "Rain", "finish_reason": "MAX_TOKENS"}]},
        [{"text": "Rain", "is_finished": False}, {"is_finished": True, "finish_reason": "MAX_TOKENS"}],
    ),
    "cohere chat": (
        {"message": "Hello", "max_tokens": 9},
        {"text": "Rain", "finish_reason": "MAX_TOKENS"},
        [
            {"event_type": "text-generation", "text": "Rain"},
            {"event_type": "stream-end", "finish_reason": "MAX_TOKENS", "response": {"text": "Rain"}},
        ],
    ),
    "titan": (
        {"inputText": "Hello", "textGenerationConfig": {"maxTokenCount": 9}},
        {
            "inputTextTokenCount": 11,
            "results": [{"tokenCount": 5, "outputText": "Rain", "completionReason": "LENGTH"}],
        },
        [{"index": 0, "outputText": "Rain", "totalOutputTextTokenCount": 5, "completionReason": "LENGTH"}],
    ),
    "claude text": (
        {"prompt": "Hello", "max_tokens_to_sample": 9},
        {"type": "completion", "completion": "Rain", "stop_reason": "max_tokens"},
        [{"completion": "Rain", "stop_reason": None}, {"completion": "", "stop_reason": "max_tokens"}],
    ),
}


def invoke(server, request, reply, model="m", **counts):
    server.answer_with(reply, model, VerbatimInvoke, **counts)
    client, asked = bedrock_client(server), {"modelId": model, "body": json.dumps(request)}
    if isinstance(reply, list):
        events = client.invoke_model_with_response_stream(**asked)["body"]
        assert [json.loads(event["chunk"]["bytes"]) for event in events] == reply
    else:
        assert json.load(client.invoke_model(**asked)["body"]) == reply


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("maker", MAKERS)
def test_each_makers_body_is_read(server, telemetry, maker, stream):
    request, whole, chunks = MAKERS[maker]
    if stream:
        invoke(server, request, [*chunks[:-1], chunks[-1] | METRICS])
    else:
        invoke(server, request, whole, input=11, output=5)
    found = short(telemetry, "text_completion m" if {"prompt", "inputText"} & set(request) else "chat m")
    assert [found[f"usage.{name}_tokens"] for name in ("input", "output")] == [11, 5]
    assert (found["response.finish_reasons"], found["request.max_tokens"]) == (["length"], 9)
    assert found["input.messages"] == [{"role": "user", "parts": [{"type": "text", "content": "Hello"}]}]
    assert found["output.messages"][0]["parts"] == [{"type": "text", "content": "Rain"}]
    assert ("response.time_to_first_chunk" in found) == stream


@pytest.mark.parametrize("maker", ["llama", "titan"])
def test_without_headers_the_bodys_own_counts_stand(server, telemetry, maker):
    invoke(server, CHAT, MAKERS[maker][1])
    assert tokens(telemetry)[:2] == (11, 5)


@pytest.mark.parametrize("reply", [{"unheard": "of"}, {"choices": 3}, "text"])
def test_an_unknown_body_has_the_headers_counts(server, telemetry, reply):
    invoke(server, CHAT, reply, input=11, output=5, cache_read_input=100, cache_write_input=20)
    assert tokens(telemetry) == (131, 5, 100, 20, None)


def test_a_guardrail_is_not_a_normal_stop(server, telemetry):
    invoke(server, CHAT, [{"amazon-bedrock-guardrailAction": "INTERVENED"}, {"stop_reason": "stop"}])
    assert short(telemetry)["response.finish_reasons"] == ["content_filter"]


@pytest.mark.parametrize(
    ("model", "asked", "reply"),
    [
        ("amazon.titan-embed-text-v2:0", {"inputText": "Private"}, {"embedding": [1, 2, 3]}),
        ("cohere.embed-english-v3", {"texts": ["Private"]}, {"embeddings": [[1, 2, 3]]}),
        (
            "profile",
            {"texts": ["Private"], "input_type": "clustering"},
            {"embeddings": {"float": [[1, 2, 3]]}},
        ),
        (
            "amazon.nova-2-multimodal-embeddings-v1:0",
            {"taskType": "SINGLE_EMBEDDING"},
            {"embeddings": [{"embeddingType": "TEXT", "embedding": [1, 2, 3]}]},
        ),
    ],
)
def test_an_embedding_model_gives_an_embeddings_span(server, telemetry, model, asked, reply):
    invoke(server, asked, reply, model, input=6)
    found = short(telemetry, f"embeddings {model}")
    assert (found["usage.input_tokens"], found["embeddings.dimension.count"]) == (6, 3)
    assert "Private" not in telemetry.exported_text()


@pytest.mark.parametrize("model", ["stability.sd3-5-large-v1:0", "cohere.rerank-v3-5:0"])
def test_other_models_give_no_span(server, telemetry, model):
    invoke(server, PROMPT, {}, model)
    assert not telemetry.spans
