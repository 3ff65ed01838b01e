from hypothesis import given, settings
from hypothesis import strategies as st

from samespan_analysis.analyses.diff import Change, difference
from samespan_analysis.model.steps import label
from tests.analysis.builders import agent, chat, span, tool
from tests.analysis.shapes import at, trace, turn


def outline(found):
    return [
        ("+" if not pair.a else "-" if not pair.b else "~" if pair.changes else " ") + label(pair.a or pair.b)
        for pair in found.pairs
    ]


def test_ids_times_and_frameworks_make_no_difference():
    call = "find", {"q": 1}, "x"
    found = difference(trace(turn(call)), trace(turn(call, at=500), framework="autogen"))
    assert (found.parting, found.content_compared) == (None, True)


def test_runs_part_at_the_first_step_that_differs_not_at_the_answer_it_led_to():
    found = difference(trace(turn(("find", {}, "rain"))), trace(turn(("find", {}, "sun"), answer="Stay.")))
    assert at(found.parting.a) == "find@10"
    assert found.parting.changes == [Change("output", "rain", "sun")]


def test_another_task_parts_them_at_the_top():
    assert at(difference(trace(turn(task="A")), trace(turn(task="B"))).parting.a) == "guide@0"


def test_long_texts_are_quoted_where_they_differ():
    a, b = (trace(chat(0, 9, input="word " * 500 + end)) for end in ("left", "right"))
    (change,) = difference(a, b).parting.changes
    assert (change.a, change.b) == ("…word word word word left", "…word word word word right")


def test_an_extra_step_is_lined_up_without_content():
    find, check = ("find", {}, ""), ("check", {}, "")
    found = difference(trace(turn(find)), trace(turn(check, find, content=False)))
    assert outline(found) == [
        " agent guide",
        " model gpt-4o",
        "+tool check",
        "+model gpt-4o",
        " tool find",
        " model gpt-4o",
    ]
    assert not found.content_compared


def test_the_start_order_of_parallel_tools_makes_no_difference():
    a, b = (trace(agent("g", 0, 9, tool(x, 0, 9), tool(y, 1, 8))) for x, y in ("ab", "ba"))
    assert difference(a, b).parting is None


def test_another_model_setting_or_status_is_a_change():
    other = chat(0, 9, model="o3", error="429", attrs={"gen_ai.request.temperature": 0.5})
    assert difference(trace(chat(0, 9)), trace(other)).parting.changes == [
        Change("name", "model gpt-4o", "model o3"),
        Change("temperature", None, "0.5"),
        Change("status", "ok", "error (429)"),
    ]


def test_runs_with_no_genai_span_are_compared_by_all_spans():
    a, b = (trace(span("GET /", 0, 9, span(name, 1, 2))) for name in ("db", "cache"))
    assert outline(difference(a, b)) == [" GET /", "-db", "+cache"]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(*[st.lists(st.sampled_from(["a", "b", "c" * 70, "d" * 120]), min_size=1, max_size=5).map("".join)] * 2)
def test_every_step_appears_once_and_in_order(left, right):
    a, b = (trace(*(tool(name, n, n + 1) for n, name in enumerate(names))) for names in (left, right))
    found = difference(a, b)
    assert [pair.a for pair in found.pairs if pair.a] == a.spans
    assert [pair.b for pair in found.pairs if pair.b] == b.spans
    assert (found.parting is None) == (left == right)
