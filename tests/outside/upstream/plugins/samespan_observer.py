"""A pytest plugin that writes down each test's outcome, logs, warnings and open spans.

It runs inside the frameworks' suites, whose own package is named `tests`, so it imports nothing of ours.
"""

import gc
import json
import logging
import socket
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

OUTSIDE_TESTS = ""
_getaddrinfo = socket.getaddrinfo


def pytest_addoption(parser):
    parser.addoption("--observations", type=Path, help="the file to write")
    parser.addoption("--only-ids", type=Path, help="a JSON list of the tests to run")
    parser.addoption("--traced", action="store_true", help="switch samespan on")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    # Before a conftest.py imports the framework. Both runs get a provider, so only samespan differs.
    observer, provider = Observer(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(observer.spans)
    trace.set_tracer_provider(provider)
    logging.getLogger().addHandler(observer)
    socket.getaddrinfo = _resolve_only_loopback
    sys.unraisablehook = observer.note_unraisable
    early_config.pluginmanager.register(observer)
    if early_config.known_args_namespace.traced:
        import samespan

        samespan.instrument(capture_content=True)


def _resolve_only_loopback(host, *args, **kwargs):
    # A system's resolver can be reached from inside a network namespace, through a Unix socket.
    if (host.decode() if isinstance(host, bytes) else host) not in (None, "localhost", "127.0.0.1", "::1"):
        raise socket.gaierror(socket.EAI_NONAME, "these tests run offline")
    return _getaddrinfo(host, *args, **kwargs)


def _collect_garbage():
    gc.collect()
    gc.freeze()  # The next collection then looks only at newer objects.


class Spans(SpanProcessor):
    """Counts samespan's spans, and keeps the name and test of each that is open."""

    def __init__(self, observer):
        self.observer, self.count, self.open = observer, 0, {}

    def on_start(self, span, parent_context=None):
        if span.instrumentation_scope.name.startswith("samespan"):
            self.count += 1
            self.open[span.context.span_id] = self.observer.test, span.name

    def on_end(self, span):
        self.open.pop(span.context.span_id, None)


class Observer(logging.Handler):
    def __init__(self):
        super().__init__()
        self.test, self.spans = OUTSIDE_TESTS, Spans(self)
        self.seen = defaultdict(lambda: defaultdict(list))

    def emit(self, record):
        try:
            message = record.getMessage()
        except Exception as error:
            message = f"unprintable: {error!r}"
        self.seen[self.test]["logs"].append(f"{record.name} {record.levelname} {message}")

    def note_unraisable(self, unraisable):
        self.seen[self.test]["warnings"].append(f"unraisable {unraisable.exc_value!r}")

    def pytest_warning_recorded(self, warning_message, nodeid):
        line = f"{warning_message.category.__name__} {warning_message.message}"
        self.seen[nodeid]["warnings"].append(line)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.seen[report.nodeid]["outcome"].append(f"collection {report.outcome}")

    def pytest_collection_modifyitems(self, config, items):
        if config.option.only_ids:
            wanted = set(json.loads(config.option.only_ids.read_text()))
            items[:] = [item for item in items if item.nodeid in wanted]

    def pytest_collection_finish(self):
        _collect_garbage()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item):
        self.test = item.nodeid
        try:
            return (yield)
        finally:
            # What finalizers log or warn of would otherwise fall to whichever test runs next.
            _collect_garbage()
            self.test = OUTSIDE_TESTS

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call):
        report = yield
        if report.when == "call" or not report.passed:
            cause = f" {call.excinfo.typename}" if call.excinfo else ""
            self.seen[report.nodeid]["outcome"].append(f"{report.when} {report.outcome}{cause}")
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session, exitstatus):
        gc.unfreeze()
        gc.collect()
        for test, name in list(self.spans.open.values()):
            self.seen[test]["open spans"].append(name)
        if exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.TESTS_FAILED,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        ):
            found = {"spans": self.spans.count, "tests": self.seen}
            session.config.option.observations.write_text(json.dumps(found))
