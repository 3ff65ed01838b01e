import pytest

from tests.analysis.builders import agent, chat, run, tool, workflow, write
from tests.analysis.evaluations import write_evaluation


def test_by_an_attribute_of_spans_or_of_the_resource(traces, samespan):
    def groups(*options):
        return [
            (g["name"], g["runs"]) for g in samespan("compare", traces, *options, "--json").json["groups"]
        ]

    assert groups("--by", "task") == [("1", 2), ("2", 1)]
    assert groups("--by", "service.name") == groups("--by", "service") == [("mail", 1), ("shop", 2)]
    assert groups("--pair-by", "task") == [("agentscope", 1), ("autogen", 1)]


@pytest.mark.parametrize(("columns", "tables"), [(120, 1), (80, 1), (50, 3)])
def test_three_frameworks_fit_the_screen(columns, tables, tmp_path, samespan, monkeypatch):
    for framework, own in (("agentscope", 5), ("autogen", 20), ("langchain", 30)):
        for n in range(5):
            steps = chat(0, 100 + n), tool("a", 110, 150), tool("b", 110, 150)
            write(tmp_path / "t.jsonl", run(agent("a", 0, 150 + own, *steps), framework=framework))
    monkeypatch.setenv("COLUMNS", str(columns))
    lines = samespan("compare", tmp_path, "--by", "framework").out.splitlines()
    assert max(map(len, lines)) <= columns
    rows = [line.split() for line in lines if line.startswith("  tools")]
    assert (len(rows), sum(row.count("40.0") for row in rows)) == (tables, 3)
    assert any(line.startswith("Framework time: agentscope is lowest") for line in lines)


def test_traces_of_evaluate_are_compared_by_candidate_and_task(tmp_path, samespan):
    folder = write_evaluation(tmp_path, {"careful": (12, 400), "hasty": (3, 100), "idle": (0, 0)})
    found = samespan("compare", folder, "--json").json
    assert (found["by"], found["pair_by"], found["pairs"]) == ("candidate", "task", 12)
    assert (found["verdicts"]["score.correct"]["winner"], found["verdicts"]["cost"]["winner"]) == (
        "careful",
        None,
    )
    assert [group["cost_per_right_answer"]["score.correct"] for group in found["groups"]] == pytest.approx(
        [0.001, 0.001, None]
    )
    out = " ".join(samespan("compare", folder).out.split())
    assert "Where they differ most" in out
    assert out.endswith(" ".join(found["conclusions"]))
    assert "0% (0–26%)" in out
    assert samespan("compare", folder, "--pair-by", "none", "--json").json["pairs"] is None


def test_later_runs_do_not_hide_an_evaluation(tmp_path, samespan):
    folder = write_evaluation(tmp_path, {"a": (12, 1), "b": (12, 1)}, unscored=3)
    names = ["a", "b", *(f"flow{n}" for n in range(12))]
    write(folder / "t.jsonl", *(run(workflow(name, 0, 9), framework="custom", at=5000) for name in names))
    assert samespan("compare", folder, "--json").json["by"] == "candidate"
    assert samespan("check", folder, "--min-score", "correct=0.8").code == 1


def test_a_programs_own_candidate_and_task_change_no_default(tmp_path, samespan):
    labels = {"candidate": "Ada", "task": "screen"}
    spans = run(workflow("flow", 0, 9), framework="custom", session="s", attrs=labels)
    path = write(tmp_path / "t.jsonl", spans)
    assert samespan("compare", path, "--json").json["by"] == "framework"
    assert samespan("compare", path, "--by", "candidate", "--json").json["pair_by"] is None


def test_by_source(tmp_path, samespan):
    old = write_evaluation(tmp_path / "old", {"a": (12, 100)})
    new = write_evaluation(tmp_path / "new", {"a": (12, 300)})
    found = samespan("compare", old, new, "--by", "source", "--json").json
    assert (found["pairs"], found["verdicts"]["input_tokens"]["winner"]) == (12, str(old))
    assert "/old is lowest" in found["verdicts"]["input_tokens"]["text"]
    assert "/old is lowest" in samespan("compare", old, new, "--by", "source").out.replace("\n", "")
    assert "name two or more" in samespan("compare", old, "--by", "source").err
    assert samespan("compare", old, old, "--by", "source").code == 2


def test_how_runs_ended_is_shown_apart(tmp_path, samespan):
    endings = [{}, {"outcome": "cancelled"}, {"outcome": "cancelled"}, {"error": "ValueError"}]
    write(
        tmp_path / "t.jsonl",
        *(run(agent("a", 0, 9, tool("t", 1, 2, error="OSError"), **ending)) for ending in endings),
    )
    rows = [line.split() for line in samespan("compare", tmp_path).out.splitlines()]
    for row in ("Success rate 25%", "after a tool error 1", "failed 1", "cancelled 2", "Failed tool calls 1"):
        assert row.split() in rows
