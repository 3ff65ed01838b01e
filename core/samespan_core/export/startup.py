"""What samespan does for a provider that the program or `opentelemetry-instrument` has set up."""

from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from samespan_core.base.guard import report
from samespan_core.base.logs_api import get_logger_provider
from samespan_core.config import settings
from samespan_core.export.exits import flush_before_sigterm
from samespan_core.export.providers import current_provider, processors_of
from samespan_core.export.recorder import take_over_file_exporters
from samespan_core.export.sampling import SamplingProcessor, decide_all_running_traces


def after_auto_instrumentation() -> None:
    """The `opentelemetry_post_instrument` entry point. An exception here would fail the whole start-up."""
    try:
        take_over_file_exporters()
    except Exception as error:
        report(error)
    flush_provider_at_sigterm()


def flush_provider_at_sigterm() -> None:
    """Have SIGTERM flush the program's providers first, if they may have spans or scores in a queue."""
    try:
        if any(map(_queues_spans, processors_of(current_provider()))):
            flush_before_sigterm(_flush_provider)
        if _queues_logs(_logger_provider()):
            flush_before_sigterm(_flush_logs)
    except Exception as error:
        report(error)


def _queues_spans(processor: object) -> bool:
    exports = hasattr(processor, "span_exporter") and not isinstance(processor, SimpleSpanProcessor)
    return exports or isinstance(processor, SamplingProcessor)


def _flush_provider() -> None:
    decide_all_running_traces()
    if flush := getattr(current_provider(), "force_flush", None):
        flush()


def _logger_provider() -> object:
    return settings.current().logger_provider or get_logger_provider()


def _queues_logs(provider: object) -> bool:
    chain = getattr(provider, "_multi_log_record_processor", None)
    return any(hasattr(one, "_batch_processor") for one in getattr(chain, "_log_record_processors", ()))


def _flush_logs() -> None:
    if flush := getattr(_logger_provider(), "force_flush", None):
        flush()
