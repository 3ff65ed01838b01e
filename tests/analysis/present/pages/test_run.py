import json

import pytest

from samespan_analysis.analyses.diagnose.diagnoser import Diagnosis
from samespan_analysis.analyses.diagnose.finding import RunContext
from samespan_analysis.present.log_links import LogLinks
from samespan_analysis.present.pages import messages
from samespan_analysis.present.pages.data import to_json
from samespan_analysis.present.pages.run import run_view
from samespan_analysis.present.tables import Headline
from tests.analysis import runs
from tests.analysis.builders import agent, chat, run, span, trace_of


def view_of(spans):
    return run_view(Diagnosis(RunContext(trace_of(spans), None), []), LogLinks())


def test_the_critical_path_takes_the_slower_of_two_tools():
    spans = {row["label"]: row for row in view_of(runs.team())["spans"]}
    assert spans["weather"]["critical"] == [[200, 500]]
    assert "on_path" in spans["researcher"]
    assert "on_path" not in spans["hours"]


def test_a_history_that_is_sent_again_is_embedded_once():
    history = [runs.message("user", f"message {number} " + "x" * 500) for number in range(30)]
    calls = [chat(number, number + 1, input=history[: number + 1]) for number in range(30)]
    assert to_json(view_of(run(agent("a", 0, 30, *calls)))).count("message 0 ") == 1


def test_unknown_tokens_and_cost_never_read_as_zero():
    tiles = {tile.label: tile.value for tile in view_of(run(chat(0, 1, tokens=None)))["tiles"]}
    assert (tiles["Tokens"], tiles["Cost"]) == ("unknown", "unknown")


def test_a_very_deep_tree():
    node = span("leaf", 0, 1)
    for _ in range(3000):
        node = span("level", 0, 1, node)
    assert view_of(run(node))["spans"][-1]["depth"] == 3000


def test_a_huge_text_is_cut_and_says_so():
    assert messages.page_text("x" * (messages.MAX_CHARACTERS + 1500)).endswith("x… (1,500 more characters)")


def test_embedded_json_cannot_end_its_element_and_loses_nothing():
    text = runs.HOSTILE + "\ud800\x00"
    encoded = to_json(text).encode()
    assert b"<" not in encoded
    assert json.loads(encoded) == text


def test_tokens_that_leave_a_call_out_read_as_lower_bounds():
    tiles = view_of(run(agent("a", 0, 2, chat(0, 1), chat(1, 2, tokens=None))))["tiles"]
    assert Headline("Tokens", "≥15", "≥10 in, ≥5 out") in tiles


@pytest.mark.parametrize(
    "odd", [[5], [None], [{"parts": 5}], [{"role": [], "parts": [None, {"type": []}, {"type": "text"}]}], "{"]
)
def test_messages_of_any_shape_are_shown(odd):
    view = view_of(run(chat(0, 1, attrs={"gen_ai.input.messages": json.dumps(odd)})))
    (shown,) = (view["pool"][index] for index in view["spans"][0]["details"]["input"])
    assert shown["role"]
    assert all(isinstance(part["text"], str) for part in shown["parts"])
