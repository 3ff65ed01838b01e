"""OpenTelemetry's JavaScript exporters into the receiver."""

import os
import subprocess
from pathlib import Path

import pytest

import samespan
from tests.analysis.serving import serving

MODULES = os.environ.get("SAMESPAN_TEST_NODE_MODULES")
pytestmark = pytest.mark.skipif(not MODULES, reason="run `tox -e javascript`")


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("kind", ["http", "proto"], ids=["json", "protobuf"])
def test_a_run_and_its_score_arrive(kind, compression, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMESPAN_CACHE_DIR", str(tmp_path / "cache"))
    with serving(tmp_path / "cache", tmp_path / "traces", "--receive") as served:
        variables = served.sending | {"NODE_PATH": MODULES, "OTEL_EXPORTER_OTLP_COMPRESSION": compression}
        program = Path(__file__).with_name("send_spans.cjs")
        subprocess.run(["node", program, kind], env=os.environ | variables, check=True, timeout=60)
    traces = samespan.load(tmp_path / "traces")
    (run,) = traces.runs
    assert (run.name, run.service, run.input_tokens, run.scores) == (
        "invoke_agent 助手",
        kind,
        12,
        {"right": 1},
    )
    assert {span.error_type for span in traces.spans} == {None, "RangeError"}
