"""One group's values of one metric, and whether they are better than another group's."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from operator import mul, sub, truediv

from samespan_analysis.analyses.comparing.layout import Layout, Task
from samespan_analysis.analyses.comparing.metrics import Metric
from samespan_analysis.base.statistics import (
    EXACT_ZERO,
    ONE_SIDE,
    Mean,
    amount_interval,
    bounded_interval,
    is_noisier,
    mean_of,
    mean_with,
    stays_lower,
    step_to_unseen,
    t_is_lower,
)
from samespan_analysis.model.source import Sample

MIN_RUNS = 5
"""With fewer in a group, there is no interval and no verdict."""
ENOUGH_RUNS = 20
"""With fewer, an interval may miss more often than it says."""
_RATE_LEVEL = 0.7
"""A count of successes moves in steps, so a test of rates needs this share of the level to keep to it."""
_FAR = 1.5
"""Logs tell of the usual run and not of the mean, so they must show a gap of more than this factor."""


@dataclass(frozen=True)
class Observations:
    values: list[float]
    layout: Layout

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def task_means(self) -> dict[Task, float]:
        sums = self.layout.sums(map(mul, self.values, self.layout.shares))
        return dict(zip(self.layout.counts, sums, strict=True))

    @cached_property
    def session_means(self) -> list[float]:
        """Empty where `Layout.session_shares` is."""
        layout = self.layout
        sums = layout.session_sums(map(mul, self.values, layout.shares)) if layout.session_shares else []
        return list(map(truediv, sums, layout.session_shares))

    @cached_property
    def mean(self) -> Mean:
        """Each task weighs the same, however often it was run."""
        layout = self.layout
        mean = mean_of(self.values, None if layout.is_even else layout.shares)
        if not (mean.variance and layout.session_shares):
            return mean
        # As far as a session's runs are alike, they are worth fewer runs.
        sessions = mean_of(self.session_means, layout.session_shares)
        if sessions.variance <= mean.variance:
            return mean
        size = max(mean.size * mean.variance / sessions.variance, sessions.size)
        return sessions._replace(value=mean.value, size=size, below=mean.below, above=mean.above)

    @cached_property
    def mean_within_tasks(self) -> Mean:
        """The same mean, whose noise is only that between the runs of a task. Each must be repeated."""
        layout, counts = self.layout, self.layout.counts.values()
        if len(counts) == 1:
            return self.mean
        residuals = map(sub, self.values, layout.each_run(list(self.task_means.values())))
        deviations = list(map(mul, residuals, layout.each_run([math.sqrt(n / (n - 1)) for n in counts])))
        # Welch and Satterthwaite: the noisiest tasks decide how well the variance is known.
        parts = layout.sums([term * term for term in map(mul, deviations, layout.shares)])
        doubt = sum(part * part / (n - 1) for part, n in zip(parts, counts, strict=True))
        freedom = sum(parts) ** 2 / doubt if doubt else len(self) - len(counts)
        return mean_with(self.mean.value, deviations, layout.shares, max(freedom, 1))

    @cached_property
    def logs(self) -> "Observations | None":
        """The values' logarithms, if all have one."""
        return Observations(list(map(math.log, self.values)), self.layout) if min(self.values) > 0 else None

    def interval(self, metric: Metric) -> tuple[float, float] | None:
        if len(self) < MIN_RUNS:
            return None
        if metric.is_amount:
            return amount_interval(self.mean, metric.step)
        return bounded_interval(self.mean, metric.floor, metric.ceiling)

    def by_task(self) -> dict[Task, list[float]]:
        values = defaultdict(list)
        for task, value in zip(self.layout.tasks, self.values, strict=True):
            values[task].append(value)
        return values

    def of_tasks(self, tasks: Set[Task]) -> "Observations":
        if self.layout.counts.keys() <= tasks:
            return self
        kept = list(map(tasks.__contains__, self.layout.tasks))
        return Observations(list(compress(self.values, kept)), self.layout.keeping(kept))


