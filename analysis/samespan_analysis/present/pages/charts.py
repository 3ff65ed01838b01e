"""The overview's charts: runs, errors, latency and cost, period by period."""

from collections.abc import Callable, Mapping, Sequence

from samespan_analysis.analyses.periods import Periods
from samespan_analysis.base import formatting
from samespan_analysis.base.times import parse_length
from samespan_analysis.model.source import Figures
from samespan_analysis.present.pages.axes import linear_axis, time_unit
from samespan_analysis.present.pages.data import Data
from samespan_analysis.present.totals import cost


def charts_view(periods: Periods | None) -> Data | None:
    if periods is None:
        return None
    figures = periods.figures
    latencies = [one.latency for one in figures]
    times = {
        "p95": [one.p95_ms if one else None for one in latencies],
        "p50": [one.p50_ms if one else None for one in latencies],
    }
    unit = time_unit(max(one or 0 for one in times["p95"]))
    runs, errors = [one.runs for one in figures], [one.failed for one in figures]
    costs = [one.totals.cost for one in figures]
    return {
        "step": periods.length,
        "step_ms": parse_length(periods.length) // 10**6,
        "edges": [edge // 10**6 for edge in periods.edges_ns],
        "charts": [
            _chart("Runs", {"runs": runs}, formatting.count, whole=True)
            | _readings(figures, lambda one: formatting.count(one.runs, estimate=one.estimated)),
            _chart("Errors", {"failed": errors}, formatting.count, whole=True) | _readings(figures, _errors),
            _chart("Latency", times, formatting.duration, unit=unit)
            | _readings(figures, _latency, unknown=lambda one: one.latency is None),
            _chart("Cost", {"cost": costs}, formatting.dollars)
            | _readings(
                figures,
                lambda one: cost(one.totals, estimate=one.estimated),
                unknown=lambda one: one.totals.calls_without_cost > 0,
            ),
        ],
    }


def _chart(
    title: str,
    series: Mapping[str, Sequence[float | None]],
    write: Callable[[float], str],
    *,
    unit: float = 1,
    whole: bool = False,
) -> Data:
    highest = max(value or 0 for values in series.values() for value in values)
    axis = linear_axis(0, highest, steps=3, unit=unit, whole=whole)
    return {
        "title": title,
        "ticks": axis.labels(write) if highest else [{"at": 0, "text": ""}],
        "series": [
            {"name": name, "shares": [axis.share(value or None) for value in values]}
            for name, values in series.items()
        ],
    }


def _readings(
    figures: Sequence[Figures],
    write: Callable[[Figures], str],
    *,
    unknown: Callable[[Figures], bool] = lambda _: False,
) -> Data:
    """Each period's figure as text, and the periods in which it is not known in full."""
    return {
        "texts": [write(one) if one.recorded_runs else "no runs" for one in figures],
        "unknown": [number for number, one in enumerate(figures) if one.recorded_runs and unknown(one)],
    }


def _errors(figures: Figures) -> str:
    failed = formatting.count(figures.failed, estimate=figures.estimated)
    return f"{failed} failed ({formatting.percent(figures.failure_rate, estimate=figures.estimated)})"


def _latency(figures: Figures) -> str:
    if (latency := figures.latency) is None:
        return formatting.UNKNOWN
    p50, p95 = (
        formatting.duration(ms, estimate=figures.estimated) for ms in (latency.p50_ms, latency.p95_ms)
    )
    return f"p50 {p50}, p95 {p95}"
