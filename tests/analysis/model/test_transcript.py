import json

import pytest

from samespan_analysis.analyses.sessions import Session
from samespan_core.base.messages import Message, ToolRequest, ToolResponse
from samespan_core.content.encoder import Encoder
from samespan_core.content.redaction import Redactor
from tests.analysis import runs
from tests.analysis.builders import agent, chat, run, step, tool, trace_of, workflow
from tests.analysis.runs import call, message, response


def told(*turns):
    """Each part of the transcript, with the span that shows it, in the order of reading."""
    session = Session("s", list(map(trace_of, turns)))
    blocks = [block for turn in session.turns for block in session.blocks(turn)]
    return [(span.name.split()[-1], str(part)) for span, one, _ in blocks for part in one.parts]


def texts(*turns):
    return [text for _, text in told(*turns)]


def user(*parts):
    return message("user", *parts)


def reply(*parts):
    return message("assistant", *parts)


def test_a_teams_conversation_has_each_text_once():
    assert told(runs.team()) == [
        ("researcher", "Plan a day in Hangzhou."),
        ("gpt-4o", "I need the weather first."),
        ("gpt-4o", 'weather({"city": "杭州"})'),
        ("gpt-4o", "hours({})"),
        ("weather", runs.FORECAST),
        ("hours", "9 to 17"),
        ("gpt-4o", runs.NOTES),
        ("gpt-4o", "Go to the lake early, then to the museum."),
    ]


def test_a_history_that_is_sent_again_adds_only_its_new_messages():
    first = [message("system", "Be brief."), message("user", "Hi")]
    second = [*first, message("assistant", "Hello"), message("user", "Bye")]
    calls = chat(0, 1, input=first, output="Hello"), chat(1, 2, input=second, output="Bye now")
    assert [text for _, text in told(run(workflow("w", 0, 2, *calls)))] == [
        "Be brief.",
        "Hi",
        "Hello",
        "Bye",
        "Bye now",
    ]


def test_a_tool_shows_its_arguments_unless_a_model_asked_for_it():
    asks = chat(0, 1, output=[message("assistant", call("a", "c1", {"n": 1}))])
    tools = tool("a", 1, 2, call_id="c1", arguments={"n": 1}), tool("b", 2, 3, arguments={"n": 2})
    assert told(run(agent("x", 0, 3, asks, *tools))) == [("gpt-4o", 'a({"n": 1})'), ("b", '{"n": 2}')]


def test_step_spans_change_nothing():
    def conversation(around):
        first = [message("user", "Hi")]
        second = [*first, message("assistant", "Hello"), message("user", "Bye")]
        calls = chat(0, 1, input=first, output="Hello"), chat(1, 2, input=second, output="Bye now")
        return told(run(workflow("w", 0, 2, *map(around, calls), output="Bye now")))

    plain = conversation(lambda call: call)
    assert [text for _, text in plain] == ["Hi", "Hello", "Bye", "Bye now"]
    assert conversation(lambda call: step("speak", call.start, call.end, call)) == plain


def test_a_tool_shows_the_arguments_that_it_ran_with_if_they_were_changed():
    asks = chat(0, 1, output=[reply(call("a", "c1", {"n": 1}))])
    ran = tool("a", 1, 2, call_id="c1", arguments={"n": 5})
    assert told(run(agent("x", 0, 2, asks, ran))) == [("gpt-4o", 'a({"n": 1})'), ("a", '{"n": 5}')]


def test_a_result_that_was_changed_on_its_way_to_the_model_is_shown_in_both_forms():
    asks = reply(call("a", "c1", {}), call("b", "c2", {}))
    steps = (
        chat(0, 1, input="Go", output=[asks]),
        tool("a", 1, 2, call_id="c1", result="secret"),
        tool("b", 1, 2, call_id="c2", result='{"y": 1, "x": 2}'),
        chat(2, 3, input=[user("Go"), asks, response("c1", "masked"), response("c2", {"x": 2, "y": 1})]),
    )
    assert texts(run(agent("x", 0, 3, *steps)))[3:] == ["secret", '{"y": 1, "x": 2}', "masked"]


def test_each_node_of_a_graph_shows_its_instructions_and_its_prompt():
    def node(at, name, *given, output):
        return step(
            name, at, at + 1, chat(at, at + 1, input=[message("system", name), *given], output=output)
        )

    nodes = (
        node(0, "Plan.", user("Topic: tea"), output="1. Boil"),
        node(1, "Write.", user("tea"), user("1. Boil"), output="Boil it."),
        node(2, "Plan.", user("Topic: more tea"), output="2. Pour"),
    )
    assert texts(run(workflow("w", 0, 3, *nodes, input="tea", output="2. Pour"))) == [
        *("tea", "Plan.", "Topic: tea", "1. Boil", "Write.", "Boil it.", "Topic: more tea", "2. Pour")
    ]


