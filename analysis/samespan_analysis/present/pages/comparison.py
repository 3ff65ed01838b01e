"""The comparison: groups side by side."""

from samespan_analysis.analyses.compare import METRICS, Comparison, Group, Metric
from samespan_analysis.base import formatting
from samespan_analysis.present.comparison import TIME_PARTS, comparison_table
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
    return {
        "by": comparison.by,
        "table": comparison_table(comparison, groups),
        "warnings": warnings,
        "groups": [
            {
                "name": group.name,
                "time": formatting.duration(group.metrics["duration_ms"].mean),
                "split": [group.metrics[part].mean or 0 for part in TIME_PARTS],
                "split_text": [formatting.duration(group.metrics[part].mean) for part in TIME_PARTS],
            }
            for group in groups
        ],
        "distributions": [_distribution(metric, groups) for metric in METRICS if metric.unit != "rate"],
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
                "text": write(estimate.mean),
                "spread": f"median {write(estimate.p50)}, p95 {write(estimate.p95)}",
                "dots": _spaced(estimate.values),
            }
            for estimate in estimates
        ],
    }


def _spaced(values: list[float]) -> list[float]:
    """Evenly spaced ranks, both extremes among them, which keep the distribution's shape."""
    if len(values) <= _MAX_DOTS:
        return values
    return [values[rank * (len(values) - 1) // (_MAX_DOTS - 1)] for rank in range(_MAX_DOTS)]
