"""What the commands show of a trace with several runs, of scores, and of what is unknown or estimated."""

import json

import pytest

from tests.analysis.builders import agent, chat, run, score, tool, write, write_scores
from tests.analysis.chats import EXPLANATION, PROBE, RUN_IDS, SOCKET, TURNS, write_chat


@pytest.fixture
def chats(tmp_path):
    return write_chat(tmp_path / "t.jsonl")


@pytest.fixture
def markdown(samespan, tmp_path):
    def report(*arguments):
        assert samespan("report", *arguments, "-o", tmp_path / "r.md").code == 0
        return (tmp_path / "r.md").read_text("utf-8")

    return report


def test_the_summary_counts_runs_and_says_what_it_leaves_out(chats, samespan, markdown):
    found = samespan("summary", chats, "--json").json
    counts = {"runs": 3, "traces": 2, "traces_without_runs": 1, "spans": 10, "failed_tool_calls": 1}
    assert (counts | {"succeeded": 1, "cancelled": 1, "success_rate": 0.5}).items() <= found.items()
    assert found["first_token"]["p50_ms"] == pytest.approx(30)
    assert found["scores"] == [
        {"name": "correct", "runs": 2, "mean": 0.5, "labels": {}},
        {"name": "tone", "runs": 1, "mean": None, "labels": {"rude": 1}},
    ]
    for text in samespan("summary", chats).out, markdown(chats):
        for part in (
            "1 cancelled, 1 paused or denied",
            "Left out: 1 trace",
            "1 failed",
            "30.0 ms",
            "rude 1",
            "≥30",
        ):
            assert part in text


