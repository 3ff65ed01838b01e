"""One small run, in the shapes that other tools save."""

import base64
import io
import json

from samespan_analysis.ingest.formats.files import Position, TraceFile
from tests.analysis.builders import agent, chat, request, run, tool

TRACE_ID = "00f067aa0ba902b74bf92f3577b34da6"
TOTALS = {
    "spans": 4,
    "traces": 1,
    "model_calls": 2,
    "tool_calls": 1,
    "input_tokens": 130,
    "output_tokens": 27,
}


def read(data):
    """The spans, scores and damage of a file's bytes, or of a value saved as JSON."""
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    file, position = TraceFile(io.BufferedReader(io.BytesIO(data)), "t"), Position()
    pieces = list(file.pieces(position))
    for place, batch in reversed(pieces):
        again = file.piece(place)
        assert ([span.span_id for span in again.spans], again.scores) == (
            [span.span_id for span in batch.spans],
            batch.scores,
        )
    found = [span for _, batch in pieces for span in batch.spans]
    return found, [score for _, batch in pieces for score in batch.scores], position.damage("t")


def spans():
    asked = chat(0, 40, tokens=(50, 20), input="天气 in Zürich?")
    used = tool(
        "weather", 40, 60, error="Timeout", message="late", events=[("exception", {"a": "b"})], links=[asked]
    )
    return run(agent("helper", 0, 100, asked, used, chat(60, 100, tokens=(80, 7))), trace_id=TRACE_ID)


def otlp():
    return request(spans())


def protobuf_json():
    """Base64 ids, and names for numbers."""
    written = spans()
    for owner in written + [link for span in written for link in span["links"]]:
        for key in owner.keys() & {"traceId", "spanId", "parentSpanId"}:
            owner[key] = base64.b64encode(bytes.fromhex(owner[key])).decode()
        if owner.get("status"):
            owner["status"]["code"] = "STATUS_CODE_ERROR"
    return request(written)


def tempo():
    (batch,) = protobuf_json()["resourceSpans"]
    group = {"instrumentationLibrary": {"name": "samespan"}, "spans": batch["scopeSpans"][0]["spans"]}
    return {"batches": [{"resource": batch["resource"], "instrumentationLibrarySpans": [group]}]}


def jaeger():
    return {"spans": [_jaeger_span(span) for span in spans()], "processes": {"p1": {"serviceName": "shop"}}}


def _jaeger_span(span):
    def tags(owner):
        return [
            {"key": pair["key"], "value": next(iter(pair["value"].values()))} for pair in owner["attributes"]
        ]

    def reference(kind, span_id):
        return {"refType": kind, "traceID": TRACE_ID.lstrip("0"), "spanID": span_id.lstrip("0")}

    start, end = (int(span[key]) // 1000 for key in ("startTimeUnixNano", "endTimeUnixNano"))
    failure = [{"key": "error", "value": True}, {"key": "otel.status_description", "value": "late"}]
    references = [reference("FOLLOWS_FROM", link["spanId"]) for link in span["links"]]
    return {
        **reference("", span["spanId"]),
        "operationName": span["name"],
        "references": references
        + ([reference("CHILD_OF", span["parentSpanId"])] if span["parentSpanId"] else []),
        "startTime": start,
        "duration": end - start,
        "tags": tags(span) + (failure if span["status"] else []),
        "logs": [
            {"timestamp": end, "fields": [{"key": "event", "value": e["name"]}, *tags(e)]}
            for e in span["events"]
        ],
        "processID": "p1",
    }
