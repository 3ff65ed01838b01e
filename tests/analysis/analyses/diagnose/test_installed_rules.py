"""Users' rules, from installed distributions that the command finds in a new process."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from samespan_analysis.analyses.diagnose.rules import installed
from tests.analysis.builders import agent, chat, run, trace_of, write
from tests.analysis.shapes import turn

MANUAL = Path(__file__).parents[4] / "docs" / "explain.md"
UNRULY = """
def crashes(spans):
    raise ValueError("boom \\x1b[2J")
def exits(spans):
    raise SystemExit(3)
def meddles(spans):
    print("chatter")
    for span in spans:
        span["attributes"].get("gen_ai.tool.call.arguments", {}).clear()
    spans.clear()
def misshapen(spans):
    return ["text"]
def strays(spans):
    yield {"span_id": "nope", "evidence": "", "suggestion": ""}
"""


def install(site, name, module, entry_points):
    (site / f"{name}-1.0.dist-info").mkdir(parents=True)
    (site / f"{name}-1.0.dist-info/METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
    )
    lines = ["[samespan.rules]", *(f"{rule} = {name}:{rule}" for rule in entry_points)]
    (site / f"{name}-1.0.dist-info/entry_points.txt").write_text("\n".join(lines))
    (site / f"{name}.py").write_text(module)


def test_the_documented_rule_works_beside_rules_that_fail(tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    install(tmp_path / "site", "shop_rules", example, ["unchecked_refund"])
    install(
        tmp_path / "site", "unruly", UNRULY, ["absent", "crashes", "exits", "meddles", "misshapen", "strays"]
    )
    refund = "refund", {"order": 7}, ""
    careless = run(turn(refund))
    path = write(tmp_path / "t.jsonl", careless, run(turn(("check_order", {}, "paid"), refund)))

    done = subprocess.run(
        [sys.executable, "-c", "from samespan_analysis.cli import main; main()", "diagnose", path, "--json"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert [(one["rule"], one["runs"]) for one in report["problems"]] == [
        ("empty_result", 2),
        ("unchecked_refund", 1),
    ]
    assert report["problems"][1]["examples"] == [
        {
            "trace_id": careless[0]["traceId"],
            "run_id": careless[0]["traceId"],
            "span_id": careless[2]["spanId"],
            "evidence": "refund({'order': 7}) came before any check_order.",
            "suggestion": "Have the refund tool look the order up itself.",
        }
    ]
    assert sorted(report["rule_errors"]) == ["absent", "crashes", "exits", "misshapen", "strays"]
    assert done.stderr.count("warning: rule ") == 5
    assert "Traceback" not in done.stderr
    assert "\x1b" not in done.stderr


def test_a_rule_that_changes_a_message_changes_no_other(monkeypatch):
    seen = []

    def edits(spans):
        parts = [span["attributes"]["gen_ai.input.messages"][0]["parts"][0] for span in spans]
        parts[0]["content"] = "Bye"
        seen.append(parts[1]["content"])

    entries = [SimpleNamespace(name="edits", load=lambda: edits)]
    monkeypatch.setattr(installed, "_entry_points", lambda: entries)
    trace = trace_of(run(agent("a", 0, 9, chat(0, 5, input="Hi"), input="Hi")))
    for _ in range(2):
        installed.InstalledRules(pytest.fail).apply(trace)
    assert seen == ["Hi", "Hi"]
