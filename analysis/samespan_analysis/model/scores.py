"""A score: someone's judgement of a run, or of one of its spans."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from samespan_analysis.model.spans import Span


@dataclass(slots=True)
class Score:
    """One `gen_ai.evaluation.result` event. It has a value, a label or both."""

    trace_id: str
    span_id: str | None
    name: str
    time_ns: int
    value: float | None = None
    """Finite. Higher is better."""
    label: str | None = None
    explanation: str | None = None
    """Content."""
    run_id: str | None = None
    """Set by `Trace`, or by a source. `None` if what it judges is part of no run."""


class Batch(NamedTuple):
    """Spans and scores that were read together."""

    spans: list[Span]
    scores: Sequence[Score] = ()
