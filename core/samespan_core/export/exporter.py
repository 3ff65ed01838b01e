"""The span exporter behind `record()` and `OTEL_TRACES_EXPORTER=samespan_file`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from samespan_core.base.guard import report, warn_once
from samespan_core.export.exits import flush_before_any_exit
from samespan_core.export.files import TraceFiles
from samespan_core.export.losses import LossCounter
from samespan_core.export.otlp_json import Line, Record, RecordedScore, encode_lines
from samespan_core.export.providers import current_provider, processors_of
from samespan_core.export.scrubbing import Scrubber, current_scrubber

_DEFAULT_FILE_BYTES = 64 * 2**20
# Log shippers cut long lines, often at 1 MiB.
_LINE_BYTES = 1_000_000
# After each system call the writer waits its turn for the interpreter, so a backlog goes out in large writes.
_WRITE_BYTES = 8 * 2**20


def resolve_directory(directory: str | os.PathLike[str] | None) -> Path:
    """An absolute path, so that the program may change its working directory."""
    if directory is None:
        directory = os.environ.get("SAMESPAN_TRACE_DIR", "").strip() or "traces"
    return Path(os.path.realpath(os.path.expanduser(directory)))


class FileSpanExporter(SpanExporter):
    """Appends scrubbed spans to files in `directory`: by default `$SAMESPAN_TRACE_DIR`, or else `traces`."""

    def __init__(self, directory: str | os.PathLike[str] | None = None) -> None:
        self.files = TraceFiles(resolve_directory(directory), _DEFAULT_FILE_BYTES)
        self._is_shut_down = False
        self.reset_losses()
        flush_before_any_exit(self._flush_own_processor)

    def reset_losses(self) -> None:
        self.lost = LossCounter(
            "%d spans have been lost so far: they could not be written to %s.", self.files.directory
        )

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        if self._is_shut_down:
            return SpanExportResult.FAILURE
        lost_before, scrubber = self.lost.total, current_scrubber()
        self.write(self.encode([(span, scrubber) for span in spans]))
        self.lost.report()
        return SpanExportResult.SUCCESS if self.lost.total == lost_before else SpanExportResult.FAILURE

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True

    def shutdown(self) -> None:
        self._is_shut_down = True
        self.lost.report(at_once=True)

    def encode(self, spans: Sequence[tuple[Record, Scrubber]]) -> list[Line]:
        """Scrub each span or score with its scrubber, and encode them. Does no I/O."""
        scrubbed: list[Record] = []
        for span, scrubber in spans:
            try:
                if isinstance(span, RecordedScore):
                    scrubbed.append(span._replace(resource=scrubber.scrub_resource(span.resource)))
                else:
                    scrubbed.append(scrubber.scrub(span))
            except Exception as error:
                report(error)
        lines = list(encode_lines(scrubbed, min(_LINE_BYTES, self.files.capacity())))
        self.lost.add(len(spans) - sum(line.spans for line in lines))
        return lines

    def write(self, lines: Sequence[Line]) -> None:
        for group in _groups(lines, min(_WRITE_BYTES, self.files.capacity())):
            try:
                self.files.append(b"".join(line.data for line in group))
            except OSError as error:
                self.lost.add(sum(line.spans for line in group))
                warn_cannot_write(self.files.directory, error)

    def _flush_own_processor(self) -> None:
        """Flush the SDK's processor in front of this exporter, if any, and wait for no other backend."""
        for processor, exporter in file_processors(current_provider()):
            if exporter is self:
                processor.force_flush()


def _groups(lines: Sequence[Line], max_bytes: int) -> Iterator[list[Line]]:
    """Consecutive lines that fit `max_bytes` together. A longer line is a group of its own."""
    group: list[Line] = []
    size = 0
    for line in lines:
        if group and size + len(line.data) > max_bytes:
            yield group
            group, size = [], 0
        group.append(line)
        size += len(line.data)
    if group:
        yield group


def file_processors(provider: object) -> list[tuple[SpanProcessor, FileSpanExporter]]:
    """A provider's processors that export straight to a FileSpanExporter."""
    return [
        (processor, exporter)
        for processor in processors_of(provider)
        if isinstance(exporter := getattr(processor, "span_exporter", None), FileSpanExporter)
    ]


def warn_cannot_write(directory: Path, error: OSError) -> None:
    warn_once(
        f"cannot record in {directory}: {error.errno}",
        "Cannot write traces to %s: %s. Spans are lost until writing works again.",
        directory,
        error.strerror or error,
    )
