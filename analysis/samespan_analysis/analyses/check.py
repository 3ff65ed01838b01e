"""The thresholds of `samespan check`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from samespan_analysis.analyses.comparing.evaluations import evaluated_candidates
from samespan_analysis.analyses.comparing.metrics import score_metrics
from samespan_analysis.analyses.comparing.observations import Runs
from samespan_analysis.analyses.regressions import Regressions
from samespan_analysis.base.formatting import plural
from samespan_analysis.base.statistics import percentile, weighted_percentile
from samespan_analysis.model.source import Filter, Sample, Source

MIN_SCORE = "min_score."
"""With a score's name after it, the name of a threshold."""
_PERCENTILES = {"max_p50": 0.5, "max_p95": 0.95, "max_p99": 0.99}
_NEVER = 1e30
"""Stands for an unknown duration at its worst. Infinity cannot be interpolated."""


@dataclass(frozen=True)
class Check:
    name: str
    limit: float
    value: float | None
    result: Literal["passed", "failed", "unknown"]
    """`unknown` if the value, or a part of it that could break the limit, is not known."""
    at_least: bool
    """The value leaves out calls whose tokens or price are unknown, or the rest of incomplete runs."""
    estimated: bool
    """The value is weighted for sampling."""
    reason: str
    """Why the result is `unknown`."""


@dataclass(frozen=True)
class CheckReport:
    checks: list[Check]
    regressions: Regressions | None
    damaged: list[str]
    notes: list[str]

    @property
    def passed(self) -> bool:
        within_limits = all(one.result == "passed" for one in self.checks)
        return within_limits and not self.damaged and (self.regressions is None or self.regressions.passed)


class _Found(NamedTuple):
    value: float | None
    worst: float | None = None
    """What the unknown parts could make of it, if there are any."""
    reason: str = ""
    at_least: bool = False


def check(source: Source, where: Filter, limits: Mapping[str, float]) -> tuple[list[Check], list[str]]:
    """A result for each limit, and notes on what the limits do not show."""
    checker = _Checker(source, where, limits)
    return [checker.check(name) for name in limits], checker.notes()


