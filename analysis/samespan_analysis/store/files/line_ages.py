"""A quick look at the lines of our own files: the ids and times of their spans and scores."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import msgspec

from samespan_analysis.ingest.formats.otlp import OtlpObject


class SpanAge(OtlpObject):
    trace_id: str
    span_id: str = ""
    start_time_unix_nano: int = 0
    end_time_unix_nano: int = 0


class _ScopeSpans(OtlpObject):
    spans: tuple[SpanAge, ...] = ()


class _ResourceSpans(OtlpObject):
    scope_spans: tuple[_ScopeSpans, ...] = ()


class ScoreAge(OtlpObject):
    trace_id: str = ""
    span_id: str = ""
    time_unix_nano: int = 0
    observed_time_unix_nano: int = 0

    @property
    def time_ns(self) -> int:
        return self.time_unix_nano or self.observed_time_unix_nano


class _ScopeLogs(OtlpObject):
    log_records: tuple[ScoreAge, ...] = ()


class _ResourceLogs(OtlpObject):
    scope_logs: tuple[_ScopeLogs, ...] = ()


class LineAges(OtlpObject):
    """As much of a line as tells the age of its spans and scores."""

    resource_spans: tuple[_ResourceSpans, ...] = ()
    resource_logs: tuple[_ResourceLogs, ...] = ()

    def spans(self) -> list[SpanAge]:
        return [span for one in self.resource_spans for scope in one.scope_spans for span in scope.spans]

    def scores(self) -> list[ScoreAge]:
        return [
            score for one in self.resource_logs for scope in one.scope_logs for score in scope.log_records
        ]


_decoder = msgspec.json.Decoder(LineAges, strict=False)


def read_lines(path: Path) -> Iterator[tuple[bytes, LineAges | None]]:
    """Each line with what it holds, or with `None` if it is damaged."""
    with path.open("rb") as file:
        for line in file:
            try:
                request = _decoder.decode(line.removeprefix(codecs.BOM_UTF8).strip() or b"{}")
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                request = None
            yield line, request
