"""Output that cannot be written whole never comes with exit status 0."""

import os
import subprocess

import pytest

from tests.analysis.full_disk import with_room
from tests.analysis.serving import COMMAND


@pytest.mark.parametrize(
    ("unbuffered", "arguments"),
    [
        ("1", ["summary", "--json"]),
        ("", ["sql", "SELECT 1", "--json"]),
        ("1", ["show", "last"]),
        ("", ["check", "--min-runs", "99"]),
    ],
)
def test_a_full_disk_is_one_line_and_status_2(unbuffered, arguments, traces, samespan, tmp_path, monkeypatch):
    samespan("summary", traces)
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    with (tmp_path / "out").open("wb") as out:
        done = with_room(5, *arguments, traces, stdout=out)
    assert (done.returncode, done.stderr) == (2, "samespan: the output is cut short: File too large\n")


def test_the_status_is_2_when_the_message_does_not_fit_either(traces, samespan, tmp_path, monkeypatch):
    samespan("summary", traces)
    monkeypatch.setenv("PYTHONUNBUFFERED", "")
    with (tmp_path / "out").open("wb") as out:
        assert with_room(5, "summary", traces, stdout=out, stderr=out).returncode == 2


def test_a_report_that_does_not_fit_leaves_the_old_one(traces, samespan, tmp_path):
    report = tmp_path / "out" / "r.html"
    samespan("report", traces, "-o", report)
    before = report.read_bytes()
    done = with_room(len(before) // 2, "report", traces, "-o", report)
    assert (done.returncode, done.stderr) == (2, f"samespan: cannot write {report}: File too large\n")
    assert (list(report.parent.iterdir()), report.read_bytes()) == ([report], before)


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_reader_that_has_gone_ends_the_command_quietly(form, traces):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run([*COMMAND, "summary", traces, *form], stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")
