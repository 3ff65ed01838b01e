"""The thresholds of `samespan check`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from samespan_analysis.model.source import Figures


@dataclass(frozen=True)
class Check:
    name: str
    limit: float
    value: float | None
    result: Literal["passed", "failed", "unknown"]
    """`unknown` if the value, or a part of it that could break the limit, is not known."""
    at_least: bool
    """The value leaves out calls whose tokens or price are unknown."""


def check(found: Figures, limits: Mapping[str, float]) -> list[Check]:
    totals = found.totals

    def per_run(total: float | None) -> float | None:
        return total / found.runs if total is not None and found.runs else None

    # Each value, and how many calls it leaves out.
    values: dict[str, tuple[float | None, int]] = {
        "min_runs": (found.runs, 0),
        "max_error_rate": (found.failure_rate, 0),
        **{f"max_{p}": (getattr(found.latency, f"{p}_ms", None), 0) for p in ("p50", "p95", "p99")},
        "max_tokens": (totals.tokens, totals.calls_without_tokens),
        "max_tokens_per_run": (per_run(totals.tokens), totals.calls_without_tokens),
        "max_cost": (totals.cost, totals.calls_without_cost),
        "max_cost_per_run": (per_run(totals.cost), totals.calls_without_cost),
    }
    checks = []
    for name, limit in limits.items():
        value, left_out = values[name]
        # Sums of prices are floats, so a cost that is exactly at its limit may lie a hair above it.
        broken = value is not None and (value < limit if name == "min_runs" else value > limit * (1 + 1e-12))
        unknown = found.runs > 0 and (value is None or left_out > 0)
        checks.append(
            Check(
                name, limit, value, "failed" if broken else "unknown" if unknown else "passed", left_out > 0
            )
        )
    return checks
