"""The life of one operation: where it hangs, how it ends, and that it ends exactly once."""

import json
import time
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, Literal, TypeVar

from opentelemetry.context import Context
from opentelemetry.trace import INVALID_SPAN, Span, SpanContext, SpanKind, StatusCode, set_span_in_context

from samespan_core.base.framework import Framework
from samespan_core.base.guard import report, warn_once
from samespan_core.base.labels import label
from samespan_core.base.logs_api import LogRecord, SeverityNumber
from samespan_core.base.stacks import frames, is_called_from
from samespan_core.base.threads import start_thread
from samespan_core.config import signals
from samespan_core.config.metrics import Instruments
from samespan_core.content import Encoded, Encoder
from samespan_core.content.filtered import FilteredEncoder
from samespan_core.context.conversation import inherited_id
from samespan_core.context.current import CURRENT, OPERATION, SCOPE, Scope, scope_of
from samespan_core.context.fallback_id import FallbackId, id_attributes
from samespan_core.context.pauses import Pause
from samespan_core.context.session_spans import mark_other_spans
from samespan_core.operations import errors

Outcome = Literal["cancelled", "paused", "denied", "limit"]
Attributes = dict[str, Any]
Kind = TypeVar("Kind", bound="Operation")
ContentFilter = Callable[["Operation", str], Callable[[str], str] | None]
"""Gets an operation and an attribute's key. Gives the function that cleans its texts, or None to drop it."""

MAX_NAME_BYTES = 256
MAX_CHILD_FAILURES = 16
_NO_CONTEXT = Context()
_MESSAGE = "exception.message"
# Where a context keeps its span. `set_span_in_context` would copy the context once more.
(_SPAN,) = set_span_in_context(INVALID_SPAN, Context())


