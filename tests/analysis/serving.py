"""The real `samespan serve`, on a free port of loopback, and how to start a browser for it."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

COMMAND = [sys.executable, "-c", "from samespan_analysis.cli import main; main()"]

QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@dataclass
class Served:
    urls: dict
    """As printed, by role."""
    port: int
    pid: int

    def headers(self, role):
        return {"Authorization": f"Bearer {self.urls[role].partition('#token=')[2]}"}


@contextmanager
def serving(cache_dir, *arguments, launcher=()):
    command = [*launcher, *COMMAND, "serve", "--port=0"]
    with subprocess.Popen(
        [*command, *map(str, arguments)],
        env={**os.environ, "SAMESPAN_CACHE_DIR": str(cache_dir)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            urls = {}
            while "#token=" in (line := process.stdout.readline()):
                urls["content" if line.startswith("With content") else "figures"] = line.split()[-1]
            assert urls, process.stderr.read()
            yield Served(urls, int(line.partition(", port ")[2].partition(".")[0]), process.pid)
        finally:
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=30)[1]
    assert "Traceback" not in errors, errors
