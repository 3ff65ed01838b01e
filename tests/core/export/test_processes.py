"""Whole programs: however a process starts and ends, its spans are in a file of its own, once."""

import os

import pytest

from tests.core.export.programs import RECORD, both_ways
from tests.core.export.reading import names_by_file, names_in

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


@pytest.fixture
def run(launch):
    def run(body, zero_code=False, status=0, **variables):
        program = launch(body, zero_code, variables=variables)
        errors = program.communicate(timeout=90)[1]
        assert program.returncode == status, errors
        return errors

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


def test_a_child_that_c_code_forked_records_too(run, tmp_path):
    body = """
        import ctypes
        emit("parent")
        time.sleep(0.2)  # a thread that still waits for the interpreter would hang the child
        if ctypes.PyDLL(None).fork() == 0:
            emit("child")
            os._exit(0)
        os.wait()
    """
    run(body)
    assert names_by_file(tmp_path / "out") == [["child"], ["parent"]]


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


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_a_stalled_disk_does_not_hang_the_exit_and_the_log_counts_the_spans(run, ending):
    body = f"""
        from samespan_core.export import files
        files.TraceFiles.append = lambda *args: threading.Event().wait()
        for _ in range(20):
            emit("run")
        {ending}
    """
    assert run(body, OTEL_BSP_EXPORT_TIMEOUT="100").count("20 spans are not written") == 1


def test_a_pool_worker_writes_each_span_at_once_where_its_end_cannot_be_caught(run, tmp_path):
    body = """
        from samespan_core.export import sigterm
        sigterm.is_intercepted = lambda: False
        multiprocessing.current_process().daemon = True
        emit("task")
        os.kill(os.getpid(), signal.SIGKILL)
    """
    run(body, status=-9)
    assert names_in(tmp_path / "out") == ["task"]


@both_ways
def test_a_file_size_limit_loses_only_a_span_that_no_file_can_hold(run, tmp_path, zero_code):
    body = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
        for number in range(200):
            emit("x" * 6000 if number == 77 else f"{number:03}")
            if number < 50:
                trace.get_tracer_provider().force_flush()
    """
    errors = run(body, zero_code)
    assert errors.count("Cannot write traces") == errors.count("1 spans have been lost") == 1
    assert names_in(tmp_path / "out") == [f"{number:03}" for number in range(200) if number != 77]


def test_a_size_limit_that_shows_only_as_a_failed_write_loses_nothing(run, tmp_path):
    body = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
        resource.getrlimit = lambda _: (-1, -1)
        for number in range(30):
            emit(f"{number:02}")
            recording.flush()
    """
    assert run(body) == ""
    assert names_in(tmp_path / "out") == [f"{number:02}" for number in range(30)]


def test_a_burst_under_the_variables_outgrows_the_sdks_queue_and_loses_nothing(run, tmp_path):
    body = """
        from samespan_core.export import files
        append, has_ended = files.TraceFiles.append, threading.Event()
        files.TraceFiles.append = lambda *args: has_ended.wait() and append(*args)
        for _ in range(3000):
            emit("run")
        has_ended.set()
    """
    assert run(body, zero_code=True) == ""
    assert len(names_in(tmp_path / "out")) == 3000


@pytest.mark.parametrize(
    ("sampler", "kept"), [("", ["served"]), ("parentbased_always_on", []), ("always_off", [])]
)
def test_an_unsampled_caller_drops_a_run_only_under_a_chosen_sampler(run, tmp_path, sampler, kept):
    body = """
        from opentelemetry import context, propagate
        context.attach(propagate.extract({"traceparent": f"00-{'a' * 32}-{'b' * 16}-00"}))
        emit("served")
    """
    assert run(body, OTEL_TRACES_SAMPLER=sampler) == ""
    assert names_in(tmp_path / "out") == kept


def test_a_folder_that_cannot_be_made_does_not_stop_an_unchanged_program(run, tmp_path):
    (tmp_path / "out").touch()
    assert run("emit('a')", zero_code=True).count("Cannot write traces") == 1
