"""The gate of `samespan check --baseline`: what got worse than chance explains."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from samespan_analysis.analyses.comparing.cautions import counted
from samespan_analysis.analyses.comparing.metrics import (
    COST,
    FAILED_TOOL_CALLS,
    FIRST_TOKEN,
    SUCCESS,
    TIME,
    TOKENS,
    Metric,
    score_metrics,
)
from samespan_analysis.analyses.comparing.observations import (
    ENOUGH_RUNS,
    MIN_RUNS,
    Observations,
    Runs,
    is_better,
    observe,
    paired_difference,
)
from samespan_analysis.analyses.comparing.tries import TASK, tries_of
from samespan_analysis.base.errors import UserError
from samespan_analysis.base.formatting import plural
from samespan_analysis.base.statistics import EXACT_ZERO, fisher_p_value, ranks_higher, t_is_lower
from samespan_analysis.model.source import Sample

ChangeResult = Literal["passed", "failed", "unknown", "skipped"]

_METRICS = (SUCCESS, FAILED_TOOL_CALLS, TOKENS, COST, TIME, FIRST_TOKEN)
_LEVEL = 0.04
"""The chance of a false alarm that all metrics share. The rest of 5% is room for approximations."""
_RANK_SHARE = 0.8
"""Of a metric's chance, the part for the test of ranks. The test of means has the rest."""
_TOKENS_SHARE = 5
"""Tokens get this many times another metric's chance, so that 40 runs show a doubling in skewed data too."""
_FEW_PAIRS = 10
"""With fewer, even the most lopsided shuffle is too likely to be beyond noise."""
_GAP_LEVEL = 0.0005
"""The chance of a false alarm that a figure is missing more often than before."""
_TIME_DRIFT, _TIME_DRIFT_MS = 0.05, 5.0
"""Two recordings of one program differ by more than their runs do, as the machine's load changes."""


@dataclass(frozen=True)
class Change:
    """One metric's mean, before and now."""

    metric: Metric
    candidate: str | None
    """Set if several candidates are each compared with their own baseline."""
    baseline: float | None
    value: float | None
    result: ChangeResult
    """`unknown` does not pass. `skipped` does: the baseline has nothing to compare with."""
    reason: str


@dataclass(frozen=True)
class Regressions:
    pair_by: str | None
    pairs: int | None
    baseline_tries: int
    tries: int
    estimated: bool
    changes: list[Change]
    warnings: list[str]

    @property
    def passed(self) -> bool:
        return all(change.result in ("passed", "skipped") for change in self.changes)


@dataclass(frozen=True)
class _Sides:
    """One metric of one candidate, in the baseline and now."""

    metric: Metric
    candidate: str | None
    old: Observations
    new: Observations
    missing: bool
    """The new runs lack the figure clearly more often."""

    @property
    def share(self) -> int:
        """Of the chance of a false alarm. A figure that never varies needs none; cost follows tokens."""
        if min(len(self.old), len(self.new)) < MIN_RUNS or len({*self.old.values, *self.new.values}) < 2:
            return 0
        return _TOKENS_SHARE if self.metric == TOKENS else 1


def find_regressions(
    baseline: Sequence[Sample], runs: Sequence[Sample], pair_by: str | None = TASK, *, must_pair: bool = False
) -> Regressions:
    """A sample's `group` is its candidate. Without `must_pair`, runs are paired only if most can be."""
    if not baseline:
        raise UserError("the baseline has no runs")
    warnings: list[str] = []
    old, new = _by_candidate(baseline, runs, warnings)
    shared = {(run.group, run.pair) for run in old if run.pair} & {(run.group, run.pair) for run in new}
    kept = [[run for run in side if (run.group, run.pair) in shared] for side in (old, new)]
    if must_pair and new and not shared:
        raise UserError(f"no value of {pair_by!r} occurs on both sides, so there is nothing to pair")
    paired = bool(shared) and (must_pair or 2 * len(kept[1]) >= len(new))
    if paired:
        for name, side, own in zip(("baseline", "new"), (old, new), kept, strict=True):
            if left_out := len(side) - len(own):
                lacking = plural(left_out, f"{name} run")
                warnings.append(f"Left out {lacking} whose {pair_by} the other side lacks.")
        old, new = map(tries_of, kept)
    else:
        old, new = ([replace(run, pair=None) if run.pair else run for run in side] for side in (old, new))

    sides = list(_sides(old, new))
    level = _LEVEL / (sum(one.share for one in sides) or 1)
    if MIN_RUNS <= (fewest := min(len(old), len(new))) < ENOUGH_RUNS:
        warnings.append(f"With {counted(fewest, paired)} on one side, only a large change can show.")
    return Regressions(
        pair_by=pair_by if paired else None,
        pairs=len({task for _, task in shared}) if paired else None,
        baseline_tries=len(old),
        tries=len(new),
        estimated=any(run.weight != 1 for run in (*old, *new)),
        changes=[_change(one, level * one.share) for one in sides],
        warnings=warnings,
    )


