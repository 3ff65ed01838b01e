import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from samespan_analysis import cli
from samespan_analysis.present.terminal import progress
from tests.analysis.builders import agent, chat, run, tool, write

HOSTILE = "\x1b[2J\x9b[/x][red]\u202e\r"


@pytest.mark.parametrize(
    "command", [["summary"], ["compare"], ["sql", "SELECT name FROM spans"]], ids=lambda c: c[0]
)
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_text_from_a_trace_stays_text(command, form, tmp_path, samespan, monkeypatch):
    for name in (HOSTILE, "other"):
        steps = chat(0, 1, model=name), tool(name, 1, 2)
        write(tmp_path / "t.jsonl", run(agent(name, 0, 2, *steps), framework=name, session=name))
    (tmp_path / "\x1b[2J.jsonl").write_text("{")
    monkeypatch.setenv("FORCE_COLOR", "1")
    result = samespan(*command, tmp_path, *form)
    assert "[/x][red]" in result.out
    assert not re.search("[\x1b\x9b\u202e\r]", re.sub(r"\x1b\[[0-9;]*m", "", result.out + result.err))


def test_a_long_read_shows_a_bar_only_on_a_terminal(traces, samespan, monkeypatch):
    monkeypatch.setattr(progress, "_LONG_READ_BYTES", 1)
    assert samespan("summary", traces).err == ""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "Reading traces" in samespan("summary", traces / "t.jsonl").err


def packages_of_the_extra():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text("utf-8"))["project"]
    needed = map(Requirement, project["optional-dependencies"]["analysis"])
    return [
        one.name.replace("opentelemetry-", "opentelemetry.").replace("-", "_")
        for one in needed
        if one.marker is None or one.marker.evaluate()
    ]


@pytest.mark.parametrize("missing", packages_of_the_extra())
def test_without_the_extra_it_says_what_to_install(missing, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert "pip install 'samespan[analysis]'" in capsys.readouterr().err


def test_output_in_a_narrow_encoding(tmp_path):
    path = write(tmp_path / "t.jsonl", run(agent("天气", 0, 1)))
    command = [
        sys.executable,
        "-c",
        "from samespan_analysis.cli import main; main()",
        "compare",
        path,
        "--by",
        "agent",
    ]
    result = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (result.returncode, result.stderr) == (0, b"")
    assert b"Comparison by agent" in result.stdout
