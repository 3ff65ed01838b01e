"""Stored format version 1. Users' files look like the sample, so it is never made again."""

import json
from pathlib import Path

import samespan
from tests.core.export.reading import spans_in

SAMPLE = Path(__file__).parents[2] / "data" / "format-1.jsonl"


def layout(path, span_name):
    """The fields of one span, and of the line around it, with the type of each."""
    line = json.loads(path.read_text(encoding="utf-8").splitlines()[0])
    (resource,) = line["resourceSpans"]
    (scope,) = resource["scopeSpans"]
    (span,) = [span for span in scope["spans"] if span["name"] == span_name]
    return [{key: type(value) for key, value in part.items()} for part in (line, resource, scope, span)]


def test_the_sample_is_standard_otlp():
    spans = spans_in(SAMPLE)
    assert (len(spans), len({span.trace_id for span in spans})) == (11, 2)
    assert [span.name for span in spans if span.events] == ["execute_tool weather"]
    assert [span.name for span in spans if span.links] == ["invoke_agent writer"]


def test_a_run_recorded_today_is_laid_out_like_the_sample(tmp_path, telemetry):
    with samespan.record(tmp_path), telemetry.tracer.start_as_current_span("request"):
        samespan.workflow("briefing")(lambda: None)()
    (path,) = tmp_path.iterdir()
    assert layout(path, "invoke_workflow briefing") == layout(SAMPLE, "invoke_workflow briefing")
