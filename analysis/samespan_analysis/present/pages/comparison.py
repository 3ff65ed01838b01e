"""The comparison: groups side by side."""

from samespan_analysis.analyses.compare import Comparison, Group
from samespan_analysis.analyses.comparing.metrics import TIME, Metric
from samespan_analysis.base import formatting
from samespan_analysis.present.comparison import TIME_PARTS, comparison_table, shown_metrics, tasks_table
from samespan_analysis.present.pages.data import Data

MAX_GROUPS = 12
_MAX_DOTS = 80


def comparison_view(comparison: Comparison) -> Data:
    largest = sorted(comparison.groups, key=lambda group: -group.runs)[:MAX_GROUPS]
    names = {group.name for group in largest}
    groups = [group for group in comparison.groups if group.name in names]
    warnings = list(comparison.warnings)
    if len(groups) < len(comparison.groups):
        warnings.append(f"Of {len(comparison.groups):,} groups, the {len(groups)} with most runs are shown.")
    drawn = [metric for metric in shown_metrics(comparison) if metric.unit != "rate" and metric.floor == 0]
    drawn.sort(key=lambda metric: not metric.is_amount)  # the page opens on the first, which is the time
    return {
        "by": comparison.by,
        "table": comparison_table(comparison, groups),
        "warnings": warnings,
        "conclusions": comparison.conclusions,
        "tasks": tasks_table(comparison, groups),
        "groups": [
            {
                "name": group.name,
                "time": TIME.format(group.metrics[TIME.key].mean, estimate=group.estimated),
                "split": [group.metrics[part].mean or 0 for part in TIME_PARTS],
                "split_text": [formatting.duration(group.metrics[part].mean) for part in TIME_PARTS],
            }
            for group in groups
        ],
        "distributions": [_distribution(metric, groups) for metric in drawn],
    }


def _distribution(metric: Metric, groups: list[Group]) -> Data:
    estimates = [group.metrics[metric.key] for group in groups]
    write = metric.format
    largest = max((estimate.values[-1] for estimate in estimates if estimate.values), default=0)
    return {
        "key": metric.key,
        "label": metric.label,
        "largest": largest,
        "axis": [write(largest * share) for share in (0, 0.5, 1)],
        "estimates": [
            {
                "mean": estimate.mean,
                "low": estimate.low,
                "high": estimate.high,
                "text": write(estimate.mean, estimate=group.estimated),
                "spread": f"median {write(estimate.p50)}, p95 {write(estimate.p95)}",
                "dots": _spaced(estimate.values),
            }
            for group, estimate in zip(groups, estimates, strict=True)
        ],
    }


def _spaced(values: list[float]) -> list[float]:
    """Evenly spaced ranks, both extremes among them, which keep the distribution's shape."""
    if len(values) <= _MAX_DOTS:
        return values
    return [values[rank * (len(values) - 1) // (_MAX_DOTS - 1)] for rank in range(_MAX_DOTS)]
