"""What the analysis package makes of a recorded evaluation."""

import threading

import pytest

import samespan


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    pytest.importorskip("duckdb")
    monkeypatch.setenv("SAMESPAN_CACHE_DIR", str(tmp_path / "cache"))


@pytest.mark.parametrize("rate", [1, 0])
def test_an_evaluation_is_loaded_as_it_was_run(tmp_path, telemetry, rate):
    """At rate 0 only the failed run is kept, and the scores of the others belong to no run."""
    tasks = [{"id": "zero", "input": 0}, {"id": "two", "input": 2}]
    with samespan.record(tmp_path / "traces", rate=rate):
        result = samespan.evaluate(tasks, {"inverse": lambda x: 1 / x}, {"size": lambda task, output: output})
        samespan.score("thumbs", "down", run=result.tries[0].run_id)
    kept = result.tries if rate else result.tries[:1]
    loaded = samespan.load(tmp_path / "traces")
    assert {(run.run_id, run.candidate, run.task) for run in loaded.runs} == {
        (one.run_id, one.candidate, one.task) for one in kept
    }
    assert {(row.run_id, row.name, row.value, row.label) for row in loaded.scores if row.run_id} == {
        (kept[0].run_id, "thumbs", None, "down"),
        *((one.run_id, "size", one.scores["size"], None) for one in kept),
    }


def test_a_candidate_that_goes_on_after_its_timeout_is_still_one_run(tmp_path, telemetry):
    timed_out, has_ended = threading.Event(), threading.Event()

    def late(text):
        timed_out.wait(30)
        samespan.agent("late")(samespan.tool("look_up")(lambda: None))()
        has_ended.set()

    with samespan.record(tmp_path / "traces"):
        samespan.evaluate([{"id": 1, "input": ""}], {"late": late}, timeout=0.01)
        timed_out.set()
        has_ended.wait(30)
    runs = samespan.load(tmp_path / "traces").runs
    assert [(run.status, run.error_type, run.tool_calls) for run in runs] == [("error", "TimeoutError", 1)]
