import json
import re

import pytest

from samespan_analysis.ingest.formats.files import UnreadableFileError
from tests.analysis.builders import T0
from tests.analysis.ingest.formats import samples

UUID = "00f067aa-0ba9-02b7-4bf9-2f3577b34da6"
TRACE = {"id": UUID, "timestamp": "2026-05-28T20:26:40.000Z", "sessionId": "s1", "userId": None, "tags": []}


def observation(id, type, name, start, end, parent="first step", **more):
    return {
        "id": id,
        "traceId": UUID,
        "parentObservationId": parent,
        "type": type,
        "name": name,
        "startTime": f"2026-05-28T20:26:40.{start:03}Z",
        "endTime": end and f"2026-05-28T20:26:40.{end:03}Z",
        "level": "DEFAULT",
        "input": None,
        "usageDetails": {},
        "metadata": {"resourceAttributes": {"service.name": "shop"}},
    } | more


OBSERVATIONS = [
    observation("first step", "AGENT", "helper", 0, 100, parent=None),
    observation(
        "1a2b",
        "GENERATION",
        "chat",
        0,
        40,
        model="gpt-4o",
        usageDetails={"input": 30, "input_cached_tokens": 20, "output": 20, "total": 70},
        input=[{"role": "user", "content": "天气 in Zürich?"}],
    ),
    observation("call", "TOOL", "weather", 40, 60, level="ERROR", statusMessage="late"),
    observation("old", "GENERATION", "chat", 60, 100, usage={"input": 80, "output": 7, "unit": "TOKENS"}),
]


def as_text(fields):
    return fields | {key: json.dumps(fields[key]) for key in ("input", "metadata") if fields[key]}


def in_blob_storage(fields):
    row = {
        re.sub("[A-Z]", lambda c: f"_{c[0].lower()}", key): value for key, value in as_text(fields).items()
    }
    times = {key: row[key].replace("T", " ").replace("Z", "000") for key in ("start_time", "end_time")}
    parent = row["parent_observation_id"] or ""
    return (
        row
        | times
        | {"provided_model_name": row.pop("model", ""), "model": None, "parent_observation_id": parent}
    )


SAVED = {
    "the page's download": {
        "trace": TRACE | {"observations": [one | {"input": None} for one in OBSERVATIONS]},
        "observations": list(map(as_text, OBSERVATIONS)),
    },
    "the page's newer download": {
        "observations": [one | {"sessionId": "s1"} for one in OBSERVATIONS],
        "scores": [],
    },
    "the API's trace": TRACE | {"observations": OBSERVATIONS, "scores": []},
    "the API's observations": {"data": OBSERVATIONS, "meta": {"page": 1}},
    "a batch export": OBSERVATIONS,
    "blob storage": "".join(json.dumps(in_blob_storage(one)) + "\n" for one in OBSERVATIONS).encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_export_gives_the_same_run(name):
    spans, _, damage = samples.read(SAVED[name])
    root, asked, _ = samples.assert_is_the_run(spans)
    assert (root.trace_id, asked.model, asked.cache_read_tokens, damage) == (
        samples.TRACE_ID,
        "gpt-4o",
        20,
        [],
    )
    assert root.session == ("s1" if isinstance(SAVED[name], dict) and "data" not in SAVED[name] else None)


@pytest.mark.parametrize(
    "metadata",
    [
        {"attributes": {"gen_ai.provider.name": "openai"}, "scope": {"name": "pydantic-ai"}},
        {"attributes": '{"gen_ai.provider.name": "openai"}', "scope": '{"name": "pydantic-ai"}'},
        {"attributes.gen_ai.provider.name": "openai", "scope.name": "pydantic-ai"},
    ],
)
def test_what_came_over_otlp_is_in_the_metadata(metadata):
    (span,), _, _ = samples.read([OBSERVATIONS[1] | {"metadata": metadata | {"task": "t1"}}])
    assert (span.provider, span.framework) == ("openai", "pydantic_ai")
    assert span.attributes["langfuse.observation.metadata.task"] == "t1"


def test_only_an_event_needs_no_end():
    spans, _, _ = samples.read([observation(kind, kind, "x", 5, None) for kind in ("EVENT", "SPAN")])
    assert [span.timed for span in spans] == [True, False]


def test_scores():
    def scored(name, kind, value, **more):
        own = {"id": name, "name": name, "dataType": kind, "value": value, "timestamp": TRACE["timestamp"]}
        return own | {"traceId": UUID, "observationId": None} | more

    written = [
        scored("right", "BOOLEAN", 0, stringValue="False", comment="no", observationId="call"),
        scored("tone", "CATEGORICAL", 0, stringValue="calm"),
        scored("output", "CORRECTION", 0),
        scored("of a session", "NUMERIC", 1, traceId=None),
    ]
    spans, scores, _ = samples.read(SAVED["the API's trace"] | {"scores": written})
    assert [(s.trace_id, s.span_id, s.name, s.time_ns, s.value, s.label, s.explanation) for s in scores] == [
        (samples.TRACE_ID, spans[2].span_id, "right", T0, 0, None, "no"),
        (samples.TRACE_ID, None, "tone", T0, None, "calm", None),
    ]
    assert samples.read({"data": written})[1] == scores


@pytest.mark.parametrize("traces", [{"data": [TRACE | {"observations": ["call"]}]}, [TRACE]])
def test_traces_without_their_observations_are_named_as_such(traces):
    with pytest.raises(UnreadableFileError, match="export the observations") as refusal:
        samples.read(traces)
    assert refusal.value.foreign


def test_counts_that_blob_storage_has_as_text():
    counts = {"input": "30", "input_cached_tokens": "20", "output": "7", "total": "57"}
    (span,), _, _ = samples.read(in_blob_storage(OBSERVATIONS[1] | {"usageDetails": counts}))
    assert (span.input_tokens, span.cache_read_tokens, span.output_tokens) == (50, 20, 7)


@pytest.mark.parametrize(
    ("more", "counted"), [({}, "incomplete"), ({"output": "Hi"}, "succeeded"), ({"level": "ERROR"}, "failed")]
)
def test_an_observation_with_no_end_is_a_success_only_if_it_answered(more, counted, tmp_path, samespan):
    path = tmp_path / "t.json"
    path.write_text(json.dumps([OBSERVATIONS[0] | {"endTime": None} | more, *OBSERVATIONS[1:]]))
    found = samespan("summary", path, "--json").json
    assert (found["runs"], found[counted], found["agents"][0][counted], found["latency"]) == (1, 1, 1, None)


def test_diagnose_does_not_take_an_open_observation_for_the_last_to_end(tmp_path, samespan):
    path = tmp_path / "t.json"
    path.write_text(json.dumps([OBSERVATIONS[0] | {"endTime": None}]))
    (problem,) = samespan("diagnose", path, "--json").json["problems"]
    assert problem["title"] == "helper has no recorded end"
    assert problem["examples"][0]["evidence"] == "No step ran to its end."
