"""The comparison runs, on its own server and on another, and its verdict can be no."""

import importlib
import json
import os
import re
import subprocess
from urllib.request import Request, urlopen

import pytest
from opentelemetry.trace import SpanKind, StatusCode

from tests.support import Call, Reply, Usage

from .running import EXAMPLES, FRAMEWORKS, recorded, require, run


def _compare(folder, *arguments, **environment):
    require(*FRAMEWORKS)
    environment |= {"XDG_CACHE_HOME": str(folder / "cache"), "COLUMNS": "150"}
    return run("compare_frameworks.py", *arguments, cwd=folder, **environment)


def _row(table, title):
    (row,) = re.findall(rf"^{title}  .*", table, re.M)
    return row.split()


def _runs_served_by(command, folder):
    """The command is typed into a shell in another folder, which has nothing of samespan on its PATH."""
    environment = os.environ | {"PATH": os.defpath, "XDG_CACHE_HOME": str(folder / "cache")}
    with subprocess.Popen(
        f"exec {command} --port 0", shell=True, cwd="/", env=environment, stdout=subprocess.PIPE, text=True
    ) as served:
        try:
            address, token = re.search(r"(http\S+)#token=(\S+)", served.stdout.readline()).groups()
            request = Request(f"{address}api/runs", headers={"Authorization": f"Bearer {token}"})
            with urlopen(request) as answer:
                return json.load(answer)["total"]
        finally:
            served.terminate()


def test_the_script_shows_a_difference_between_prompts_and_none_between_frameworks(tmp_path):
    result = _compare(tmp_path, "--report", "report.html")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    own, _, by_framework, by_prompt = result.stdout.split("\n$ samespan ")
    assert "Verdict: identical. The spans are the same on all 30 cases." in own
    assert any(line.count("execute_tool find_order !LookupError") == 3 for line in own.splitlines())
    assert "The model is a script" in own and "made-up prices" in own
    for framework in FRAMEWORKS:
        assert _row(own, f"{framework}/thorough")[1:4] == ["15", "0", "1.00"]
        assert _row(own, f"{framework}/thrifty")[1:4] == ["15", "0", "0.33"]
    assert {_row(by_framework, title)[-1] for title in ("score.correct", "Input tokens", "Cost")} == {"same"}
    assert _row(by_prompt, "score.correct")[-1] == "thorough"
    assert _row(by_prompt, "Cost")[1] == "$0.000255"
    assert "unknown" not in by_framework + by_prompt
    assert (tmp_path / "report.html").exists()
    assert _runs_served_by(result.stdout.splitlines()[-1], tmp_path) == 30 * len(FRAMEWORKS)


def test_real_model_that_calls_a_tool_only_once(tmp_path, server):
    chatter = [Reply(f"Orders are nice {n}.", usage=Usage(input=40 + n), finish="length") for n in range(12)]
    warm_up = ["Ready."] * 2 * len(FRAMEWORKS)
    server.script("tiny", *warm_up, Reply(calls=[Call("find_order", {"order_id": "A-1001"})]), *chatter)
    arguments = "--base-url", server.url, "--model", "tiny", "--traces", "elsewhere", "--tasks", "2"
    result = _compare(tmp_path, *arguments, OPENAI_API_KEY="from-the-environment")
    assert result.returncode == 0, result.stderr
    assert "Verdict: NOT identical. The spans differ on 1 of 4 cases." in result.stdout
    assert re.search(r"differs: \w+ and agent_framework have different trees", result.stdout)
    assert "script" not in result.stdout and "Comparison by prompt" in result.stdout
    assert {request.headers["authorization"] for request in server.requests} == {
        "Bearer from-the-environment"
    }
    limits = {
        (request.body.get("max_tokens"), request.body.get("max_completion_tokens"))
        for request in server.requests
    }
    assert limits == {(None, 200)}
    counted = [
        int(v["gen_ai.usage.input_tokens"]) for n, v in recorded(tmp_path / "elsewhere") if n == "chat tiny"
    ]
    assert counted == [answer.reply.usage.input for answer in server.answers[len(warm_up) :]]


def test_a_model_that_refuses_stops_it_before_anything_is_recorded(tmp_path, server):
    server.script("tiny", Reply(status=401))
    result = _compare(tmp_path, "--base-url", server.url, "--model", "tiny")
    assert result.returncode == 1 and "No framework got an answer" in result.stderr
    assert "AuthenticationError" in result.stderr and not (tmp_path / "traces").exists()


def test_a_new_file_adds_a_framework_if_it_is_installed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    comparison = importlib.import_module("comparison")
    monkeypatch.setattr(comparison, "__path__", [str(tmp_path)])
    (tmp_path / "with_new.py").write_text("import json")
    (tmp_path / "with_absent.py").write_text("import no_such_framework")
    installed, missing = comparison.frameworks()
    assert (list(installed), missing) == (["new"], {"absent": "no_such_framework"})


@pytest.fixture
def trees(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module("comparison.trees")


def _spans(telemetry, change=lambda span: None, **options):
    telemetry.clear()
    with telemetry.tracer.start_as_current_span("invoke_agent support"):
        span = telemetry.tracer.start_span(**{"name": "chat m", **options})
        change(span)
        span.end()
    return telemetry.spans


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"name": "chat other"}, "different trees"),
        ({"context": {}}, "different trees"),
        ({"kind": SpanKind.CLIENT}, "kind is 'INTERNAL' in a, 'CLIENT' in b"),
        ({"change": lambda span: span.set_status(StatusCode.OK)}, "status is 'UNSET' in a, 'OK' in b"),
        ({"change": lambda span: span.add_event("exception")}, "events is [] in a"),
        ({"attributes": {"gen_ai.usage.output_tokens": 3}}, "output_tokens is None in a, 3 in b"),
        ({"attributes": {"gen_ai.tool.definitions": '[{"name": "x"}]'}}, "tool.definitions is None in a"),
    ],
)
def test_verdict_sees(trees, telemetry, options, complaint):
    (found,) = trees.differences({"a": _spans(telemetry), "b": _spans(telemetry, **options)})
    assert complaint in found


def test_verdict_allows_only_what_must_differ(trees, telemetry):
    own = {"samespan.framework.name": "b", "session.id": "2"}
    assert not list(trees.differences({"a": _spans(telemetry), "b": _spans(telemetry, attributes=own)}))


def test_no_spans_at_all_is_not_identical(trees):
    assert list(trees.differences({"a": [], "b": []})) == ["a made no spans", "b made no spans"]
