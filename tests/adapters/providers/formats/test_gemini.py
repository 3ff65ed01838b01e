"""Gemini's replies, through its SDK."""

import pytest

from tests.support import Reply
from tests.support.wire.gemini import VerbatimGemini

from ..asking import answered, gemini, gemini_client, short, tokens

pytestmark = pytest.mark.usefixtures("plain")


def answer(server, reply):
    server.answer_with(reply, "m", VerbatimGemini)
    answered(gemini, server, isinstance(reply, list))


def test_no_abnormal_finish_reason_is_stop_or_absent(server, telemetry):
    reasons = pytest.importorskip("google.genai.types").FinishReason
    models = gemini_client(server).models
    for word in {reason.value for reason in reasons} - {"STOP", "FINISH_REASON_UNSPECIFIED"}:
        server.script("m", Reply("a", finish=word))
        models.generate_content(model="m", contents="Hello")
        found = telemetry.spans[-1].attributes
        assert found.get("gen_ai.response.finish_reasons") in [
            ("length",),
            ("content_filter",),
            ("error",),
        ], word
        assert ("error.type" in found) == (found["gen_ai.response.finish_reasons"] == ("error",))


def test_a_blocked_prompt_is_filtered_and_has_no_output(server, telemetry):
    usage = {"promptTokenCount": 8, "totalTokenCount": 8}
    answer(server, {"promptFeedback": {"blockReason": "OTHER"}, "usageMetadata": usage})
    assert short(telemetry)["response.finish_reasons"] == ["content_filter"]
    assert tokens(telemetry)[:2] == (8, 0)


def test_a_stream_has_its_last_counts_with_what_is_counted_apart(server, telemetry):
    counts = {"promptTokenCount": 10, "toolUsePromptTokenCount": 5, "thoughtsTokenCount": 4}
    usages = [counts, counts | {"candidatesTokenCount": 3}, {"trafficType": "ON_DEMAND_FLEX"}]
    answer(server, [{"usageMetadata": usage} for usage in usages])
    assert tokens(telemetry) == (15, 7, None, None, 4)
    assert short(telemetry)["samespan.service_tier"] == "flex"


def test_each_candidate_is_a_message(server, telemetry):
    first = {"content": {"parts": [{"executableCode": {"code": "1"}}]}, "finishReason": "STOP"}
    second = {"index": 1, "content": {"parts": [{"text": "b"}]}, "finishReason": "MAX_TOKENS"}
    answer(server, [{"candidates": [second]}, {"candidates": [first]}])
    found = [(m["parts"][0]["type"], m["finish_reason"]) for m in short(telemetry)["output.messages"]]
    assert found == [("server_tool_call", "stop"), ("text", "length")]


@pytest.mark.parametrize("reply", [{}, {"usageMetadata": {"promptTokenCount": "8"}}])
def test_a_reply_that_cannot_be_read_has_unknown_tokens(server, telemetry, reply):
    answer(server, reply)
    assert tokens(telemetry) == (None,) * 5
