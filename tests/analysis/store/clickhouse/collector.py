"""Puts OTLP requests into an embedded ClickHouse, the way the Collector's exporter does."""

import json

_TEXTS = "Map(LowCardinality(String), String)"
_KINDS = ("Unspecified", "Internal", "Server", "Client", "Producer", "Consumer")
_COLUMNS = {
    "Timestamp": "DateTime64(9)",
    **dict.fromkeys(
        ("TraceId", "SpanId", "ParentSpanId", "TraceState", "ScopeName", "StatusMessage"), "String"
    ),
    **dict.fromkeys(("SpanName", "SpanKind", "ServiceName", "StatusCode"), "LowCardinality(String)"),
    "ResourceAttributes": _TEXTS,
    "SpanAttributes": _TEXTS,
    "Duration": "UInt64",
    "Events": f"Nested(Timestamp DateTime64(9), Name LowCardinality(String), Attributes {_TEXTS})",
    "Links": f"Nested(TraceId String, SpanId String, TraceState String, Attributes {_TEXTS})",
}


_LOG_COLUMNS = {
    "Timestamp": "DateTime64(9)",
    **dict.fromkeys(("TraceId", "SpanId", "Body", "ScopeName"), "String"),
    "ServiceName": "LowCardinality(String)",
    "ResourceAttributes": _TEXTS,
    "LogAttributes": _TEXTS,
}


def create_table(client, name="otel_traces", *, as_json=False):
    """`as_json` is the exporter's `json: true`."""
    _create(client, name, _COLUMNS, "ServiceName, SpanName, toDateTime(Timestamp)", as_json)


def create_logs_table(client, name="otel_logs", *, as_json=False):
    """The columns that every release of the exporter has. `EventName` is not among them."""
    _create(client, name, _LOG_COLUMNS, "ServiceName, toDateTime(Timestamp)", as_json)


def _create(client, name, kinds, order, as_json):
    columns = ", ".join(f"{column} {kind}" for column, kind in kinds.items())
    client.command(f"DROP TABLE IF EXISTS {name}")
    client.command(
        f"CREATE TABLE {name} ({columns.replace(_TEXTS, 'JSON') if as_json else columns})"
        f" ENGINE = MergeTree PARTITION BY toDate(Timestamp) ORDER BY ({order})"
    )


def export(client, requests, table="otel_traces"):
    stored = _form_of(client, table)
    rows = [
        _row(span, stored(batch["resource"]), group["scope"]["name"], stored)
        for request in requests
        for batch in request["resourceSpans"]
        for group in batch["scopeSpans"]
        for span in group["spans"]
    ]
    _insert(client, table, rows)


def export_logs(client, requests, table="otel_logs"):
    stored = _form_of(client, table)
    rows = [
        {
            "Timestamp": int(record.get("timeUnixNano", 0)) or int(record.get("observedTimeUnixNano", 0)),
            "TraceId": record.get("traceId", ""),
            "SpanId": record.get("spanId", ""),
            "ResourceAttributes": stored(batch["resource"]),
            "LogAttributes": stored(record),
        }
        for request in requests
        for batch in request["resourceLogs"]
        for group in batch["scopeLogs"]
        for record in group["logRecords"]
    ]
    _insert(client, table, rows)


def _insert(client, table, rows):
    lines = "\n".join(json.dumps(row | {"Timestamp": _time(row["Timestamp"])}) for row in rows)
    client.raw_insert(table, insert_block=lines.encode(), fmt="JSONEachRow")


def _time(nanoseconds):
    return f"{nanoseconds // 10**9:010}.{nanoseconds % 10**9:09}"


def _form_of(client, table):
    """The function that gives attributes as this table stores them."""
    is_json = any(row[1] == "JSON" for row in client.query(f"DESCRIBE TABLE {table}").result_rows)
    return _values if is_json else _texts


def _row(span, resource, scope, stored):
    start, events, links = int(span["startTimeUnixNano"]), span["events"], span["links"]
    return {
        "Timestamp": start,
        "TraceId": span["traceId"],
        "SpanId": span["spanId"],
        "ParentSpanId": span["parentSpanId"],
        "TraceState": span.get("traceState", ""),
        "SpanKind": _KINDS[span.get("kind", 0)],
        "ScopeName": scope,
        "StatusMessage": span["status"].get("message", ""),
        "SpanName": span["name"],
        "ServiceName": resource.get("service.name", ""),
        "StatusCode": "Error" if span["status"].get("code") == 2 else "Unset",
        "ResourceAttributes": resource,
        "SpanAttributes": stored(span),
        "Duration": (int(span["endTimeUnixNano"]) - start) % 2**64,
        "Events.Timestamp": [_time(int(event["timeUnixNano"])) for event in events],
        "Events.Name": [event["name"] for event in events],
        "Events.Attributes": [stored(event) for event in events],
        "Links.TraceId": [link["traceId"] for link in links],
        "Links.SpanId": [link["spanId"] for link in links],
        "Links.TraceState": ["" for _ in links],
        "Links.Attributes": [stored(link) for link in links],
    }


def _values(owner):
    return {pair["key"]: _value(pair["value"]) for pair in owner.get("attributes", ())}


def _texts(owner):
    values = _values(owner)
    return {k: v if isinstance(v, str) else json.dumps(v, separators=(",", ":")) for k, v in values.items()}


def _value(value):
    ((kind, inner),) = value.items()
    if kind == "kvlistValue":
        return _values({"attributes": inner["values"]})
    if kind == "arrayValue":
        return [_value(item) for item in inner["values"]]
    return int(inner) if kind == "intValue" else inner
