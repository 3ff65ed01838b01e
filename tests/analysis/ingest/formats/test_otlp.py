import gzip
import json

import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from samespan_analysis.base import limits
from samespan_analysis.ingest.formats.compression import zstd
from samespan_analysis.ingest.formats.files import UnreadableFileError
from samespan_analysis.model.scores import Score
from tests.analysis.builders import T0, any_value, chat, key_values, logs_request, request, run, score
from tests.analysis.ingest.formats import samples

WHOLE = encode_spans(samples.sdk_spans())
EACH = [encode_spans([span]).SerializeToString() for span in samples.sdk_spans()]
METRICS = ParseDict(
    {"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "sixteen.letters.", "sum": {}}]}]}]},
    MetricsData(),
).SerializeToString()


def records(*requests):
    return b"".join(len(one).to_bytes(4) + one for one in requests)


def logs_protobuf(*written):
    logs = ParseDict(logs_request({**one, "traceId": "", "spanId": ""} for one in written), LogsData())
    for record, one in zip(logs.resource_logs[0].scope_logs[0].log_records, written, strict=True):
        record.trace_id, record.span_id = bytes.fromhex(one["traceId"]), bytes.fromhex(one["spanId"])
    return logs.SerializeToString()


SAVED = {
    "a request": WHOLE.SerializeToString(),
    "requests in a row": b"".join(EACH),
    "a gzipped request": gzip.compress(WHOLE.SerializeToString()),
    "records": records(*EACH),
    "records among empty ones and metrics": records(b"", METRICS, *EACH, b""),
    "zstd in each record": records(*map(zstd.compress, EACH)),
    "zstd around the records": zstd.compress(records(*EACH)),
    "JSON with zstd in each record": records(zstd.compress(json.dumps(MessageToDict(WHOLE)).encode())),
    "JSON": MessageToDict(WHOLE),
    "JSON with numbers for names": MessageToDict(WHOLE, use_integers_for_enums=True),
    "JSON in snake case": MessageToDict(WHOLE, preserving_proto_field_name=True),
}


@pytest.mark.parametrize("name", SAVED)
def test_what_the_sdk_encodes(name):
    spans, _, damage = samples.read(SAVED[name])
    root, asked, used = samples.assert_is_the_run(spans)
    assert (root.is_request, root.remote_parent, root.trace_state) == (True, True, "ot=th:0")
    assert (used.is_request, used.remote_parent, used.scope, damage) == (False, False, "samespan", [])
    assert (used.links[0].span_id, used.events[0].attributes) == (asked.span_id, {"a": "b"})


def test_both_encodings_give_the_same_values():
    values = {"list": [1, "", False], "map": {"a": {"b": 0.5}}, "zero": 0, "empty": ""}
    message = encode_spans(samples.sdk_spans()[:1])
    pairs = message.resource_spans[0].scope_spans[0].spans[0].attributes
    for key, value in values.items():
        ParseDict(any_value(value), pairs.add(key=key).value)
    pairs.add(key="bytes").value.bytes_value = b"\xff"
    pairs.add(key="unset")
    ((binary,), _, _), ((text,), _, _) = map(
        samples.read, (message.SerializeToString(), MessageToDict(message))
    )
    assert binary.attributes == text.attributes
    assert (values | {"bytes": "/w==", "unset": None}).items() <= binary.attributes.items()


def test_a_damaged_record_costs_only_itself():
    damaged = EACH[1].replace(b"openai", b"open\xff\xff"), zstd.compress(EACH[1])[:-9]
    spans, _, damage = samples.read(records(EACH[0], *damaged, *EACH[2:]) + records(EACH[1])[:-1])
    assert len(spans) == 3
    assert damage == [
        "t, record 2: skipped: not a valid OTLP protobuf request",
        "t, record 3: skipped: the compressed data is cut short",
        "t, record 6: skipped a half-written last record",
    ]


def test_a_record_is_read_once_it_is_complete(tmp_path, samespan):
    data = records(*EACH)
    for part, spans, warnings in ((data[:-5], 3, 1), (data[-5:], 4, 0)):
        with (tmp_path / "traces.pb").open("ab") as file:
            file.write(part)
        result = samespan("summary", tmp_path, "--json")
        assert (result.json["spans"], result.err.count("\n")) == (spans, warnings)


def test_a_record_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 2000)
    with pytest.raises(UnreadableFileError, match="larger than the limit"):
        samples.read(records(zstd.compress(bytes(10**6))))


def test_fields_left_at_their_defaults():
    (span,), _, damage = samples.read(request([{"traceId": samples.TRACE_ID, "spanId": "1"}]))
    assert (span.name, span.start_ns, span.timed, damage) == ("", 0, False, [])
    assert samples.read({}) == samples.read({"resourceSpans": None}) == ([], [], [])


@pytest.mark.parametrize(
    "encode", [lambda *logs: logs_request(logs), logs_protobuf], ids=["JSON", "protobuf"]
)
def test_scores_are_read_and_other_logs_passed_over(encode):
    spans = run(chat(0, 1))
    trace, span, at = spans[0]["traceId"], spans[0]["spanId"], T0 + 10**9
    passed = score(spans, "passed", 1.0) | {"timeUnixNano": "0", "observedTimeUnixNano": str(at)}
    passed["attributes"] += key_values({"gen_ai.evaluation.score.label": "pass"})
    older = score(spans, "older", 3) | {"eventName": ""}
    older["attributes"] += key_values({"event.name": "gen_ai.evaluation.result"})
    no_number = score(spans, "no number", 0.0)
    no_number["attributes"][1]["value"]["doubleValue"] = "NaN"
    logs = encode(
        score(spans, "right", 0.0, explanation="no"),
        score(spans, "tone", "calm", of=None),
        passed,
        older,
        score(spans, "the evaluator failed", None),
        score(spans, "of no trace", 1.0) | {"traceId": "", "spanId": ""},
        score(spans, "another event", 1.0) | {"eventName": "login"},
        score(spans, "a line", 1.0) | {"eventName": "", "body": {"stringValue": "hello"}},
        no_number,
    )
    assert samples.read(logs) == (
        [],
        [
            Score(trace, span, "right", at, 0.0, None, "no"),
            Score(trace, None, "tone", at, None, "calm"),
            Score(trace, span, "passed", at, 1.0, "pass"),
            Score(trace, span, "older", at, 3.0),
        ],
        [],
    )
