"""The figures of `samespan compare`, as plain values."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from samespan_analysis.base import formatting
from samespan_analysis.base.errors import UserError
from samespan_analysis.base.statistics import (
    Mean,
    mean_of,
    percentile,
    succeeds_more_often,
    weighted_sum,
    wilson_interval,
)
from samespan_analysis.model.source import EVERYTHING, RUN_FIELDS, Filter, Sample, Source
from samespan_analysis.model.spans import FAILED_STATUSES

MIN_RUNS = 5
"""With fewer in a group, no winner is named."""
MAX_GROUPS = 50
_MIN_KNOWN = 0.9
"""Runs that lack a figure are no random sample, so a verdict needs it in this share of successful runs."""

Unit = Literal["rate", "ms", "count", "usd"]
VerdictResult = Literal["winner", "same", "unclear", "too_few", "unknown"]
_FORMATS: dict[Unit, Callable[[float | None], str]] = {
    "rate": formatting.percent,
    "ms": formatting.duration,
    "count": formatting.count,
    "usd": formatting.dollars,
}
_Tasks = dict[str | None, list[float]]
"""One group's values of one metric, by `pair_by`. Without that, all runs are of the one task `None`."""


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    unit: Unit
    better: Literal["lower", "higher"]

    def format(self, value: float | None) -> str:
        return _FORMATS[self.unit](value)


METRICS = (
    Metric("success_rate", "Success rate", "rate", "higher"),
    Metric("duration_ms", "Time", "ms", "lower"),
    Metric("model_ms", "Model time", "ms", "lower"),
    Metric("tool_ms", "Tool time", "ms", "lower"),
    Metric("own_ms", "Framework time", "ms", "lower"),
    Metric("model_calls", "Model calls", "count", "lower"),
    Metric("tool_calls", "Tool calls", "count", "lower"),
    Metric("input_tokens", "Input tokens", "count", "lower"),
    Metric("output_tokens", "Output tokens", "count", "lower"),
    Metric("cost", "Cost", "usd", "lower"),
)


@dataclass(frozen=True)
class Estimate:
    """One metric of one group, per run."""

    n: int
    """Runs in which it is known. With 0, all the rest is `None`."""
    mean: float | None
    low: float | None
    """With `high`, the 95% confidence interval of the mean; `None` if there is too little data."""
    high: float | None
    p50: float | None
    p95: float | None
    values: list[float]
    """Each run's value, sorted, for drawing the distribution."""


@dataclass(frozen=True)
class Group:
    name: str
    runs: int
    models: list[str]
    metrics: dict[str, Estimate]
    """By `Metric.key`."""


@dataclass(frozen=True)
class Verdict:
    metric: str
    result: VerdictResult
    winner: str | None
    """Set only if this group is better than every other by more than chance explains."""
    text: str
    """The verdict as a sentence. It holds group names, which are untrusted text."""
    reason: str
    """The same without the metric's name, for a place that names it already."""


@dataclass(frozen=True)
class Comparison:
    by: str
    pair_by: str | None
    pairs: int | None
    """How many values of `pair_by` all groups share."""
    groups: list[Group]
    verdicts: dict[str, Verdict]
    """By `Metric.key`; empty with fewer than two groups."""
    warnings: list[str]


def compare(
    source: Source, by: str = "framework", where: Filter = EVERYTHING, *, pair_by: str | None = None
) -> Comparison:
    """Raises `UserError` if no run has `by`, or if the groups share no value of `pair_by`."""
    samples = source.samples(by, where, pair_by=pair_by)
    warnings: list[str] = []
    runs = _grouped(samples, by, warnings)
    pairs = _keep_shared_tasks(runs, by, pair_by, warnings) if pair_by else None

    estimates: dict[str, dict[str, Estimate]] = {name: {} for name in runs}
    verdicts = {}
    for metric in METRICS:
        values = _values(runs, metric)
        for name, tasks in values.items():
            estimates[name][metric.key] = _estimate(tasks, metric)
        if len(runs) > 1:
            verdicts[metric.key] = _verdict(metric, values, runs)
    groups = [
        Group(
            name,
            len(own),
            sorted({m for run in own if run.models for m in run.models.split(" + ")}),
            estimates[name],
        )
        for name, own in runs.items()
    ]
    return Comparison(by, pair_by, pairs, groups, verdicts, warnings + _cautions(by, groups, runs))


