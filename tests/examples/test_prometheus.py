"""The alert rules, run by promtool on series from a real scrape of the Prometheus exporter."""

import json
import shutil
import subprocess
import time
import urllib.request

import pytest
from opentelemetry.sdk.metrics import MeterProvider

import samespan
from samespan_core.base.framework import Framework
from samespan_core.operations import AgentRun, ModelCall, Tokens
from tests.examples.running import EXAMPLES

prometheus = pytest.importorskip("opentelemetry.exporter.prometheus")
prometheus_client = pytest.importorskip("prometheus_client")
pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from Prometheus")

RULES = EXAMPLES / "prometheus" / "alerts.yml"
FRAMEWORK = Framework("test")


def agent_run(seconds=1, tokens=100, error=None):
    agent = AgentRun(FRAMEWORK, "support", start_time=time.time_ns() - seconds * 10**9)
    call = ModelCall(FRAMEWORK, "m", provider="openai", parent_context=agent.context)
    call.response.tokens = Tokens(tokens, 10)
    for operation in (call, agent):
        operation.error = error
        operation.end()


def scrape_after(runs):
    provider = MeterProvider([prometheus.PrometheusMetricReader()], shutdown_on_exit=False)
    samespan.configure(meter_provider=provider)
    for run in runs:
        agent_run(**run)
    server, _ = prometheus_client.start_http_server(0, "127.0.0.1")
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/metrics") as reply:
            return [
                line.rsplit(" ", 1)
                for line in reply.read().decode().splitlines()
                if line.startswith("gen_ai")
            ]
    finally:
        server.shutdown()
        server.server_close()
        provider.shutdown()


@pytest.mark.parametrize(
    ("each_minute", "firing"),
    [
        ([{}] * 40 + [{"error": OSError()}], []),
        ([{}] * 9 + [{"error": OSError()}], ["AgentErrorRateHigh", "ModelErrorRateHigh"]),
        ([{}] * 9 + [{"seconds": 200}], ["AgentLatencyHigh"]),
        ([{"tokens": 50_000}] * 2, ["TokenBurnHigh"]),
    ],
)
def test_each_alert_fires_for_its_own_trouble_alone(tmp_path, each_minute, firing):
    series = [
        {"series": name, "values": f"0+{float(value):f}x20"} for name, value in scrape_after(each_minute)
    ]
    check = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "20m",
        "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing],
    }
    tests = [{"interval": "1m", "input_series": series, "promql_expr_test": [check]}]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    result = subprocess.run(
        ["promtool", "test", "rules", tmp_path / "test.yml"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
