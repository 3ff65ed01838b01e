"""A run's spans as a tree, and how a trace's spans become runs."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace

from samespan_analysis.base import time_ranges
from samespan_analysis.model.boundaries import Part, find_parts
from samespan_analysis.model.counting import count_once
from samespan_analysis.model.endings import find_ending
from samespan_analysis.model.runs import Run, TimeSplit, Totals, add_up
from samespan_analysis.model.scores import Score, distinct, score_values
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS, TOOL_KINDS, Span
from samespan_analysis.model.tree import SpanTree


class Trace(SpanTree):
    """The spans of one run, and those around it that are its alone. `split_into_runs` makes it."""

    run: Run
    scores: Sequence[Score] = ()
    """By time."""

    @classmethod
    def of(cls, run: Run, spans: Iterable[Span], scores: Sequence[Score]) -> Trace:
        """The trace of a run whose figures are known, from spans that are counted already."""
        trace = cls(spans)
        trace.run, trace.scores = run, scores
        return trace

    @property
    def top(self) -> Span:
        """The run's agent or workflow, or else its first call, or else its first span."""
        return self.get(self.run.span_id) or self.spans[0]

    @property
    def ending(self) -> Span | None:
        """The span that gives the run its status. `None` if the run is incomplete."""
        return self.get(self.run.ending_span_id or "")

    @property
    def start_ns(self) -> int:
        """With `end_ns`, the time of the run's own work. A wrapper or a late span can lie outside it."""
        return self.run.start_ns

    @property
    def end_ns(self) -> int:
        return self.run.end_ns

    @property
    def duration_ms(self) -> float | None:
        return self.run.duration_ms

    @property
    def totals(self) -> Totals:
        return self.run.totals

    @property
    def time(self) -> TimeSplit | None:
        return self.run.time


def split_into_runs(spans: Iterable[Span], scores: Iterable[Score] = ()) -> list[Trace]:
    """One trace's runs, by start, and then its spans that belong to no run, if there are any.

    The spans and scores are taken over: the fields that depend on the tree are set here.
    """
    whole = Trace(spans)
    count_once(whole.top_down, whole.parents, _enclose(whole))
    parts = find_parts(whole)
    traces = []
    for part in parts:
        trace = whole if len(parts) == 1 else Trace(part.spans)
        run = trace.run = _measure(trace, part, alone=len(parts) == 1)
        for span in trace.spans:
            span.run_id, span.weight = run.run_id, run.weight
        traces.append(trace)
    if scores:
        _hand_out(scores, [trace for trace in traces if trace.run.is_run])
    return traces


def _enclose(tree: SpanTree) -> dict[Span, Span]:
    """Set each span's agent, and a chain's kind. Returns the nearest operation above each span."""
    enclosing: dict[Span, Span] = {}
    for span in tree.top_down:
        parent = tree.parents.get(span)
        outer = enclosing.get(parent) if parent is not None and parent.kind == "other" else parent
        if outer is not None:
            enclosing[span] = outer
        if span.chain:
            span.kind = "workflow" if outer is None else "other"
        if parent is not None and span.agent is None and span.kind not in AGENT_KINDS:
            span.agent = parent.agent
    return enclosing


