"""Builds and starts whole programs that record to the folder `out`."""

import os
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

PRELUDE = """
import multiprocessing, os, signal, sys, threading, time
from opentelemetry import trace

def emit(name):
    with trace.get_tracer("program").start_as_current_span(name):
        pass
"""
RECORD = "from samespan_core.export import record\nrecording = record('out')\n"
ZERO_CODE = {
    "OTEL_TRACES_EXPORTER": "samespan_file",
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_LOGS_EXPORTER": "none",
    "SAMESPAN_TRACE_DIR": "out",
    # Other packages' instrumentors would only slow the start.
    "OTEL_PYTHON_DISABLED_INSTRUMENTATIONS": "*",
}
both_ways = pytest.mark.parametrize("zero_code", [False, True], ids=["record", "variables"])


def start(folder, body, zero_code=False, *, arguments=("app.py",), wrapper=(), variables=None, **options):
    """Write `body` to app.py, and start Python in a process group of its own."""
    (folder / "app.py").write_text(PRELUDE + ("" if zero_code else RECORD) + textwrap.dedent(body))
    launcher = [Path(sysconfig.get_path("scripts"), "opentelemetry-instrument")] if zero_code else []
    return subprocess.Popen(
        [*wrapper, *launcher, sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, **(ZERO_CODE if zero_code else {}), **(variables or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )
