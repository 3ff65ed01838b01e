import inspect

import pytest
from opentelemetry.sdk.trace import SpanLimits

import samespan
from samespan_core.base.framework import Framework
from samespan_core.base.messages import Message
from samespan_core.config.limits import TRUNCATED, fit_attributes
from samespan_core.operations import ModelCall
from tests.support import Telemetry
from tests.support.telemetry import LoggerProvider, SimpleLogRecordProcessor

GENERAL = "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
SPAN = "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT"
LOG = "OTEL_LOGRECORD_ATTRIBUTE_VALUE_LENGTH_LIMIT"
QUESTION = "word " * 200

sdk_logs = inspect.getmodule(LoggerProvider)
needs_log_limits = pytest.mark.skipif(
    "log_record_limits" not in inspect.signature(LoggerProvider).parameters,
    reason="this SDK has no limits of the log record's own",
)


@pytest.fixture
def environment(monkeypatch):
    return lambda variables: [monkeypatch.setenv(name, str(value)) for name, value in variables.items()]


def ask(telemetry, capture):
    with telemetry.installed():
        samespan.configure(capture_content=capture)
        call = ModelCall(Framework("test"), "m")
        call.record_input([Message("user", QUESTION)])
        call.end()
    return telemetry


def assert_question(attributes, limit):
    text = attributes["gen_ai.input.messages"][0]["parts"][0]["content"]
    if limit is None:
        assert text == QUESTION
        assert TRUNCATED not in attributes
    else:
        assert limit - 100 < len(text) <= limit
        assert text.endswith("…")
        assert attributes[TRUNCATED] is True


@pytest.mark.parametrize(
    ("variables", "in_code", "limit"),
    [
        ({GENERAL: 300}, {}, 300),
        ({GENERAL: 300, SPAN: 5000}, {}, None),
        ({GENERAL: 300, SPAN: 600}, {}, 600),
        ({GENERAL: 5000, SPAN: 300}, {}, 300),
        ({LOG: 300}, {}, None),
        ({SPAN: 300}, {"max_span_attribute_length": 600}, 600),
        ({}, {"max_attribute_length": 300}, 300),
        ({GENERAL: 300}, {"max_span_attribute_length": SpanLimits.UNSET}, None),
    ],
)
def test_the_spans_limit_wins_over_the_general_one(environment, variables, in_code, limit):
    environment(variables)
    telemetry = ask(Telemetry(span_limits=SpanLimits(**in_code)), "SPAN_ONLY")
    assert_question(telemetry.attributes("chat m"), limit)


@pytest.mark.parametrize(
    ("variables", "limit"),
    [
        ({GENERAL: 300}, 300),
        ({SPAN: 300}, None),
        pytest.param({GENERAL: 300, LOG: 5000}, None, marks=needs_log_limits),
        pytest.param({GENERAL: 5000, LOG: 300}, 300, marks=needs_log_limits),
    ],
)
def test_the_log_records_limit_wins_over_the_general_one(environment, variables, limit):
    environment(variables)
    [event] = ask(Telemetry(), "EVENT_ONLY").logs
    assert_question(event.attributes, limit)


def test_a_log_records_limit_does_not_cut_the_span(environment):
    environment({GENERAL: 300, SPAN: 5000})
    telemetry = ask(Telemetry(), "SPAN_AND_EVENT")
    assert_question(telemetry.attributes("chat m"), None)
    assert_question(telemetry.logs[0].attributes, 300)


@needs_log_limits
def test_a_limit_given_to_the_logger_provider_counts():
    telemetry = Telemetry()
    limits = sdk_logs.LogRecordLimits(max_log_record_attribute_length=300)
    telemetry.logger_provider = LoggerProvider(shutdown_on_exit=False, log_record_limits=limits)
    telemetry.logger_provider.add_log_record_processor(SimpleLogRecordProcessor(telemetry._logs))
    assert_question(ask(telemetry, "EVENT_ONLY").logs[0].attributes, 300)


def test_content_that_cannot_fit_at_all_is_left_out_and_marked(environment):
    environment({SPAN: 30})
    attributes = ask(Telemetry(), "SPAN_ONLY").attributes("chat m")
    assert "gen_ai.input.messages" not in attributes
    assert attributes[TRUNCATED] is True


def test_a_stack_trace_keeps_its_end_and_a_blob_is_never_halved():
    attributes = {"exception.stacktrace": "0123456789", "parts": [{"type": "blob", "content": "QUJDRA=="}]}
    assert fit_attributes(attributes, 10) is attributes
    assert fit_attributes(attributes, 5) == {
        "exception.stacktrace": "…6789",
        "parts": [{"type": "blob"}],
        TRUNCATED: True,
    }