def _measure(tree: SpanTree, part: Part, *, alone: bool) -> Run:
    spans, leads = tree.spans, part.leads or tree.spans
    top = leads[0]
    in_reach = [top, *spans, *part.shared]
    start, end = top.start_ns, max([lead.end_ns for lead in leads])
    timed = not part.incomplete and all(lead.timed for lead in leads)
    ending = None if part.incomplete else find_ending(tree, leads) if part.leads else top
    chances = [span.chance for span in in_reach if span.chance and span.service == top.service]
    rates = [span.sampling_rate for span in spans if span.sampling_rate is not None] if chances else ()
    return Run(
        run_id=tree.trace_id if alone else f"{tree.trace_id}-{top.span_id}",
        trace_id=tree.trace_id,
        span_id=top.span_id,
        ending_span_id=ending.span_id if ending else None,
        shared_span_ids=tuple([span.span_id for span in part.shared]),
        is_run=bool(part.leads),
        name=_name(tree, part),
        start_ns=start,
        end_ns=end,
        duration_ms=(end - start) / 1e6 if timed else None,
        first_token_ms=_first_token_ms(spans, start, end) if timed else None,
        status=ending.status if ending else "incomplete",
        error_type=ending.error_type if ending else None,
        service=top.service,
        session=next((span.session for span in in_reach if span.session), None),
        user=next((span.user for span in in_reach if span.user), None),
        services=tuple(sorted({span.service for span in in_reach if span.service})),
        frameworks=tuple(sorted({span.framework for span in spans if span.framework})),
        agents=tuple(sorted({span.agent for span in spans if span.agent})),
        models=tuple(sorted({s.model for s in spans if s.model and s.kind == "model" and s.counts_call})),
        tools=tuple(sorted({span.tool for span in spans if span.tool})),
        spans=len(spans),
        weight=1 / max(chances) if chances else 1.0,
        sampling_rate=min(rates) if rates else None,
        totals=add_up(spans),
        time=_split_time(tree, start, end) if timed else None,
    )


def _first_token_ms(spans: list[Span], start: int, end: int) -> float | None:
    chunks = [
        span.start_ns + span.first_chunk_ns
        for span in spans
        if span.first_chunk_ns is not None and span.timed
    ]
    return (min(chunks) - start) / 1e6 if chunks and start <= min(chunks) <= end else None


def _name(tree: SpanTree, part: Part) -> str:
    """Calls outside any agent go by their request, and those of an unfinished turn by its agent."""
    if not part.leads or not (part.incomplete or part.leads[0].kind in AGENT_KINDS):
        return tree.spans[0].name
    top = part.leads[0]
    return f"invoke_agent {top.agent}" if top.agent and top.kind not in AGENT_KINDS else top.name


def _split_time(tree: SpanTree, start: int, end: int) -> TimeSplit | None:
    model: list[tuple[int, int]] = []
    tool: list[tuple[int, int]] = []
    for span in tree.spans:
        if span.kind in MODEL_KINDS:
            if not span.counts_call:
                continue
            busy = model
        elif span.kind in TOOL_KINDS:
            busy = tool
        else:
            continue
        if not span.timed:
            return None
        # While a tool waits for an agent that it called, the time is that agent's to account for.
        inner = [(step.start_ns, step.end_ns) for step in tree.steps(span)] if tree.children(span) else None
        if inner or span.start_ns < start or span.end_ns > end:
            busy += time_ranges.without(max(span.start_ns, start), min(span.end_ns, end), inner or [])
        else:
            busy.append((span.start_ns, span.end_ns))
    in_model, in_either = time_ranges.covered(model), time_ranges.covered(model + tool)
    return TimeSplit(in_model / 1e6, (in_either - in_model) / 1e6, (end - start - in_either) / 1e6)


def _hand_out(scores: Iterable[Score], runs: list[Trace]) -> None:
    """A score goes to the run of its span, or else to the last run that had started when it was given."""
    if not runs:
        return
    by_span = {span.span_id: trace for trace in runs for span in trace.spans}
    by_start = sorted(runs, key=lambda trace: (trace.start_ns, trace.run.run_id))
    given: dict[Trace, list[Score]] = {}
    for score in distinct(scores):
        started = bisect_right(by_start, score.time_ns, key=lambda trace: trace.start_ns)
        trace = by_span.get(score.span_id or "") or by_start[max(started - 1, 0)]
        score.run_id = trace.run.run_id
        given.setdefault(trace, []).append(score)
    for trace, own in given.items():
        trace.scores = own
        trace.run = replace(trace.run, scores=score_values(own, trace.run.span_id))
