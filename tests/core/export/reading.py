"""Reads trace files by OTLP's official protobuf schema, which refuses unknown fields and wrong types."""

import base64
import json
import re

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

_ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}


def _as_protobuf_json(fields):
    """OTLP departs from protobuf's JSON: ids are hex, enums are numbers and keys are only camel case."""
    assert not [key for key in fields if "_" in key]
    assert all(type(fields[key]) is int for key in fields.keys() & {"kind", "code"})
    for key in fields.keys() & _ID_DIGITS:
        assert re.fullmatch(f"[0-9a-f]{{{_ID_DIGITS[key]}}}", fields[key])
        fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
    return fields


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def parse(line):
    data = json.loads(line, object_hook=_as_protobuf_json, parse_constant=_refuse)
    kind = ExportLogsServiceRequest if "resourceLogs" in data else ExportTraceServiceRequest
    return json_format.ParseDict(data, kind())


def spans_of(request):
    resources = getattr(request, "resource_spans", ())
    return [span for one in resources for scope in one.scope_spans for span in scope.spans]


def spans_in(path):
    text = path.read_text(encoding="utf-8")
    assert text.endswith("\n") or not text
    return [span for line in text.splitlines() for span in spans_of(parse(line))]


def names_by_file(directory):
    return sorted([span.name for span in spans_in(path)] for path in directory.glob("*.jsonl"))


def names_in(directory):
    return sorted(name for names in names_by_file(directory) for name in names)


def logs_in(directory):
    requests = [parse(line) for path in directory.glob("*.jsonl") for line in path.read_bytes().splitlines()]
    resources = [one for request in requests for one in getattr(request, "resource_logs", ())]
    return [record for one in resources for scope in one.scope_logs for record in scope.log_records]


def score_names_in(directory):
    return sorted(record.attributes[0].value.string_value for record in logs_in(directory))
