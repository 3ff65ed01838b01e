"""Three frameworks under opentelemetry-instrument, over OTLP, into Arize Phoenix and out of it again."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

from tests.examples.running import EXAMPLES, FRAMEWORKS
from tests.outside.servers import started

pytestmark = [
    pytest.mark.skipif("SAMESPAN_TEST_PHOENIX" not in os.environ, reason="run `tox -e phoenix`"),
    pytest.mark.timeout(600),
]
URL = "http://127.0.0.1:6006"
QUIET_PHOENIX = {
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_PORT": "6006",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ENABLE_MCP_SERVER": "false",
    "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
}
EXPORT = {
    "OTEL_EXPORTER_OTLP_ENDPOINT": URL,
    "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_LOGS_EXPORTER": "none",
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT": "SPAN_ONLY",
    "PYTHONPATH": str(EXAMPLES),
}
SAVE_FRAME = """
import sys
from phoenix.client import Client

frame = Client(base_url=sys.argv[1]).spans.get_spans_dataframe(project_identifier="default")
frame.to_json("columns.json", date_format="iso")
frame.to_json("records.json", orient="records", date_format="iso")
frame.to_json("records.jsonl", orient="records", lines=True, date_format="iso")
frame.to_parquet("frame.parquet")
"""


def ask(path, body=None):
    request = urllib.request.Request(
        URL + path, body and json.dumps(body).encode(), {"content-type": "application/json"}
    )
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["data"]


@pytest.fixture(scope="module")
def spans(tmp_path_factory):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == [], (
        "Phoenix's gRPC port listens on every interface, so it needs a network namespace of its own"
    )
    folder = tmp_path_factory.mktemp("phoenix")
    command = [os.environ["SAMESPAN_TEST_PHOENIX"], "serve"]
    with started(command, f"{URL}/healthz", folder / "log", PHOENIX_WORKING_DIR=str(folder), **QUIET_PHOENIX):
        launcher = Path(sys.executable).with_name("opentelemetry-instrument")
        program = Path(__file__).with_name("plain_agents.py")
        subprocess.run([launcher, sys.executable, program], env=os.environ | EXPORT, check=True)
        for _ in range(60):
            time.sleep(0.5)
            found = ask("/v1/projects/default/spans")
            if sum(span["span_kind"] == "AGENT" for span in found) == len(FRAMEWORKS):
                break
        yield sorted(found, key=lambda span: span["start_time"])


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_kinds_messages_session_and_tokens(spans, framework):
    own = [span for span in spans if span["attributes"]["samespan.framework.name"] == framework]
    assert [span["span_kind"] for span in own][:4] == ["AGENT", "LLM", "TOOL", "LLM"]
    agent, first_call = own[0]["attributes"], own[1]["attributes"]
    assert first_call["llm.input_messages.1.message.role"] == "user"
    assert "Where is order A-1001?" in str(
        [v for k, v in first_call.items() if k.startswith("llm.input_messages.1")]
    )
    assert (
        first_call["llm.output_messages.0.message.tool_calls.0.tool_call.function.name"]
        == own[2]["name"].split()[1]
    )
    fields = "numTraces tokenUsage { prompt completion }"
    query = f'{{ getProjectSessionById(sessionId: "with-{framework}") {{ {fields} }} }}'
    assert ask("/graphql", {"query": query})["getProjectSessionById"] == {
        "numTraces": 1,
        "tokenUsage": {
            "prompt": agent["samespan.total.input_tokens"],
            "completion": agent["samespan.total.output_tokens"],
        },
    }


def test_the_command_reads_every_export(spans, tmp_path):
    python = Path(os.environ["SAMESPAN_TEST_PHOENIX"]).with_name("python")
    subprocess.run([python, "-c", SAVE_FRAME, URL], cwd=tmp_path, check=True)
    (tmp_path / "spans.json").write_text(json.dumps(spans))
    (tmp_path / "otlp.json").write_text(json.dumps(ask("/v1/projects/default/spans/otlpv1")))
    agents = [span["attributes"] for span in spans if span["span_kind"] == "AGENT"]
    expected = {
        "spans": len(spans),
        "runs": len(FRAMEWORKS),
        "tool_calls": sum(span["span_kind"] == "TOOL" for span in spans),
        **{
            key: sum(one[f"samespan.total.{key}"] for one in agents)
            for key in ("input_tokens", "output_tokens")
        },
    }
    exports = sorted(tmp_path.iterdir())
    assert len(exports) == 6
    for path in exports:
        command = [Path(sys.executable).with_name("samespan"), "summary", path, "--json"]
        env = os.environ | {"SAMESPAN_CACHE_DIR": str(tmp_path / "cache")}
        result = subprocess.run(command, env=env, capture_output=True, check=True)
        found = json.loads(result.stdout)
        assert ({key: found[key] for key in expected}, result.stderr) == (expected, b""), path.name


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_shows_a_conversation(spans):
    from playwright.sync_api import expect, sync_playwright

    call = next(span for span in spans if span["span_kind"] == "LLM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 950})
        page.goto(f"{URL}/redirects/spans/{call['context']['span_id']}")
        expect(page.get_by_role("heading", name="Tool Call").first).to_be_visible(timeout=60_000)
        expect(page.get_by_text("Where is order A-1001?").last).to_be_attached()
        page.screenshot(path=Path(sys.prefix) / "phoenix.png")
