import typing

import pytest

from ..asking import CHAT, answered, openai_chat, openai_client, short, tokens

pytestmark = pytest.mark.usefixtures("plain")


def whole(finish="stop", **more):
    choice = {"index": 0, "message": {"role": "assistant", "content": "Rain."}, "finish_reason": finish}
    return {"id": "r", "object": "chat.completion", "model": "m", "choices": [choice], **more}


def chunk(delta, finish=None, in_choice=(), **more):
    choice = {"index": 0, "delta": delta, "finish_reason": finish, **dict(in_choice)}
    return {"id": "r", "object": "chat.completion.chunk", "model": "m", "choices": [choice], **more}


def usage(sent, received, total=None, reasoning=None, cached=None, **more):
    return {
        "prompt_tokens": sent,
        "completion_tokens": received,
        "total_tokens": total,
        "completion_tokens_details": {"reasoning_tokens": reasoning},
        "prompt_tokens_details": {"cached_tokens": cached},
        **more,
    }


BILLED = {
    "reasoning inside the output": (usage(30, 405, 435, 400), (30, 405, None, None, 400)),
    "reasoning apart": (usage(30, 5, 435, 400), (30, 405, None, None, 400)),
    "a little reasoning apart": (usage(30, 50, 90, 10), (30, 60, None, None, 10)),
    "reasoning only in the total": (usage(30, 5, 435), (30, 405, None, None, 400)),
    "reasoning apart, and no total": (usage(30, 5, None, 400), (30, 405, None, None, 400)),
    "as much reasoning apart as cached": (usage(30, 5, 55, 20, 20), (30, 25, 20, None, 20)),
    "cache inside the input": (usage(100, 5, 105, cached=64), (100, 5, 64, None, None)),
    "cache apart": (usage(100, 5, 169, cached=64), (164, 5, 64, None, None)),
    "cache apart, in Anthropic's words": (
        usage(4, 5, 9, cache_read_input_tokens=900, cache_creation_input_tokens=50),
        (954, 5, 900, 50, None),
    ),
    "only zeros": (usage(0, 0, 0), (None,) * 5),
}


@pytest.mark.parametrize("case", BILLED)
def test_tokens_are_what_is_billed(server, telemetry, case):
    given, wanted = BILLED[case]
    server.answer_with(whole(usage=given))
    openai_chat(server, False)
    assert tokens(telemetry) == wanted


@pytest.mark.parametrize(
    "place", [{"in_choice": {"usage": usage(21, 8)}}, {"x_groq": {"usage": usage(21, 8)}}]
)
def test_a_streams_usage_in_an_unusual_place(server, telemetry, place):
    server.answer_with([chunk({"content": "Hi"}), chunk({}, "stop", **place)])
    answered(openai_chat, server, True)
    assert tokens(telemetry)[:2] == (21, 8)


def test_the_service_tier(server, telemetry):
    server.answer_with(whole(usage=usage(1, 1), service_tier="flex"))
    openai_chat(server, False)
    assert short(telemetry)["openai.response.service_tier"] == "flex"


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (whole("error", usage=usage(21, 8)), "_OTHER"),
        (whole("error", usage=usage(21, 8), error={"code": 502}), "502"),
        ({"error": {"code": "Hello is not allowed"}, "usage": usage(21, 8)}, "_OTHER"),
        ([chunk({}, "error", {"error": {"code": "overloaded"}}, usage=usage(21, 8))], "overloaded"),
        ([chunk({"content": "Hi"}, usage=usage(21, 8)), {"error": {"code": "overloaded"}}], "overloaded"),
    ],
)
def test_a_failure_inside_an_http_200_is_an_error_and_keeps_its_usage(server, telemetry, reply, code):
    server.answer_with(reply)
    try:
        answered(openai_chat, server, isinstance(reply, list))
    except pytest.importorskip("openai").APIError:
        assert "error" in reply[-1]
    assert telemetry.tree() == f"chat m !{code}"
    assert short(telemetry)["response.finish_reasons"] == ["error"] and tokens(telemetry)[:2] == (21, 8)


def test_every_finish_reason_of_the_sdk(server, telemetry):
    choice = pytest.importorskip("openai.types.chat.chat_completion").Choice
    found = {}
    for word in typing.get_args(choice.model_fields["finish_reason"].annotation):
        server.answer_with(whole(word))
        openai_chat(server, False)
        [found[word]] = telemetry.spans[-1].attributes["gen_ai.response.finish_reasons"]
    assert [word for word, reason in found.items() if reason == "stop"] == ["stop"]


def test_streamed_tool_calls_are_joined_even_if_all_have_one_index(server, telemetry):
    def piece(arguments, call_id=None, name=None):
        function = {"name": name, "arguments": arguments}
        return chunk({"tool_calls": [{"index": 0, "id": call_id, "function": function}]})

    pieces = [piece('{"a"', "c1", "f"), piece(":", "c1", "f"), piece("1}"), piece('{"b":2}', "c2", "f")]
    server.answer_with([*pieces, chunk({}, "tool_calls")])
    answered(openai_chat, server, True)
    parts = short(telemetry)["output.messages"][0]["parts"]
    assert [(part["id"], part["arguments"]) for part in parts] == [("c1", {"a": 1}), ("c2", {"b": 2})]


def test_each_choice_is_a_message(server, telemetry):
    second = {"index": 1}
    server.answer_with(
        [
            chunk({"content": "b"}, in_choice=second),
            chunk({"content": "a"}),
            chunk({"content": "b"}, "length", second),
            chunk({}, "stop"),
        ]
    )
    list(openai_client(server).chat.completions.create(**CHAT, n=2, stream=True))
    found = [(m["parts"][0]["content"], m["finish_reason"]) for m in short(telemetry)["output.messages"]]
    assert found == [("a", "stop"), ("bb", "length")]
