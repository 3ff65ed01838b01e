"""The comparison: groups side by side."""

from samespan_analysis.analyses.compare import METRICS, Comparison, Group, Metric, Verdict
from samespan_analysis.base import formatting
from samespan_analysis.present.pages.overview import Data

MAX_GROUPS = 12
_MAX_DOTS = 80
_TIME_PARTS = ("model_ms", "tool_ms", "own_ms")


def comparison_view(comparison: Comparison) -> Data:
    largest = sorted(comparison.groups, key=lambda group: -group.runs)[:MAX_GROUPS]
    names = {group.name for group in largest}
    groups = [group for group in comparison.groups if group.name in names]
    warnings = list(comparison.warnings)
    if len(groups) < len(comparison.groups):
        warnings.append(f"Of {len(comparison.groups):,} groups, the {len(groups)} with most runs are shown.")
    return {
        "by": comparison.by,
        "pair_by": comparison.pair_by,
        "pairs": comparison.pairs,
        "warnings": warnings,
        "groups": [
            {
                "name": group.name,
                "runs": formatting.plural(group.runs, "run"),
                "models": group.models,
                "time": formatting.duration(group.metrics["duration_ms"].mean),
                "split": [group.metrics[part].mean or 0 for part in _TIME_PARTS],
                "split_text": [formatting.duration(group.metrics[part].mean) for part in _TIME_PARTS],
            }
            for group in groups
        ],
        "metrics": [_metric(comparison, metric, groups) for metric in METRICS],
    }


def _metric(comparison: Comparison, metric: Metric, groups: list[Group]) -> Data:
    estimates = [group.metrics[metric.key] for group in groups]
    write = metric.format
    verdict = comparison.verdicts.get(metric.key)
    largest = max((estimate.values[-1] for estimate in estimates if estimate.values), default=0)
    return {
        "key": metric.key,
        "label": metric.label,
        "unit": metric.unit,
        "verdict": _in_its_row(verdict, metric) if verdict else "",
        "winner": verdict.winner if verdict else None,
        "largest": largest,
        "axis": [write(largest * share) for share in (0, 0.5, 1)],
        "estimates": [
            {
                "part": f"n={estimate.n:,}" if 0 < estimate.n < group.runs else None,
                "mean": estimate.mean,
                "low": estimate.low,
                "high": estimate.high,
                "text": write(estimate.mean),
                "interval": (
                    f"{write(estimate.low)} to {write(estimate.high)}"
                    if estimate.low != estimate.high
                    else None
                ),
                "spread": f"median {write(estimate.p50)}, p95 {write(estimate.p95)}",
                "dots": _spaced(estimate.values),
            }
            for group, estimate in zip(groups, estimates, strict=True)
        ],
    }


def _in_its_row(verdict: Verdict, metric: Metric) -> str:
    """The row already names the metric."""
    if verdict.result == "same":
        return "The same in all."
    rest = verdict.text.removeprefix(f"{metric.label}: ")
    # A winner's sentence may begin with its name, whose case must stay.
    return rest if verdict.winner else rest[0].upper() + rest[1:]


def _spaced(values: list[float]) -> list[float]:
    """Evenly spaced ranks, both extremes among them, which keep the distribution's shape."""
    if len(values) <= _MAX_DOTS:
        return values
    return [values[rank * (len(values) - 1) // (_MAX_DOTS - 1)] for rank in range(_MAX_DOTS)]
