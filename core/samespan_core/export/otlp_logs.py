"""Exports the scores of a program that sends spans over OTLP and has no logger provider.

They go only where OpenTelemetry's environment variables send logs. An address or a key that was given for
spans alone is never used for them.
"""

import os
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

from opentelemetry.sdk.trace import SpanProcessor
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from samespan_core.base.logs_api import Logger
from samespan_core.config.signals import SCOPE
from samespan_core.export.providers import current_provider, processors_of
from samespan_core.export.sampling import SamplingProcessor

_PROTOCOLS = {f"opentelemetry.exporter.otlp.proto.{name}.trace_exporter": name for name in ("http", "grpc")}


class _ScoreExport(SpanProcessor):
    """A logger provider of our own. It is a span processor so that it is flushed and ended with the spans."""

    def __init__(self, resource: Any, protocol: str, batched: bool) -> None:
        exporter = _logs_module(f"opentelemetry.exporter.otlp.proto.{protocol}.{{}}log_exporter")
        export = _logs_module("opentelemetry.sdk.{}logs.export")
        processor = export.BatchLogRecordProcessor if batched else export.SimpleLogRecordProcessor
        sdk = _logs_module("opentelemetry.sdk.{}logs")
        self._logs = sdk.LoggerProvider(resource, shutdown_on_exit=False)
        self._logs.add_log_record_processor(processor(exporter.OTLPLogExporter()))
        self.logger: Logger = self._logs.get_logger(SCOPE.name, SCOPE.version, SCOPE.schema_url)

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        # A provider flushes no later processor after one that answers False, or None as some SDKs do.
        return self._logs.force_flush(timeout_millis) is not False

    def shutdown(self) -> None:
        self._logs.shutdown()


def otlp_logger() -> Logger | None:
    """None if no spans go out over OTLP, or the environment has no address for logs."""
    if (provider := current_provider()) is None:
        return None
    if provider not in _loggers and (export := _open(provider)) is not None:
        # If two threads open one at once, the first to be stored is used.
        if _loggers.setdefault(provider, export.logger) is export.logger:
            provider.add_span_processor(export)
        else:
            export.shutdown()
    return _loggers.get(provider)


def _open(provider: Any) -> _ScoreExport | None:
    for processor in processors_of(provider):
        while isinstance(processor, SamplingProcessor):
            processor = processor._inner
        spans = getattr(processor, "span_exporter", None)
        if (protocol := _PROTOCOLS.get(type(spans).__module__)) and _logs_have_address(spans):
            protocol = _variable("OTEL_EXPORTER_OTLP_LOGS_PROTOCOL").partition("/")[0] or protocol
            return _ScoreExport(provider.resource, protocol, not isinstance(processor, SimpleSpanProcessor))
    return None


def _logs_have_address(spans: object) -> bool:
    if "otlp" not in (_variable("OTEL_LOGS_EXPORTER") or "otlp").lower().replace(",", " ").split():
        return False
    if _variable("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"):
        return True
    # A platform may set the address for all signals. A program whose spans go elsewhere has declined it.
    base = _variable("OTEL_EXPORTER_OTLP_ENDPOINT").rstrip("/")
    over_http, over_grpc = f"{base}/v1/traces", base.split("://")[-1]
    return bool(base) and getattr(spans, "_endpoint", None) in (over_http, over_grpc)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _logs_module(pattern: str) -> Any:
    """Before OpenTelemetry 1.46, the names of these modules start with an underscore."""
    try:
        return import_module(pattern.format(""))
    except ImportError:
        return import_module(pattern.format("_"))


_loggers: WeakKeyDictionary[Any, Logger] = WeakKeyDictionary()
