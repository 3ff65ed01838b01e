"""The figures of a run: its calls, tokens, cost and time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from samespan_analysis.model.spans import FAILED_STATUSES, Span

Number = TypeVar("Number", int, float)


@dataclass(slots=True, frozen=True)
class Totals:
    """Each call and token once. A sum covers the known part, and is `None` if no part is known."""

    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cache_read_tokens: int | None = None
    cost: float | None = 0.0
    calls_without_tokens: int = 0
    """Above 0, the tokens and the cost are lower bounds."""
    calls_without_cost: int = 0
    """Above 0, the cost is a lower bound."""
    failed_tool_calls: int = 0

    @property
    def tokens(self) -> int | None:
        """Input and output together."""
        known = [count for count in (self.input_tokens, self.output_tokens) if count is not None]
        return sum(known) if known else None


@dataclass(slots=True, frozen=True)
class TimeSplit:
    """Wall time, so the parts add up to the run's duration however much ran in parallel."""

    model_ms: float
    """A model or embedding call was under way."""
    tool_ms: float
    """A tool, retrieval or memory call was, and no model call."""
    own_ms: float
    """Neither: the framework and the program around it."""


@dataclass(slots=True)  # not frozen, which is ten times slower to make
class Run:
    """One outermost agent turn or workflow, or a request's calls outside any, in figures and names."""

    run_id: str
    """The trace id, or `TRACEID-SPANID` if the trace holds several runs."""
    trace_id: str
    span_id: str
    """That of its top span."""
    ending_span_id: str | None
    """The span that gives it its status."""
    shared_span_ids: tuple[str, ...]
    """The spans above it that it shares with other runs, nearest first."""
    is_run: bool
    """False for a trace with no operation, such as a health probe, and for the spans that runs share."""
    name: str
    start_ns: int
    end_ns: int
    duration_ms: float | None
    first_token_ms: float | None
    """From its start to the first chunk of any of its model calls."""
    status: str
    error_type: str | None
    service: str | None
    session: str | None
    services: tuple[str, ...]
    frameworks: tuple[str, ...]
    agents: tuple[str, ...]
    models: tuple[str, ...]
    tools: tuple[str, ...]
    spans: int
    weight: float
    """How many runs it stands for: 1 over the chance that sampling had of keeping it."""
    totals: Totals
    time: TimeSplit | None
    scores: Mapping[str, float] = field(default_factory=dict)
    sampling_rate: float | None = None
    """The lowest on its spans."""
    user: str | None = None
    """The attribute `user.id`. It is not among `names`, since a figures-only view hides it."""

    @property
    def label(self) -> str:
        """Its name without the operation."""
        return self.name.removeprefix("invoke_agent ").removeprefix("invoke_workflow ")

    @property
    def failed(self) -> bool:
        return self.status in FAILED_STATUSES

    @property
    def names(self) -> list[str]:
        """The names that a search looks at, beside the id and the status."""
        single = (self.name, self.error_type, self.session)
        return [
            *filter(None, single),
            *self.services,
            *self.frameworks,
            *self.agents,
            *self.models,
            *self.tools,
        ]

    @property
    def framework(self) -> str | None:
        return framework_label(self.frameworks)


def framework_label(frameworks: Sequence[str]) -> str | None:
    """A run's frameworks as one name. Hand-made spans around a framework do not make it another one."""
    return " + ".join([name for name in frameworks if name != "custom"] or frameworks) or None


def known_part(total: Number, calls_left_out: int) -> Number | None:
    """A sum that leaves calls out is a lower bound, and a lower bound of 0 says nothing."""
    return None if calls_left_out and not total else total


def add_up(spans: Iterable[Span]) -> Totals:
    model_calls = tool_calls = failed_tools = without_tokens = without_cost = 0
    tokens_in = tokens_out = cached = 0
    cost = 0.0
    for span in spans:
        if span.counts_call:
            if span.kind == "model":
                model_calls += 1
            elif span.kind == "tool":
                tool_calls += 1
                failed_tools += span.status in FAILED_STATUSES
        if span.counts_tokens:
            tokens_in += span.input_tokens or 0
            tokens_out += span.output_tokens or 0
            cached += span.cache_read_tokens or 0
            cost += span.cost or 0.0
        if span.lacks_tokens:
            without_tokens += 1
        if span.lacks_tokens or (span.counts_tokens and span.cost is None):
            without_cost += 1
    return Totals(
        model_calls,
        tool_calls,
        known_part(tokens_in, without_tokens),
        known_part(tokens_out, without_tokens),
        cached or None,
        known_part(cost, without_cost),
        without_tokens,
        without_cost,
        failed_tools,
    )
