"""A score: someone's judgement of a run, or of one of its spans."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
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


def distinct(scores: Iterable[Score]) -> list[Score]:
    """The scores by time. One that was sent twice is there once."""
    once = {(score.time_ns, score.name, score.span_id or "", _order(score)): score for score in scores}
    return [once[key] for key in sorted(once)]


def latest(scores: Sequence[Score], top_span_id: str) -> list[Score]:
    """The scores of a run that count: of those with one name for one span, the last. The order is kept."""
    last = {(score.name, score.span_id or top_span_id): score for score in sorted(scores, key=_order)}
    return [score for score in scores if last[score.name, score.span_id or top_span_id] is score]


def score_values(scores: Sequence[Score], top_span_id: str) -> dict[str, float]:
    """A run's number for each name: the mean over the judged spans of the latest score of each."""
    values: dict[str, list[float]] = {}
    for score in latest(scores, top_span_id):
        if score.value is not None:
            values.setdefault(score.name, []).append(score.value)
    return {name: fmean(values[name]) for name in sorted(values)}


def _order(score: Score) -> tuple[int, bool, float, str]:
    return score.time_ns, score.value is not None, score.value or 0.0, score.label or ""
