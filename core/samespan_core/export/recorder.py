"""`record()`: joins a tracer provider and writes its spans, and scores, to a folder."""

import atexit
import errno
import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider

from samespan_core.config import signals
from samespan_core.export.batching import BatchWriter
from samespan_core.export.chance import mark_head_rate
from samespan_core.export.encryption import VARIABLE, Recipients
from samespan_core.export.exits import flush_before_any_exit
from samespan_core.export.exporter import (
    FileSpanExporter,
    default_recipients,
    file_processors,
    resolve_directory,
    warn_cannot_write,
)
from samespan_core.export.files import make_directory
from samespan_core.export.otlp_json import RecordedScore
from samespan_core.export.providers import DefaultSampler, current_provider, remove_processor
from samespan_core.export.sampling import SamplingProcessor, check_rates, decide_running_traces
from samespan_core.operations.score import ScoreEvent


class _Folder:
    """The sampler, queue and exporter of one folder, shared by all its open handles."""

    def __init__(self, directory: Path, recipients: Recipients | None) -> None:
        self.exporter = FileSpanExporter(directory, recipients)
        self.handles: set[Recording] = set()
        self.writer = BatchWriter(self.exporter)
        self.processor: SpanProcessor = self.writer
        self._rate = 1.0
        self._agents: dict[str, float] = {}

    def set_rates(self, rate: float | None, agents: Mapping[str, float] | None) -> None:
        wanted = (self._rate if rate is None else rate, self._agents if agents is None else dict(agents))
        if wanted != (self._rate, self._agents):
            self._rate, self._agents = wanted
            before, self.processor = self.processor, SamplingProcessor(self.writer, *wanted)
            _decide_running(before)


def _decide_running(processor: SpanProcessor) -> None:
    if isinstance(processor, SamplingProcessor):
        decide_running_traces(processor)


class _Recorder(SpanProcessor):
    """The one processor that `record()` adds to a provider. It passes spans to each open folder."""

    def __init__(self) -> None:
        # Replaced, never changed in place: spans pass without a lock.
        self.folders: dict[Path, _Folder] = {}

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if self.folders:
            mark_head_rate(span)
        for folder in self.folders.values():
            folder.processor.on_start(span, parent_context)

    def on_end(self, span: ReadableSpan) -> None:
        for folder in self.folders.values():
            folder.processor.on_end(span)

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        flushed = [folder.processor.force_flush(timeout_millis) for folder in self.folders.values()]
        return all(flushed)

    def shutdown(self) -> None:
        with _lock:
            folders, self.folders = self.folders, {}
        for folder in folders.values():
            folder.processor.shutdown()

    def flush_at_exit(self) -> None:
        """Write all that is held or queued, and keep working for exit handlers that run later."""
        for folder in self.folders.values():
            _decide_running(folder.processor)
            folder.writer.flush_and_report()


class Recording:
    """The handle that `record()` returns. As a context manager, it closes at the end of the block."""

    def __init__(self, recorder: _Recorder, folder: _Folder) -> None:
        self._recorder = recorder
        self._folder = folder

    def flush(self) -> None:
        """Wait until the spans that have ended are in the file, except those that sampling still holds."""
        self._folder.processor.force_flush()

    def close(self) -> None:
        """Flush, and stop recording unless another handle on the same folder is open."""
        with _lock:
            self._folder.handles.discard(self)
            is_last = not self._folder.handles
            if is_last:
                folders = self._recorder.folders.items()
                self._recorder.folders = {path: other for path, other in folders if other is not self._folder}
        if is_last:
            self._folder.processor.shutdown()
        else:
            self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def record(
    directory: str | os.PathLike[str] | None = None,
    *,
    rate: float | None = None,
    agents: Mapping[str, float] | None = None,
    max_file_bytes: int | None = None,
    encrypt_to: str | Sequence[str] | None = None,
) -> Recording:
    """Write all spans and scores to `directory` as OTLP JSON Lines, until the handle or the program ends.

    Joins the program's tracer provider. If there is none, sets the global one. Another call for the same
    folder doubles nothing: it changes the options that it is given. The content setting and the redactor
    apply to every span that is written, whoever made it.

    Args:
        directory: Created if missing. By default `$SAMESPAN_TRACE_DIR`, or else `traces`.
        rate: Keep only this share of the runs without an error, as `SamplingProcessor` does.
        agents: Other rates, by the name of the outermost agent.
        max_file_bytes: The size at which a new file starts. By default 64 MiB.
        encrypt_to: One or more age public keys (`age1...`), each of which can then open the files. By
            default the keys that this process last used for the folder, or `$SAMESPAN_ENCRYPT_TO`, or none.

    Raises:
        ValueError: An argument, or `$SAMESPAN_ENCRYPT_TO`, is not one of its allowed values.
        ImportError: Encryption is asked for without the extra `encryption`.
        OSError: The folder cannot be created, for another reason than a full disk.
        RuntimeError: The program's provider takes no span processors.
    """
    if directory is not None and not (isinstance(directory, str | os.PathLike) and os.fspath(directory)):
        raise ValueError(f"directory must be the path of a folder, not {directory!r}")
    if max_file_bytes is not None and (type(max_file_bytes) is not int or max_file_bytes < 1):
        raise ValueError(f"max_file_bytes must be a whole number of at least 1, not {max_file_bytes!r}")
    check_rates(1 if rate is None else rate, agents)
    path = resolve_directory(directory)
    recipients = default_recipients(path) if encrypt_to is None else Recipients(encrypt_to)
    _create_directory(path)
    children_record = "samespan_file" in os.environ.get("OTEL_TRACES_EXPORTER", "")
    if recipients and children_record and path == resolve_directory(None):
        # A spawned child writes to the same folder, and knows only the variables.
        os.environ.setdefault(VARIABLE, ",".join(recipients.keys))
    return start_recording(path, rate, agents, max_file_bytes, recipients)


