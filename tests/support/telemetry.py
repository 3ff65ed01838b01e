"""In-memory SDK providers, and ways to read what they got."""

import asyncio
import contextlib
import gc
import json
import sys
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from unittest import mock

from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

try:
    from opentelemetry.logs import get_logger_provider
    from opentelemetry.sdk.logs import LoggerProvider
    from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
except ImportError:  # Before OpenTelemetry 1.46.
    from opentelemetry._logs import get_logger_provider
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor

JSON_ATTRIBUTES = frozenset(
    f"gen_ai.{name}"
    for name in (
        "input.messages",
        "output.messages",
        "system_instructions",
        "tool.definitions",
        "tool.call.arguments",
        "retrieval.documents",
        "memory.records",
    )
)
_RESOURCE = Resource({"service.name": "tests"})


@dataclass(frozen=True)
class Point:
    """One metric series. `total` is a counter's value or a histogram's sum; only a histogram has a count."""

    name: str
    unit: str
    attributes: dict
    total: float
    count: int | None = None
    bounds: tuple = ()


class Telemetry:
    """A tracer, meter and logger provider that keep everything. Keywords go to the `TracerProvider`.

    The `telemetry` fixture gives one that is installed. For another sampler or other limits:

        with Telemetry(sampler=ALWAYS_OFF).installed() as telemetry: ...

    Wherever a method takes a span, the name of exactly one finished span will do.
    """

    def __init__(self, **tracer_options):
        self._recorder, self._reader, self._logs = (
            _Recorder(),
            InMemoryMetricReader(),
            InMemoryLogRecordExporter(),
        )
        quiet = {"resource": _RESOURCE, "shutdown_on_exit": False}
        self.tracer_provider = TracerProvider(**{**quiet, **tracer_options})
        self.tracer_provider.add_span_processor(self._recorder)
        self.meter_provider = MeterProvider(metric_readers=[self._reader], **quiet)
        self.logger_provider = LoggerProvider(**quiet)
        self.logger_provider.add_log_record_processor(SimpleLogRecordProcessor(self._logs))
        self.tracer = self.tracer_provider.get_tracer("application")
        """For the spans of the program under test."""

    @property
    def providers(self):
        """Keywords for `samespan.configure()`."""
        return {
            "tracer_provider": self.tracer_provider,
            "meter_provider": self.meter_provider,
            "logger_provider": self.logger_provider,
        }

    @contextlib.contextmanager
    def as_global(self):
        """Be the global providers for a while, so that the frameworks' own spans would show up too."""
        with (
            _replace_global(trace.get_tracer_provider, "_TRACER_PROVIDER", self.tracer_provider),
            _replace_global(metrics.get_meter_provider, "_METER_PROVIDER", self.meter_provider),
            _replace_global(get_logger_provider, "_LOGGER_PROVIDER", self.logger_provider),
        ):
            yield self

    @contextlib.contextmanager
    def installed(self):
        """Be the global providers, and the ones given to `samespan.configure()`."""
        import samespan

        with self.as_global():
            samespan.configure(**self.providers)
            yield self

    @property
    def spans(self):
        """The finished spans, in the order in which they started."""
        ended = self._recorder.ended
        return [ended[key] for key in list(self._recorder.started) if key in ended]

    @property
    def open_spans(self):
        return [span for key, span in list(self._recorder.started.items()) if key not in self._recorder.ended]

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def span(self, name):
        """The only finished span of this name."""
        if not isinstance(name, str):
            return name
        found = self.named(name)
        assert len(found) == 1, f"{len(found)} spans are named {name!r} in:\n{self.tree()}"
        return found[0]

    def attributes(self, span):
        """A span's attributes as plain lists and dicts, with JSON content parsed."""
        return parsed(self.span(span).attributes)

    def attributes_at_start(self, span):
        """What a sampler could see."""
        return self._recorder.at_start[self.span(span).context.span_id]

    def children(self, span):
        parent = self.span(span).context.span_id
        return [child for child in self.spans if child.parent and child.parent.span_id == parent]

    @property
    def roots(self):
        """The finished spans whose parent is not one of them."""
        return [
            span for span in self.spans if not span.parent or span.parent.span_id not in self._recorder.ended
        ]

    def tree(self):
        """The finished spans, one `label()` a line, children indented by two. Compare with `outline()`."""

        def lines(span, depth):
            yield "  " * depth + label(span)
            for child in self.children(span):
                yield from lines(child, depth + 1)

        return "\n".join(line for root in self.roots for line in lines(root, 0))

    def points(self, name=None):
        """The metric series so far, of one instrument or of all."""
        data = self._reader.get_metrics_data()
        return [
            _point(metric, point)
            for resource in (data.resource_metrics if data else ())
            for scope in resource.scope_metrics
            for metric in scope.metrics
            if name in (None, metric.name) and not metric.name.startswith("otel.sdk.")
            for point in metric.data.data_points
        ]

    @property
    def logs(self):
        """The log records, each with `event_name`, `attributes`, `span_id` and `severity_number`."""
        return [entry.log_record for entry in self._logs.get_finished_logs()]

    def exported_text(self):
        """All text that would leave the process, to search for what must not."""
        found = [(point.name, point.attributes) for point in self.points()]
        found += [(log.event_name, log.body, plain(log.attributes)) for log in self.logs]
        for span in self.spans:
            found.append((span.name, span.status.description, plain(span.attributes)))
            found += [(event.name, plain(event.attributes)) for event in span.events]
            found += [plain(link.attributes) for link in span.links]
        return repr(found)

    def as_otlp(self):
        """The spans and log records in OTLP's protobuf encoding, which raises or warns if they do not fit."""
        from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

        try:
            from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
        except ImportError:  # Before OpenTelemetry 1.46.
            from opentelemetry.exporter.otlp.proto.common._log_encoder import encode_logs

        messages = encode_spans(self.spans), encode_logs(self._logs.get_finished_logs())
        return b"".join(message.SerializeToString() for message in messages)

    async def settled(self, seconds=2.0):
        """Wait until no span is open: a dropped generator is closed only later, by the event loop."""
        for step in range(int(seconds / 0.01)):
            if not self.open_spans:
                return
            if step == 5:
                gc.collect()
            await asyncio.sleep(0.01)

    def clear(self):
        """Forget the finished spans and the log records. Metrics go on adding up."""
        for key in list(self._recorder.ended):
            del self._recorder.started[key], self._recorder.ended[key]
        self._logs.clear()