def needs_attributes(by: str, pair_by: str | None) -> bool:
    return by not in RUN_FIELDS or pair_by not in (None, *RUN_FIELDS)


def _grouped(samples: list[Sample], by: str, warnings: list[str]) -> dict[str, list[Sample]]:
    runs: dict[str, list[Sample]] = {}
    for sample in samples:
        if sample.group is not None:
            runs.setdefault(sample.group, []).append(sample)
    if not runs:
        raise UserError(f"no run has a value for {by!r}" if samples else "no runs found")
    if len(runs) > MAX_GROUPS:
        raise UserError(
            f"{by!r} has {len(runs):,} values, and at most {MAX_GROUPS} can be compared: add a filter"
        )
    if left_out := len(samples) - sum(map(len, runs.values())):
        warnings.append(f"Left out {formatting.plural(left_out, 'run')} with no {by}.")
    return dict(sorted(runs.items()))


def _keep_shared_tasks(runs: dict[str, list[Sample]], by: str, pair_by: str, warnings: list[str]) -> int:
    shared = set.intersection(*({run.pair for run in own} for own in runs.values())) - {None}
    if not shared:
        raise UserError(f"no value of {pair_by!r} occurs with every {by}, so there is nothing to pair")
    before = sum(map(len, runs.values()))
    runs.update({name: [run for run in own if run.pair in shared] for name, own in runs.items()})
    if left_out := before - sum(map(len, runs.values())):
        warnings.append(f"Left out {formatting.plural(left_out, 'run')} whose {pair_by} not every {by} ran.")
    return len(shared)


def _values(runs: dict[str, list[Sample]], metric: Metric) -> dict[str, _Tasks]:
    """The known values, of the tasks for which every group that has any has one."""
    values: dict[str, _Tasks] = {name: {} for name in runs}
    for name, own in runs.items():
        for run in own:
            if (value := _value(run, metric)) is not None:
                values[name].setdefault(run.pair, []).append(value)
        known = _all(values[name])
        if metric.unit != "rate" and len(known) < len(own) and not any(known):
            # Only runs that used nothing have a figure, such as refused requests to an unpriced model.
            values[name] = {}
    shared = set.intersection(*[set(tasks) for tasks in values.values() if tasks] or [set()])
    return {name: {task: tasks[task] for task in tasks if task in shared} for name, tasks in values.items()}


def _value(run: Sample, metric: Metric) -> float | None:
    if metric.unit != "rate":
        figure: float | None = getattr(run, metric.key)
        return figure
    return 1 if run.status == "ok" else 0 if run.status in FAILED_STATUSES else None


def _all(tasks: _Tasks) -> list[float]:
    return [value for values in tasks.values() for value in values]


def _repeated(*groups: _Tasks) -> bool:
    """Whether chance shows between the runs of each task. If not, it can only show between tasks."""
    return all(len(values) > 1 for tasks in groups for values in tasks.values())


def _mean(tasks: _Tasks) -> Mean:
    """Each task weighs the same, however often a group ran it."""
    if _repeated(tasks):
        return weighted_sum([mean_of(values) for values in tasks.values()], [1 / len(tasks)] * len(tasks))
    return mean_of([fmean(values) for values in tasks.values()])


def _estimate(tasks: _Tasks, metric: Metric) -> Estimate:
    if not tasks:
        return Estimate(0, None, None, None, None, None, [])
    values, mean = sorted(_all(tasks)), _mean(tasks)
    value = min(max(mean.value, values[0]), values[-1])  # undoes rounding when all are the same
    interval = mean.interval()
    if metric.unit == "rate":
        interval = wilson_interval(value, len(tasks) ** 2 / sum(1 / len(own) for own in tasks.values()))
    low, high = (max(interval[0], 0.0), interval[1]) if interval else (None, None)
    return Estimate(len(values), value, low, high, percentile(values, 0.5), percentile(values, 0.95), values)


