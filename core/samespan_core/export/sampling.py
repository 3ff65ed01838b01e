"""Keeps or drops whole traces once their outcome is known."""

import os
import threading
import weakref
from collections import OrderedDict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased
from opentelemetry.trace import StatusCode

from samespan_core.base.guard import warn_once
from samespan_core.export.chance import head_rate, with_chance
from samespan_core.export.losses import LossCounter

# Of running traces, and again of finished ones. The oldest are forgotten first.
MAX_TRACES = 10_000

_Released = list[tuple[ReadableSpan, float, float | None]]
"""Spans to pass on, each with its chance, and with its rate if only an error made it sure to be kept."""


@dataclass(slots=True)
class _Trace:
    """What is known so far of a trace that has not been decided."""

    trace_id: int
    agent_rate: float | None = None
    """The highest rate among the outermost agents so far."""
    kept: bool = False
    chance: float = 0.0
    """The highest rate at which it has been put to the test, or 1 if it has failed."""
    head_rate: float = 1.0
    failed: bool = False
    root_ended: bool = False
    open_spans: dict[int, bool] = field(default_factory=dict)
    """For each open span, whether it is an agent or inside one."""
    open_roots: set[int] = field(default_factory=set)


class SamplingProcessor(SpanProcessor):
    """Holds a trace's spans until its local root ends, then passes all or none to `inner`.

    A trace with an error is always kept. Any other is kept at its outermost agent's rate, by trace id.
    Each kept span has the chance that it had, as `samespan.sampling.chance`.

    Args:
        inner: The processor that gets the kept spans, such as a `BatchSpanProcessor`.
        rate: The share of traces to keep, from 0 to 1.
        agents: Other rates, by the name of the outermost agent or workflow.
        max_spans: The most spans to hold at once, over all traces.
    """

    def __init__(
        self,
        inner: SpanProcessor,
        rate: float = 1.0,
        agents: Mapping[str, float] | None = None,
        *,
        max_spans: int = 10_000,
    ) -> None:
        if not hasattr(inner, "on_end"):
            raise ValueError("inner must be a span processor, such as BatchSpanProcessor(exporter)")
        if type(max_spans) is not int or max_spans < 1:
            raise ValueError(f"max_spans must be a whole number of at least 1, not {max_spans!r}")
        check_rates(rate, agents)
        self._inner = inner
        self._rate = rate
        self._agents = dict(agents or {})
        self._max_spans = max_spans
        self._running: OrderedDict[int, _Trace] = OrderedDict()
        self._finished: OrderedDict[int, tuple[float | None, bool, float, float]] = OrderedDict()
        self._is_shut_down = False
        self._reset_buffer()
        _PROCESSORS.add(self)

    def _reset_buffer(self) -> None:
        # Reentrant, because the garbage collector can end a dropped stream's span at any allocation.
        self._lock = threading.RLock()
        self._held: OrderedDict[int, deque[ReadableSpan]] = OrderedDict()
        self._held_count = 0
        self._dropped = LossCounter(
            "%d spans have been dropped so far: the sampling buffer is full (max_spans=%d). "
            "A run that fails later may lack early spans.",
            self._max_spans,
        )
        self._sampled_out = 0

    @property
    def dropped_spans(self) -> int:
        """How many spans were lost to a full buffer before their trace was decided."""
        return self._dropped.total

    @property
    def sampled_out_spans(self) -> int:
        """How many spans were left out because their trace was not chosen."""
        return self._sampled_out

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if self._is_shut_down:
            return
        self._inner.on_start(span, parent_context=parent_context)
        context, parent = span.get_span_context(), span.parent
        if context is None:
            return
        agent_rate = self._rate_if_agent(span)
        released: _Released = []
        with self._lock:
            trace = self._trace(context.trace_id)
            starts_here = parent is None or parent.is_remote
            if starts_here:
                trace.head_rate = min(trace.head_rate, head_rate(span))
            in_agent = False
            if parent is not None and not starts_here:
                # A parent that is not open has ended, or belongs to the process that forked this one.
                in_agent = trace.open_spans.get(parent.span_id, trace.agent_rate is not None)
            if agent_rate is not None and not in_agent:
                trace.agent_rate = max(agent_rate, trace.agent_rate or 0.0)
            if len(trace.open_spans) < MAX_TRACES:
                if starts_here or not trace.open_spans:
                    trace.open_roots.add(context.span_id)
                trace.open_spans[context.span_id] = in_agent or agent_rate is not None
            if len(self._running) > MAX_TRACES:
                oldest = next(iter(self._running.values()))
                self._keep_if_chosen(oldest, released)
                self._dropped.add(self._finish(oldest))
        self._forward(released)

    def _on_ending(self, span: Span) -> None:
        if not self._is_shut_down and (on_ending := getattr(self._inner, "_on_ending", None)):
            on_ending(span)

    def on_end(self, span: ReadableSpan) -> None:
        context = span.get_span_context()
        if self._is_shut_down or context is None:
            return
        released: _Released = []
        with self._lock:
            trace = self._trace(context.trace_id)
            if (held := self._held.get(trace.trace_id)) is None:
                held = self._held.setdefault(trace.trace_id, deque())
            held.append(span)
            self._held_count += 1
            trace.failed |= span.status.status_code is StatusCode.ERROR
            trace.root_ended |= context.span_id in trace.open_roots
            trace.open_roots.discard(context.span_id)
            trace.open_spans.pop(context.span_id, None)
            if trace.kept or trace.root_ended or not trace.open_spans:
                self._keep_if_chosen(trace, released)
            # "Keep" is final at once. "Drop" waits for the last open span, which may yet fail.
            if not trace.open_spans:
                self._sampled_out += self._finish(trace)
            if self._held_count > self._max_spans:
                self._evict_oldest(released)
        self._forward(released)

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        """Pass on the running traces that are sure to be kept, and flush `inner`."""
        released: _Released = []
        with self._lock:
            for trace in list(self._running.values()):
                if trace.failed or trace.agent_rate is not None:
                    self._keep_if_chosen(trace, released)
        self._forward(released)
        return self._inner.force_flush(timeout_millis) is not False

    def shutdown(self) -> None:
        """Decide the running traces on what is known, and shut `inner` down."""
        if not self._is_shut_down:
            self._is_shut_down = True
            self._decide_running()
            self._inner.shutdown()

    def _decide_running(self) -> None:
        released: _Released = []
        with self._lock:
            for trace in list(self._running.values()):
                self._keep_if_chosen(trace, released)
                self._sampled_out += self._finish(trace)
        self._forward(released)
        self._dropped.report(at_once=True)

    def _rate_if_agent(self, span: Span) -> float | None:
        attributes = span.attributes or {}
        operation = attributes.get("gen_ai.operation.name")
        if operation not in ("invoke_agent", "invoke_workflow"):
            return None
        # A workflow with no rate of its own leaves the choice to its agents.
        default = self._rate if operation == "invoke_agent" else None
        name = attributes.get("gen_ai.agent.name")
        return self._agents.get(name, default) if isinstance(name, str) else default

    def _trace(self, trace_id: int) -> _Trace:
        if (trace := self._running.get(trace_id)) is None:
            trace = self._running.setdefault(trace_id, _Trace(trace_id, *self._finished.pop(trace_id, ())))
        return trace

    def _keep_if_chosen(self, trace: _Trace, released: _Released) -> None:
        rate = self._rate if trace.agent_rate is None else trace.agent_rate
        by_id = trace.trace_id & TraceIdRatioBased.TRACE_ID_LIMIT < TraceIdRatioBased.get_bound_for_rate(rate)
        trace.chance = 1.0 if trace.failed else max(trace.chance, rate)
        if trace.kept or trace.failed or by_id:
            trace.kept = True
            spans = self._held.pop(trace.trace_id, ())
            self._held_count -= len(spans)
            # The head sampler goes by the same bits of the id, so the lower rate decides alone.
            chance = min(trace.chance, trace.head_rate)
            escaped = rate if trace.failed and rate < 1 else None
            released.extend((span, chance, escaped) for span in spans)

    def _finish(self, trace: _Trace) -> int:
        """Forget a trace but for its rates and verdict. Returns the number of spans discarded."""
        self._running.pop(trace.trace_id, None)
        self._finished[trace.trace_id] = (trace.agent_rate, trace.kept, trace.chance, trace.head_rate)
        if len(self._finished) > MAX_TRACES:
            self._finished.popitem(last=False)
        discarded = len(self._held.pop(trace.trace_id, ()))
        self._held_count -= discarded
        return discarded

    def _evict_oldest(self, released: _Released) -> None:
        """Release the oldest trace early if it would be kept, and otherwise drop its oldest span."""
        trace_id = next(iter(self._held))
        self._keep_if_chosen(self._trace(trace_id), released)
        if spans := self._held.get(trace_id):
            spans.popleft()
            self._held_count -= 1
            if not spans:
                self._held.pop(trace_id, None)
            self._dropped.add(1)

    def _forward(self, spans: _Released) -> None:
        """Give spans to `inner`. Runs outside the lock, since `inner` and log handlers may be slow."""
        for span, chance, rate in spans:
            try:
                self._inner.on_end(with_chance(span, chance, rate))
            except Exception as error:
                warn_once("sampling inner failed", "The processor behind sampling raised %s.", type(error))
        self._dropped.report()

    def _after_fork(self) -> None:
        """The parent exports what it holds and ends what it opened. Only rates and verdicts carry over."""
        self._reset_buffer()
        for trace in list(self._running.values()):
            if trace.failed:
                trace.kept, trace.chance = True, 1.0
            self._finish(trace)


def check_rates(rate: object, agents: object) -> None:
    if agents is None:
        agents = {}
    if not isinstance(agents, Mapping) or not all(isinstance(name, str) for name in agents):
        raise ValueError(f"agents must map agents' names to rates, as in {{'boss': 1.0}}, not {agents!r}")
    for label, value in [("rate", rate), *((f"agents[{name!r}]", value) for name, value in agents.items())]:
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
            raise ValueError(f"{label} must be a number from 0 to 1, not {value!r}")


def decide_running_traces(processor: SamplingProcessor) -> None:
    """Decide the running traces as `shutdown()` does, and leave the processor working."""
    processor._decide_running()


def decide_all_running_traces() -> None:
    for processor in list(_PROCESSORS):
        processor._decide_running()


_PROCESSORS: weakref.WeakSet[SamplingProcessor] = weakref.WeakSet()


def _after_fork() -> None:
    for processor in list(_PROCESSORS):
        processor._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
