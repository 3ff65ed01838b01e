"""The steps of docs/receiving.md and docs/encryption.md, as they are written there."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.analysis.serving import read_addresses
from tests.examples.running import EXAMPLES, require

httpx = pytest.importorskip("httpx")


def steps(page):
    return re.findall(r"^```sh\n((?s:.*?))^```", (EXAMPLES.parent / "docs" / page).read_text("utf-8"), re.M)


@pytest.fixture
def shell(tmp_path):
    """The options of a process in a folder that stands for the clone."""
    (tmp_path / "examples").symlink_to(EXAMPLES)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "SAMESPAN_CACHE_DIR": str(tmp_path / "cache")}
    return {
        "cwd": tmp_path,
        "env": variables,
        "text": True,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }


def test_two_unchanged_programs_appear_side_by_side(shell):
    require("langchain", "pydantic_ai")
    start, send, compare = steps("receiving.md")
    with subprocess.Popen(["bash", "-c", f"exec {start.strip()} --port 0"], **shell) as server:
        try:
            served = read_addresses(server)
            token = served.sending["OTEL_EXPORTER_OTLP_HEADERS"].partition("%20")[2]
            send = send.replace("7726", str(served.port)).replace("TOKEN", token)
            assert dict(re.findall(r"export (\w+)=(.+)", send)) == served.sending
            sent = subprocess.run(["bash", "-ec", send], **shell)
            assert (sent.returncode, sent.stdout.count("leaves tomorrow"), sent.stderr) == (0, 2, "")

            address, headers = f"http://127.0.0.1:{served.port}/api/", served.headers("content")
            with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as web:
                while [one["status"] for one in web.get("runs").json()["runs"]] != ["ok", "ok"]:
                    time.sleep(0.1)
                groups = web.get("comparison").json()["groups"]
            assert [group["name"] for group in groups] == ["langchain", "pydantic_ai"]
            assert re.search(
                r"(?s)langchain.+pydantic_ai", subprocess.run(["bash", "-ec", compare], **shell).stdout
            )
        finally:
            server.send_signal(signal.SIGINT)
            errors = server.communicate(timeout=30)[1]
    assert errors.strip() == ""


@pytest.mark.skipif(not shutil.which("age"), reason="needs the age program")
def test_an_encrypted_recording(shell):
    require("langchain")
    (script,) = steps("encryption.md")
    result = subprocess.run(["bash", "-ec", script], **shell)
    assert result.returncode == 0, result.stderr
    assert "support" in result.stdout and '{"resourceSpans"' in result.stdout
    assert {path.suffix for path in (shell["cwd"] / "traces").iterdir()} == {".age"}
