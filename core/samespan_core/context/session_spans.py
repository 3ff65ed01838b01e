"""Puts the session on the spans of other libraries, such as those of HTTP and database calls."""

import threading
import weakref
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.trace import Span, SpanProcessor

from samespan_core.base.guard import report
from samespan_core.config import signals
from samespan_core.context.conversation import inherited_id
from samespan_core.context.current import CURRENT, OPERATION, SCOPE, scope_of
from samespan_core.context.fallback_id import id_attributes

_lock = threading.RLock()
_providers: weakref.WeakSet[Any] = weakref.WeakSet()


def mark_other_spans() -> None:
    """Add the processor to the tracer providers, once. A program with no session never pays for it."""
    try:
        now = signals.current()
        if now.marks_sessions:
            return
        with _lock:
            for provider in (now.settings.tracer_provider, now.globals[0]):
                if (add := getattr(provider, "add_span_processor", None)) and provider not in _providers:
                    _providers.add(provider)
                    add(_SessionProcessor())
        now.marks_sessions = True
    except Exception as failure:
        report(failure)


def mark(span: Any, context: Context | None = None) -> None:
    """Put the session, if one is open, on a span of the SDK. What the span says itself stands."""
    try:
        if context is None or SCOPE not in context:
            context = CURRENT.get()
        scope = scope_of(context)
        if (scope.session_id or scope.fallback) and isinstance(span, Span) and span.is_recording():
            own, found = span.attributes or {}, inherited_id(scope, context)
            if found is None and scope.fallback is not None and not own.keys() & id_attributes("").keys():
                operation: Any = context.get(OPERATION)
                is_inside = operation is not None and operation.fallback is scope.fallback
                found = scope.fallback.id if is_inside else scope.fallback.for_other_span(span)
            attributes = {**scope.attributes, **(id_attributes(found) if found else {})}
            span.set_attributes({key: value for key, value in attributes.items() if key not in own})
    except Exception as failure:
        report(failure)


class _SessionProcessor(SpanProcessor):
    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if getattr(span.instrumentation_scope, "name", None) != signals.SCOPE_NAME:
            mark(span, parent_context)

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        # Older SDKs return None here, which makes the provider's flush report a failure.
        return True
