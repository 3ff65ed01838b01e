"""Scores in the files of `record()`, and on their way to a backend."""

import json
import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

import samespan
from samespan_core.export import FileSpanExporter
from tests.core.export.programs import both_ways
from tests.core.export.reading import logs_in, names_in, score_names_in, spans_in
from tests.support import Telemetry

TRACE = "0af7651916cd43dd8448eb211c80319c"
SCORE = f"import samespan\ndef score(name): samespan.score(name, 1, run='{TRACE}')\n"
scored_run = samespan.agent("clerk")(lambda name="correct": samespan.score(name, 0.5, explanation="close"))


def test_a_score_is_stored_beside_its_run_and_exported_too(tmp_path, telemetry):
    with samespan.record(tmp_path):
        scored_run()
        samespan.score("tone", "polite", run=TRACE)
    (path,) = tmp_path.iterdir()
    (span,), (first, second) = spans_in(path), logs_in(tmp_path)
    assert (first.trace_id, first.span_id) == (span.trace_id, span.span_id)
    assert span.start_time_unix_nano <= first.time_unix_nano <= span.end_time_unix_nano
    assert first.event_name == "gen_ai.evaluation.result"
    assert [(pair.key, pair.value.double_value) for pair in first.attributes[1:]] == [
        ("gen_ai.evaluation.score.value", 0.5)
    ]
    assert (second.trace_id.hex(), second.span_id) == (TRACE, b"")
    assert len(telemetry.logs) == 2


def test_a_score_has_the_scrubbed_resource(tmp_path):
    resource = Resource({"service.name": "shop", "process.command_args": ["app.py", "a private prompt"]})
    with Telemetry(resource=resource).installed(), samespan.record(tmp_path):
        samespan.score("s", 1, run=TRACE)
    (text,) = [path.read_text() for path in tmp_path.iterdir()]
    (logs,) = json.loads(text)["resourceLogs"]
    assert "shop" in text and "private" not in text
    assert logs["scopeLogs"][0]["scope"]["name"] == "samespan"


def test_a_run_that_the_provider_s_sampler_leaves_out_has_no_stored_score(tmp_path):
    with Telemetry(sampler=ALWAYS_OFF).installed(), samespan.record(tmp_path):
        scored_run()
    assert not list(tmp_path.iterdir())


def test_a_file_exporter_behind_the_sdk_s_processor_gets_scores(tmp_path, telemetry):
    telemetry.tracer_provider.add_span_processor(SimpleSpanProcessor(FileSpanExporter(tmp_path)))
    scored_run()
    telemetry.tracer_provider.shutdown()
    assert (names_in(tmp_path), score_names_in(tmp_path)) == (["invoke_agent clerk"], ["correct"])


@both_ways
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs fork and signals")
@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), signal.SIGTERM); time.sleep(30)"])
def test_a_process_that_only_scores_and_its_fork(launch, tmp_path, zero_code, ending):
    body = "score('parent')\nif os.fork() == 0:\n    score('child')\n    os._exit(0)\nos.wait()\n"
    program = launch(SCORE + body + ending, zero_code, variables={"OTEL_BSP_SCHEDULE_DELAY": "60000"})
    assert "dropped" not in program.communicate()[1]
    assert program.returncode == (-signal.SIGTERM if ending else 0)
    assert score_names_in(tmp_path / "out") == ["child", "parent"]


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs signals")
def test_under_the_launcher_a_score_reaches_the_backend_even_at_sigterm(launch):
    received = []

    class Backend(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Backend) as backend:
        threading.Thread(target=backend.serve_forever, args=[0.01]).start()
        variables = {
            "OTEL_TRACES_EXPORTER": "none",
            "OTEL_LOGS_EXPORTER": "otlp",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{backend.server_port}",
            "OTEL_BLRP_SCHEDULE_DELAY": "60000",
        }
        body = SCORE + "score('thumbs')\nos.kill(os.getpid(), signal.SIGTERM)\ntime.sleep(30)"
        try:
            launch(body, True, variables=variables).communicate()
        finally:
            backend.shutdown()
    ((path, data),) = received
    assert path == "/v1/logs" and b"thumbs" in data and bytes.fromhex(TRACE) in data


def test_a_scorer_s_spans_of_other_libraries_are_not_recorded(launch, tmp_path):
    body = """
        import samespan
        samespan.evaluate([{"id": 1, "input": "own"}], {"c": emit}, {"s": lambda *_: emit("judge") or 1})
    """
    assert launch(body).communicate() == ("", "")
    assert (names_in(tmp_path / "out"), score_names_in(tmp_path / "out")) == (
        ["invoke_workflow c", "own"],
        ["s"],
    )
