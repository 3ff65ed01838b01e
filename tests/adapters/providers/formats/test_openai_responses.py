import typing

import pytest

from ..asking import answered, openai_client, openai_responses, short, tokens

pytestmark = pytest.mark.usefixtures("plain")
USAGE = {"input_tokens": 21, "output_tokens": 8, "total_tokens": 29}


def response(status, **more):
    return {
        "id": "r",
        "object": "response",
        "model": "m",
        "status": status,
        "output": [],
        "usage": USAGE,
    } | more


def text(words):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": words}]}


FAILED = response("failed", error={"code": "server_error", "message": "Sorry"})


@pytest.mark.parametrize(
    "reply",
    [
        FAILED,
        [{"type": "response.failed", "response": FAILED}],
        [
            {"type": "response.created", "response": response("in_progress")},
            {"type": "error", "code": "server_error", "message": "Sorry"},
        ],
    ],
)
def test_a_failure_inside_an_http_200_is_an_error_and_keeps_its_usage(server, telemetry, reply):
    server.answer_with(reply)
    answered(openai_responses, server, isinstance(reply, list))
    assert telemetry.tree() == "chat m !server_error"
    assert short(telemetry)["response.finish_reasons"] == ["error"] and tokens(telemetry)[:2] == (21, 8)


def test_no_reason_for_an_incomplete_response_is_stop_or_absent(server, telemetry):
    details = pytest.importorskip("openai.types.responses.response").IncompleteDetails
    words = typing.get_args(typing.get_args(details.model_fields["reason"].annotation)[0])
    found = {}
    for word in (*words, "a_new_one", None):
        server.answer_with(response("incomplete", incomplete_details={"reason": word}))
        openai_responses(server, False)
        [found[word]] = telemetry.spans[-1].attributes["gen_ai.response.finish_reasons"]
    assert "stop" not in found.values()
    assert (found["max_output_tokens"], found["a_new_one"], found[None]) == ("length", "error", "error")


def test_a_compaction_is_billed(server, telemetry):
    compact = getattr(openai_client(server).responses, "compact", None) or pytest.skip("an older SDK")
    server.answer_with({"id": "r", "object": "response.compaction", "output": [], "usage": USAGE})
    compact(model="m", input="Hello")
    assert tokens(telemetry)[:2] == (21, 8)


def test_cache_writes_by_lifetime(server, telemetry):
    details = {
        "cache_write_tokens": 15,
        "cache_write_tokens_details": {"ttl_12h_tokens": 15, "ttl_30m_tokens": 0},
    }
    server.answer_with(response("completed", usage=USAGE | {"input_tokens_details": details}))
    openai_responses(server, False)
    found = {key: value for key, value in short(telemetry).items() if "cache_write" in key}
    assert found == {"usage.cache_write.input_tokens": 15, "samespan.usage.cache_write.12h.input_tokens": 15}


def test_a_stream_whose_last_event_has_no_output(server, telemetry):
    done = {"type": "response.output_item.done", "output_index": 0, "item": text("Rain.")}
    server.answer_with([done, {"type": "response.completed", "response": response("completed")}])
    answered(openai_responses, server, True)
    assert short(telemetry)["output.messages"][0]["parts"] == [{"type": "text", "content": "Rain."}]


def test_the_items_of_a_turn_are_one_message(server, telemetry):
    server.answer_with(response("completed", output=[text("Rain.")]))
    image = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
    given = [
        {"role": "user", "content": [{"type": "input_text", "text": "Where?"}, image]},
        {"type": "reasoning", "id": "r1", "summary": [{"type": "summary_text", "text": "Look."}]},
        {"type": "web_search_call", "id": "w1", "action": {"query": "Oslo"}},
        text("One moment."),
        {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": "Rain."},
    ]
    tools = [{"type": "function", "name": "weather", "parameters": {"type": "object"}}]
    openai_client(server).responses.create(model="m", instructions="Be brief.", input=given, tools=tools)
    found = short(telemetry)
    assert [(m["role"], [part["type"] for part in m["parts"]]) for m in found["input.messages"]] == [
        ("system", ["text"]),
        ("user", ["text", "blob"]),
        ("assistant", ["reasoning", "server_tool_call", "text", "tool_call"]),
        ("tool", ["tool_call_response"]),
    ]
    assert found["tool.definitions"] == tools
