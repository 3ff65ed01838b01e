"""`serve --receive` as a process, with OpenTelemetry's Python exporter."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import httpx
import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace.export import SpanExportResult

import samespan as library
from samespan_analysis.server.listener import Listener
from tests.analysis import runs
from tests.analysis.builders import logs_request, request, score, write
from tests.analysis.serving import COMMAND, read_addresses

TOKEN = "ingest-" * 3


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("SAMESPAN_INGEST_TOKEN", TOKEN)


def post(served, signal, body):
    address, headers = f"http://127.0.0.1:{served.port}/v1/{signal}", {"Authorization": f"Bearer {TOKEN}"}
    return httpx.post(address, json=body, headers=headers, trust_env=False, timeout=60)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--keep", "30d"], "need --receive"),
        (["--receive", "other"], "exactly one folder"),
        (["--receive", "--keep", "30"], "not a length of time"),
        (["--receive", "--keep", "0d"], "a second or more"),
        (["--receive", "--encrypt-to", "age1typo"], "not an age public key"),
        (["--receive", "--encrypt-to", "PUBLIC", "--identity", "OTHER"], "opens none"),
        (["--receive", "--prices", "missing.toml"], "missing.toml"),
        (["--receive", "--host", "0.0.0.0"], "without TLS"),
        (["--receive"], "FIGURES_TOKEN and SAMESPAN_INGEST_TOKEN must differ"),
    ],
)
def test_refusals(arguments, message, samespan, tmp_path, monkeypatch, key, other_key):
    monkeypatch.setattr(Listener, "open", lambda self: pytest.fail("it went on to listen"))
    monkeypatch.setenv("SAMESPAN_FIGURES_TOKEN", TOKEN)
    given = [{"PUBLIC": key.public, "OTHER": other_key.file}.get(one, one) for one in arguments]
    result = samespan("serve", tmp_path / "traces", *given)
    assert (result.code, result.out, result.err.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert message in result.err


def test_encrypted_spans_reach_the_dashboard(serve, tmp_path, key, telemetry, cache_dir):
    library.configure(capture_content=True)
    library.workflow("briefing")(lambda text: text)(runs.SECRET)
    served = serve(tmp_path, "--receive", "--encrypt-to", key.public, "--identity", key.file)
    assert served.sending["OTEL_EXPORTER_OTLP_HEADERS"].endswith("$SAMESPAN_INGEST_TOKEN")
    address, headers = f"http://127.0.0.1:{served.port}", {"Authorization": f"Bearer {TOKEN}"}
    exporter = OTLPSpanExporter(f"{address}/v1/traces", headers=headers, compression=Compression.Gzip)
    assert [exporter.export(telemetry.spans) for _ in range(2)] == [SpanExportResult.SUCCESS] * 2
    exporter.shutdown()
    with httpx.Client(
        base_url=address, headers=served.headers("content"), trust_env=False, timeout=60
    ) as web:
        while not (found := web.get(f"/api/runs?search={runs.SECRET}").json())["total"]:
            time.sleep(0.1)
    assert found["total"] == 1
    stored = [path.read_bytes() for top in (tmp_path, cache_dir) for path in top.rglob("*") if path.is_file()]
    assert stored and not any(runs.SECRET.encode() in data or b"briefing" in data for data in stored)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "public key only"])
def test_a_200_survives_a_kill_and_a_full_disk_is_no_200(encrypted, tmp_path, samespan, key):
    import resource

    team, folder = runs.team(), tmp_path / "traces"
    with subprocess.Popen(
        [*COMMAND, "serve", folder, "--receive", "--port=0", *["--encrypt-to", key.public] * encrypted],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21)),
    ) as process:
        try:
            served = read_addresses(process)
            assert bool(served.urls) is not encrypted
            too_large = post(served, "traces", request([runs.plain(1)[0] | {"name": "x" * 2**21}]))
            assert (too_large.status_code, too_large.headers["retry-after"]) == (503, "1")
            for _ in range(2):
                assert post(served, "traces", request(team)).status_code == 200
                assert post(served, "logs", logs_request([score(team, "right", 1.0)])).status_code == 200
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    query = "SELECT (SELECT count(*) FROM spans) AS spans, (SELECT count(*) FROM scores) AS scores"
    result = samespan("sql", query, folder, "--identity", key.file, "--json")
    assert (json.loads(result.out), result.err) == ([{"spans": len(team), "scores": 1}], "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_with_no_room_for_cache_or_log_it_receives_and_stopping_asks_for_a_retry(tmp_path):
    import resource

    write(tmp_path / "old.jsonl", runs.team())
    with (
        open("/dev/full", "w") as log,
        subprocess.Popen(
            [*COMMAND, "serve", tmp_path, "--receive", "--port=0"],
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # the limit would cut those files short
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        ) as process,
    ):
        try:
            served = read_addresses(process)
            with socket.create_connection(("127.0.0.1", served.port), 60) as unfinished:
                unfinished.sendall(
                    f"POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
                    "Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{".encode()
                )
                about = f"http://127.0.0.1:{served.port}/api/about"
                shown = httpx.get(about, headers=served.headers("content"), trust_env=False, timeout=60)
                assert shown.status_code == 503
                bodies = ([], request(runs.plain(1)[:1]))
                assert [post(served, "traces", body).status_code for body in bodies] == [400, 200]
                for _ in range(2):  # the second spares it the wait
                    process.send_signal(signal.SIGINT)
                    time.sleep(0.3)
                assert unfinished.recv(12) == b"HTTP/1.1 503"
        finally:
            process.kill()