class Operation:
    """One span, with its metrics and events. Making the object starts it.

    Set `error`, `error_type` or `outcome` at any time; `end()` reads them. No method raises. Those that take
    content read nothing unless `wants_content`, so give them generators.
    """

    error: BaseException | None = None
    error_type: str | None = None
    """For a failure with no exception: `tool_not_found`, `invalid_arguments` or `tool_error`."""
    outcome: Outcome | None = None
    reader: Any = None
    """The adapter's reader of the call. It is dropped at the end."""
    tool_calls: Any = None
    """The ledger of the tool calls right under it, made on first use."""
    fallback: FallbackId | None = None
    """The session's new id, if the span carries that for want of a `conversation_id`."""
    agent_name: str | None = None
    """That of the nearest agent or named workflow."""
    ended = False
    was_left = False
    """Its stream was closed or dropped, so it may be the garbage collector that ends it."""
    span: Span = INVALID_SPAN
    wants_content = False

    _exception_event = ""
    _child_failures: tuple[errors.Failure, ...] = ()
    _recording = False
    _has_details = False
    _only_counts = False
    """It adds to totals and `usage()`, and gives no span, metric or event."""
    _is_standard = True
    """The GenAI conventions name this operation."""
    _inherits_agent_name = True
    _can_be_a_run = False
    _blames_child = False
    _is_held = False
    _end_time: int | None = None
    _seconds: float | None = None
    """These two are set when an operation that is held comes to its end."""

    def __init__(
        self,
        framework: Framework,
        operation: str,
        target: str | None,
        attributes: Attributes,
        *,
        kind: SpanKind = SpanKind.INTERNAL,
        conversation_id: object = None,
        start_time: int | None = None,
        parent_context: Context | None = None,
        context_values: dict[str, object] | None = None,
    ) -> None:
        outer = CURRENT.get() if parent_context is None else parent_context
        scope: Scope = outer.get(SCOPE) or scope_of(outer)  # type: ignore[assignment]
        parent: Operation | None = outer.get(OPERATION)  # type: ignore[assignment]
        self.framework = framework
        now = signals.current()
        if self._only_counts:
            now = now.muted
        elif scope.judged is not None:
            now = now.only_metrics
        self._signals = now
        self._usages = scope.usages
        self._children: dict[Operation, None] = {}
        self._open = [True]
        self._end_attributes: Attributes = {}
        self._content: dict[str, tuple[str, tuple[Any, ...], bool]] = {}
        self._started = time.perf_counter() - (max(time.time_ns() - start_time, 0) / 1e9 if start_time else 0)
        self.conversation_id: str | None = inherited_id(scope, outer, conversation_id)
        if parent is not None and self._inherits_agent_name:
            self.agent_name = parent.agent_name
        self._start_attributes = at_start = {**scope.attributes, **framework.attributes, **attributes}
        if self._is_standard:
            at_start["gen_ai.operation.name"] = operation
        if self.conversation_id:
            at_start["gen_ai.conversation.id"] = at_start["session.id"] = self.conversation_id
        if scope.fallback is not None:
            self._use_fallback(scope.fallback, parent)
        if not now.marks_sessions and (scope.session_id or scope.fallback):
            mark_other_spans()
        if self.agent_name:
            at_start["gen_ai.agent.name"] = self.agent_name
        if self._can_be_a_run and parent is not None and (scope.in_try or not parent.ended):
            # Spans are exported as they end, so a reader may have this one and never get its parent.
            at_start["samespan.nested"] = True
        context = {**outer, OPERATION: self, SCOPE: scope, **(context_values or {})}
        if now.tracer is not None:
            name = f"{operation} {target}" if target else operation
            self.span = now.tracer.start_span(name, outer, kind, at_start, start_time=start_time)
            self._recording = self.span.is_recording()
            self.wants_content = self._recording and now.content_on_spans
            context[_SPAN] = self.span
        self.context = Context(context)
        """To be current while the operation's own code runs. It is empty after the end."""
        self.content_filters: list[ContentFilter] = [] if parent is None else parent.content_filters
        """One list for the outermost operation and all that start from it. Each applies them as it ends."""
        while parent is not None and parent.ended:
            parent = parent.parent
        self.parent: Operation | None = parent
        """The nearest enclosing operation that was still open at the start."""
        if parent is not None:
            parent._children[self] = None

    def fail(self, error: BaseException, *, because_of_child: bool = False) -> None:
        """End with an exception, which may be a cancellation. An error that was set before it stands.

        `because_of_child` is for a framework that replaces a child's exception and keeps no hold of it.
        """
        if not self.ended:
            self.error = self.error if self.error is not None else error
            self._blames_child = because_of_child
            self.end()

    def cancel(self) -> None:
        if not self.ended and self._end_time is None:
            self.outcome = self.outcome or "cancelled"
            self.end()

    def pause(self, pending_tools: Iterable[str] = ()) -> Pause | None:
        """Mark the operation as waiting, without ending it. Gives what a later `resumes()` needs."""
        self.outcome = "paused"
        if names := tuple(label(name, MAX_NAME_BYTES) for name in pending_tools):
            self._end_attributes["samespan.pending_tools"] = names
        span = self.span.get_span_context()
        return Pause.now(span) if span.is_valid else None

    def resumes(self, pause: Pause | None) -> None:
        if pause is not None:
            add_link(self.span, pause.span, "resumes")

    def hold(self) -> None:
        """Let `end()` only note the time, until `release()`. For content that a guardrail may yet reject."""
        self._is_held = True

    def release(self) -> None:
        """Undo `hold()`. If `end()` was called meanwhile, the operation ends as of then."""
        self._is_held = False
        if self._end_time is not None:
            self.end()

    def withhold_content(self) -> None:
        """Export none of the content of this operation, nor of those below it that have yet to end."""
        self.content_filters = [_drop_content]
        for child in list(self._children):
            child.withhold_content()

    def end(self) -> None:
        if self._is_held:
            if self._end_time is None:
                self._end_time, self._seconds = time.time_ns(), time.perf_counter() - self._started
            return
        try:
            # Atomic, for two threads may both try to end the operation.
            self._open.pop()
        except IndexError:
            return
        try:
            try:
                self._conclude()
            finally:
                self.ended = True
                if (parent := self.parent) is not None:
                    parent._children.pop(self, None)
                    # Otherwise runs that each start the next would all stay in memory.
                    while parent is not None and parent.ended:
                        parent = self.parent = parent.parent
                self.reader, self._content = None, {}
                # The context refers to this operation, and an exception to the program's frames.
                self.context, self.error, self._child_failures = _NO_CONTEXT, None, ()
                self.span.end(self._end_time)
        except Exception as failure:
            report(failure)

    def _use_fallback(self, fallback: FallbackId, parent: "Operation | None") -> None:
        """Carry the session's new id, or else make the spans round this one give it up for this one's."""
        if self.conversation_id is None:
            self.fallback = fallback
            self._start_attributes |= id_attributes(fallback.id)
            return
        fallback.give_way(self.conversation_id)
        while parent is not None and parent.fallback is fallback and not parent.ended:
            parent.conversation_id, parent.fallback = self.conversation_id, None
            parent._end_attributes |= id_attributes(self.conversation_id)
            parent = parent.parent

    def _complete(self, succeeded: bool) -> None:
        """Put what is known only now into `_end_attributes`, and count the operation."""

    def _emit_details(self) -> None:
        """Emit the log event that holds the content."""

    def _measure(self, instruments: Instruments, seconds: float) -> None:
        """Record the metrics."""

    def _add_to_totals(
        self, input_tokens: int | None, output_tokens: int | None, models: int, tools: int
    ) -> None:
        """Called on each enclosing operation when a call below it ends."""

    def _count(self, input_tokens: int | None, output_tokens: int | None, models: int, tools: int) -> None:
        above = self.parent
        while above is not None:
            above._add_to_totals(input_tokens, output_tokens, models, tools)
            above = above.parent
        for reference in self._usages:
            if (used := reference()) is not None:
                used._add(input_tokens or 0, output_tokens or 0, models, tools)

    def _set_content(
        self, key: str, encode: Callable[..., Encoded], *content: Any, is_json: bool = True
    ) -> None:
        # A filter may yet be added by an operation inside this one.
        self._content[key] = (encode.__name__, content, is_json)
        try:
            text, truncated = encode(*content)
            if text is not None:
                self._end_attributes[key] = json.loads(text) if is_json and self._signals.structured else text
            if truncated:
                self._end_attributes["samespan.content.truncated"] = True
        except Exception as failure:
            kind, stack = type(failure).__name__, frames(failure)
            warn_once(stack, "%s was dropped: redacting or encoding it raised %s.\n%s", key, kind, stack)

    def _filter_content(self) -> None:
        """Encode the content again, through the filters."""
        for key, (method, content, is_json) in list(self._content.items()):
            if self._end_attributes.pop(key, None) is not None and (encoder := self._encoder_for(key)):
                self._set_content(key, getattr(encoder, method), *content, is_json=is_json)

    def _encoder_for(self, key: str) -> Encoder | None:
        """None if a filter drops this attribute."""
        if not self.content_filters:
            return self._signals.encoder
        try:
            cleaners = [find(self, key) for find in self.content_filters]
        except Exception as failure:
            report(failure)
            return None
        if None in cleaners:
            return None
        return FilteredEncoder(
            self._signals.encoder, partial(reduce, lambda text, clean: clean(text), cleaners)
        )

    def _read(self, content: Iterable[Any]) -> list[Any] | None:
        """Runs the adapter's generator, if anything is to be read."""
        if self.wants_content and not self.ended:
            try:
                return list(content)
            except Exception as failure:
                report(failure)
        return None

    def _metric_attributes(self, *keys: str) -> Attributes:
        at_end, at_start = self._end_attributes, self._start_attributes
        return {key: value for key in keys if (value := at_end.get(key) or at_start.get(key)) is not None}

    def _conclude(self) -> None:
        seconds = self._seconds or time.perf_counter() - self._started
        if self.error is not None and errors.is_cancellation(self.error):
            self.error, self.outcome = None, self.outcome or "cancelled"
        failed = self.error is not None or self.error_type is not None
        if self._children and (failed or self.outcome == "cancelled"):
            # The latest first: a step starts before what is in it.
            for child in reversed(list(self._children)):
                child.cancel()
        if failed:
            self._record_failure()
        if self.outcome and not (failed and self.outcome == "cancelled"):
            self._end_attributes["samespan.outcome"] = self.outcome
        self._complete(not failed and self.outcome in (None, "limit"))
        if self.content_filters:
            self._filter_content()
        if self._has_details:
            self._emit_details()
        if self._recording and self._end_attributes:
            self.span.set_attributes(self._end_attributes)
        if (instruments := self._signals.instruments) is not None:
            if (self.outcome or self.was_left) and is_called_from("opentelemetry.sdk.metrics"):
                # The garbage collector has interrupted the SDK, which may hold a lock that is not reentrant.
                start_thread("samespan-metrics", partial(self._measure, instruments, seconds))
            else:
                self._measure(instruments, seconds)

    def _record_failure(self) -> None:
        error = self.error
        error_type = description = self.error_type
        if error is not None and error_type is None:
            layers = errors.layers(error, self.framework.unwrap)
            error = layers[-1]
            if inherited := self._child_failure_among(layers):
                error_type, description = inherited.error_type, inherited.description
            else:
                error_type = self._error_type_of(error)
                self._record_exception(error)
                now = self._signals
                encoder = self._encoder_for(_MESSAGE) if self._recording and now.content_on_spans else None
                description = errors.summary(error, encoder)
        if error is not None and error_type and (parent := self.parent) is not None and not parent.ended:
            failure = errors.Failure(error, error_type, description)
            parent._child_failures = (*parent._child_failures[-MAX_CHILD_FAILURES:], failure)
        self._end_attributes["error.type"] = error_type
        self.span.set_status(StatusCode.ERROR, description)

    def _error_type_of(self, error: BaseException) -> str:
        return errors.class_name(error)

    def _child_failure_among(self, layers: list[BaseException]) -> errors.Failure | None:
        for failure in reversed(self._child_failures):
            if any(map(failure.is_of, layers)):
                return failure
        # A task group wraps its tasks' exceptions. If any of them is new, the group is recorded.
        found = [
            next((failure for failure in self._child_failures if failure.is_of(member)), None)
            for member in errors.members(layers[-1])
        ]
        if found and all(found):
            return found[0]
        return self._child_failures[-1] if self._blames_child and self._child_failures else None

    def _record_exception(self, error: BaseException) -> None:
        now = self._signals
        if self._recording and now.exceptions_on_spans:
            encoder = self._encoder_for(_MESSAGE) if now.content_on_spans else None
            self.span.add_event("exception", errors.event_attributes(error, encoder, now.encoder.limit))
        if now.exceptions_in_logs:
            encoder = self._encoder_for(_MESSAGE) if now.settings.capture_content != "NO_CONTENT" else None
            attributes = errors.event_attributes(error, encoder, now.encoder.limit)
            self._emit(self._exception_event, SeverityNumber.WARN, attributes)

    def _emit(self, event: str, severity: SeverityNumber, attributes: Attributes) -> None:
        if self._signals.logger is not None:
            record = LogRecord(
                timestamp=time.time_ns(),
                context=self.context,
                severity_number=severity,
                severity_text=severity.name,
                attributes=attributes,
                event_name=event,
            )
            self._signals.logger.emit(record)


def _drop_content(operation: Operation, key: str) -> None:
    """The content filter that lets nothing through."""


def add_link(span: Span, earlier: SpanContext, reason: Literal["resumes", "uses_output"]) -> None:
    if span.is_recording() and earlier.is_valid:
        span.add_link(earlier, {"samespan.link.type": reason})


def current_operation() -> Operation | None:
    """The innermost operation in the current context. It may have ended."""
    return CURRENT.get().get(OPERATION)  # type: ignore[return-value]


def running(kind: type[Kind]) -> Kind | None:
    """The innermost operation, if it is an open one of this kind."""
    operation = CURRENT.get().get(OPERATION)
    if isinstance(operation, kind) and not operation.ended:
        return operation
    return None
