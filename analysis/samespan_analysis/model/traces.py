"""A trace: its spans as a tree, which of them count towards totals, and the run that they make."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from samespan_analysis.base import time_ranges
from samespan_analysis.model.counting import count_once
from samespan_analysis.model.runs import Run, TimeSplit, Totals, add_up
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS, TOOL_KINDS, Span


class Trace:
    """The spans of one trace as a forest. Nothing here recurses, so depth is no concern.

    Of spans with the same id the first is kept. A span whose parent is missing is a root, and so is one span
    of each cycle. The spans are taken over: their `agent` and counting flags are set here.
    """

    def __init__(self, spans: Iterable[Span]) -> None:
        self._by_id: dict[str, Span] = {}
        for span in spans:
            self._by_id.setdefault(span.span_id, span)
        self.spans: list[Span] = sorted(self._by_id.values(), key=_start_order)
        """By start time."""
        self.trace_id: str = self.spans[0].trace_id
        self.start_ns: int = self.spans[0].start_ns
        self.end_ns: int = max([span.end_ns for span in self.spans])
        self.roots: list[Span] = []
        self._parent: dict[Span, Span] = {}
        self._children: dict[Span, list[Span]] = {}
        self._top_down = self._grow()
        self._steps: dict[Span, list[Span]] = {}
        count_once(self._top_down, self._parent, self._enclose())

    def get(self, span_id: str) -> Span | None:
        return self._by_id.get(span_id)

    def parent(self, span: Span) -> Span | None:
        return self._parent.get(span)

    def children(self, span: Span) -> Sequence[Span]:
        """By start time."""
        return self._children.get(span, ())

    def ancestors(self, span: Span) -> Iterator[Span]:
        """Nearest first."""
        while span in self._parent:
            span = self._parent[span]
            yield span

    def walk(self, top: Span | None = None) -> Iterator[tuple[Span, int]]:
        """Each span with its depth, in the order of a printed tree: all of them, or `top` and those below."""
        stack = [(span, 0) for span in reversed(self.roots if top is None else [top])]
        while stack:
            span, depth = stack.pop()
            yield span, depth
            stack.extend((child, depth + 1) for child in reversed(self.children(span)))

    @property
    def duration_ms(self) -> float:
        return (self.end_ns - self.start_ns) / 1e6

    @property
    def totals(self) -> Totals:
        return self.run.totals

    @property
    def time(self) -> TimeSplit:
        return self.run.time

    @cached_property
    def run(self) -> Run:
        spans = self.spans
        leads = [span for span in spans if span.kind in AGENT_KINDS] or spans
        # The agent that ends last has the last word, unless the program around it failed.
        last = max(leads, key=lambda span: span.end_ns)
        if last.status == "ok":
            last = next((span for span in self.roots if span.error and span.parent_id is None), last)
        return Run(
            self.trace_id,
            leads[0].name,
            self.start_ns,
            self.duration_ms,
            last.status,
            last.error_type,
            leads[0].service,
            next((span.session for span in spans if span.session), None),
            tuple(sorted({span.service for span in spans if span.service})),
            tuple(sorted({span.framework for span in spans if span.framework})),
            tuple(sorted({span.agent for span in spans if span.agent})),
            tuple(sorted({s.model for s in spans if s.model and s.kind == "model" and s.counts_call})),
            tuple(sorted({span.tool for span in spans if span.tool})),
            len(spans),
            add_up(spans),
            self._split_time(),
        )

    def _grow(self) -> list[Span]:
        """Link parents and children, and return every span after its parent."""
        by_id, parents, children = self._by_id, self._parent, self._children
        for span in self.spans:
            parent = by_id.get(span.parent_id or "")
            if parent is None:
                self.roots.append(span)
            else:
                parents[span] = parent
                children.setdefault(parent, []).append(span)
        order = self._reach(self.roots)
        if len(order) < len(self.spans):
            reached = set(order)
            for span in self.spans:
                if span not in reached:
                    below = self._reach([self._cut_cycle_above(span)])
                    reached.update(below)
                    order += below
            self.roots.sort(key=_start_order)
        return order

    def _reach(self, tops: list[Span]) -> list[Span]:
        order = list(tops)
        for span in order:
            if span in self._children:
                order += self._children[span]
        return order

    def _cut_cycle_above(self, span: Span) -> Span:
        passed = set()
        while span not in passed:
            passed.add(span)
            span = self._parent[span]
        self._children[self._parent.pop(span)].remove(span)
        self.roots.append(span)
        return span

    def _enclose(self) -> dict[Span, Span]:
        """Name each span's agent, and return each span's nearest ancestor that is an operation."""
        enclosing: dict[Span, Span] = {}
        for span in self._top_down:
            parent = self._parent.get(span)
            if parent is None:
                continue
            if span.agent is None and span.kind not in AGENT_KINDS:
                span.agent = parent.agent
            outer = enclosing.get(parent) if parent.kind == "other" else parent
            if outer is not None:
                enclosing[span] = outer
                if span.kind != "other":
                    self._steps.setdefault(outer, []).append(span)
        return enclosing

    def _split_time(self) -> TimeSplit:
        model: list[tuple[int, int]] = []
        tool: list[tuple[int, int]] = []
        for span in self.spans:
            if span.kind in MODEL_KINDS:
                if not span.counts_call:
                    continue
                busy = model
            elif span.kind in TOOL_KINDS:
                busy = tool
            else:
                continue
            if span in self._steps:
                # While a tool waits for an agent that it called, the time is that agent's to account for.
                inner = [(step.start_ns, step.end_ns) for step in self._steps[span]]
                busy += time_ranges.without(span.start_ns, span.end_ns, inner)
            else:
                busy.append((span.start_ns, span.end_ns))
        in_model, in_either = time_ranges.covered(model), time_ranges.covered(model + tool)
        idle = self.end_ns - self.start_ns - in_either
        return TimeSplit(in_model / 1e6, (in_either - in_model) / 1e6, idle / 1e6)


def _start_order(span: Span) -> tuple[int, int, str]:
    return span.start_ns, -span.end_ns, span.span_id