def test_a_trace_id_shows_every_run_with_its_whole_id(chats, samespan, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    text = samespan("show", SOCKET[:6], chats).out
    assert [line.split()[1] for line in text.splitlines() if line.startswith("Run ")] == RUN_IDS
    assert "WS /chat" in text
    assert "missing or circular" not in text
    found = samespan("show", SOCKET, chats, "--json").json
    assert [one["run_id"] for one in found["runs"]] == RUN_IDS
    assert len(found["spans"]) == 9
    assert [one["run_id"] for one in found["spans"] if one["parent_id"] is None] == [None]
    assert samespan("show", PROBE, chats, "--json").json["runs"] == []
    assert "part of no run" in samespan("show", PROBE, chats).out


@pytest.mark.parametrize(
    ("arguments", "place"),
    [
        ([RUN_IDS[1]], 1),
        ([RUN_IDS[1], "--agent", "support"], 1),
        (["last"], 2),
        ([SOCKET, "--span", TURNS[0]], 0),
        ([SOCKET[:4], "--status", "cancelled"], 2),
        (["last", "--score", "correct<1"], 1),
    ],
)
def test_ways_to_name_one_run(arguments, place, chats, samespan):
    for command in ("show", "why"):
        found = samespan(command, arguments[0], chats, *arguments[1:], "--json").json
        assert (found["run"]["run_id"], found["run"]["trace_id"]) == (RUN_IDS[place], SOCKET)


def test_a_command_for_one_run_lists_those_to_choose_from(chats, samespan):
    result = samespan("diff", SOCKET, "last", chats)
    assert result.code == 2
    assert ", ".join(RUN_IDS) in result.err
    assert samespan("diff", *RUN_IDS[:2], chats, "--json").json["b"]["run_id"] == RUN_IDS[1]
    assert samespan("show", RUN_IDS[0], chats, "--status", "ok").code == 2


def test_why_follows_a_link_to_another_run_of_the_trace(chats, samespan):
    assert f"In run {RUN_IDS[0]}" in samespan("why", RUN_IDS[1], chats).out


def test_a_late_span_stretches_neither_timeline_nor_critical_path(chats, samespan):
    found = samespan("show", RUN_IDS[1], chats, "--json").json
    names = {one["span_id"]: one["name"] for one in found["spans"]}
    assert [(names[one["span_id"]], one["duration_ms"]) for one in found["critical_path"]] == [
        ("execute_tool lookup", 30),
        ("chat gpt-4o", 70),
    ]
    lines = samespan("show", RUN_IDS[1], chats).out.splitlines()
    assert next(line for line in lines if line.startswith("span")).endswith(" 100 ms")
    assert next(line for line in lines if "feedback" in line).endswith("60.0 s later")


def test_an_unknown_duration_is_never_a_number(tmp_path, samespan, markdown):
    untimed = run(agent("a", 0, 100, tool("t", 0, 10), tool("t", 10, 30), chat(30, 90)))
    untimed[0]["startTimeUnixNano"] = untimed[1]["startTimeUnixNano"] = "0"
    path = write(
        tmp_path / "t.jsonl",
        untimed,
        run(agent("b", 0, 50, chat(0, 50)), at=-1000, attrs={"gen_ai.agent.name": "b"})[1:],
    )
    found = samespan("show", "last", path, "--json").json
    assert (found["run"]["duration_ms"], found["spans"][0]["duration_ms"], found["spans"][0]["start_ms"]) == (
        None,
    ) * 3
    assert "duration unknown" in samespan("show", "last", path).out
    assert "unknown" in samespan("diff", "last", "last", path).out
    for text in samespan("summary", path).out, markdown(path):
        assert "1 incomplete" in text
        assert "Latency leaves out 2 runs" in text
        assert "≥20.0 ms" in text
    assert samespan("summary", path, "--status", "incomplete", "--json").json["runs"] == 1
    assert (
        samespan("report", path, "-o", tmp_path / "r.html", "--log-url", "https://l.invalid/{trace_id}").code
        == 0
    )


def test_sampled_figures_are_marked(tmp_path, samespan, markdown):
    spans = [one | {"traceState": "ot=th:c"} for one in run(agent("a", 0, 9, chat(0, 9, tokens=(100, 0))))]
    path = write(tmp_path / "t.jsonl", spans)
    found = samespan("summary", path, "--json").json
    assert (found["runs"], found["recorded_runs"], found["estimated"], found["input_tokens"]) == (
        4,
        1,
        True,
        400,
    )
    for text in samespan("summary", path).out, markdown(path):
        assert text.count("≈400") == text.count("400") == 4
        assert "estimates from 1 recorded run" in text
    assert "stands for 4 runs" in samespan("show", "last", path).out


@pytest.mark.parametrize(
    ("tests", "runs"),
    [
        (["correct<1"], 1),
        (["correct >= 0"], 2),
        (["correct==true"], 1),
        (["correct>=0", "correct!=1"], 1),
        (["tone=rude"], 1),
        (["tone!=rude"], 0),
    ],
)
def test_a_filter_on_a_score(tests, runs, chats, samespan):
    result = samespan("summary", chats, *(f"--score={test}" for test in tests), "--json")
    assert (result.json["runs"], result.err) == (runs, "")


@pytest.mark.parametrize("test", ["correct", "<1", "correct<", "correct<nan", "correct=<1", "correct>1e999"])
def test_a_bad_test_of_a_score_is_one_line(test, chats, samespan):
    result = samespan("summary", chats, "--score", test)
    assert (result.code, result.err.count("\n"), test in result.err) == (2, 1, True)


def test_a_score_that_no_run_has_is_named(chats, samespan):
    assert "'corect'; they have correct, tone" in samespan("summary", chats, "--score", "corect<1").err


def test_an_explanation_is_content(chats, samespan, markdown, tmp_path):
    plain = samespan("show", RUN_IDS[1], chats).out
    assert "correct: 0" in plain
    assert "Oslo" not in plain
    assert EXPLANATION in samespan("show", RUN_IDS[1], chats, "--content").out
    found = samespan("show", RUN_IDS[1], chats, "--json").json
    assert found["run"]["scores"] == {"correct": 0}
    assert [(one["value"], one["is_latest"]) for one in found["scores"]] == [(1, False), (0, True)]
    text = markdown(chats)
    assert "Bergen" in text
    assert "<b>" not in text
    assert all(f"Run {run_id}" in text for run_id in RUN_IDS)
    text = markdown(chats, "--no-content", "--score", "correct<1")
    assert "Score correct: 0\n" in text
    assert samespan("report", chats, "--no-content", "-o", tmp_path / "r.html").code == 0
    assert "Bergen" not in text + (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    "command", [["summary"], ["show", "last"], ["sql", "SELECT 1"], ["check", "--min-runs=1"]]
)
def test_a_price_that_matches_no_call_is_named(command, chats, samespan, tmp_path):
    rates = {"input": 1, "output": 1}
    (tmp_path / "p.json").write_text(json.dumps({"gpt-4o": rates, "gtp-5": rates}))
    result = samespan(*command, chats, "--prices", tmp_path / "p.json")
    assert (result.code, result.err.count("warning"), "gtp-5" in result.err) == (0, 1, True)


def test_a_report_of_an_evaluation_has_conclusions_tasks_and_patterns(tmp_path, markdown):
    path = tmp_path / "t.jsonl"
    for task in range(12):
        for candidate, step, value in ("careful", "lookup", 1.0), ("hasty", "guess", 0.0):
            about = {"candidate": candidate, "task": f"task{task}"}
            spans = run(agent("a", 0, 9, tool(step, 0, 4), chat(4, 9)), attrs=about)
            write_scores(write(path, spans), score(spans, "correct", value))
    text = markdown(path, "--by", "candidate", "--pair-by", "task", "--max-runs", 1)
    for part in ("A right answer costs", "| task0 |", "Goes with a low score.correct: tool guess ran"):
        assert part in text


def test_a_report_of_damaged_input_says_so(chats, samespan, markdown):
    assert "damaged" not in markdown(chats)
    chats.write_text(chats.read_text().replace("\n", '\n{"resourceSpans": [secret\n', 1))
    assert len(samespan("summary", chats, "--json").json["damaged"]) == 1
    for text in samespan("summary", chats).out, markdown(chats, "--no-content"):
        assert "Part of the input is damaged" in text
        assert "secret" not in text