def _by_candidate(
    old: Sequence[Sample], new: Sequence[Sample], warnings: list[str]
) -> tuple[list[Sample], list[Sample]]:
    """The runs of the candidates on both sides. If there is none, all runs, as one nameless group."""
    before, now = {run.group for run in old}, {run.group for run in new}
    if not (shared := (before & now) - {None}):
        return _ungrouped(old), _ungrouped(new)
    if alone := sorted(name or "runs with no candidate" for name in (before | now) - shared):
        warnings.append(f"Not compared with a baseline: {', '.join(alone)}.")
    return [run for run in old if run.group in shared], [run for run in new if run.group in shared]


def _ungrouped(runs: Sequence[Sample]) -> list[Sample]:
    return [run if run.group is None else replace(run, group=None) for run in runs]


def _sides(old: Sequence[Sample], new: Sequence[Sample]) -> Iterator[_Sides]:
    candidates = sorted({run.group for run in old}, key=str)
    metrics = (*score_metrics((*old, *new)), *_METRICS)
    for candidate in candidates:
        runs = {
            key: Runs([run for run in side if run.group == candidate])
            for key, side in (("old", old), ("new", new))
        }
        for metric in metrics:
            known = observe(runs, metric)
            if known["old"] or known["new"] or metric in (SUCCESS, TOKENS, COST, TIME):
                missing = _is_missing(runs["old"], runs["new"], metric, _GAP_LEVEL / len(candidates))
                yield _Sides(
                    metric, candidate if candidates[1:] else None, known["old"], known["new"], missing
                )


def _is_missing(old: Runs, new: Runs, metric: Metric, level: float) -> bool:
    if (now := len(new) - metric.read(new.samples).count(None)) == len(new):
        return False
    before = len(old) - metric.read(old.samples).count(None)
    if before < len(old) / 2:  # a figure that few runs have comes and goes by chance
        return False
    return not now or fisher_p_value(before, len(old), now, len(new)) < level


def _change(sides: _Sides, level: float) -> Change:
    metric, old, new = sides.metric, sides.old, sides.new
    before, now = (known.mean.value if known else None for known in (old, new))

    def change(result: ChangeResult, reason: str = "") -> Change:
        return Change(metric, sides.candidate, before, now, result, reason)

    if level and _is_worse(sides, level):
        return change("failed", "worse beyond noise")
    if sides.missing:
        return change("unknown", "missing in more runs than before")
    if before is None:
        return change("skipped", "unknown in the baseline")
    if min(len(old), len(new)) < MIN_RUNS:
        # Every run has a status, so too few runs in all never pass. A rare score must not stop a release.
        return change(
            "unknown" if metric == SUCCESS else "skipped", f"too few runs: each side needs {MIN_RUNS}"
        )
    return change("passed", "within noise" if _loss(sides) else "")


def _loss(sides: _Sides) -> float:
    """By how much the mean got worse, or 0."""
    before, now = sides.old.mean.value, sides.new.mean.value
    return (
        0 if math.isclose(before, now) else max(now - before if sides.metric.is_amount else before - now, 0)
    )


def _is_worse(sides: _Sides, level: float) -> bool:
    """Ranks find a change of the usual run even in very skewed data; means find one in the tail."""
    metric, old, new = sides.metric, sides.old, sides.new
    if _loss(sides) <= (max(old.mean.value * _TIME_DRIFT, _TIME_DRIFT_MS) if metric.unit == "ms" else 0):
        return False
    if old.layout.is_weighted or new.layout.is_weighted:
        # Sampling favours some runs, so the sides cannot be shuffled.
        return is_better(old, new, metric, level)
    return _usual_run_is_worse(sides, level * _RANK_SHARE) or is_better(
        old, new, metric, level * (1 - _RANK_SHARE)
    )


def _usual_run_is_worse(sides: _Sides, level: float) -> bool:
    metric, old, new = sides.metric, sides.old, sides.new
    if MIN_RUNS <= len(old.layout.counts) == len(old) == len(new) < _FEW_PAIRS:
        if metric.unit == "rate":  # unlike tasks only make a count steadier than this test takes it to be
            return fisher_p_value(round(sum(old.values)), len(old), round(sum(new.values)), len(new)) < level
        if metric.is_amount and old.logs and new.logs:
            return t_is_lower(paired_difference(old.logs, new.logs), EXACT_ZERO, level)
    return ranks_higher(_aligned(sides), level)


def _aligned(sides: _Sides) -> Iterator[tuple[list[float], list[float]]]:
    """Each task's new and old values, relative to the task's mean, with higher being worse."""
    before, after = sides.old.by_task(), sides.new.by_task()
    if sides.old.session_means and sides.new.session_means:  # a chat's turns must be shuffled together
        before, after = {None: sides.old.session_means}, {None: sides.new.session_means}
    for task, now in after.items():
        usual = math.fsum(now + before[task]) / (len(now) + len(before[task]))
        new, old = (
            [round(value / (usual or 1) if sides.metric.is_amount else usual - value, 9) for value in values]
            for values in (now, before[task])
        )
        yield new, old