@pytest.mark.parametrize("remembers", [True, False])
def test_the_same_question_with_another_image_is_another_message(remembers):
    question = user("What is this?", {"type": "blob", "modality": "image", "mime_type": "image/png"})
    second = [question, reply("A cat."), question] if remembers else [question]
    calls = chat(0, 1, input=[question], output="A cat."), chat(1, 2, input=second, output="A dog.")
    assert texts(run(agent("x", 0, 2, *calls))) == [
        *("What is this?", "[blob]", "A cat.", "What is this?", "[blob]", "A dog.")
    ]


def test_a_user_who_says_to_one_agent_what_another_said_is_heard():
    first = agent("a", 0, 1, chat(0, 1, input="Ready?", output="yes"), input="Ready?", output="yes")
    second = agent("b", 0, 1, chat(0, 1, input="yes", output="Good."), input="yes", output="Good.")
    assert texts(run(first), run(second, at=5)) == ["Ready?", "yes", "yes", "Good."]


def test_a_call_on_the_side_and_a_retry_do_not_repeat_the_history():
    history = [user("Hi"), reply("Hello"), user("Bye")]
    calls = (
        chat(0, 1, input=history[:1], output="Hello"),
        chat(1, 2, input=[message("system", "Is it safe?"), *history], output="safe"),
        chat(2, 3, input=history, error="500"),
        chat(3, 4, input=history, output="Bye now"),
    )
    assert texts(run(agent("x", 0, 4, *calls))) == [
        "Hi",
        "Hello",
        "Is it safe?",
        "Bye",
        "safe",
        "500",
        "Bye now",
    ]


def test_a_resumed_run_has_its_history_before_its_tools_result():
    asks = reply(call("pay", "c1", {}))
    paused = run(agent("x", 0, 1, chat(0, 1, input="Pay", output=[asks]), input="Pay", outcome="paused"))
    answers = chat(1, 2, input=[user("Pay"), asks, response("c1", "paid")], output="Done.")
    resumed = run(agent("x", 0, 2, tool("pay", 0, 1, call_id="c1", result="paid"), answers), at=9)
    assert texts(paused, resumed) == texts(resumed) == ["Pay", "pay({})", "paid", "Done."]


def test_changed_arguments_are_shown_even_if_an_earlier_call_with_that_id_asked_for_them():
    def asks_for(at, number):
        asks = chat(at, at + 1, output=[reply(call("a", "call_0", {"n": number}))])
        return asks, tool("a", at + 1, at + 2, call_id="call_0", arguments={"n": 10})

    steps = *asks_for(0, 10), *asks_for(2, 99)
    assert texts(run(agent("x", 0, 4, *steps))) == ['a({"n": 10})', 'a({"n": 99})', '{"n": 10}']


def test_a_prefill_does_not_hide_what_the_user_said():
    second = [user("yes"), reply("{1}"), user("yes"), reply("{")]
    calls = chat(0, 1, input=[user("yes"), reply("{")], output="1}"), chat(1, 2, input=second, output="2}")
    assert texts(run(agent("x", 0, 2, *calls))).count("yes") == 2


@pytest.mark.parametrize(
    "value",
    [{"z": "text " * 900, "a": 1}, {"ids": list(range(3000))}, {f"k{n}": n for n in range(900)}],
    ids=len,
)
@pytest.mark.parametrize("sent_as", [json.dumps, dict])
def test_structured_values_that_were_cut_say_so_and_stand_once(value, sent_as):
    encoder, cut = Encoder(Redactor(), 1000), {"samespan.content.truncated": True}

    def conversation(arguments, result):
        asks = Message("assistant", (ToolRequest("c", "t", arguments),))
        history = [Message("user", "Go"), asks, Message("tool", (ToolResponse("c", sent_as(result)),))]
        ran = {
            "arguments": json.loads(encoder.arguments("t", arguments)[0]),
            "result": encoder.text(result)[0],
        }
        steps = (
            chat(
                0, 1, input="Go", output=json.loads(encoder.output_messages([asks], ["stop"])[0]), attrs=cut
            ),
            tool("t", 1, 2, call_id="c", attrs=cut, **ran),
            chat(2, 3, input=json.loads(encoder.input_messages(history)[0]), attrs=cut),
        )
        trace = trace_of(run(agent("x", 0, 3, *steps)))
        blocks = Session("s", [trace]).blocks(trace)
        return [(one.role or one.kind, bool(one.parts[0].cut)) for _, one, _ in blocks]

    assert conversation({}, value) == [("user", False), ("assistant", False), ("result", True)]
    assert conversation(value, {}) == [("user", False), ("assistant", True), ("result", False)]


def test_json_inside_json_shows_chinese_as_chinese():
    result = json.dumps([{"text": json.dumps({"city": "杭州\u3000西湖"}), "code": r"print('\u676d')"}])
    (shown,) = texts(run(tool("t", 0, 1, result=result)))
    assert "杭州\u3000西湖" in shown and json.loads(shown)[0]["code"] == r"print('\u676d')"
    (broken,) = texts(run(tool("t", 0, 1, result=json.dumps([f"[{json.dumps('杭')}, \ud800"]))))
    assert "杭".encode() in broken.encode()
