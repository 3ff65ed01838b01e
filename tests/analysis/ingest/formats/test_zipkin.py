import pytest

from samespan_analysis.ingest.formats.files import UnreadableFileError
from tests.analysis.ingest.formats import samples


def zipkin():
    return [
        {
            "traceId": span["traceId"],
            "id": span["spanId"],
            "parentId": span["parentSpanId"] or None,
            "name": span["name"],
            "timestamp": (start := int(span["startTimeUnixNano"]) // 1000),
            "duration": int(span["endTimeUnixNano"]) // 1000 - start,
            "localEndpoint": {"serviceName": "shop"},
            "tags": {key: str(value) for key, value in samples.plain(span["attributes"]).items()}
            | ({"error": "late"} if span["status"] else {}),
        }
        for span in samples.spans()
    ]


def one(**fields):
    (span,), _, _ = samples.read([zipkin()[0] | fields])
    return span


def test_a_trace_and_a_list_of_traces():
    samples.assert_is_the_run(samples.read(zipkin())[0])
    samples.assert_is_the_run(samples.read([zipkin(), []])[0])


def test_the_two_sides_of_a_call_share_an_id():
    server, child, *_ = zipkin()
    client = server | {"kind": "CLIENT", "tags": {}}
    (server, client, child), _, _ = samples.read([server | {"kind": "SERVER", "shared": True}, client, child])
    assert (child.parent_id, server.parent_id, client.parent_id) == (server.span_id, client.span_id, None)
    assert (server.is_request, server.remote_parent, client.is_request) == (True, True, False)


@pytest.mark.parametrize(
    "value", ['{"retry": {"n": 2}}', '"retry":{"n":2}', 'retry: {"n":2}', 'retry|{"n":2}|0']
)
def test_an_event_as_each_exporter_writes_it(value):
    events = one(annotations=[{"timestamp": 5, "value": value}, {"timestamp": 6, "value": "ws"}]).events
    assert [(e.name, e.time_ns, e.attributes) for e in events] == [
        ("retry", 5000, {"n": 2}),
        ("ws", 6000, {}),
    ]


def test_an_empty_error_tag_is_a_failure_and_no_duration_is_unknown():
    span = one(tags={"error": ""}, duration=None)
    assert (span.error, span.status_message, span.timed) == (True, None, False)


def test_a_span_may_have_little_but_its_ids_and_tags():
    (span,), _, _ = samples.read([{"traceId": "a" * 16, "id": "b" * 16, "tags": {"service.name": "Shop"}}])
    assert (span.span_id, span.service, span.timed) == ("b" * 16, "Shop", False)
    assert one(tags={"service.name": "Mail"}).service == "Mail"


def test_version_1_is_refused_by_name():
    with pytest.raises(UnreadableFileError, match="version 1"):
        one(binaryAnnotations=[{"key": "a", "value": "b"}])
