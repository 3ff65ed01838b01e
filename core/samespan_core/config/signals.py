"""Where telemetry goes right now: the settings joined with whichever providers exist."""

import copy
from collections.abc import Callable
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.sdk.version import __version__ as sdk_version
from packaging.version import Version

from samespan_core.base.guard import warn_once
from samespan_core.base.logs_api import Logger, NoOpLogger, get_logger_provider
from samespan_core.config import settings
from samespan_core.config.limits import LengthLimits, LimitedLogger
from samespan_core.config.metrics import Instruments
from samespan_core.content import Encoder

SCOPE_NAME = "samespan"
# Read now: at the first span it would be blocking I/O inside the program's event loop.
_VERSION = version("samespan")
_SCHEMA_URL = "https://opentelemetry.io/schemas/semconv-genai-dev/0.1.0-dev"
SCOPE = InstrumentationScope(SCOPE_NAME, _VERSION, _SCHEMA_URL)
_FIRST_STRUCTURED_SDK = Version("1.45")


def _global_provider(getter: Callable[[], object], variable: str) -> Callable[[], Any]:
    """While no provider is set, the API's getters search the environment, which costs ten times this."""
    namespace = getter.__globals__
    return partial(namespace.get, variable) if variable in namespace else getter


_tracer_provider = _global_provider(trace.get_tracer_provider, "_TRACER_PROVIDER")
_meter_provider = _global_provider(metrics.get_meter_provider, "_METER_PROVIDER")
_logger_provider = _global_provider(get_logger_provider, "_LOGGER_PROVIDER")


class Signals:
    """A signal with no provider is None. Made anew when the settings or a global provider change."""

    marks_sessions = False
    """Whether the tracer providers have the processor that puts a session on other libraries' spans."""

    def __init__(self, chosen: settings.Settings) -> None:
        # The getters load the providers that the OTEL_PYTHON_*_PROVIDER variables name.
        trace.get_tracer_provider(), metrics.get_meter_provider(), get_logger_provider()
        self.settings = chosen
        self.globals = (_tracer_provider(), _meter_provider(), _logger_provider())
        self.tracer: trace.Tracer | None = _open(
            chosen.redirected_to or chosen.tracer_provider or self.globals[0], "get_tracer", trace.NoOpTracer
        )
        meter = _open(chosen.meter_provider or self.globals[1], "get_meter", metrics.NoOpMeter)
        self.instruments = None if meter is None else Instruments(meter)
        logger = _open(
            chosen.redirected_to or chosen.logger_provider or self.globals[2], "get_logger", NoOpLogger
        )
        self.limits = LengthLimits.of(self.tracer, logger)
        self.logger: Logger | LimitedLogger | None = (
            logger if self.limits.log_record is None else LimitedLogger(logger, self.limits.log_record)
        )
        self.content_on_spans = chosen.capture_content in ("SPAN_ONLY", "SPAN_AND_EVENT")
        self.content_in_events = bool(self.logger) and "EVENT" in chosen.capture_content
        self.exceptions_in_logs = bool(self.logger) and chosen.exception_signal != "spans"
        self.exceptions_on_spans = not (self.logger and chosen.exception_signal == "logs")
        self.any = bool(self.tracer or self.instruments or self.content_in_events or self.exceptions_in_logs)
        self.structured = chosen.content_format == "structured" and _sdk_takes_structures()
        only_in_logs = self.content_in_events and not self.content_on_spans
        content_bytes = self.limits.content_bytes(chosen.max_content_bytes, only_in_logs=only_in_logs)
        self.encoder = Encoder(chosen.redactor, content_bytes, chosen.max_blob_bytes)

    @cached_property
    def only_metrics(self) -> "Signals":
        """These with nowhere to send spans and events."""
        kept = copy.copy(self)
        kept.tracer = kept.logger = None
        kept.content_in_events = kept.exceptions_in_logs = False
        return kept

    @cached_property
    def muted(self) -> "Signals":
        """These with nowhere to send anything."""
        muted = copy.copy(self.only_metrics)
        muted.instruments = None
        return muted


def _open(provider: object, method: str, does_nothing: type) -> Any:
    if provider is None:
        return None
    opened = getattr(provider, method)(SCOPE_NAME, _VERSION, _SCHEMA_URL)
    return None if isinstance(opened, does_nothing) else opened


def _sdk_takes_structures() -> bool:
    if Version(sdk_version) < _FIRST_STRUCTURED_SDK:
        warn_once(
            "structured", "Structured content needs opentelemetry-sdk 1.45 or later; JSON text is used."
        )
        return False
    return True


_known: Signals | None = None


def current() -> Signals:
    global _known
    known, chosen = _known, settings.built or settings.current()
    if (
        known is None
        or known.settings is not chosen
        or known.globals != (_tracer_provider(), _meter_provider(), _logger_provider())
    ):
        known = _known = Signals(chosen)
    return known
