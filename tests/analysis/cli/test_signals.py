"""The copy of standard input, when the command is stopped."""

import json
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import httpx
import pytest

from tests.analysis.builders import chat, request, run, write
from tests.analysis.serving import COMMAND

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder for temporary files, of this process and of its children."""
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@contextmanager
def reading_input(*arguments, hangup=signal.SIG_DFL):
    """The command, once it has begun to copy its input: that is more than a pipe holds."""
    with subprocess.Popen(
        [*COMMAND, *arguments, "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, hangup),
    ) as command:
        try:
            command.stdin.write(json.dumps(request(run(chat(0, 1, input="private " * 50_000)))).encode())
            command.stdin.flush()
            yield command
        finally:
            command.kill()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("arguments", [["summary"], ["serve", "--port=0"]], ids=lambda given: given[0])
def test_it_is_removed_and_the_signal_still_ends_the_command(name, arguments, temporary):
    with reading_input(*arguments) as command:
        if arguments[0] == "serve":
            command.stdin.close()
            port = int(re.search(rb":(\d+)/", command.stdout.readline())[1])
            assert httpx.get(f"http://127.0.0.1:{port}/", trust_env=False, timeout=60).status_code == 200
        assert list(temporary.rglob("stream-*"))
        command.send_signal(signal.Signals[name])
        assert (command.wait(60), command.stderr.read()) == (-signal.Signals[name], b"")
    assert list(temporary.iterdir()) == []


def test_an_ignored_hangup_stays_ignored(temporary):
    with reading_input("summary", "--json", hangup=signal.SIG_IGN) as command:
        command.send_signal(signal.SIGHUP)
        assert json.loads(command.communicate()[0])["spans"] == 1


def test_after_a_kill_the_next_command_removes_it_but_not_before(temporary, samespan, tmp_path):
    other = write(tmp_path / "t.jsonl", run(chat(0, 1)))
    with reading_input("summary"):
        samespan("summary", other)
    assert list(temporary.rglob("stream-*"))
    samespan("summary", other)
    assert list(temporary.iterdir()) == []
