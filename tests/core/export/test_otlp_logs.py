"""Scores of a program that exports spans over OTLP, and has no logger provider."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor

import samespan
from tests.core.export.reading import score_names_in

TRACE = "0af7651916cd43dd8448eb211c80319c"
KEY = {"x-key": "opens"}


class Backend(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((self.path, self.headers["x-key"], body))
        self.send_response(200)
        self.end_headers()


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OTEL_EXPORTER_", "OTEL_LOGS_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def backend():
    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def provider_with(processor):
    provider = TracerProvider(resource=Resource({"service.name": "shop"}), shutdown_on_exit=False)
    provider.add_span_processor(processor)
    samespan.configure(tracer_provider=provider)
    return provider


def score_and_end(address):
    provider = provider_with(BatchSpanProcessor(OTLPSpanExporter(address, headers=KEY)))
    samespan.score("thumbs", 1, run=TRACE)
    provider.shutdown()


@pytest.mark.parametrize(
    "processor",
    [BatchSpanProcessor, SimpleSpanProcessor, lambda to: samespan.SamplingProcessor(BatchSpanProcessor(to))],
)
def test_they_follow_the_spans_and_are_flushed_with_them(backend, processor, tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"{backend.url}/otel/")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-key=opens")
    provider = provider_with(processor(OTLPSpanExporter()))
    with samespan.record(tmp_path):
        samespan.agent("clerk")(samespan.score)("first", 1, explanation="private")
    assert provider.force_flush()
    assert sorted(one[:2] for one in backend.received) == [
        ("/otel/v1/logs", "opens"),
        ("/otel/v1/traces", "opens"),
    ]
    samespan.score("second", 1, run=TRACE)
    provider.shutdown()
    first, second = (body for path, _, body in backend.received if path.endswith("logs"))
    assert b"first" in first and b"shop" in first and b"private" not in first
    assert b"second" in second and bytes.fromhex(TRACE) in second
    assert score_names_in(tmp_path) == ["first"] and not caplog.messages


def test_another_address_for_logs_does_not_get_the_headers_for_spans(backend, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", f"{backend.url}/elsewhere")
    score_and_end(f"{backend.url}/v1/traces")
    assert [one[:2] for one in backend.received] == [("/elsewhere", None)]


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "{}/v1/traces"},
        {"OTEL_EXPORTER_OTLP_ENDPOINT": "{}/platform"},
        {"OTEL_EXPORTER_OTLP_ENDPOINT": "{}", "OTEL_LOGS_EXPORTER": "none"},
        {"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": "{}/v1/logs", "OTEL_LOGS_EXPORTER": "console"},
    ],
)
def test_none_is_sent_to_an_address_that_was_not_given_for_logs(backend, monkeypatch, caplog, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(backend.url))
    score_and_end(f"{backend.url}/v1/traces")
    assert not backend.received and "Scores are dropped" in caplog.text


def test_over_grpc(monkeypatch):
    exporters = pytest.importorskip("opentelemetry.exporter.otlp.proto.grpc.trace_exporter")
    import grpc
    from opentelemetry.proto.collector.logs.v1.logs_service_pb2_grpc import add_LogsServiceServicer_to_server

    received = []

    class Logs:
        def Export(self, request, context):
            received.append((dict(context.invocation_metadata())["x-key"], "thumbs" in str(request)))
            return logs_service_pb2.ExportLogsServiceResponse()

    with ThreadPoolExecutor(1) as pool:
        server = grpc.server(pool)
        add_LogsServiceServicer_to_server(Logs(), server)
        address = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", address)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-key=opens")
        provider = provider_with(BatchSpanProcessor(exporters.OTLPSpanExporter()))
        samespan.score("thumbs", 1, run=TRACE)
        provider.shutdown()
        server.stop(None).wait()
    assert received == [("opens", True)]
