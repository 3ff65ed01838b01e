"""What samespan does for a provider that the program or `opentelemetry-instrument` has set up."""

from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from samespan_core.base.guard import report
from samespan_core.export.exits import flush_before_sigterm
from samespan_core.export.exporter import file_processors
from samespan_core.export.providers import current_provider, processors_of
from samespan_core.export.recorder import start_recording
from samespan_core.export.sampling import SamplingProcessor, decide_all_running_traces


def after_auto_instrumentation() -> None:
    """The `opentelemetry_post_instrument` entry point. An exception here would fail the whole start-up."""
    try:
        # The SDK's queue drops a burst without counting it, so `samespan_file` gets record()'s.
        for _, exporter in file_processors(current_provider()):
            start_recording(exporter.files.directory)
    except Exception as error:
        report(error)
    flush_provider_at_sigterm()


def flush_provider_at_sigterm() -> None:
    """Have SIGTERM flush the program's provider first, if it has an exporter behind a queue."""
    try:
        if any(map(_queues_spans, processors_of(current_provider()))):
            flush_before_sigterm(_flush_provider)
    except Exception as error:
        report(error)


def _queues_spans(processor: object) -> bool:
    exports = hasattr(processor, "span_exporter") and not isinstance(processor, SimpleSpanProcessor)
    return exports or isinstance(processor, SamplingProcessor)


def _flush_provider() -> None:
    decide_all_running_traces()
    if flush := getattr(current_provider(), "force_flush", None):
        flush()
