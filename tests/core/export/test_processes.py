"""Whole programs: however a process starts and ends, its spans are in a file of its own, once."""

import os
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

from tests.core.export.reading import names_by_file, names_in

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")

PRELUDE = """
import multiprocessing, os, sys
from opentelemetry import trace

def emit(name):
    with trace.get_tracer("program").start_as_current_span(name):
        pass
"""
RECORD = "from samespan_core.export import record\nrecording = record('out')\n"
ZERO_CODE = {
    "OTEL_TRACES_EXPORTER": "samespan_file",
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_LOGS_EXPORTER": "none",
    "SAMESPAN_TRACE_DIR": "out",
    # Other packages' instrumentors would only slow the start.
    "OTEL_PYTHON_DISABLED_INSTRUMENTATIONS": "*",
}
both_ways = pytest.mark.parametrize("zero_code", [False, True], ids=["record", "variables"])


@pytest.fixture
def run(tmp_path):
    def run(body, zero_code=False, status=0):
        (tmp_path / "app.py").write_text(PRELUDE + ("" if zero_code else RECORD) + textwrap.dedent(body))
        launcher = [Path(sysconfig.get_path("scripts"), "opentelemetry-instrument")] if zero_code else []
        done = subprocess.run(
            [*launcher, sys.executable, "app.py"],
            cwd=tmp_path,
            env={**os.environ, **(ZERO_CODE if zero_code else {})},
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


@both_ways
@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("raise KeyError", 1), ("os._exit(3)", 3)])
def test_the_last_span_is_written_at_exit(run, tmp_path, zero_code, ending, status):
    errors = run(f"emit('last'); {ending}", zero_code, status)
    assert names_by_file(tmp_path / "out") == [["last"]]
    assert "KeyError" in errors if status == 1 else errors == ""


@both_ways
def test_each_fork_has_its_own_file_and_none_of_the_parents_spans(run, tmp_path, zero_code):
    body = """
        emit("written")
        trace.get_tracer_provider().force_flush()
        emit("queued")
        for name, leave in [("hard", os._exit), ("soft", sys.exit)]:
            if os.fork() == 0:
                emit(name)
                leave(0)
            os.wait()
    """
    run(body, zero_code)
    assert names_by_file(tmp_path / "out") == [["hard"], ["soft"], ["written", "queued"]]


@both_ways
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_children_and_killed_pool_workers(run, tmp_path, zero_code, method):
    body = f"""
        if __name__ == "__main__":
            context = multiprocessing.get_context({method!r})
            with trace.get_tracer("program").start_as_current_span("parent"):
                child = context.Process(target=emit, args=["child"])
                child.start()
                child.join()
                with context.Pool(1) as pool:
                    pool.map(emit, ["task 1", "task 2"])
            print(os.environ.get("PYTHONPATH"), file=sys.stderr)
    """
    python_path = run(body, zero_code)
    if zero_code and method != "fork" and "auto_instrumentation" not in python_path:
        pytest.skip("this version of opentelemetry-instrument does not reach new interpreters")
    assert names_by_file(tmp_path / "out") == [["child"], ["parent"], ["task 1", "task 2"]]


def test_record_under_the_variables_doubles_nothing(run, tmp_path):
    assert run(f"emit('before')\n{RECORD}emit('after')", zero_code=True) == ""
    assert names_in(tmp_path / "out") == ["after", "before"]


def test_a_failed_run_that_is_still_open_at_a_hard_exit_is_written(run, tmp_path):
    body = """
        record("out", rate=0)
        with trace.get_tracer("program").start_as_current_span("root"):
            with trace.get_tracer("program").start_as_current_span("tool") as tool:
                tool.set_status(trace.StatusCode.ERROR)
            os._exit(0)
    """
    run(body)
    assert names_in(tmp_path / "out") == ["tool"]


def test_a_stuck_disk_holds_up_one_run_of_a_worker_and_not_its_exit(run):
    body = """
        import threading
        from samespan_core.export import exits, files
        exits._PATIENCE_SECONDS = 0.05
        files.TraceFiles.append = lambda *args: threading.Event().wait()
        multiprocessing.current_process().daemon = True
        for _ in range(20):
            emit("run")
        os._exit([thread.name for thread in threading.enumerate()].count("samespan-flush"))
    """
    assert run(body, status=1) == ""


def test_a_write_that_is_cut_short_warns_and_leaves_no_half_line(run, tmp_path):
    body = """
        import resource
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, before[1]))
        for name in ["first", "x" * 5000, "y" * 5000]:
            emit(name)
            recording.flush()
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        emit("last")
    """
    assert run(body).count("Cannot write traces") == 1
    assert names_by_file(tmp_path / "out") == [["first", "last"]]


def test_a_folder_that_cannot_be_made_does_not_stop_an_unchanged_program(run, tmp_path):
    (tmp_path / "out").touch()
    assert run("emit('a')", zero_code=True).count("Cannot write traces") == 1
