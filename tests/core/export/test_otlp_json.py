"""The lines are standard OTLP JSON."""

import logging
import math

from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits, TracerProvider

from samespan_core.export.otlp_json import encode_lines
from tests.core.export.reading import parse, spans_of

CALLER = trace.SpanContext(1, 2, True, trace.TraceFlags(1), trace.TraceState([("vendor", "x")]))


def plain_span(name="span", **fields):
    return ReadableSpan(name, CALLER, resource=Resource({}), start_time=1, end_time=2, **fields)


def round_trip(*spans):
    return [span for line, _ in encode_lines(spans, 10**6) for span in spans_of(parse(line))]


def test_a_span_with_every_field_matches_the_official_encoder(caplog):
    caplog.set_level(logging.ERROR, "opentelemetry.attributes")  # it warns of the attribute over the limit
    provider = TracerProvider(
        resource=Resource({"service.name": "shop"}, "https://example.com/resource"),
        span_limits=SpanLimits(max_span_attributes=8),
        shutdown_on_exit=False,
    )
    tracer = provider.get_tracer("samespan", "1.2", "https://example.com/scope", {"a": 1})
    parent = trace.set_span_in_context(trace.NonRecordingSpan(CALLER))
    attributes = {"lost": 1, "s": "天气", "e": "", "i": -(2**63), "z": 0, "f": 0.5, "b": False}
    spans = []
    for kind in trace.SpanKind:
        span = tracer.start_span(
            "chat",
            parent,
            kind,
            {**attributes, "list": ["a", "b"], "none": []},
            [trace.Link(trace.SpanContext(3, 4, False), {"why": "resumed"})],
        )
        span.add_event("exception", {"exception.type": "KeyError"})
        span.set_status(trace.StatusCode.ERROR, "KeyError")
        span.end()
        spans.append(span)
    ((line, _),) = encode_lines(spans, 10**6)
    ours, official = parse(line), encode_spans(spans)
    for span, reference in zip(spans_of(ours), spans_of(official), strict=True):
        # The low byte holds the W3C trace flags, which some versions of that encoder leave out.
        assert span.flags & 1
        reference.flags |= span.flags & 0xFF
        assert span.dropped_attributes_count == 1
    assert ours == official


def test_values_that_json_or_otlp_lack():
    attributes = {"nan": math.nan, "inf": -math.inf, "big": 2**64, "raw": b"\xff", "map": {"a": [None]}}
    (span,) = round_trip(plain_span(attributes=attributes))
    values = {pair.key: pair.value for pair in span.attributes}
    assert math.isnan(values["nan"].double_value)
    assert values["inf"].double_value == -math.inf
    assert values["big"].string_value == str(2**64)
    assert values["raw"].bytes_value == b"\xff"
    assert values["map"].kvlist_value.values[0].value.array_value.values[0].WhichOneof("value") is None


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters() | st.sampled_from('\ud800\udfff\u2028\x85\x1c\n\0"\\]}'), min_size=1))
def test_any_text_stays_on_its_line(text):
    span = plain_span(text, attributes={text: text}, status=trace.Status(trace.StatusCode.ERROR, text))
    ((line, _),) = encode_lines([span], 10**6)
    assert len(line.decode().splitlines()) == 1
    (read,) = spans_of(parse(line))
    expected = "".join("\ufffd" if "\ud800" <= letter <= "\udfff" else letter for letter in text)
    assert {read.name, read.status.message, read.attributes[0].value.string_value} == {expected}


def test_only_a_single_span_makes_a_line_too_long():
    resource = Resource({})
    names = [*map(str, range(50)), "x" * 2000, "last"]
    spans = [ReadableSpan(name, CALLER, resource=resource) for name in names]
    lines = [line.data for line in encode_lines(spans, 1000)]
    assert [span.name for line in lines for span in spans_of(parse(line))] == names
    assert [len(spans_of(parse(line))) for line in lines if len(line) > 1000] == [1]
    assert len(spans_of(parse(lines[0]))) > 1


def test_a_span_that_cannot_be_encoded_costs_only_itself():
    spans = round_trip(plain_span("a"), ReadableSpan("no ids"), plain_span("b"))
    assert [span.name for span in spans] == ["a", "b"]
