"""OTLP over HTTP: the body of a request, and that of its reply."""

import gzip
import io
import zlib
from collections.abc import Callable
from typing import Literal, NamedTuple

import msgspec
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from samespan_analysis.base import limits
from samespan_analysis.ingest.formats import otlp, otlp_protobuf
from samespan_analysis.ingest.formats.compression import unpacking, zstd
from samespan_analysis.ingest.formats.errors import CutShortError, FormatError
from samespan_analysis.ingest.formats.otlp_schema import Request

Signal = Literal["traces", "logs", "metrics"]

PROTOBUF, JSON = "application/x-protobuf", "application/json"
ENCODINGS = ("", "identity", "gzip", "deflate", "zstd")
# gRPC's codes, which the body of an error has.
_CODES = {400: 3, 401: 16, 403: 7, 408: 4, 413: 8, 415: 3, 503: 14}


class Export(NamedTuple):
    """A request, as it came."""

    signal: Signal
    media_type: str
    encoding: str
    body: bytes


class Reply(NamedTuple):
    status: int = 200
    message: str = ""
    rejected: int = 0
    """With status 200, the number of spans or scores that were not stored."""

    def body(self, signal: Signal, media_type: str) -> bytes:
        if media_type == JSON:
            return msgspec.json.encode(self._as_json(signal))
        # An error's `google.rpc.Status`, and a partial success of logs, have these two fields as well.
        number = self.rejected if self.status == 200 else _CODES[self.status]
        fields = ExportTracePartialSuccess(rejected_spans=number, error_message=self.message)
        if self.status != 200:
            return fields.SerializeToString()
        return ExportTraceServiceResponse(
            partial_success=fields if self.rejected else None
        ).SerializeToString()

    def _as_json(self, signal: Signal) -> dict[str, object]:
        if self.status != 200:
            return {"code": _CODES[self.status], "message": self.message}
        count = {"rejectedSpans" if signal == "traces" else "rejectedLogRecords": str(self.rejected)}
        return {"partialSuccess": count | {"errorMessage": self.message}} if self.rejected else {}


class RequestTooLargeError(FormatError):
    def __init__(self) -> None:
        super().__init__(
            f"the body is over the limit of {limits.MAX_REQUEST_BYTES // 2**20} MiB, as sent or unpacked;"
            " lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE"
        )


def decode(export: Export, reject: Callable[[str], None]) -> Request:
    """The request's own signal, and nothing of metrics. `reject` is told of each item that is left out.

    Raises `FormatError`.
    """
    body = _unpack(export.body, export.encoding)
    if export.media_type == JSON:
        request = otlp.decode_request(body, reject)
        spans = request.resource_spans or request.batches
        if export.signal == "traces" and (spans or not request.resource_logs):
            return Request(resource_spans=spans)
        # They would pass as unknown fields, and be lost with a 200.
        if spans or (request.resource_logs and export.signal != "logs"):
            raise FormatError(f"the body holds {'spans' if spans else 'logs'}, and not {export.signal}")
        return Request(resource_logs=request.resource_logs)
    try:
        if export.signal == "traces":
            return otlp_protobuf.of_traces(TracesData.FromString(body))
        if export.signal == "logs":
            return otlp_protobuf.of_logs(LogsData.FromString(body))
        MetricsData.FromString(body)
    except DecodeError:
        raise FormatError(f"not a valid OTLP protobuf request of {export.signal}") from None
    return Request()


def _unpack(body: bytes, encoding: str) -> bytes:
    """It stops at the limit, however much more the body would give."""
    most = limits.MAX_REQUEST_BYTES + 1
    with unpacking():
        if encoding == "gzip":
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(most)
        elif encoding == "zstd" and body:
            body = zstd.ZstdFile(io.BytesIO(body)).read(most)
        elif encoding == "deflate" and body:
            body = (stream := zlib.decompressobj()).decompress(body, most)
            if not stream.eof and len(body) < most:
                raise CutShortError("the compressed data is cut short")
    if len(body) == most:
        raise RequestTooLargeError
    return body
