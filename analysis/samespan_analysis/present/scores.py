"""Scores as text and tables."""

from collections.abc import Mapping, Sequence

from samespan_analysis.base import formatting
from samespan_analysis.model.scores import Score
from samespan_analysis.model.source import ScoreFigures
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.present.tables import Table, figure_table

_MAX_LABELS = 5


def score_table(scores: Sequence[ScoreFigures], *, estimate: bool) -> Table:
    def labels(row: ScoreFigures) -> str:
        counts = [f"{name} {formatting.count(runs, estimate=estimate)}" for name, runs in row.labels.items()]
        return ", ".join(counts[:_MAX_LABELS] + ["…"] * (len(counts) > _MAX_LABELS))

    width = 4 if any(row.labels for row in scores) else 3
    rows = [
        [
            row.name,
            f"{row.runs:,}",
            "" if row.mean is None else formatting.score(row.mean, estimate=estimate),
            labels(row),
        ][:width]
        for row in scores
    ]
    return figure_table(["Score", "Scored runs", "Mean", "Labels"][:width], rows, title="Scores")


def run_scores(scores: Mapping[str, float]) -> str:
    """Such as `correct 1, helpful 0.8`."""
    return ", ".join(f"{name} {formatting.score(value)}" for name, value in scores.items())


def verdict(score: Score) -> str:
    """Its value, its label or both."""
    if score.value is None:
        return score.label or ""
    return formatting.score(score.value) + (f" ({score.label})" if score.label else "")


def judged_step(trace: Trace, score: Score) -> Span | None:
    """The span that a score is about, unless that is the whole run."""
    span = trace.get(score.span_id or "")
    return None if span is trace.top else span
