import os
import signal
from contextlib import suppress

import pytest
from opentelemetry import trace

from tests.core.export import programs


@pytest.fixture
def emit(telemetry):
    def emit(*names, failed=False, attributes=None):
        for name in names:
            with telemetry.tracer.start_as_current_span(name, attributes=attributes) as span:
                span.set_status(trace.StatusCode.ERROR if failed else trace.StatusCode.UNSET)

    yield emit
    telemetry.tracer_provider.shutdown()


@pytest.fixture
def launch(tmp_path):
    """`programs.start` in the test's folder. What is still running at the end is killed."""
    started = []

    def launch(*args, **options):
        started.append(programs.start(tmp_path, *args, **options))
        return started[-1]

    yield launch
    for program in started:
        with program, suppress(ProcessLookupError):
            if not program.stdout.closed:
                os.killpg(program.pid, signal.SIGKILL)