class _Checker:
    def __init__(self, source: Source, where: Filter, limits: Mapping[str, float]) -> None:
        self._source, self._where, self._limits = source, where, limits
        self._figures = source.totals(where)
        self._scores = [name.removeprefix(MIN_SCORE) for name in limits if name.startswith(MIN_SCORE)]

    def check(self, name: str) -> Check:
        limit, found = self._limits[name], self._find(name)
        result: Literal["passed", "failed", "unknown"] = "passed"
        if _breaks(name, found.value, limit):
            result = "failed"
        elif self._figures.runs and (found.value is None or _breaks(name, found.worst, limit)):
            result = "unknown"
        estimated = self._figures.estimated and name != "min_runs"
        reason = found.reason if result == "unknown" else ""
        return Check(name, limit, found.value, result, found.at_least, estimated, reason)

    def notes(self) -> list[str]:
        figures, limits, notes = self._figures, self._limits, []
        if "max_error_rate" in limits:
            if figures.cancelled and "max_cancelled_rate" not in limits:
                notes.append(
                    f"The error rate includes {plural(figures.cancelled, 'cancelled run')}; "
                    "--max-cancelled-rate bounds them apart."
                )
            if (failed := figures.totals.failed_tool_calls) and "max_tool_error_rate" not in limits:
                notes.append(
                    f"{failed:,} of {plural(figures.totals.tool_calls, 'tool call')} failed. "
                    "A run that goes on after one is no error; --max-tool-error-rate bounds them."
                )
        for name in self._scores:
            notes += self._score_notes(name)
        if figures.estimated:
            notes.append(
                f"Figures marked ≈ are estimates from {plural(figures.recorded_runs, 'sampled run')}."
            )
        return notes

    @cached_property
    def _samples(self) -> list[Sample]:
        """A sample's `group` is the name of its run."""
        return self._source.samples("name", self._where)

    @cached_property
    def _candidates(self) -> dict[str | None, str]:
        """Those of `evaluate()`, by the name of their runs."""
        return dict(sorted(evaluated_candidates(self._source, self._where)))

    def _find(self, name: str) -> _Found:
        figures, totals = self._figures, self._figures.totals
        if name.startswith(MIN_SCORE):
            return self._score(name.removeprefix(MIN_SCORE))
        if name in _PERCENTILES:
            return self._duration(name)
        match name:
            case "min_runs":
                return _Found(figures.recorded_runs)
            case "max_error_rate":
                cancelled = 0 if "max_cancelled_rate" in self._limits else figures.cancelled_rate
                return self._rate(figures.failure_rate, cancelled)
            case "max_cancelled_rate":
                return self._rate(figures.cancelled_rate, 0)
            case "max_tool_error_rate":
                return _Found(totals.failed_tool_calls / (totals.tool_calls or 1))
            case "max_first_token_p95":
                return _Found(
                    figures.first_token.p95_ms if figures.first_token else None, None, "no run streamed"
                )
            case "max_tokens" | "max_tokens_per_run":
                return self._usage(name, totals.tokens, totals.calls_without_tokens, "token counts")
            case _:
                return self._usage(name, totals.cost, totals.calls_without_cost, "known cost")

    def _rate(self, rate: float | None, more: float | None) -> _Found:
        if rate is None:
            return _Found(None, None, "every run is paused or denied")
        value, open_share = rate + (more or 0), self._figures.incomplete_rate or 0
        return _Found(value, value + open_share, self._incomplete_runs(), open_share > 0)

    def _duration(self, name: str) -> _Found:
        figures, share = self._figures, _PERCENTILES[name]
        value = getattr(figures.latency, f"{name.removeprefix('max_')}_ms", None)
        if not (figures.untimed or figures.incomplete):
            return _Found(value)
        times = [
            _NEVER if run.duration_ms is None or run.status == "incomplete" else run.duration_ms
            for run in self._samples
        ]
        if figures.estimated:
            worst = weighted_percentile(times, [run.weight for run in self._samples], share)
        else:
            worst = percentile(sorted(times), share)
        return _Found(value, worst, f"the duration of {plural(times.count(_NEVER), 'run')} is unknown")

    def _usage(self, name: str, total: float | None, calls_left_out: int, lacking: str) -> _Found:
        """A total is what was used so far. A mean could rise by as much as the incomplete runs dilute it."""
        runs, value, worst = self._figures.runs, total, total
        if name.endswith("_per_run") and total is not None:
            finished = runs - self._figures.incomplete
            value, worst = total / runs if runs else None, total / finished if finished > 0 else math.inf
        if calls_left_out:
            return _Found(value, math.inf, f"{plural(calls_left_out, 'call')} with no {lacking}", True)
        return _Found(value, worst, self._incomplete_runs(), self._figures.incomplete > 0)

    def _score(self, name: str) -> _Found:
        """A run that did not succeed, or a try whose scorer raised, could have had the lowest score."""
        runs = self._samples
        if (value := _mean_score(runs, name)) is None:
            return _Found(None, None, "no run has a number for this score")
        floor = next(metric.floor for metric in score_metrics(runs) if metric.score == name)
        owed = [self._is_owed_a_score(run) and name not in run.scores for run in runs]
        values = [floor if lacks else run.scores.get(name) for run, lacks in zip(runs, owed, strict=True)]
        reason = f"{plural(sum(owed), 'run')} without this score could break the limit"
        return _Found(value, Runs(runs).having(values).mean.value, reason)

    def _is_owed_a_score(self, run: Sample) -> bool:
        is_try = run.session is not None and run.group in self._candidates
        return is_try or run.status not in ("ok", "paused", "denied")

    def _score_notes(self, name: str) -> list[str]:
        runs, notes = self._samples, []
        if 0 < (scored := sum(name in run.scores for run in runs)) < len(runs):
            notes.append(f"score.{name} is the mean of the {scored:,} of {len(runs):,} runs that have it.")
        for group, candidate in self._candidates.items() if len(self._candidates) > 1 else ():
            mean = _mean_score([run for run in runs if run.group == group], name)
            if _breaks(MIN_SCORE, mean, self._limits[MIN_SCORE + name]):
                notes.append(f"By itself, {candidate} is below the limit: its score.{name} is {mean:.3g}.")
        return notes

    def _incomplete_runs(self) -> str:
        return f"{plural(self._figures.incomplete, 'incomplete run')} could break the limit"


def _mean_score(runs: Sequence[Sample], name: str) -> float | None:
    known = Runs(runs).having([run.scores.get(name) for run in runs])
    return known.mean.value if known else None


def _breaks(name: str, value: float | None, limit: float) -> bool:
    """Sums of floats that are exactly at their limit may lie a hair beyond it."""
    if value is None or math.isclose(value, limit, rel_tol=1e-12):
        return False
    return value < limit if name.startswith("min_") else value > limit
