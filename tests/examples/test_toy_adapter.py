"""The manual's adapter, installed as a package of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.examples.running import EXAMPLES, recorded

TOY = EXAMPLES / "toy_adapter"
ONE_RUN = """
from toy import Agent, Model
import samespan
with samespan.usage() as used:
    list(Agent("scout", Model(), []).stream("tides in Oslo"))
    samespan.uninstrument("toy")
    list(Agent("scout", Model(), []).stream("tides in Oslo"))
print(used.model_calls)
"""


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    pytest.importorskip("uv")
    target = tmp_path_factory.mktemp("site")
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--python", sys.executable, "--no-deps"]
    subprocess.run([*install, "--target", target, TOY / "framework", TOY / "adapter"], check=True)
    return os.environ | {"PYTHONPATH": str(target)}


def run(command, folder, environment):
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_page_shows_the_whole_adapter():
    code = (TOY / "adapter" / "samespan_toy.py").read_text()
    assert code in (EXAMPLES.parent / "docs" / "adapters.md").read_text() and code.count("\n") < 150


def test_it_gives_the_spans_of_any_other_framework(environment, tmp_path):
    printed = run([sys.executable, TOY / "app.py"], tmp_path, environment)
    assert printed.splitlines() == ["It rains.", "The tool failed.", "There is no such tool."]
    spans = [{"name": name, **attributes} for name, attributes in recorded(tmp_path / "traces")]
    assert [(span["name"], span.get("error.type")) for span in spans] == [
        step
        for tool, error in (("weather", None), ("weather", "KeyError"), ("tides", "tool_not_found"))
        for step in (
            ("invoke_agent scout", None),
            ("chat toy-1", None),
            (f"execute_tool {tool}", error),
            ("chat toy-1", None),
        )
    ]
    assert {(span["samespan.framework.version"], span["session.id"]) for span in spans} == {("1.0", "chat-1")}
    agent, _, tool, *_ = spans
    assert int(agent["samespan.total.input_tokens"]) == 3 + 5
    assert json.loads(agent["gen_ai.output.messages"])[0]["parts"] == [
        {"type": "text", "content": "It rains."}
    ]
    assert [tool[f"gen_ai.tool.{key}"] for key in ("call.id", "description", "call.result")] == [
        "call-1",
        "Give the weather in a city.",
        "It rains.",
    ]


@pytest.mark.parametrize(("disabled", "model_calls"), [("", "2\n"), ("samespan_toy", "0\n")])
def test_opentelemetry_instrument_finds_it(environment, tmp_path, disabled, model_calls):
    quiet = {f"OTEL_{signal}_EXPORTER": "none" for signal in ("TRACES", "METRICS", "LOGS")}
    quiet["OTEL_PYTHON_DISABLED_INSTRUMENTATIONS"] = disabled
    launcher = Path(sys.executable).with_name("opentelemetry-instrument")
    assert run([launcher, sys.executable, "-c", ONE_RUN], tmp_path, environment | quiet) == model_calls
