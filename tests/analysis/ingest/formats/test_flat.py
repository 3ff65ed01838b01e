import io
import json

import pytest
from opentelemetry.sdk.trace.export import ConsoleSpanExporter

from samespan_analysis.ingest.formats.files import UnreadableFileError
from tests.analysis.builders import T0
from tests.analysis.ingest.formats import samples


def printed():
    out = io.StringIO()
    ConsoleSpanExporter(out=out).export(samples.sdk_spans())
    return out.getvalue().encode()


def test_the_console_exporter():
    spans, _, damage = samples.read(printed())
    root, asked, used = samples.assert_is_the_run(spans)
    assert (root.is_request, root.trace_state, used.is_request, damage) == (True, "ot=th:0", False, [])
    assert (used.links[0].span_id, used.events[0].attributes) == (asked.span_id, {"a": "b"})


def test_a_span_printed_right_after_a_streamed_answer_is_kept():
    spans, _, damage = samples.read(b"Well, well, well, " + printed().replace(b"}\n{", b"}\nIt is 4 C.{", 1))
    samples.assert_is_the_run(spans)
    second = printed().split(b"}\n{")[0].count(b"\n") + 2
    assert [message.split(":")[0] for message in damage] == ["t, line 1", f"t, line {second}"]


def test_the_console_exporter_among_its_other_signals_and_a_print():
    log = {"body": None, "severity_number": 9, "timestamp": "2026-05-28T20:26:40.000000Z", "span_id": "0x01"}
    attributes = {"gen_ai.evaluation.name": "right", "gen_ai.evaluation.score.value": 1, "x": float("nan")}
    others = [
        {"resource_metrics": [{"scope_metrics": []}]},
        log | {"trace_id": "0x" + "0" * 32},
        log | {"trace_id": "0x02", "event_name": "gen_ai.evaluation.result", "attributes": attributes},
    ]
    text = "".join(json.dumps(one, indent=4) + "\n" for one in others).encode()
    spans, (score,), (damage,) = samples.read(b"Sunny.\n" + printed() + text)
    samples.assert_is_the_run(spans)
    assert (score.name, score.value, score.time_ns, damage[:10]) == ("right", 1, T0, "t, line 1:")


def numbers(span):
    """As any-agent saves it."""
    return {
        "context": {"trace_id": int(span["traceId"], 16), "span_id": int(span["spanId"], 16)},
        "parent": {"span_id": int(span["parentSpanId"] or "0", 16) or None},
        "start_time": int(span["startTimeUnixNano"]),
        "end_time": int(span["endTimeUnixNano"]),
        "status": {"status_code": "error", "description": "late"}
        if span["status"]
        else {"status_code": "ok"},
        "resource": {"attributes": {"service.name": "shop"}},
    }


def javascript(span):
    return {
        **{key: span[key] for key in ("traceId", "spanId", "status")},
        "parentSpanContext": {"spanId": span["parentSpanId"]},
        "startTime": divmod(int(span["startTimeUnixNano"]), 10**9),
        "endTime": divmod(int(span["endTimeUnixNano"]), 10**9),
        "resource": {"service.name": "shop"},
    }


def table_row(span):
    start = int(span["startTimeUnixNano"])
    return {
        "trace_id": "request-7",
        "span_id": f"step-{span['spanId']}",
        "parent_span_id": span["parentSpanId"] and f"step-{span['parentSpanId']}",
        "start_time": start // 10**6,
        "duration_ms": str((int(span["endTimeUnixNano"]) - start) / 1e6),
        "status": "ERROR" if span["status"] else "OK",
        "status_message": span["status"].get("message"),
        "service_name": "shop",
        "attributes": json.dumps(samples.plain(span["attributes"])),
    }


def listed(shape):
    return [
        {"name": s["name"], "attributes": samples.plain(s["attributes"])} | shape(s) for s in samples.spans()
    ]


@pytest.mark.parametrize("shape", [numbers, javascript, table_row])
def test_lists_of_spans(shape):
    spans = listed(shape)
    for saved in (spans, {"spans": spans, "final_output": 1}, "\n".join(map(json.dumps, spans)).encode()):
        samples.assert_is_the_run(samples.read(saved)[0])


@pytest.mark.parametrize(
    "time",
    [T0, T0 // 10**3, T0 / 10**6, T0 // 10**9, str(T0), "2026-05-28 20:26:40", "2026-05-28T22:26:40.0+02:00"],
)
def test_a_time_in_any_unit(time):
    (span,), _, _ = samples.read(listed(table_row)[0] | {"start_time": time})
    assert span.start_ns == T0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"start_time": "05/06/2026"}, "neither ISO 8601 nor a number"),
        ({"start_time": 1e300}, "out of range"),
        ({"span_id": 1.5e18}, "an id is missing, or"),
        ({"attributes": ["a"]}, "not an object"),
    ],
)
def test_what_cannot_be_understood_is_refused(change, cause):
    with pytest.raises(UnreadableFileError, match=rf"{cause}.* \(item 2\)"):
        samples.read([listed(table_row)[0], listed(table_row)[1] | change])


def test_a_programs_log_with_ids_is_not_taken_for_spans():
    with pytest.raises(UnreadableFileError) as refusal:
        samples.read({"name": "app", "trace_id": "1", "span_id": "2", "timestamp": 1, "message": "hello"})
    assert refusal.value.foreign


def test_the_console_exporter_of_go():
    def pairs(values):
        return [{"Key": key, "Value": {"Type": "STRING", "Value": value}} for key, value in values.items()]

    def context(span_id):
        return {"TraceID": samples.TRACE_ID, "SpanID": span_id or "0" * 16, "TraceState": "", "Remote": False}

    def time(text):
        return f"2026-05-28T22:26:40.{int(text) - T0:09}+02:00"

    spans = [
        {
            "Name": span["name"],
            "SpanContext": context(span["spanId"]),
            "Parent": context(span["parentSpanId"]),
            "SpanKind": 1 if span["parentSpanId"] else 2,
            "StartTime": time(span["startTimeUnixNano"]),
            "EndTime": time(span["endTimeUnixNano"]),
            "Attributes": pairs(samples.plain(span["attributes"])),
            "Events": [{"Name": e["name"], "Attributes": pairs({"a": "b"})} for e in span["events"]] or None,
            "Links": None,
            "Status": {"Code": "Error" if span["status"] else "Unset", "Description": "late"},
            "ChildSpanCount": 0,
            "Resource": pairs({"service.name": "shop"}),
        }
        for span in samples.spans()
    ]
    text = "".join(json.dumps(span, indent="\t") + "\n" for span in spans)
    root, _, used = samples.assert_is_the_run(samples.read(text.encode())[0])
    assert (root.is_request, root.parent_id, used.events[0].attributes) == (True, None, {"a": "b"})


@pytest.mark.parametrize(
    ("more", "status"),
    [({"end_time": None}, "incomplete"), ({"end_time": None, "status": "OK"}, "ok"), ({}, "ok")],
)
def test_a_span_that_was_saved_while_open_is_incomplete(more, status):
    (span,), _, _ = samples.read({"trace_id": "a", "span_id": "b", "start_time": T0} | more)
    assert (span.status, span.timed) == (status, False)