def _verdict(metric: Metric, values: dict[str, _Tasks], runs: dict[str, list[Sample]]) -> Verdict:
    def verdict(result: VerdictResult, reason: str, winner: str | None = None, joint: str = ": ") -> Verdict:
        return Verdict(metric.key, result, winner, f"{metric.label}{joint}{reason}", reason)

    if missing := [name for name, tasks in values.items() if not tasks]:
        return verdict("unknown", f"unknown for {_listed(missing)}.", joint=" is ")
    if patchy := [name for name, own in runs.items() if not _mostly_known(own, metric)]:
        return verdict("unknown", f"unknown for too many runs of {_listed(patchy)}.", joint=" is ")
    means = {name: _mean(tasks).value for name, tasks in values.items()}
    ranked = sorted(means, key=means.__getitem__, reverse=metric.better == "higher")
    best, second = ranked[:2]
    if math.isclose(means[best], means[ranked[-1]]):
        return verdict("same", "the same in all.", joint=" was ")
    if not _enough(values):
        if min(len(_all(tasks)) for tasks in values.values()) >= MIN_RUNS:
            return verdict("too_few", f"a verdict needs {MIN_RUNS} pairs, or each pair run twice.")
        return verdict("too_few", f"a verdict needs {MIN_RUNS} runs of each.")
    if not _beats_all(best, values, metric):
        return verdict("unclear", f"chance can explain the lead of {best}.")
    if metric.unit != "rate" and not _holds_without_failures(best, metric, runs):
        return verdict("unclear", f"the lead of {best} may come from its runs that did not succeed.")
    figure, other = metric.format(means[best]), metric.format(means[second])
    rank = "highest" if metric.better == "higher" else "lowest"
    return verdict("winner", f"{best} is {rank}, {figure} against {other} for {second}.", best)


def _mostly_known(runs: list[Sample], metric: Metric) -> bool:
    known = [_value(run, metric) is not None for run in runs if run.status == "ok"]
    return sum(known) >= _MIN_KNOWN * len(known)


def _enough(values: dict[str, _Tasks]) -> bool:
    repeated = _repeated(*values.values())
    return all(len(_all(tasks) if repeated else tasks) >= MIN_RUNS for tasks in values.values())


def _beats_all(name: str, values: dict[str, _Tasks], metric: Metric) -> bool:
    own = values[name]
    for other in (tasks for key, tasks in values.items() if key != name):
        if _repeated(own, other):
            difference = weighted_sum([_mean(own), _mean(other)], [1, -1])
        else:
            difference = mean_of([fmean(own[task]) - fmean(other[task]) for task in own])
        low, high = difference.interval() or (0, 0)
        tied = math.isclose(_mean(own).value, _mean(other).value)
        if tied or not (low > 0 if metric.better == "higher" else high < 0):
            return False
        ours, theirs = _all(own), _all(other)
        if metric.unit == "rate" and not succeeds_more_often(
            int(sum(ours)), len(ours), int(sum(theirs)), len(theirs)
        ):
            return False
    return True


def _holds_without_failures(name: str, metric: Metric, runs: dict[str, list[Sample]]) -> bool:
    """A run that gives up early is quick and cheap, which must not count as a win."""
    if len({run.status for own in runs.values() for run in own}) == 1 or all(
        run.status == "ok" for run in runs[name]
    ):
        return True
    values = _values({key: [run for run in own if run.status == "ok"] for key, own in runs.items()}, metric)
    return _enough(values) and _beats_all(name, values, metric)


def _cautions(by: str, groups: list[Group], runs: dict[str, list[Sample]]) -> list[str]:
    cautions = []
    if len(groups) == 1:
        cautions.append(f"All runs have the same {by}, so there is nothing to compare with.")
    if by != "model" and not by.endswith(".model") and len({tuple(g.models) for g in groups if g.models}) > 1:
        used = "; ".join(f"{group.name}: {_listed(group.models) or 'none'}" for group in groups)
        cautions.append(f"The groups used different models, which may explain any difference ({used}).")
    everyone = [run for own in runs.values() for run in own]
    if uncounted := sum(run.input_tokens is None for run in everyone):
        cautions.append(
            f"Tokens and cost leave out {formatting.plural(uncounted, 'run')} with missing token counts."
        )
    if unpriced := sum(run.cost is None for run in everyone) - uncounted:
        cautions.append(
            f"Cost leaves out {formatting.plural(unpriced, 'run')} with no known price: see --prices."
        )
    return cautions


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names)
