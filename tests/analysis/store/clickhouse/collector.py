"""Puts OTLP requests into an embedded ClickHouse, the way the Collector's exporter does."""

import json

_TEXTS = "Map(LowCardinality(String), String)"
_COLUMNS = {
    "Timestamp": "DateTime64(9)",
    **dict.fromkeys(("TraceId", "SpanId", "ParentSpanId", "ScopeName", "StatusMessage"), "String"),
    **dict.fromkeys(("SpanName", "ServiceName", "StatusCode"), "LowCardinality(String)"),
    "ResourceAttributes": _TEXTS,
    "SpanAttributes": _TEXTS,
    "Duration": "UInt64",
    "Events": f"Nested(Timestamp DateTime64(9), Name LowCardinality(String), Attributes {_TEXTS})",
    "Links": f"Nested(TraceId String, SpanId String, TraceState String, Attributes {_TEXTS})",
}


def create_table(client, name="otel_traces"):
    columns = ", ".join(f"{column} {kind}" for column, kind in _COLUMNS.items())
    client.command(f"DROP TABLE IF EXISTS {name}")
    client.command(
        f"CREATE TABLE {name} ({columns}) ENGINE = MergeTree PARTITION BY toDate(Timestamp)"
        " ORDER BY (ServiceName, SpanName, toDateTime(Timestamp))"
    )


def export(client, requests, table="otel_traces"):
    rows = [
        _row(span, _texts(batch["resource"]), group["scope"]["name"])
        for request in requests
        for batch in request["resourceSpans"]
        for group in batch["scopeSpans"]
        for span in group["spans"]
    ]
    client.insert(table, [list(row.values()) for row in rows], list(rows[0]))


def _row(span, resource, scope):
    start, events, links = int(span["startTimeUnixNano"]), span["events"], span["links"]
    return {
        "Timestamp": start,
        "TraceId": span["traceId"],
        "SpanId": span["spanId"],
        "ParentSpanId": span["parentSpanId"],
        "ScopeName": scope,
        "StatusMessage": span["status"].get("message", ""),
        "SpanName": span["name"],
        "ServiceName": resource.get("service.name", ""),
        "StatusCode": "Error" if span["status"].get("code") == 2 else "Unset",
        "ResourceAttributes": resource,
        "SpanAttributes": _texts(span),
        "Duration": int(span["endTimeUnixNano"]) - start,
        "Events.Timestamp": [int(event["timeUnixNano"]) for event in events],
        "Events.Name": [event["name"] for event in events],
        "Events.Attributes": [_texts(event) for event in events],
        "Links.TraceId": [link["traceId"] for link in links],
        "Links.SpanId": [link["spanId"] for link in links],
        "Links.TraceState": ["" for _ in links],
        "Links.Attributes": [{} for _ in links],
    }


def _texts(owner):
    values = {pair["key"]: _value(pair["value"]) for pair in owner["attributes"]}
    return {k: v if isinstance(v, str) else json.dumps(v, separators=(",", ":")) for k, v in values.items()}


def _value(value):
    ((kind, inner),) = value.items()
    return [_value(item) for item in inner["values"]] if kind == "arrayValue" else inner
