"""The span exporter behind `record()` and `OTEL_TRACES_EXPORTER=samespan_file`."""

import os
from collections.abc import Sequence
from pathlib import Path

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from samespan_core.base.guard import report, warn_once
from samespan_core.export.encrypted_files import trace_files
from samespan_core.export.encryption import Recipients
from samespan_core.export.exits import flush_before_any_exit
from samespan_core.export.files import DEFAULT_FILE_BYTES, TraceFiles
from samespan_core.export.losses import LossCounter
from samespan_core.export.otlp_json import Line, Record, RecordedScore, encode_lines
from samespan_core.export.providers import current_provider, processors_of
from samespan_core.export.scrubbing import Scrubber, current_scrubber

# Kept after a recording is closed, so that this process never goes back to plain text in a folder.
_recipients_by_folder: dict[Path, Recipients] = {}


def resolve_directory(directory: str | os.PathLike[str] | None) -> Path:
    """An absolute path, so that the program may change its working directory."""
    if directory is None:
        directory = os.environ.get("SAMESPAN_TRACE_DIR", "").strip() or "traces"
    return Path(os.path.realpath(os.path.expanduser(directory)))


def default_recipients(directory: Path) -> Recipients | None:
    """The keys that this process last used for the folder, or else those of `$SAMESPAN_ENCRYPT_TO`."""
    return _recipients_by_folder.get(directory) or Recipients.from_environment()


class FileSpanExporter(SpanExporter):
    """Appends scrubbed spans to files in `directory`: by default `$SAMESPAN_TRACE_DIR`, or else `traces`."""

    def __init__(
        self, directory: str | os.PathLike[str] | None = None, recipients: Recipients | None = None
    ) -> None:
        self.is_shut_down = False
        self.files = TraceFiles(resolve_directory(directory), DEFAULT_FILE_BYTES)
        try:
            if recipients := recipients or default_recipients(self.files.directory):
                self.encrypt_to(recipients)
        except (ValueError, ImportError) as error:
            # To raise would also stop the other exporters of `opentelemetry-instrument`.
            warn_once("bad recipient", "No traces are written: %s.", error)
            self.is_shut_down = True
        self.reset_losses()
        flush_before_any_exit(self._flush_own_processor)

    def encrypt_to(self, recipients: Recipients) -> None:
        """From the next write on, which includes the spans that are queued."""
        files = self.files
        _recipients_by_folder[files.directory] = recipients
        if files.recipients is None or files.recipients.keys != recipients.keys:
            self.files = trace_files(files.directory, files.max_file_bytes, recipients)

    def reset_losses(self) -> None:
        self.lost = LossCounter(
            "%d spans have been lost so far: they could not be written to %s.", self.files.directory
        )

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        if self.is_shut_down:
            return SpanExportResult.FAILURE
        lost_before, scrubber = self.lost.total, current_scrubber()
        self.write(self.encode([(span, scrubber) for span in spans]))
        self.lost.report()
        return SpanExportResult.SUCCESS if self.lost.total == lost_before else SpanExportResult.FAILURE

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True

    def shutdown(self) -> None:
        self.is_shut_down = True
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
        lines = list(encode_lines(scrubbed, self.files.line_bytes()))
        self.lost.add(len(spans) - sum(line.spans for line in lines))
        return lines

    def write(self, lines: Sequence[Line]) -> None:
        for group in self.files.groups(lines):
            try:
                self.files.append(group)
            except OSError as error:
                self.lost.add(sum(line.spans for line in group))
                warn_cannot_write(self.files.directory, error)

    def _flush_own_processor(self) -> None:
        """Flush the SDK's processor in front of this exporter, if any, and wait for no other backend."""
        for processor, exporter in file_processors(current_provider()):
            if exporter is self:
                processor.force_flush()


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
