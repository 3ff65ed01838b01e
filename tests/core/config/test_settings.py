import pytest
from opentelemetry.sdk.trace import SpanLimits

import samespan
from samespan_core.config import settings
from tests.support import Telemetry

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT"
OLDER_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@samespan.tool
def echo(text):
    return text


@pytest.mark.parametrize("variable", [CAPTURE, OLDER_CAPTURE])
@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("true", "SPAN_ONLY"),
        ("FALSE", "NO_CONTENT"),
        (" span_and_event\r", "SPAN_AND_EVENT"),
        ("", "NO_CONTENT"),
    ],
)
def test_capture_from_the_environment(monkeypatch, variable, text, meaning):
    monkeypatch.setenv(variable, text)
    assert settings.current().capture_content == meaning


def test_a_bad_variable_leaves_capture_off_even_if_the_older_one_says_on(monkeypatch, caplog):
    monkeypatch.setenv(CAPTURE, "yes please")
    monkeypatch.setenv(OLDER_CAPTURE, "true")
    samespan.configure()
    samespan.configure()
    assert settings.current().capture_content == "NO_CONTENT"
    [warning] = caplog.messages
    assert CAPTURE in warning and "SPAN_AND_EVENT" in warning and "stays off" in warning


@pytest.mark.parametrize(
    ("variable", "allowed"),
    [
        ("SAMESPAN_CONTENT_FORMAT", "json, structured"),
        ("SAMESPAN_MAX_CONTENT_BYTES", "256 or more"),
        ("SAMESPAN_MAX_BLOB_BYTES", "0 or more"),
        ("SAMESPAN_REDACT", "email, phone"),
        ("SAMESPAN_STEP_SPANS", "true, false"),
    ],
)
def test_a_bad_variable_is_named_with_its_allowed_values(monkeypatch, caplog, variable, allowed):
    monkeypatch.setenv(variable, "-1")
    assert settings.current().max_content_bytes == 65536
    assert settings.current().redactor.redact("ann@example.com") == "[REDACTED:email]"
    assert variable in caplog.text and allowed in caplog.text


def test_variables_give_each_plain_setting(monkeypatch):
    monkeypatch.setenv("SAMESPAN_CONTENT_FORMAT", "structured")
    monkeypatch.setenv("SAMESPAN_MAX_CONTENT_BYTES", "1000")
    monkeypatch.setenv("SAMESPAN_MAX_BLOB_BYTES", "7")
    monkeypatch.setenv("SAMESPAN_REDACT", "none")
    now = settings.current()
    assert (now.content_format, now.max_content_bytes, now.max_blob_bytes) == ("structured", 1000, 7)
    assert now.redactor.redact("ann@example.com") == "ann@example.com"


def test_a_keyword_beats_its_variable_and_stays_until_none_is_given(monkeypatch):
    monkeypatch.setenv(CAPTURE, "true")
    samespan.configure(capture_content=False)
    samespan.configure(max_blob_bytes=1)
    assert settings.current().capture_content == "NO_CONTENT"
    samespan.configure(capture_content=None)
    assert settings.current().capture_content == "SPAN_ONLY"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_content_bytes", 10),
        ("max_blob_bytes", True),
        ("content_format", "xml"),
        ("tracer_provider", "x"),
    ],
)
def test_a_bad_keyword_changes_nothing(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        samespan.configure(capture_content=True, **{name: value})
    assert settings.current().capture_content == "NO_CONTENT"


@pytest.mark.parametrize("bad", [{"capture_content": "maybe"}, {"redactor": 3}])
def test_a_bad_content_keyword_switches_capture_off(bad):
    samespan.configure(capture_content=True)
    with pytest.raises(ValueError, match=next(iter(bad))):
        samespan.configure(**bad)
    assert settings.current().capture_content == "NO_CONTENT"


def test_an_unknown_keyword_lists_the_known_ones():
    with pytest.raises(TypeError, match=r"'capture'.*capture_content"):
        samespan.instrument(capture=True)


def test_a_global_provider_that_is_set_later_is_used():
    samespan.instrument()
    echo("before")
    with Telemetry().as_global() as telemetry:
        echo("after")
    [span] = telemetry.spans
    assert span.instrumentation_scope.name == "samespan"
    assert span.instrumentation_scope.schema_url.endswith("semconv-genai-dev/0.1.0-dev")
    assert telemetry.points("gen_ai.execute_tool.duration")[0].count == 1


def test_a_given_provider_beats_the_global_one(telemetry):
    own = Telemetry()
    samespan.configure(tracer_provider=own.tracer_provider)
    echo("x")
    assert (len(own.spans), len(telemetry.spans)) == (1, 0)


def test_a_new_redactor_applies_to_content_that_was_encoded_before(telemetry):
    answer = samespan.agent("a")(lambda question: None)
    samespan.configure(capture_content=True, redactor=samespan.Redactor("none"))
    answer("ann@example.com")
    telemetry.clear()
    samespan.configure(redactor=None)
    answer("ann@example.com")
    assert "[REDACTED:email]" in telemetry.exported_text()


def test_content_stays_valid_json_under_the_sdks_own_limit():
    with Telemetry(span_limits=SpanLimits(max_span_attribute_length=300)).installed() as telemetry:
        samespan.configure(capture_content=True)
        echo("word " * 1000)
    attributes = telemetry.attributes("execute_tool echo")
    assert attributes["gen_ai.tool.call.arguments"]["text"].startswith("word word")
    assert attributes["samespan.content.truncated"] is True


def test_structured_content_or_a_warning_on_an_older_sdk(telemetry, caplog):
    samespan.configure(capture_content=True, content_format="structured")
    echo("hi")
    value = telemetry.span("execute_tool echo").attributes["gen_ai.tool.call.arguments"]
    assert value == ('{"text":"hi"}' if "needs opentelemetry-sdk 1.45" in caplog.text else {"text": "hi"})
