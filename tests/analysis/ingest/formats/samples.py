"""One small run, in the shapes that other tools save."""

import base64
import io
import json

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link, SpanContext, SpanKind, Status, StatusCode, TraceState

from samespan_analysis.ingest.conventions.content import add_content
from samespan_analysis.ingest.formats.files import Position, TraceFile
from samespan_analysis.model.traces import split_into_runs
from tests.analysis.builders import T0, agent, chat, request, run, tool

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


def assert_is_the_run(found, *, service="shop"):
    """The spans must be those of `spans()`, whatever their ids."""
    (trace,) = split_into_runs(found)
    (root,) = trace.roots
    asked, used, _ = trace.children(root)
    totals = trace.run.totals
    assert (totals.model_calls, totals.tool_calls, totals.input_tokens, totals.output_tokens) == (
        2,
        1,
        130,
        27,
    )
    assert (root.agent, root.service, root.start_ns, trace.run.duration_ms) == ("helper", service, T0, 100)
    assert (used.tool, used.status, used.status_message) == ("weather", "error", "late")
    add_content(asked)
    assert asked.attributes["gen_ai.input.messages"][0]["parts"][0]["content"] == "天气 in Zürich?"
    return root, asked, used


def plain(pairs):
    """OTLP's attributes as a map."""
    values = {pair["key"]: next(iter(pair["value"].items())) for pair in pairs}
    return {key: int(value) if kind == "intValue" else value for key, (kind, value) in values.items()}


def sdk_spans():
    """The run as OpenTelemetry's SDK hands it to an exporter. A remote caller asked for it."""

    def context(span_id, **more):
        return SpanContext(
            int(TRACE_ID, 16), int(span_id, 16), trace_state=TraceState([("ot", "th:0")]), **more
        )

    return [
        ReadableSpan(
            span["name"],
            context(span["spanId"], is_remote=False),
            context(span["parentSpanId"] or "ff00", is_remote=not span["parentSpanId"]),
            Resource({"service.name": "shop"}),
            plain(span["attributes"]),
            [
                Event(one["name"], plain(one["attributes"]), int(one["timeUnixNano"]))
                for one in span["events"]
            ],
            [Link(context(link["spanId"], is_remote=False)) for link in span["links"]],
            SpanKind.INTERNAL if span["parentSpanId"] else SpanKind.SERVER,
            status=Status(StatusCode.ERROR, "late") if span["status"] else Status(),
            start_time=int(span["startTimeUnixNano"]),
            end_time=int(span["endTimeUnixNano"]),
            instrumentation_scope=InstrumentationScope("samespan"),
        )
        for span in spans()
    ]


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
