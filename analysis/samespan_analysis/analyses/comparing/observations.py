"""One group's values of one metric, and whether they are better than another group's."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from operator import mul

from samespan_analysis.analyses.comparing.metrics import Metric
from samespan_analysis.base.statistics import (
    EXACT_ZERO,
    ONE_SIDE,
    Mean,
    amount_interval,
    bounded_interval,
    is_lower,
    mean_of,
    mean_with,
    welch_is_lower,
)
from samespan_analysis.model.source import Sample

MIN_RUNS = 5
"""With fewer in a group, there is no interval and no verdict."""
ENOUGH_RUNS = 20
"""With fewer, an interval may miss more often than it says."""

Task = str | None


@dataclass(frozen=True)
class Observations:
    """Three lists of one length. Without pairing, all values are of the one task `None`."""

    values: list[float]
    weights: list[float]
    tasks: list[Task]

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def counts(self) -> Counter[Task]:
        return Counter(self.tasks)

    @cached_property
    def is_estimate(self) -> bool:
        """Whether some runs were sampled."""
        return max(self.weights, default=1) > 1

    @cached_property
    def is_weighted(self) -> bool:
        """Whether some were more likely to be sampled than others."""
        return len(set(self.weights)) > 1

    @cached_property
    def is_repeated(self) -> bool:
        """Whether chance shows between the runs of each task. If not, it can only show between tasks."""
        return all(count > 1 for count in self.counts.values())

    @cached_property
    def shares(self) -> list[float]:
        """Each value's share of its task's weight."""
        totals = self._sums(self.weights)
        return [weight / totals[task] for weight, task in zip(self.weights, self.tasks, strict=True)]

    @cached_property
    def task_means(self) -> dict[Task, float]:
        return self._sums(list(map(mul, self.values, self.shares)))

    @cached_property
    def is_even(self) -> bool:
        """Whether every value counts the same in the mean."""
        return not self.is_weighted and len(set(self.counts.values())) == 1

    @cached_property
    def mean(self) -> Mean:
        """Each task weighs the same, however often it was run."""
        return mean_of(self.values, None if self.is_even else self.shares)

    @cached_property
    def mean_within_tasks(self) -> Mean:
        """The same mean, whose noise is only that between the runs of a task. Each must be repeated."""
        if len(self.counts) == 1:
            return self.mean
        means, scales = self.task_means, {n: math.sqrt(n / (n - 1)) for n in set(self.counts.values())}
        deviations = [
            (value - means[task]) * scales[self.counts[task]]
            for value, task in zip(self.values, self.tasks, strict=True)
        ]
        # Welch and Satterthwaite: the noisiest tasks decide how well the variance is known.
        parts = self._sums([term * term for term in map(mul, deviations, self.shares)])
        doubt = sum(part * part / (self.counts[task] - 1) for task, part in parts.items())
        freedom = sum(parts.values()) ** 2 / doubt if doubt else len(self) - len(self.counts)
        return mean_with(self.mean.value, deviations, self.shares, max(freedom, 1))

    def interval(self, metric: Metric) -> tuple[float, float] | None:
        if len(self) < MIN_RUNS:
            return None
        if metric.is_amount:
            return amount_interval(self.mean, metric.step)
        return bounded_interval(self.mean, metric.floor, metric.ceiling)

    def by_task(self) -> dict[Task, list[float]]:
        values = defaultdict(list)
        for task, value in zip(self.tasks, self.values, strict=True):
            values[task].append(value)
        return values

    def of_tasks(self, tasks: set[Task]) -> "Observations":
        if self.counts.keys() <= tasks:
            return self
        kept = [task in tasks for task in self.tasks]
        return Observations(
            list(compress(self.values, kept)),
            list(compress(self.weights, kept)),
            list(compress(self.tasks, kept)),
        )

    def _sums(self, terms: list[float]) -> dict[Task, float]:
        sums = dict.fromkeys(self.counts, 0.0)
        for task, term in zip(self.tasks, terms, strict=True):
            sums[task] += term
        return sums


def observations_of(runs: Sequence[Sample], values: Sequence[float | None]) -> Observations:
    """`values` has one entry for each run. Those that are `None` are left out."""
    known = [value for value in values if value is not None]
    if len(known) < len(runs):
        runs = [run for run, value in zip(runs, values, strict=True) if value is not None]
    return Observations(known, [run.weight for run in runs], [run.pair for run in runs])


def observe(groups: Mapping[str, Sequence[Sample]], metric: Metric) -> dict[str, Observations]:
    """Each group's known values, of the tasks for which every group that has any has one."""
    found = {}
    for name, runs in groups.items():
        found[name] = known = observations_of(runs, metric.read(runs))
        if metric.is_amount and len(known) < len(runs) and not any(known.values):
            # Only runs that used nothing have a figure, such as refused requests to an unpriced model.
            found[name] = Observations([], [], [])
    return on_shared_tasks(found)


def on_shared_tasks(groups: Mapping[str, Observations]) -> dict[str, Observations]:
    shared = set.intersection(*[set(one.counts) for one in groups.values() if one] or [set()])
    return {name: one.of_tasks(shared) for name, one in groups.items()}


def are_enough(*groups: Observations) -> bool:
    repeated = all(one.is_repeated for one in groups)
    return all(len(one if repeated else one.counts) >= MIN_RUNS for one in groups)


def is_better(own: Observations, other: Observations, metric: Metric, level: float = ONE_SIDE) -> bool:
    """Whether the first mean is the better one, beyond chance. Both must be of the same tasks."""
    if not are_enough(own, other) or math.isclose(own.mean.value, other.mean.value):
        return False
    if not (own.is_repeated and other.is_repeated):
        return is_better_across_tasks(own, other, metric, level)
    ours, theirs = own.mean_within_tasks, other.mean_within_tasks
    if metric.is_amount:
        # A slow mode that the other group shows may be one that this group has yet to meet.
        their_tail = theirs.above * ours.value / (theirs.value or 1)
        return is_lower(ours, theirs, step=max(metric.step, their_tail), level=level)
    return is_lower(ours.negated(), theirs.negated(), step=metric.step, ceiling=-metric.floor, level=level)


def is_better_across_tasks(
    own: Observations, other: Observations, metric: Metric, level: float = ONE_SIDE
) -> bool:
    """The same with each task as one paired value, so that the answer holds for other tasks like these."""
    pairs = [(mean, other.task_means[task]) for task, mean in own.task_means.items()]
    if len(pairs) < MIN_RUNS:
        return False
    difference = mean_of([ours - theirs for ours, theirs in pairs])
    if not metric.is_amount:
        span = metric.ceiling - metric.floor
        return is_lower(difference.negated(), EXACT_ZERO, step=metric.step, ceiling=span, level=level)
    if not welch_is_lower(difference, EXACT_ZERO, level):
        return False
    # If one takes half as long on every task, the differences vary with the tasks' sizes, which is no noise.
    ratio = own.mean.value / other.mean.value
    in_proportion = mean_of([ours - ratio * theirs for ours, theirs in pairs])
    steadier = min(difference, in_proportion, key=lambda mean: mean.variance)
    return is_lower(steadier._replace(value=difference.value), EXACT_ZERO, step=metric.step, level=level)
