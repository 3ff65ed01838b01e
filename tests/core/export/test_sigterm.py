"""SIGTERM loses no ended span, and the program ends as it would have without samespan."""

import http.server
import os
import signal
import socket
import subprocess
import threading
import urllib.request

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.core.export.programs import RECORD, both_ways
from tests.core.export.reading import names_in, spans_of

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

KILLED = -signal.SIGTERM
# With this delay, only a flush can write a span.
DEFAULTS = {"OTEL_BSP_SCHEDULE_DELAY": "600000", "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
READY = "emit('last'); print('ready', flush=True)"


@pytest.fixture
def stop(launch):
    """Start a program, send SIGTERM once it prints a line, and give its status and later output."""

    def stop(body, zero_code=False, variables=None, **options):
        program = launch(body, zero_code, variables=DEFAULTS | (variables or {}), **options)
        assert program.stdout.readline(), program.stderr.read()
        program.terminate()
        output, errors = program.communicate(timeout=60)
        return program.returncode, output + errors

    return stop


@both_ways
def test_a_plain_script_dies_by_the_signal_and_runs_no_clean_up(stop, tmp_path, zero_code):
    body = f"""
        import atexit
        atexit.register(print, "atexit")
        try:
            {READY}; time.sleep(100)
        finally:
            print("finally", flush=True)
    """
    assert stop(body, zero_code) == (KILLED, "")
    assert names_in(tmp_path / "out") == ["last"]


PROGRAMS = {
    "asyncio": f"""
        import asyncio
        async def main():
            asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, print)
            {READY}; await asyncio.sleep(100)
        asyncio.run(main())
    """,
    "asyncio after its own handler": f"""
        import asyncio
        async def main():
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, print)
        asyncio.run(main())
        {READY}; time.sleep(100)
    """,
    "in a C call that never returns": """
        import sqlite3
        database = sqlite3.connect(":memory:")
        emit("last")
        threading.Timer(0.3, print, ["ready"], {"flush": True}).start()
        database.execute("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT sum(i) FROM n")
    """,
    "in a regular expression that holds the interpreter": f"""
        import re
        pattern = re.compile("(a+)+b")
        {READY}; pattern.match("a" * 100)
    """,
    "waiting for other threads at exit": f"""
        threading.Thread(target=time.sleep, args=[100]).start()
        {READY}
    """,
    "a handler that restores the default and raises again": """
        def handler(number, frame):
            emit("last")
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)
            print("still alive", flush=True)
        signal.signal(signal.SIGTERM, handler)
        print("ready", flush=True); time.sleep(100)
    """,
    "a sampled run that is still open": f"""
        record("out", rate=0.9999999999)
        with trace.get_tracer("program").start_as_current_span("open"):
            {READY}; time.sleep(100)
    """,
    "a daemon that closed every descriptor": f"""
        os.closerange(3, 256)
        {READY}; time.sleep(100)
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_wherever_the_main_thread_is(stop, tmp_path, name):
    assert stop(PROGRAMS[name]) == (KILLED, "")
    assert names_in(tmp_path / "out") == ["last"]


def run_without_recording_first(stop, before, after):
    """A program that calls `record()` itself, between `before` and `after`."""
    return stop("", arguments=["-c", f"{before}\n{RECORD}from app import *\n{after}"])


@pytest.mark.parametrize("is_set_first", [True, False], ids=["before", "after"])
@pytest.mark.parametrize("leave", ["sys.exit", "os._exit"])
def test_the_programs_handler_runs_and_chooses_the_status(stop, tmp_path, is_set_first, leave):
    handler = f"""
import os, signal, sys
def handler(number, frame):
    emit("in handler")
    os.write(1, repr(previous).encode() + b"\\n")  # The signal can arrive inside a print().
    {leave}(7)
assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
previous = signal.signal(signal.SIGTERM, handler)
"""
    before, after = (handler, "") if is_set_first else ("", handler)
    ending = run_without_recording_first(stop, before, f"{after}\n{READY}; time.sleep(100)")
    assert ending == (7, f"{signal.SIG_DFL!r}\n")
    assert names_in(tmp_path / "out") == ["in handler", "last"]


@pytest.mark.parametrize(
    "setup",
    [
        "signal.signal(signal.SIGTERM, signal.SIG_IGN)",
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])",
    ],
)
def test_a_program_that_ignores_or_blocks_it_lives_on(launch, tmp_path, setup):
    program = launch(f"time.sleep(0.1); {setup}; os.kill(os.getpid(), 15); time.sleep(0.3); emit('later')")
    assert (program.communicate(timeout=60), program.returncode) == (("", ""), 0)
    assert names_in(tmp_path / "out") == ["later"]


def test_record_on_another_thread(stop, tmp_path):
    program = f"""
import threading
from samespan_core.export import record
thread = threading.Thread(target=record, args=["out"])
thread.start(); thread.join()
from app import *
{READY}; time.sleep(100)
"""
    assert stop("", arguments=["-c", program]) == (KILLED, "")
    assert names_in(tmp_path / "out") == ["last"]


def test_a_signal_that_arrives_under_a_lock_of_the_flush(launch, tmp_path):
    body = """
        from samespan_core.export.sampling import SamplingProcessor
        record("out", rate=0.9999999999)
        emit("before")
        find_trace = SamplingProcessor._trace
        def signalled(*args):
            SamplingProcessor._trace = find_trace
            signal.raise_signal(signal.SIGTERM)
            return find_trace(*args)
        SamplingProcessor._trace = signalled
        trace.get_tracer("program").start_span("never ended")
    """
    program = launch(body, variables=DEFAULTS)
    assert (program.communicate(timeout=60), program.returncode) == (("", ""), KILLED)
    assert names_in(tmp_path / "out") == ["before"]


def test_a_second_signal_does_not_cut_the_flush_short(stop, tmp_path):
    body = f"""
        from samespan_core.export.files import TraceFiles
        append = TraceFiles.append
        def slow_append(*args):
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(0.3)
            append(*args)
        TraceFiles.append = slow_append
        {READY}; time.sleep(100)
    """
    assert stop(body) == (KILLED, "")
    assert names_in(tmp_path / "out") == ["last"]


def test_a_stalled_disk_only_delays_the_end(stop):
    body = f"""
        from samespan_core.export import exits, files
        exits.MAX_FLUSH_SECONDS = 0.2
        files.TraceFiles.append = lambda *args: threading.Event().wait()
        {READY}; time.sleep(100)
    """
    assert stop(body, variables={"OTEL_BSP_EXPORT_TIMEOUT": "0"}) == (KILLED, "")


def test_a_child_that_is_terminated_as_it_starts_dies_and_its_parent_does_not(launch):
    body = """
        import ctypes
        def fork_in_c():
            time.sleep(0.2)  # a thread that still waits for the interpreter would hang the child
            return ctypes.PyDLL(None).fork()
        for fork in [os.fork] * 20 + [fork_in_c]:
            if (child := fork()) == 0:
                while True:
                    time.sleep(0.01)
            os.kill(child, signal.SIGTERM)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGTERM
        time.sleep(0.2)
    """
    program = launch(body, arguments=["-W", "ignore::DeprecationWarning", "app.py"])
    assert (program.communicate(timeout=60), program.returncode) == (("", ""), 0)


def test_the_first_process_of_a_container_ignores_it_as_ever(launch, tmp_path):
    unshare = ["unshare", "--map-root-user", "--pid", "--fork"]
    if subprocess.run(f"{' '.join(unshare)} true", shell=True, capture_output=True).returncode:
        pytest.skip("needs unshare, and the right to make a PID namespace")
    program = launch("emit('a'); os.kill(os.getpid(), 15); print(os.getpid()); emit('b')", wrapper=unshare)
    assert (program.communicate(timeout=60), program.returncode) == (("1\n", ""), 0)
    assert names_in(tmp_path / "out") == ["a", "b"]


@pytest.fixture
def collector():
    """An OTLP endpoint, and the names of the spans that it has received."""
    names = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            names.extend(span.name for span in spans_of(ExportTraceServiceRequest.FromString(body)))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", names
        server.shutdown()


def test_the_otlp_exporter_under_the_variables(stop, collector):
    endpoint, names = collector
    variables = {"OTEL_TRACES_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}
    assert stop(f"{READY}; time.sleep(100)", True, variables) == (KILLED, "")
    assert names == ["last"]


EXIT_IN_HANDLER = "signal.signal(signal.SIGTERM, lambda *_: os._exit(7))"
HARD_EXITS = {
    "in the handler": f"{EXIT_IN_HANDLER}; {READY}; time.sleep(100)",
    "later, in the loop": f"""
        import asyncio
        async def main():
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, os._exit, 7)
            {READY}; await asyncio.sleep(100)
        asyncio.run(main())
    """,
    "after a child that must not wait for the backend": f"""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        {EXIT_IN_HANDLER}
        if os.fork() == 0:
            emit("child"); os._exit(0)
        os.wait()
        {READY}; time.sleep(100)
    """,
}


@pytest.mark.parametrize("name", HARD_EXITS)
def test_the_otlp_exporter_when_the_program_answers_with_os_exit(stop, collector, name):
    endpoint, names = collector
    variables = {"OTEL_TRACES_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}
    assert stop(HARD_EXITS[name], True, variables) == (7, "")
    assert names == ["last"]


def test_a_provider_of_the_programs_own_with_sampling(stop, collector):
    endpoint, names = collector
    program = f"""
import samespan, time
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
provider = TracerProvider()
batches = BatchSpanProcessor(OTLPSpanExporter("{endpoint}/v1/traces"))
provider.add_span_processor(samespan.SamplingProcessor(batches, rate=0.9999999999))
samespan.instrument(tracer_provider=provider)
with provider.get_tracer("program").start_as_current_span("open"):
    provider.get_tracer("program").start_span("last").end()
    print("ready", flush=True); time.sleep(100)
"""
    assert stop("", arguments=["-c", program]) == (KILLED, "")
    assert names == ["last"]


def test_a_backend_that_never_answers_costs_the_folder_nothing(stop, tmp_path):
    body = f"from samespan_core.export import exits; exits.MAX_FLUSH_SECONDS = 2\n{READY}; time.sleep(100)"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        variables = {
            "OTEL_TRACES_EXPORTER": "otlp,samespan_file",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
        }
        assert stop(body, True, variables) == (KILLED, "")
    assert names_in(tmp_path / "out") == ["last"]


WEB_APP = """
def handle(path):
    emit(path)
    return str(os.getpid()).encode()

def wsgi(environ, start_response):
    start_response("200 OK", [])
    return [handle(environ["PATH_INFO"])]

async def asgi(scope, receive, send):
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": handle(scope["path"])})
"""
GUNICORN = "gunicorn --bind fd://{fd} --workers 2 --no-control-socket"
SERVERS = {
    "uvicorn": ("uvicorn --fd {fd} app:asgi", 1, KILLED),
    "uvicorn workers": ("uvicorn --fd {fd} --workers 2 --timeout-worker-healthcheck 60 app:asgi", 2, 0),
    "gunicorn": (f"{GUNICORN} app:wsgi", 2, 0),
    "gunicorn preloaded uvicorn": (f"{GUNICORN} --preload -k uvicorn.workers.UvicornWorker app:asgi", 2, 0),
}


@both_ways
@pytest.mark.parametrize("name", SERVERS)
def test_web_servers(launch, tmp_path, name, zero_code):
    command, workers, status = SERVERS[name]
    pytest.importorskip(command.split()[0])
    paths, pids = [], set()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd, port = listener.fileno(), listener.getsockname()[1]
        arguments = ["-m", *command.format(fd=fd).split()]
        server = launch(WEB_APP, zero_code, arguments=arguments, variables=DEFAULTS, pass_fds=[fd])
    while len(pids) < workers:
        paths.append(f"/{len(paths):05}")
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{paths[-1]}", timeout=60) as response:
            pids.add(response.read())
        threading.Event().wait(0.02)
    server.terminate()
    errors = server.communicate(timeout=60)[1]
    assert server.returncode == status, errors
    assert names_in(tmp_path / "out") == paths
