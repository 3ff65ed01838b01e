"""The comparison's plots of a score against cost and against time, with a point for each group."""

from collections.abc import Sequence

from samespan_analysis.analyses.compare import Comparison, Group
from samespan_analysis.analyses.comparing.metrics import COST, SUCCESS, TIME, Metric
from samespan_analysis.present.pages.axes import Axis, linear_axis, logarithmic_axis, time_unit
from samespan_analysis.present.pages.data import Data

_LOGARITHMIC_FROM = 30
"""If the largest mean is this many times the smallest, a linear axis would crowd the small ones."""


def tradeoffs_view(comparison: Comparison) -> Data:
    """Any of `scores` can be drawn against each of `amounts`. The success rate counts as a score."""
    groups = comparison.groups
    scores = [metric for metric in comparison.metrics if metric.score is not None]
    return {
        "scores": [
            _dimension(metric, groups, linear_axis(metric.floor, metric.ceiling, steps=5))
            for metric in (*scores, SUCCESS)
        ],
        "amounts": [_dimension(metric, groups, _amount_axis(metric, groups)) for metric in (COST, TIME)],
    }


def _amount_axis(metric: Metric, groups: Sequence[Group]) -> Axis:
    estimates = [group.metrics[metric.key] for group in groups]
    means = [one.mean for one in estimates if one.mean is not None] or [0]
    high = max(*means, 0, *(one.high or 0 for one in estimates))
    if 0 < min(means) * _LOGARITHMIC_FROM <= max(means):
        return logarithmic_axis(min(*means, *(one.low for one in estimates if one.low)), high)
    return linear_axis(0, high, steps=4, unit=time_unit(high) if metric == TIME else 1)


def _dimension(metric: Metric, groups: Sequence[Group], axis: Axis) -> Data:
    return {
        "key": metric.key,
        "label": metric.label,
        "logarithmic": axis.logarithmic,
        "ticks": axis.labels(metric.format),
        "places": [_place(metric, group, axis) for group in groups],
    }


def _place(metric: Metric, group: Group, axis: Axis) -> Data | None:
    estimate = group.metrics[metric.key]
    if estimate.mean is None:
        return None
    text = metric.format(estimate.mean, estimate=group.estimated)
    low, high = metric.format(estimate.low), metric.format(estimate.high)
    if low != high:
        text += f" ({low} to {high})"
    if estimate.n < group.tries:
        text += f" n={estimate.n:,}"
    at, start, end = map(axis.share, (estimate.mean, estimate.low, estimate.high))
    return {"at": at, "low": start, "high": end, "text": text}
