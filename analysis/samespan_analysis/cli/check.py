"""`samespan check`."""

import math
from typing import Annotated, Any

import typer

from samespan_analysis.analyses import check as checking
from samespan_analysis.base.errors import UserError
from samespan_analysis.base.times import parse_length
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces
from samespan_analysis.present.terminal.check import print_checks
from samespan_analysis.present.terminal.output import print_json


def _limit(text: str, metavar: str, **more: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Thresholds", **more)


@reads_traces
def check(
    sources: Sources = None,
    *,
    max_error_rate: Annotated[str | None, _limit("Share of runs that failed: 5% or 0.05.", "RATE")] = None,
    max_p50: Annotated[str | None, _limit("Median time of a run: 800ms or 5s.", "TIME")] = None,
    max_p95: Annotated[str | None, _limit("95th percentile of a run's time.", "TIME")] = None,
    max_p99: Annotated[str | None, _limit("99th percentile of a run's time.", "TIME")] = None,
    max_tokens: Annotated[int | None, _limit("Input and output tokens of all runs.", "N", min=0)] = None,
    max_tokens_per_run: Annotated[int | None, _limit("The same, on average.", "N", min=0)] = None,
    max_cost: Annotated[float | None, _limit("Cost of all runs.", "USD", min=0)] = None,
    max_cost_per_run: Annotated[float | None, _limit("The same, on average.", "USD", min=0)] = None,
    min_runs: Annotated[
        int | None, _limit("Fewest runs. Default: 1, so that no data fails.", "N", min=0)
    ] = None,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Exit with 1 unless the runs keep within the thresholds. For CI and cron."""
    times = {"max_p50": max_p50, "max_p95": max_p95, "max_p99": max_p99}
    given = {
        "min_runs": min_runs,
        "max_error_rate": None if max_error_rate is None else _rate(max_error_rate),
        **{name: parse_length(text) / 1e6 for name, text in times.items() if text is not None},
        "max_tokens": max_tokens,
        "max_tokens_per_run": max_tokens_per_run,
        "max_cost": max_cost,
        "max_cost_per_run": max_cost_per_run,
    }
    limits = {name: limit for name, limit in given.items() if limit is not None}
    if not limits:
        raise UserError("give at least one threshold, such as --max-error-rate 5% or --max-p95 10s")
    if not all(limit < 1e18 for limit in limits.values()):
        raise UserError("a threshold must be a finite number")

    with reading.open(sources, allow_empty=True) as source:
        checks = checking.check(source.totals(reading.where), {"min_runs": 1} | limits)
    passed = all(one.result == "passed" for one in checks)
    if as_json:
        print_json({"passed": passed, "checks": checks})
    else:
        print_checks(checks)
    raise typer.Exit(0 if passed else 1)


def _rate(text: str) -> float:
    try:
        rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        rate = math.nan
    if not 0 <= rate <= 1:
        raise UserError(f"--max-error-rate is a share such as 5% or 0.05, not {text!r}")
    return rate
