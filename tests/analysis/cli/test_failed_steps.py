"""The command says in which step a workflow failed, with step spans or without."""

import pytest

from tests.analysis.builders import chat, run, step, tool, workflow, write

RAISED = [("exception", {})]


def desk(failed_step, *children, **more):
    attrs = {"samespan.failed_step": failed_step}
    return run(workflow("desk", 0, 100, *children, attrs=attrs, **{"error": "KeyError", **more}))


@pytest.fixture
def problems(samespan, tmp_path):
    def diagnose(*runs):
        found = samespan("diagnose", write(tmp_path / "t.jsonl", *runs), "--json").json["problems"]
        return {one["title"]: one["examples"][0]["evidence"] for one in found if one["rule"] == "root_cause"}

    return diagnose


def test_failures_in_different_steps_are_different_problems(problems):
    assert set(problems(desk("check", events=RAISED), desk("plan", events=RAISED))) == {
        "invoke_workflow desk failed in step check with KeyError",
        "invoke_workflow desk failed in step plan with KeyError",
    }


def test_a_failed_call_is_placed_in_its_step(problems):
    (evidence,) = problems(desk("plan", chat(0, 90, error="429"), error="429")).values()
    assert "It was in step plan of invoke_workflow desk." in evidence


def test_an_error_that_an_earlier_step_handled_is_not_the_cause(problems):
    steps = step("look", 0, 40, tool("search", 0, 30, error="Timeout")), step("check", 40, 90)
    found = problems(desk(None, *steps, events=RAISED))
    assert "It did not end the run." in found["tool search failed with Timeout"]
    assert "The run failed with it." in found["invoke_workflow desk failed with KeyError"]


def test_show_names_the_step(samespan, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    shown = samespan("show", "last", write(tmp_path / "t.jsonl", desk("check"))).out
    assert "invoke_workflow desk ✗ KeyError in step check" in shown
