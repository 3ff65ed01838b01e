import typing

import pytest

from ..asking import CHAT, answered, anthropic, anthropic_client, short, tokens

pytestmark = pytest.mark.usefixtures("plain")
BOTH = pytest.mark.parametrize("stream", [False, True])


def counts(sent, received, **more):
    return {"input_tokens": sent, "output_tokens": received, **more}


def message(usage, stream=False, reason="end_turn", at_start=None, blocks=()):
    head = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": []}
    if not stream:
        return {**head, "content": blocks, "stop_reason": reason, "usage": usage}
    return [
        {"type": "message_start", "message": {**head, "usage": at_start or counts(usage["input_tokens"], 1)}},
        *({"type": "content_block_start", "index": n, "content_block": b} for n, b in enumerate(blocks)),
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


@BOTH
def test_a_compaction_is_billed(server, telemetry, stream):
    iterations = [counts(150_000, 2_000, type="compaction"), counts(9_000, 300, type="message")]
    server.answer_with(message(counts(9_000, 300, iterations=iterations), stream))
    answered(anthropic, server, stream)
    assert tokens(telemetry)[:2] == (159_000, 2_300) and "samespan.usage.mixed_models" not in short(telemetry)


def test_an_advisors_tokens_are_billed_at_another_price(server, telemetry):
    iterations = [counts(10, 1, type="message"), counts(500, 50, type="advisor_message", model="large")]
    server.answer_with(message(counts(10, 1, iterations=iterations)))
    anthropic(server, False)
    assert tokens(telemetry)[:2] == (510, 51) and short(telemetry)["samespan.usage.mixed_models"]


@BOTH
@pytest.mark.parametrize(("declined_after", "billed"), [(0, (12, 7)), (5, (22, 12))])
def test_a_fallback_names_the_model_that_answered(server, telemetry, stream, declined_after, billed):
    block = {"type": "fallback", "from": {"model": "m"}, "to": {"model": "other"}}
    iterations = [
        counts(10, declined_after, type="message", model="m"),
        counts(12, 7, type="fallback_message", model="other"),
    ]
    server.answer_with(message(counts(12, 7, iterations=iterations), stream, blocks=[block]))
    answered(anthropic, server, stream)
    assert (short(telemetry)["response.model"], tokens(telemetry)[:2]) == ("other", billed)


def test_what_sets_the_price_comes_only_at_the_start_of_a_stream(server, telemetry):
    lifetimes = {"ephemeral_5m_input_tokens": 20, "ephemeral_1h_input_tokens": 80}
    first = counts(1, 1, cache_creation_input_tokens=100, cache_creation=lifetimes, service_tier="priority")
    server.answer_with(message(counts(0, 9), stream=True, at_start=first))
    answered(anthropic, server, True)
    found = short(telemetry)
    assert tokens(telemetry) == (101, 9, None, 100, None) and found["samespan.service_tier"] == "priority"
    assert [found[f"samespan.usage.cache_write.{time}.input_tokens"] for time in ("5m", "1h")] == [20, 80]


def test_an_error_event_is_named_by_its_type_and_keeps_the_input_tokens(server, telemetry):
    failure = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    server.answer_with([message(counts(21, 8), stream=True)[0], failure])
    with pytest.raises(Exception, match="Overloaded"):
        answered(anthropic, server, True)
    assert telemetry.tree() == "chat m !overloaded_error" and tokens(telemetry)[:2] == (21, None)


def test_every_stop_reason_of_the_sdk(server, telemetry):
    found = {}
    for word in typing.get_args(pytest.importorskip("anthropic.types.beta").BetaStopReason):
        server.answer_with(message(counts(1, 1), reason=word))
        anthropic(server, False)
        [found[word]] = telemetry.spans[-1].attributes["gen_ai.response.finish_reasons"]
    normal = {word for word, reason in found.items() if reason == "stop"}
    assert "end_turn" in normal and normal <= {"end_turn", "stop_sequence", "pause_turn", "compaction"}


def test_the_system_message_comes_first_and_a_tool_result_is_a_message_of_its_own(server, telemetry):
    searched = [
        {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "Oslo"}},
        {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []},
    ]
    server.answer_with(message(counts(1, 1), blocks=searched))
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    given = [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "weather", "input": {}}]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "Rain."}, image],
        },
    ]
    system = [{"type": "text", "text": "Be brief."}]
    anthropic_client(server).messages.create(**CHAT | {"messages": given, "system": system})
    found = short(telemetry)
    messages = found["input.messages"] + found["output.messages"]
    assert [(m["role"], [part["type"] for part in m["parts"]]) for m in messages] == [
        ("system", ["text"]),
        ("assistant", ["tool_call"]),
        ("tool", ["tool_call_response"]),
        ("user", ["blob"]),
        ("assistant", ["server_tool_call", "server_tool_call_response"]),
    ]
