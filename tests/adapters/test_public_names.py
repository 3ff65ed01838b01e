import subprocess
import sys

import pytest

import samespan


def test_the_analysis_package_is_imported_only_for_load():
    program = """
import sys, samespan
assert "samespan_analysis" not in sys.modules and "load" in dir(samespan) and not hasattr(samespan, "lode")
from samespan import load
assert load.__name__ == "load" and "duckdb" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("rate", [1, 0])
def test_an_evaluation_is_loaded_as_it_was_run(tmp_path, telemetry, monkeypatch, rate):
    """At rate 0 only the failed run is kept, and the scores of the others belong to no run."""
    pytest.importorskip("duckdb")
    monkeypatch.setenv("SAMESPAN_CACHE_DIR", str(tmp_path / "cache"))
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