def label(span):
    """A span's name, then ` !type` if its status is ERROR and ` ~outcome` if it has one."""
    text = span.name
    if span.status.status_code is trace.StatusCode.ERROR:
        text += f" !{span.attributes.get('error.type')}"
    if outcome := span.attributes.get("samespan.outcome"):
        text += f" ~{outcome}"
    return text


def outline(text):
    """An indented block of a test as `Telemetry.tree()` would draw it."""
    return textwrap.dedent(text).strip()


def plain(value):
    """The SDK's tuples and frozen mappings as lists and dicts."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value


def parsed(attributes):
    """Attributes with their JSON content parsed. NaN and its like are not JSON, and raise."""
    return {
        key: json.loads(value, parse_constant=_refuse)
        if key in JSON_ATTRIBUTES and isinstance(value, str)
        else plain(value)
        for key, value in (attributes or {}).items()
    }


def _replace_global(getter, variable, provider):
    # The API lets a process set each provider only once.
    return mock.patch.object(sys.modules[getter.__globals__["__name__"]], variable, provider)


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def _point(metric, point):
    common = metric.name, metric.unit, plain(point.attributes)
    if hasattr(point, "value"):
        return Point(*common, point.value)
    return Point(*common, point.sum, point.count, tuple(point.explicit_bounds))


class _Recorder(SpanProcessor):
    def __init__(self):
        self.started, self.ended, self.at_start = {}, {}, {}

    def on_start(self, span, parent_context=None):
        self.started[span.context.span_id] = span
        self.at_start[span.context.span_id] = plain(span.attributes)

    def on_end(self, span):
        self.ended[span.context.span_id] = span

    def force_flush(self, timeout_millis=30000):
        return True  # An old SDK's default is None, which its provider takes for a failure.