def start_recording(
    path: Path,
    rate: float | None = None,
    agents: Mapping[str, float] | None = None,
    max_file_bytes: int | None = None,
    recipients: Recipients | None = None,
) -> Recording:
    """`record()` for checked arguments. The folder is made at the first write."""
    with _lock:
        provider = _find_or_set_provider()
        recorder = _recorder_of(provider)
        if (folder := recorder.folders.get(path)) is None:
            folder = _Folder(path, recipients)
        elif recipients is not None:
            folder.exporter.encrypt_to(recipients)
        folder.set_rates(rate, agents)
        if max_file_bytes is not None:
            folder.exporter.files.max_file_bytes = max_file_bytes
        recorder.folders = {**recorder.folders, path: folder}
        handle = Recording(recorder, folder)
        folder.handles.add(handle)
    # Take over from OTEL_TRACES_EXPORTER=samespan_file, which would write every span a second time.
    for processor, exporter in file_processors(provider):
        if exporter.files.directory == path:
            if recipients is not None:  # for the spans in its queue
                exporter.encrypt_to(recipients)
            remove_processor(provider, processor)
    return handle


def record_score(event: ScoreEvent) -> bool:
    """Queue a score for each folder that spans are written to. False if there is none."""
    if (provider := current_provider()) is None:
        return False
    take_over_file_exporters()
    recorder = _recorders.get(provider)
    folders = recorder.folders if recorder is not None else {}
    # The spans of a run that the provider's sampler left out are not written either.
    if event.target.trace_flags.sampled:
        resource = getattr(provider, "resource", None) or Resource.get_empty()
        score = RecordedScore(event, resource, signals.SCOPE)
        for folder in folders.values():
            folder.writer.on_score(score)
    return bool(folders)


def take_over_file_exporters() -> None:
    """Give `samespan_file` the queue of `record()`. The SDK's takes no scores, and loses bursts."""
    for _, exporter in file_processors(current_provider()):
        if not exporter.is_shut_down:
            start_recording(exporter.files.directory, recipients=exporter.files.recipients)


def _create_directory(directory: Path) -> None:
    try:
        make_directory(directory)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        warn_cannot_write(directory, error)


def _find_or_set_provider() -> Any:
    if current_provider() is None:
        has_chosen = os.environ.get("OTEL_TRACES_SAMPLER", "").strip()
        trace.set_tracer_provider(TracerProvider(sampler=None if has_chosen else DefaultSampler()))
    provider = current_provider()
    # Not isinstance: vendors wrap the SDK's provider in classes of their own.
    if not hasattr(provider, "add_span_processor"):
        raise RuntimeError(
            f"record() cannot join a {type(provider).__name__}. Give it an OpenTelemetry SDK provider: "
            "samespan.configure(tracer_provider=TracerProvider())"
        )
    return provider


def _recorder_of(provider: Any) -> _Recorder:
    if provider not in _recorders:
        recorder = _recorders[provider] = _Recorder()
        provider.add_span_processor(recorder)
        flush_before_any_exit(recorder.flush_at_exit)
        atexit.register(recorder.flush_at_exit)
    return _recorders[provider]


_recorders: WeakKeyDictionary[Any, _Recorder] = WeakKeyDictionary()
_lock = threading.RLock()


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
