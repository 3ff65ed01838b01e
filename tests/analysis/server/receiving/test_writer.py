"""From a request's body to the stored lines."""

import gzip
import json
import math
import tracemalloc
import zlib

import pytest
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from samespan_analysis.base import limits
from samespan_analysis.ingest.formats.compression import zstd
from samespan_analysis.ingest.formats.documents import parse_document
from samespan_analysis.server.receiving.protocol import JSON, PROTOBUF, Export, Reply
from samespan_analysis.server.receiving.writer import store
from samespan_core.export.files import TraceFiles
from tests.analysis.builders import any_value, chat, logs_request, request, run, score
from tests.core.export.reading import logs_in, parse, spans_in, spans_of
from tests.core.export.test_stored_format import SAMPLE

PACKERS = {"": bytes, "gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress}
both_types = pytest.mark.parametrize("media_type", [PROTOBUF, JSON])


@pytest.fixture
def send(tmp_path):
    files = TraceFiles(tmp_path, 2**26)

    def send(body, media_type=JSON, signal="traces", encoding=""):
        if isinstance(body, dict):
            body = json.dumps(body).encode()
            body = body if media_type == JSON else parse(body).SerializeToString()
        return store(Export(signal, media_type, encoding, body), files)

    return send


def stored(folder):
    """By OTLP's official schema, which refuses whatever is not standard."""
    return [span for path in folder.iterdir() for span in spans_in(path)]


def one_span(**fields):
    (span,) = run(chat(0, 1))
    return {key: value for key, value in (span | fields).items() if value != ""}


@both_types
@pytest.mark.parametrize("encoding", PACKERS)
def test_a_recording_is_stored_as_it_was_sent(media_type, encoding, send, tmp_path):
    lines = SAMPLE.read_bytes().splitlines()
    for line in lines:
        body = line if media_type == JSON else parse(line).SerializeToString()
        assert send(PACKERS[encoding](body), media_type, encoding=encoding) == Reply()
    (path,) = tmp_path.iterdir()
    assert list(map(parse, path.read_bytes().splitlines())) == list(map(parse, lines))


@both_types
def test_every_kind_of_value_survives(media_type, send, tmp_path):
    values = ["", 0, False, 0.0, -(2**63), [], [1, "a", [True]], {"a": {"b": 1.5}}, 'x\u2028"intValue":5\n😀']
    odd = [{"doubleValue": "NaN"}, {"doubleValue": "-Infinity"}, {"bytesValue": "AAE="}, {}]
    attributes = [{"key": str(n), "value": value} for n, value in enumerate([*map(any_value, values), *odd])]
    link = {"traceId": "0" * 32, "spanId": "0" * 16, "traceState": "a=b", "attributes": attributes[:1]}
    sent = request([one_span(attributes=attributes, links=[link], droppedEventsCount=3)])
    assert send(sent, media_type) == Reply()
    ((found,), (expected,)) = stored(tmp_path), spans_of(parse(json.dumps(sent)))
    assert found.SerializeToString() == expected.SerializeToString()
    (line,) = next(tmp_path.iterdir()).read_text("utf-8").splitlines()
    assert '"intValue":"0"' in line and '"startTimeUnixNano":"' in line
    assert math.isnan(parse_document(line.encode()).spans[0].attributes["9"])


def test_json_as_other_languages_write_it(send, tmp_path):
    span = one_span(traceId="AB" * 16, kind="SPAN_KIND_SERVER", status={"code": "STATUS_CODE_ERROR"}, later=1)
    span |= {"startTimeUnixNano": 5, "parentSpanId": None, "flags": None, "name": "half \ud83d"}
    span["attributes"] = [
        {"key": "big", "value": {"intValue": 2**64}},
        {"key": "n", "value": {"intValue": 7}},
    ]
    span["links"] = [{"traceId": "no id", "spanId": "1" * 16}]
    assert send(request([span])) == Reply()
    (found,) = stored(tmp_path)
    assert (found.trace_id, found.kind, found.status.code, found.name) == (b"\xab" * 16, 2, 2, "half \ufffd")
    assert (found.attributes[0].value.string_value, found.attributes[1].value.int_value) == (str(2**64), 7)
    assert (found.start_time_unix_nano, len(found.links), found.dropped_links_count) == (5, 0, 1)


def test_a_large_request_becomes_short_lines(send, tmp_path):
    assert send(request([one_span(name="x" * 300_000) for _ in range(7)])) == Reply()
    (path,) = tmp_path.iterdir()
    assert [len(spans_of(parse(line))) for line in path.read_bytes().splitlines()] == [3, 3, 1]


def test_a_large_resource_is_not_stored_with_each_span(send, tmp_path):
    assert send(request([one_span() for _ in range(5)], service="x" * 1_000_000)) == Reply()
    assert len(next(tmp_path.iterdir()).read_bytes().splitlines()) == 1


def test_no_line_is_stored_that_is_too_long_to_read(send, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 50_000)
    reply = send(request([one_span(name="\1" * 10_000)]), PROTOBUF)
    assert (reply.status, list(tmp_path.iterdir())) == (413, [])


@both_types
def test_spans_and_scores_at_the_wrong_address_get_no_200(media_type, send):
    spans, scores = request([one_span()]), logs_request([score(run(chat(0, 1)), "right", 1.0)])
    wrong = [(spans, "logs"), (spans, "metrics"), (scores, "traces")]
    assert [send(body, media_type, signal).status for body, signal in wrong] == [400] * 3


@both_types
def test_of_logs_only_scores_are_stored_and_of_metrics_nothing(media_type, send, tmp_path):
    judged = score(run(chat(0, 1)), "right", 1.0) | {"body": {"stringValue": "private"}}
    other = {"timeUnixNano": "1", "body": {"stringValue": "private"}}
    assert send(logs_request([other, judged, judged | {"eventName": "other"}]), media_type, "logs") == Reply()
    metrics = MetricsData(resource_metrics=[{"scope_metrics": [{"metrics": [{"name": "private"}]}]}])
    body = metrics.SerializeToString() if media_type == PROTOBUF else b'{"resourceMetrics": [{}]}'
    assert send(body, media_type, "metrics") == Reply()
    assert [record.trace_id.hex() for record in logs_in(tmp_path)] == [judged["traceId"]]
    assert "private" not in next(tmp_path.iterdir()).read_text()


@pytest.mark.parametrize(
    ("body", "media_type"), [(b"", PROTOBUF), (b"", JSON), (b"{}", JSON), (request([]), JSON)]
)
def test_an_empty_request_succeeds(body, media_type, send, tmp_path):
    assert (send(body, media_type), list(tmp_path.iterdir())) == (Reply(), [])


def test_invalid_spans_are_counted_and_the_rest_is_stored(send, tmp_path):
    sent = parse(json.dumps(request([one_span(name=str(number)) for number in range(5)])))
    short, zero, late, orphan, _ = spans_of(sent)
    short.trace_id, zero.span_id, late.end_time_unix_nano = b"abc", bytes(8), 2**64 - 1
    orphan.parent_span_id = bytes(range(20))
    reply = send(sent.SerializeToString(), PROTOBUF)
    assert (reply.status, reply.rejected, [span.name for span in stored(tmp_path)]) == (200, 4, ["4"])


def test_in_json_too_an_invalid_span_costs_only_itself(send, tmp_path):
    invalid = [one_span(endTimeUnixNano=str(2**64 - 1)), one_span(traceId=""), 7]
    reply = send(request([*invalid, one_span(name="good")]))
    assert (reply.status, reply.rejected, [span.name for span in stored(tmp_path)]) == (200, 3, ["good"])


def nested(depth):
    value = b'{"arrayValue":{"values":[' * depth + b"]}}" * depth
    text = json.dumps(request([one_span(attributes=[{"key": "k", "value": "HERE"}])]))
    return text.encode().replace(b'"HERE"', value)


@pytest.mark.parametrize(
    ("body", "media_type", "encoding"),
    [
        *(
            (text, JSON, "")
            for text in (b"{", b"[]", b"7", b"{} {}", b'{"resourceSpans": 7}', b'{"a": "\xff"}')
        ),
        (request([one_span(traceId="x" * 32)]), JSON, ""),
        (request([one_span(startTimeUnixNano="soon")]), JSON, ""),
        pytest.param(nested(limits.MAX_NESTING + 1), JSON, "", id="too deep"),
        pytest.param(nested(50_000), JSON, "", id="far too deep"),
        (b"\xff\xff\xff", PROTOBUF, ""),
        (b'{"resourceSpans": []}', PROTOBUF, ""),
        *((b"{}", JSON, name) for name in ("gzip", "deflate", "zstd")),
        *((PACKERS[name](b"{}")[:-3], JSON, name) for name in ("gzip", "deflate", "zstd")),
    ],
    ids=lambda value: "" if isinstance(value, bytes | dict) else None,
)
def test_bad_data_is_refused_and_stores_nothing(body, media_type, encoding, send, tmp_path):
    assert (send(body, media_type, encoding=encoding).status, list(tmp_path.iterdir())) == (400, [])


@pytest.mark.parametrize("encoding", ["gzip", "deflate", "zstd"])
def test_unpacking_stops_at_the_limit(encoding, send, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REQUEST_BYTES", 2**20)
    assert send(PACKERS[encoding](b"{}".ljust(2**20)), encoding=encoding) == Reply()
    body = PACKERS[encoding](b"{}".ljust(20 * 2**20))
    tracemalloc.start()
    try:
        assert send(body, encoding=encoding).status == 413
        assert tracemalloc.get_traced_memory()[1] < 5 * 2**20
    finally:
        tracemalloc.stop()