class Runs:
    """A group's runs or tries."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples
        self.layout = Layout.of(samples)

    def __len__(self) -> int:
        return len(self.samples)

    def having(self, values: Sequence[float | None]) -> Observations:
        """`values` has one entry for each run. Those that are `None` are left out."""
        known = [value for value in values if value is not None]
        if len(known) == len(values):
            return Observations(known, self.layout)
        return Observations(
            known, self.layout.keeping([value is not None for value in values] if known else [])
        )

    def observe(self, metric: Metric) -> Observations:
        known = self.having(metric.read(self.samples))
        # Only runs that used nothing may have a figure, such as refused requests to an unpriced model.
        only_zeros = metric.is_amount and len(known) < len(self) and not any(known.values)
        return Observations([], Layout.of([])) if only_zeros else known


def observe(groups: Mapping[str, Runs], metric: Metric) -> dict[str, Observations]:
    return on_shared_tasks({name: runs.observe(metric) for name, runs in groups.items()})


def on_shared_tasks(groups: Mapping[str, Observations]) -> dict[str, Observations]:
    """Each group's values of the tasks for which every group that has any has one."""
    tasks = [one.layout.counts.keys() for one in groups.values() if one]
    if all(own == tasks[0] for own in tasks[1:]):
        return dict(groups)
    shared = set(tasks[0]).intersection(*tasks[1:])
    return {name: one.of_tasks(shared) for name, one in groups.items()}


def are_enough(*groups: Observations) -> bool:
    repeated = all(one.layout.is_repeated for one in groups)
    return all(len(one if repeated else one.layout.counts) >= MIN_RUNS for one in groups)


def is_better(own: Observations, other: Observations, metric: Metric, level: float = ONE_SIDE) -> bool:
    """Whether the first mean is the better one, beyond chance. Both must be of the same tasks."""
    if not are_enough(own, other) or math.isclose(own.mean.value, other.mean.value):
        return False
    if not (own.layout.is_repeated and other.layout.is_repeated):
        return is_better_across_tasks(own, other, metric, level)
    ours, theirs = own.mean_within_tasks, other.mean_within_tasks
    if not metric.is_amount:
        level *= _RATE_LEVEL if metric.unit == "rate" else 1
        return t_is_lower(theirs, ours, level) and stays_lower(
            ours.negated(), theirs.negated(), step=metric.step, ceiling=-metric.floor, level=level
        )
    # A slow mode that the other group shows may be one that this group has yet to meet.
    their_tail = theirs.above * ours.value / (theirs.value or 1)
    step = max(metric.step, their_tail, step_to_unseen(ours) if is_noisier(ours, theirs) else 0)
    if not stays_lower(ours, theirs, step=step, level=level):
        return False
    if t_is_lower(ours, theirs, level):
        return True
    if not (own.logs and other.logs):
        return False
    return _is_far_lower(own.logs.mean_within_tasks, other.logs.mean_within_tasks, level)


def is_better_across_tasks(
    own: Observations, other: Observations, metric: Metric, level: float = ONE_SIDE
) -> bool:
    """The same with each task as one paired value, so that the answer holds for other tasks like these."""
    if len(own.task_means) < MIN_RUNS:
        return False
    difference = paired_difference(own, other)
    if not metric.is_amount:
        span = metric.ceiling - metric.floor
        return t_is_lower(EXACT_ZERO, difference, level) and stays_lower(
            difference.negated(), EXACT_ZERO, step=metric.step, ceiling=span, level=level
        )
    if difference.value >= 0:
        return False
    # If one takes half as long on every task, the differences vary with the tasks' sizes, which is no noise.
    in_proportion = paired_difference(own, other, own.mean.value / other.mean.value)
    steadier = min(difference, in_proportion, key=lambda mean: mean.variance)
    # Those sizes are in both groups' spread too, where they hide a heavy tail that the logs still show.
    logs = (own.logs, other.logs) if own.logs and other.logs else None
    noisier = is_noisier(own.mean, other.mean) or (logs and is_noisier(logs[0].mean, logs[1].mean))
    step = max(metric.step, step_to_unseen(own.mean) if noisier else 0)
    if not stays_lower(steadier._replace(value=difference.value), EXACT_ZERO, step=step, level=level):
        return False
    if t_is_lower(difference, EXACT_ZERO, level):
        return True
    return logs is not None and _is_far_lower(paired_difference(*logs), EXACT_ZERO, level)


def paired_difference(own: Observations, other: Observations, factor: float = 1) -> Mean:
    """The mean, over the tasks, of the first group's value less so many times the other's."""
    return mean_of([mean - factor * other.task_means[task] for task, mean in own.task_means.items()])


def _is_far_lower(own_log: Mean, other_log: Mean, level: float) -> bool:
    """The t test on logs. Without them, a few values miss even a tenfold gap, as large ones vary more."""
    return t_is_lower(own_log._replace(value=own_log.value + math.log(_FAR)), other_log, level)
