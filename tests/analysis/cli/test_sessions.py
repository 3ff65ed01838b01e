"""`show --session`, a run's links to others, and `why` across turns."""

import json
import re

import pytest

from samespan_analysis.present.report import sessions as report_sessions
from tests.analysis.builders import agent, chat, run, tool, write
from tests.analysis.sessions import CUT, FAILED_RESUMPTION, PAUSED, SESSION, TURNS, WRONG, write_sessions


@pytest.fixture
def traces(tmp_path):
    return write_sessions(tmp_path / "traces" / "t.jsonl")


def test_a_session_is_one_conversation_with_each_turns_figures(samespan, traces, monkeypatch):
    out = samespan("show", "--session", SESSION, traces).out
    assert [line.strip() for line in out.splitlines()].count("yes") == 2
    assert out.count("Be brief.") == out.count("Look up the kettle.") == out.count('"city": "杭州"') == 1
    assert "tool price ran with" in out and '{"item": "pot"}' in out
    third, fourth = out.split("Turn 3")[1].split("Turn 4")
    assert all(fact in third for fact in (TURNS[2], "20:28:40", "100 ms", "cost $", "correct 0", WRONG))
    assert "error (429)" in fourth and "Error in model gpt-4o" in fourth

    monkeypatch.chdir(traces.parent.parent)
    turns = samespan("show", "--session", SESSION, "--json").json["turns"]
    assert [turn["run"]["run_id"] for turn in turns] == TURNS
    assert [(one["role"], one["parts"][0]["text"]) for one in turns[2]["messages"]] == [
        ("user", "yes"),
        ("assistant", WRONG),
    ]
    assert samespan("show", "last", "--session", SESSION, "--json").json["run"]["run_id"] == TURNS[3]


def test_show_says_what_it_lacks(samespan, traces):
    assert "no run is of the session 'nope'" in samespan("show", "--session", "nope", traces).err
    assert "--span needs a run" in samespan("show", "--session", SESSION, "--span", "ab", traces).err
    assert "name a run" in samespan("show").err


def test_a_run_names_the_turns_around_it_and_its_pause_in_both_directions(samespan, traces):
    out = samespan("show", TURNS[1], traces).out
    assert "Turn 2 of 4" in out and f"Turn before {TURNS[0]}" in out and f"Turn after  {TURNS[2]}" in out
    assert f"Resumed by  {FAILED_RESUMPTION}  error" in samespan("show", PAUSED, traces).out
    (pause,) = samespan("show", FAILED_RESUMPTION, traces, "--json").json["neighbours"]["resumes"]
    assert pause["trace_id"] == PAUSED


def test_why_names_the_stale_result_of_two_turns_before(samespan, traces):
    out = samespan("why", TURNS[2], traces).out.partition(f"In run {TURNS[0]}, 2 turns earlier")[2]
    assert "tool price" in out and '"city": "杭州"' in out and "Both have: 149" in out


@pytest.mark.parametrize("remembers", [True, False])
def test_why_names_a_users_message_only_if_the_model_was_sent_it(samespan, tmp_path, remembers):
    said = "My order is A-77120."
    history = [{"role": "user", "content": said}, {"role": "assistant", "content": "Noted."}] * remembers
    asked = chat(0, 1, input=[*history, {"role": "user", "content": "Which?"}], output="It is A-77120.")
    first = agent("a", 0, 1, chat(0, 1, input=said, output="Noted."), input=said, output="Noted.")
    path = write(tmp_path / "t.jsonl", run(first, session="s"), run(asked, session="s", at=9))
    feeds = samespan("why", "last", path, "--json").json["fed_by"]
    assert [(feed["turns_earlier"], feed["message"]["parts"][0]["text"]) for feed in feeds] == [
        (1, said)
    ] * remembers
    assert ("user message to agent a" in samespan("why", "last", path).out) == remembers


def test_cut_content_says_so_and_how_much(samespan, traces):
    span_id = samespan("show", CUT, traces, "--json").json["spans"][0]["span_id"]
    out = samespan("show", CUT, traces, "--span", span_id).out
    assert "7 older messages" in out and "about 1,234 more characters" in out
    assert "The trace does not say by how much" in out
    assert "cut: too long" in samespan("show", CUT, traces, "--content").out


def test_long_names_that_differ_at_the_end_can_be_told_apart(samespan, tmp_path):
    tools = [tool(f"{'look_up_' * 20}{end}", at, at + 1) for at, end in enumerate(("north", "south"))]
    out = samespan("show", "last", write(tmp_path / "t.jsonl", run(agent("a", 0, 2, *tools)))).out
    tree = out.partition("on the critical path")[0]
    assert "north" in tree and "south" in tree


def test_a_report_links_the_turns_of_a_very_long_session_without_reading_it(samespan, traces, monkeypatch):
    monkeypatch.setattr(report_sessions, "_MAX_TURNS", 3)
    monkeypatch.setattr(report_sessions, "read_session", pytest.fail)
    samespan("report", traces, "-o", path := traces.with_suffix(".html"))
    found = re.search(f'id="neighbours-{TURNS[1]}"[^>]*>([^<]*)', path.read_text(encoding="utf-8"))
    assert json.loads(found[1])["next"] == TURNS[2]
