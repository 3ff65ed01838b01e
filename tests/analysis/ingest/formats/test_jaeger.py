from tests.analysis.ingest.formats import samples


def test_follows_from_is_the_parent_where_there_is_no_other():
    trace = samples.jaeger()
    asked = trace["spans"][1]
    asked["references"] = [
        {"refType": "FOLLOWS_FROM", "traceID": "abc", "spanID": "1"},
        asked["references"][0] | {"refType": "FOLLOWS_FROM"},
    ]
    root, asked, used = samples.assert_is_the_run(samples.read(trace)[0])
    assert (asked.parent_id, [link.trace_id for link in asked.links]) == (root.span_id, ["abc".zfill(32)])
    assert (used.parent_id, [link.span_id for link in used.links]) == (root.span_id, [asked.span_id])


def test_spans_that_name_their_own_process():
    spans = [span | {"process": {"serviceName": "shop"}} for span in samples.jaeger()["spans"]]
    spans[0]["tags"] += [{"key": "span.kind", "value": "server"}, {"key": "w3c.tracestate", "value": "a=b"}]
    root, _, used = samples.assert_is_the_run(samples.read(spans)[0])
    assert (root.is_request, root.trace_state, used.is_request) == (True, "a=b", False)
