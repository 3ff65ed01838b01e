"""The messages of OTLP's traces and logs, with the fields that are read or stored. Ids are hex."""

from msgspec import Struct, field

from samespan_analysis.ingest.formats.ids import Nanoseconds


class OtlpObject(Struct, rename="camel", omit_defaults=True, gc=False):
    """A JSON object with keys in camel case. Keys that it does not know are passed over."""


class Array(OtlpObject):
    values: "list[Value] | None" = None


class Map(OtlpObject):
    values: "list[Pair] | None" = None


class Value(OtlpObject):
    string_value: str | None = None
    int_value: int | None = None
    bool_value: bool | None = None
    double_value: float | None = None
    array_value: Array | None = None
    kvlist_value: Map | None = None
    bytes_value: str | None = None


class Pair(OtlpObject):
    key: str = ""
    value: Value = field(default_factory=Value)


class Event(OtlpObject):
    name: str = ""
    time_unix_nano: Nanoseconds = 0
    attributes: list[Pair] | None = None
    dropped_attributes_count: int = 0


class Link(OtlpObject):
    trace_id: str = ""
    span_id: str = ""
    trace_state: str = ""
    flags: int = 0
    attributes: list[Pair] | None = None
    dropped_attributes_count: int = 0


class Status(OtlpObject):
    code: int | str = 0
    message: str | None = None


class Span(OtlpObject):
    trace_id: str
    span_id: str
    start_time_unix_nano: Nanoseconds = 0
    end_time_unix_nano: Nanoseconds = 0
    parent_span_id: str | None = None
    name: str | None = None
    kind: int | str = 0
    flags: int = 0
    trace_state: str = ""
    attributes: list[Pair] | None = None
    events: list[Event] | None = None
    links: list[Link] | None = None
    status: Status | None = None
    dropped_attributes_count: int = 0
    dropped_events_count: int = 0
    dropped_links_count: int = 0


class Origin(OtlpObject):
    """A resource or a scope."""

    name: str = ""
    version: str = ""
    attributes: list[Pair] | None = None


class ScopeSpans(OtlpObject):
    scope: Origin | None = None
    instrumentation_library: Origin | None = None
    schema_url: str = ""
    spans: list[Span] | None = None


class ResourceSpans(OtlpObject):
    resource: Origin | None = None
    schema_url: str = ""
    scope_spans: list[ScopeSpans] | None = None
    instrumentation_library_spans: list[ScopeSpans] | None = None


class LogRecord(OtlpObject):
    trace_id: str = ""
    span_id: str = ""
    time_unix_nano: Nanoseconds = 0
    observed_time_unix_nano: Nanoseconds = 0
    event_name: str = ""
    attributes: list[Pair] | None = None


class ScopeLogs(OtlpObject):
    scope: Origin | None = None
    schema_url: str = ""
    log_records: list[LogRecord] | None = None


class ResourceLogs(OtlpObject):
    resource: Origin | None = None
    schema_url: str = ""
    scope_logs: list[ScopeLogs] | None = None


class Request(OtlpObject):
    resource_spans: list[ResourceSpans] | None = None
    batches: list[ResourceSpans] | None = None
    resource_logs: list[ResourceLogs] | None = None
