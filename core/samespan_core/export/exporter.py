"""The span exporter behind `record()` and `OTEL_TRACES_EXPORTER=samespan_file`."""

import os
import sys
import weakref
from collections.abc import Sequence
from pathlib import Path

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from samespan_core.base.guard import warn_once
from samespan_core.export.exits import AtFirstSpan, FlushEachRunInWorkers, flush_before_hard_exit
from samespan_core.export.files import TraceFiles
from samespan_core.export.otlp_json import encode_lines

_DEFAULT_FILE_BYTES = 64 * 2**20
# Log shippers cut long lines, often at 1 MiB.
_LINE_BYTES = 1_000_000


def resolve_directory(directory: str | os.PathLike[str] | None) -> Path:
    """An absolute path, so that the program may change its working directory."""
    if directory is None:
        directory = os.environ.get("SAMESPAN_TRACE_DIR", "").strip() or "traces"
    return Path(os.path.realpath(os.path.expanduser(directory)))


class FileSpanExporter(SpanExporter):
    """Appends spans to files in `directory`: by default `$SAMESPAN_TRACE_DIR`, or else `traces`."""

    def __init__(self, directory: str | os.PathLike[str] | None = None) -> None:
        self.files = TraceFiles(resolve_directory(directory), _DEFAULT_FILE_BYTES)
        self._is_shut_down = False
        self._watches_workers = False
        flush_before_hard_exit(self._flush_own_processor)
        _EXPORTERS.add(self)
        # A spawned child builds its provider afresh, and the watcher must follow this exporter's processor.
        provider = trace.get_tracer_provider()
        if "--multiprocessing-fork" in sys.orig_argv and isinstance(provider, TracerProvider):
            provider.add_span_processor(AtFirstSpan(self._watch_worker))

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        if self._is_shut_down:
            return SpanExportResult.FAILURE
        try:
            for line in encode_lines(spans, min(_LINE_BYTES, self.files.max_file_bytes)):
                self.files.append(line)
        except OSError as error:
            warn_cannot_write(self.files.directory, error)
            return SpanExportResult.FAILURE
        return SpanExportResult.SUCCESS

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True

    def shutdown(self) -> None:
        self._is_shut_down = True

    def _own_processor(self) -> SpanProcessor | None:
        """The processor in front of this exporter. To flush just that one waits for no other backend."""
        exporting = file_processors(trace.get_tracer_provider())
        return next((processor for processor, exporter in exporting if exporter is self), None)

    def _flush_own_processor(self) -> None:
        if processor := self._own_processor():
            processor.force_flush()

    def _watch_worker(self) -> None:
        provider = trace.get_tracer_provider()
        if not self._watches_workers and isinstance(provider, TracerProvider) and self._own_processor():
            self._watches_workers = True
            provider.add_span_processor(FlushEachRunInWorkers(self._flush_own_processor))


def file_processors(provider: object) -> list[tuple[SpanProcessor, FileSpanExporter]]:
    """A provider's processors that export straight to a FileSpanExporter. The SDK has no public list."""
    processors = getattr(getattr(provider, "_active_span_processor", None), "_span_processors", ())
    return [
        (processor, exporter)
        for processor in processors
        if isinstance(exporter := getattr(processor, "span_exporter", None), FileSpanExporter)
    ]


def warn_cannot_write(directory: Path, error: OSError) -> None:
    warn_once(
        f"cannot record in {directory}: {error.errno}",
        "Cannot write traces to %s: %s. Spans are lost until writing works again.",
        directory,
        error.strerror or error,
    )


_EXPORTERS: weakref.WeakSet[FileSpanExporter] = weakref.WeakSet()


def _after_fork() -> None:
    for exporter in list(_EXPORTERS):
        exporter._watch_worker()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
