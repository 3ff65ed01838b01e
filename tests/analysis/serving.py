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
    sending: dict
    """The variables that it printed for senders."""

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
            yield read_addresses(process)
        finally:
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=30)[1]
    assert "Traceback" not in errors, errors


def read_addresses(process):
    urls, sending = {}, {}
    while not (line := process.stdout.readline()).startswith("Listening on"):
        assert line, process.stderr.read()
        if "#token=" in line:
            urls["content" if line.startswith("With content") else "figures"] = line.split()[-1]
        elif line.startswith("  export "):
            sending.update([line.split()[1].split("=", 1)])
    return Served(urls, int(line.partition(", port ")[2].partition(".")[0]), process.pid, sending)


def dashboard_app(source, tokens, hosts, *, warn, **options):
    """The same dashboard, for a test client in this process."""
    from samespan_analysis.present.log_links import LogLinks
    from samespan_analysis.server.app import add_source, build_app

    app = build_app(tokens, hosts)
    add_source(app, source, LogLinks(), warn, **options)
    return app
