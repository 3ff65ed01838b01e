"""Fixtures for all tests. `tests/support/__init__.py` shows them in use.

Every test also fails if samespan's guard swallowed an internal error, if OpenTelemetry logged a warning, or
if a span stayed open or current. A test that provokes a complaint says so: `complaints.expect("pattern")`.
After each test samespan is uninstrumented and its settings are reset.

Variables that start with `OTEL_` or `SAMESPAN_` are cleared, except those with `_TEST_` in their name.
"""

import functools
import gc
import inspect
import ssl

import pytest
from opentelemetry import trace

from tests.support import ModelServer, Telemetry, environment
from tests.support.complaints import Complaints
from tests.support.keys import make_key

environment.isolate()


@pytest.fixture
def server():
    """A scripted model server on loopback."""
    with ModelServer() as running:
        yield running
    assert not running.faults


@pytest.fixture
def telemetry():
    """In-memory providers: the global ones, and the ones given to `samespan.configure()`."""
    with Telemetry().installed() as installed:
        yield installed
        if installed.open_spans:
            gc.collect()
        assert not [span.name for span in installed.open_spans], "these spans never ended"


@pytest.fixture
def key(tmp_path_factory):
    """An age key, whose file is not under `tmp_path`."""
    return make_key(tmp_path_factory.mktemp("key") / "key.txt")


@pytest.fixture
def other_key(key):
    return make_key(key.file.with_name("other.txt"))


@pytest.fixture(autouse=True)
def no_certificates(request, monkeypatch):
    """Loading them for each client takes longer than most tests, and the servers speak plain HTTP."""
    if not request.node.get_closest_marker("tls"):
        monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *args, **kwargs: None)


@pytest.fixture(autouse=True)
def complaints():
    """What samespan and OpenTelemetry logged as wrong during the test."""
    with Complaints() as heard:
        yield heard
        environment.reset_samespan()
    if problems := heard.problems():
        pytest.fail("\n".join(problems), pytrace=False)


def pytest_runtest_logstart():
    """Keep the collector away from what is there already. With all frameworks, a pass takes a second."""
    gc.collect()
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """An async test has a context of its own, so the check for a leaked span must run inside it."""
    test = getattr(item, "obj", None)
    if inspect.iscoroutinefunction(test):

        @functools.wraps(test)
        async def checked(*args, **kwargs):
            await test(*args, **kwargs)
            _assert_no_current_span()

        item.obj = checked
    result = yield
    _assert_no_current_span()
    return result


def _assert_no_current_span():
    assert trace.get_current_span() is trace.INVALID_SPAN, "a span stayed current"
