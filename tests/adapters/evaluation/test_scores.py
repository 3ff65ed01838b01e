import enum
from decimal import Decimal

import pytest
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import TracerProvider

import samespan
from tests.support.telemetry import plain

TRACE, SPAN = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
NAME, VALUE = "gen_ai.evaluation.name", "gen_ai.evaluation.score.value"
LABEL, EXPLANATION = "gen_ai.evaluation.score.label", "gen_ai.evaluation.explanation"


class Tone(enum.StrEnum):
    POLITE = "polite"


def exported(telemetry):
    (log,) = telemetry.logs
    return plain(log.attributes)


def test_a_score_judges_the_outermost_operation_and_adds_no_span(telemetry):
    look_up = samespan.tool("look_up")(lambda: samespan.score("correct", True))
    with telemetry.tracer.start_as_current_span("request"):
        samespan.workflow("flow")(samespan.agent("clerk")(lambda: look_up()))()
    (log,), flow = telemetry.logs, telemetry.span("invoke_workflow flow").context
    assert (log.trace_id, log.span_id) == (flow.trace_id, flow.span_id)
    assert (log.event_name, exported(telemetry)) == ("gen_ai.evaluation.result", {NAME: "correct", VALUE: 1})
    assert len(telemetry.spans) == 4
    assert b"gen_ai.evaluation.result" in telemetry.as_otlp()


def test_outside_any_operation_of_its_trace_it_judges_the_current_span(telemetry):
    @samespan.agent
    def starts_a_trace():
        with telemetry.tracer.start_as_current_span("job", Context()):
            samespan.score("correct", 1)

    starts_a_trace()
    assert telemetry.logs[0].span_id == telemetry.span("job").context.span_id


@pytest.mark.parametrize(
    ("value", "attribute"),
    [
        (False, {VALUE: 0.0}),
        (-3, {VALUE: -3.0}),
        (Decimal("0.5"), {VALUE: 0.5}),
        ("有帮助", {LABEL: "有帮助"}),
        (" yes\n", {LABEL: "yes"}),
        (Tone.POLITE, {LABEL: "polite"}),
        ("ask ann@example.com", {LABEL: "ask [REDACTED:email]"}),
    ],
)
def test_values(telemetry, value, attribute):
    samespan.score("s", value, run=TRACE)
    assert exported(telemetry) == {NAME: "s", **attribute}
    assert set(map(type, exported(telemetry).values())) <= {str, float}


def test_numpy_s_boolean_is_a_number(telemetry):
    samespan.score("s", pytest.importorskip("numpy").True_, run=TRACE)
    assert exported(telemetry)[VALUE] == 1


CONTEXT = trace.SpanContext(int(TRACE, 16), int(SPAN, 16), False)


@pytest.mark.parametrize(
    ("run", "span_id"),
    [
        (TRACE, "0"),
        (int(TRACE, 16), "0"),
        (f" {TRACE.upper()}\n", "0"),
        (f"{TRACE}-{SPAN}", SPAN),
        (CONTEXT, SPAN),
        (trace.NonRecordingSpan(CONTEXT), SPAN),
    ],
)
def test_a_named_run_beats_the_current_one(telemetry, run, span_id):
    samespan.agent("other")(lambda: samespan.score("s", 1, run=run))()
    assert [(log.trace_id, log.span_id) for log in telemetry.logs] == [(int(TRACE, 16), int(span_id, 16))]
    assert bytes.fromhex(TRACE) in telemetry.as_otlp()


@pytest.mark.parametrize(
    ("name", "value", "run", "warning"),
    [
        ("s", float("nan"), TRACE, "finite number, not nan"),
        pytest.param("s", 10**400, TRACE, "finite number, not inf", id="huge"),
        ("s", None, TRACE, "not NoneType"),
        ("s", ["private"], TRACE, "not list"),
        ("s", "", TRACE, "one line"),
        ("s", "private " * 9, TRACE, "one line"),
        ("s", "private\ntext", TRACE, "one line"),
        (" ", 1, TRACE, "name must be"),
        (None, 1, TRACE, "name must be"),
        ("s", 1, TRACE[:8], "whole trace id"),
        ("s", 1, "private", "whole trace id"),
        ("s", 1, "", "whole trace id"),
        ("s", 1, True, "whole trace id"),
        ("s", 1, int(SPAN, 16), "whole trace id"),
        ("s", 1, "0" * 32, "no trace id"),
        ("s", 1, trace.INVALID_SPAN, "no trace id"),
        ("s", 1, None, "no run is current"),
    ],
)
def test_bad_input_is_one_warning_that_quotes_no_value(telemetry, caplog, name, value, run, warning):
    for _ in range(2):
        samespan.score(name, value, run=run)
    (message,) = caplog.messages
    assert warning in message and "private" not in message
    assert not telemetry.logs


def test_an_explanation_is_off_by_default(telemetry):
    samespan.score("s", 1, run=TRACE, explanation="wrong city")
    assert "wrong city" not in telemetry.exported_text()


@pytest.mark.parametrize("capture", [True, "EVENT_ONLY"])
def test_an_explanation_is_redacted_and_bounded(telemetry, capture):
    samespan.configure(capture_content=capture, max_content_bytes=256)
    samespan.score("s", 1, run=TRACE, explanation="ann@example.com " + "said so " * 100)
    found = exported(telemetry)
    assert found[EXPLANATION].startswith("[REDACTED:email] said") and len(found[EXPLANATION].encode()) <= 256
    assert found["samespan.content.truncated"] is True


def test_a_failing_redactor_costs_the_text_and_not_the_number(telemetry):
    samespan.configure(capture_content=True, redactor=samespan.Redactor(function=lambda text: 1 / 0))
    samespan.score("s", 1, run=TRACE, explanation="private")
    samespan.score("tone", "private", run=TRACE)
    assert exported(telemetry) == {NAME: "s", VALUE: 1}


def test_a_program_with_only_tracing_is_told_once(caplog):
    samespan.configure(tracer_provider=TracerProvider(shutdown_on_exit=False))
    for name in "ab":
        samespan.agent("clerk")(samespan.score)(name, 1)
    (message,) = caplog.messages
    assert "no logger provider" in message


def test_with_tracing_off_it_is_silent(caplog):
    samespan.agent("clerk")(samespan.score)("s", 1)
    assert not caplog.messages
