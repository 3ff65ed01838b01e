"""Confidence intervals and tests that hold on skewed data. Nothing here is random.

A small sample of skewed values has usually missed the tail, so both its mean and its variance are too low.
So a mean is given one more value, which was not seen and lies beyond the others. Its distribution is that of
the Bayesian bootstrap, worked out from three moments in place of resampling. On values of 0 and 1 this is
close to the interval of Clopper and Pearson. `benchmarks/verdict_quality.py` measures what comes of it.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from operator import mul
from statistics import NormalDist
from typing import NamedTuple

ONE_SIDE = 0.025
"""The chance of error on each side of a 95% interval."""
_NORMAL = NormalDist()
_REACH = 1.25
"""On a log scale, an interval's unseen values lie this many times the range beyond its ends."""
_MAX_TIMES_HIGHEST, _MAX_TIMES_MEAN = 2.25, 8
"""The high one is held to the larger of these. With less, intervals miss a heavy tail or a rare slow mode."""
_FULL_REACH = 20
"""With fewer values an interval reaches only part of that way, as the unseen one would outweigh them."""
_NOISIER = 1.5
"""Values whose standard deviation is this many times that of others are taken to have another shape."""
_TAIL_SEEN = 20
"""With this many values, a test allows for one that is twice as far out as the farthest. With more, less."""


class Mean(NamedTuple):
    """A mean, and how far chance may have moved it."""

    value: float
    variance: float
    """Of the mean, not of one value. So is `third`, the third central moment."""
    third: float
    freedom: float
    """Degrees of freedom; 0 if the variance cannot be told."""
    size: float
    """The number of values. With unequal weights, how many of the heaviest would weigh as much."""
    below: float
    """How far the smallest value lies below the mean. Likewise `above`."""
    above: float

    def negated(self) -> "Mean":
        return self._replace(value=-self.value, third=-self.third, below=self.above, above=self.below)


EXACT_ZERO = Mean(0.0, 0.0, 0.0, math.inf, math.inf, 0.0, 0.0)
"""What a mean of paired differences is tested against."""


def mean_of(values: Sequence[float], weights: Sequence[float] | None = None) -> Mean:
    n, lowest, highest = len(values), min(values), max(values)
    if lowest == highest:
        size = math.fsum(weights) / max(weights) if weights else n
        return Mean(lowest, 0.0, 0.0, n - 1, size, 0.0, 0.0)
    total = math.fsum(weights) if weights else n
    value = math.fsum(map(mul, values, weights) if weights else values) / total
    value = min(max(value, lowest), highest)  # undoes rounding
    mean = mean_with(value, [one - value for one in values], weights, n - 1)
    return mean._replace(variance=mean.variance * n / (n - 1))


def mean_with(
    value: float, deviations: Sequence[float], weights: Sequence[float] | None, freedom: float
) -> Mean:
    """A mean whose noise is given apart from it, as each value's deviation from what was expected of it."""
    total = math.fsum(weights) if weights else len(deviations)
    size = total / max(weights) if weights else total
    terms = list(map(mul, deviations, weights)) if weights else deviations
    squares = list(map(mul, terms, terms))
    third = 2 * sum(map(mul, squares, terms)) / total**3 * size**2 / ((size + 1) * (size + 2))
    return Mean(value, sum(squares) / total**2, third, freedom, size, -min(deviations), max(deviations))


def amount_interval(mean: Mean, step: float = 0.0) -> tuple[float, float]:
    """The 95% interval of a mean of values that are never negative and have no upper limit."""
    (low, high), highest = _unseen_amounts(mean), mean.value + mean.above
    share = min(math.sqrt(mean.size / _FULL_REACH), 1)
    low = max(min(low, mean.value - mean.below - step), 0.0)
    return _interval(mean, low, highest + max((high - highest) * share, step))


def _unseen_amounts(mean: Mean) -> tuple[float, float]:
    """A low and a high one. The more the values vary, the farther beyond them they lie."""
    lowest, highest = max(mean.value - mean.below, 0.0), mean.value + mean.above
    reach = (highest / lowest if highest < lowest * 1e9 else 1e9) ** _REACH
    high = min(highest * reach, max(highest * _MAX_TIMES_HIGHEST, mean.value * _MAX_TIMES_MEAN))
    return lowest / reach, high


def bounded_interval(mean: Mean, floor: float, ceiling: float) -> tuple[float, float]:
    """The 95% interval of a mean of values that lie between two limits, such as a rate."""
    # The limits are known, so nothing is hidden that the unbiased variance would have to make up for.
    return _interval(
        mean._replace(variance=mean.variance * (mean.size - 1) / (mean.size + 1)), floor, ceiling
    )


def _interval(mean: Mean, floor: float, ceiling: float) -> tuple[float, float]:
    """The low end allows for an unseen value at `floor`, and the high end for one at `ceiling`."""
    low = -_upper_bound(_with_unseen(mean.negated(), mean.value - floor), ONE_SIDE)
    high = _upper_bound(_with_unseen(mean, ceiling - mean.value), ONE_SIDE)
    return min(mean.value, max(floor, low)), max(mean.value, min(ceiling, high))


def stays_lower(
    own: Mean, other: Mean, *, step: float = 0.0, ceiling: float = math.inf, level: float = ONE_SIDE
) -> bool:
    """Whether the first of two independent means is the lower one, even with an unseen high value.

    That lies at least `step` above the mean, and not above `ceiling`. The other mean gets its own highest
    value once more. The variances are taken as known, so on few values this needs a t test beside it.
    """
    distance = min(max(own.above * (1 + _TAIL_SEEN / own.size), step), ceiling - own.value)
    ours = _with_unseen(own, distance)
    theirs = _with_unseen(other, other.above) if other.above else other
    difference = ours._replace(
        value=ours.value - theirs.value,
        variance=ours.variance + theirs.variance,
        third=ours.third - theirs.third,
    )
    return _upper_bound(difference, level) < 0


def is_noisier(own: Mean, other: Mean) -> bool:
    """Whether the first values vary clearly more. What two samples missed of their tails then differs."""
    return own.variance * own.size > _NOISIER**2 * other.variance * other.size


def step_to_unseen(mean: Mean) -> float:
    """A `step` for `stays_lower`: how far an amount's unseen high value lies above its mean."""
    return _unseen_amounts(mean)[1] - mean.value


def t_is_lower(own: Mean, other: Mean, level: float = ONE_SIDE) -> bool:
    """A one-sided t test, with Welch's variance or the pooled one, whichever is larger.

    They differ if the sizes do. A few values may vary little by chance, such as counts that were all 0.
    """
    variance, freedom = own.variance + other.variance, min(own.freedom, other.freedom)
    if freedom < 1:
        return False
    if variance:
        freedom = 1 / sum((mean.variance / variance) ** 2 / mean.freedom for mean in (own, other))
    if EXACT_ZERO not in (own, other):
        ratio = own.size / other.size
        variance = max(variance, own.variance * ratio + other.variance / ratio)
    return other.value - own.value > t_quantile(int(freedom + 1e-9), level) * math.sqrt(variance)


def ranks_higher(strata: Iterable[tuple[Sequence[float], Sequence[float]]], level: float) -> bool:
    """Whether the first values of each stratum rank above the second, beyond what shuffling them would give.

    Values are ranked across all strata, so they must be on one scale. With one stratum this is the test of
    Mann and Whitney, and with pairs nearly Wilcoxon's. If both sides are alike, it holds for any shape.
    """
    strata = list(strata)
    rank_of, seen = {}, 0
    for value, equal in itertools.groupby(sorted(itertools.chain(*itertools.chain(*strata)))):
        count = len(list(equal))
        rank_of[value] = seen + count / 2
        seen += count
    excess = variance = third = 0.0
    for first, second in strata:
        a, b, n = len(first), len(second), len(first) + len(second)
        ranks = [rank_of[value] for value in (*first, *second)]
        middle = sum(ranks) / n
        deviations = [rank - middle for rank in ranks]
        excess += sum(deviations[:a])
        variance += a * b / (n * (n - 1)) * sum(map(mul, deviations, deviations))
        if a != b:
            third += a * b * (b - a) / (n * (n - 1) * (n - 2)) * sum(one**3 for one in deviations)
    return variance > 0 and excess > _margin(variance, third, level)


def _with_unseen(mean: Mean, distance: float) -> Mean:
    """With one more value at `distance` above the mean. Its share of the weight is Beta(1, size)."""
    n = mean.size
    share_variance = n / ((n + 1) ** 2 * (n + 2))
    share_third = 2 * n * (n - 1) / ((n + 1) ** 3 * (n + 2) * (n + 3))
    together = 6 * n / ((n + 1) * (n + 2) * (n + 3)) * distance * mean.variance
    return mean._replace(
        value=mean.value + distance / (n + 1),
        variance=distance**2 * share_variance + mean.variance * n / (n + 2),
        third=distance**3 * share_third - together + mean.third * n / (n + 3),
    )


def _upper_bound(mean: Mean, level: float) -> float:
    return mean.value + _margin(mean.variance, mean.third, level)


def _margin(variance: float, third: float, level: float) -> float:
    """How far above its mean a gamma distribution with these moments leaves `level` (Wilson and Hilferty)."""
    spread, z = math.sqrt(variance), _NORMAL.inv_cdf(1 - level)
    skew = max(-2.0, min(third / variance / spread, 4.0)) if variance else 0.0  # the formula's range
    if abs(skew) < 1e-6:
        return z * spread
    return spread * 2 / skew * ((1 + skew * z / 6 - skew**2 / 36) ** 3 - 1)


@functools.cache
def t_quantile(freedom: int, level: float = ONE_SIDE) -> float:
    """The point of Student's t distribution that has `level` above it."""
    if freedom > 200:
        z = _NORMAL.inv_cdf(1 - level)
        return z + (z**3 + z) / (4 * freedom)
    low, high = 0.0, math.pi / 2
    for _ in range(45):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_mass(angle, freedom) < 1 - 2 * level else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _central_mass(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) * tan(angle)), which is a finite series for whole degrees of freedom."""
    odd = freedom % 2
    term, total = math.cos(angle) if odd else 1.0, 0.0
    for step in range(1 + odd, freedom, 2):
        total += term
        term *= math.cos(angle) ** 2 * step / (step + 1)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total


def fisher_p_value(hits: int, n: int, other_hits: int, other_n: int) -> float:
    """Fisher's exact test, one-sided: the chance of `hits` or more in the first of two like groups."""
    all_hits, total = hits + other_hits, 0.0
    all_ways = _log_choose(n + other_n, all_hits)
    for k in range(hits, min(n, all_hits) + 1):
        term = math.exp(_log_choose(n, k) + _log_choose(other_n, all_hits - k) - all_ways)
        total += term
        if term <= total * 1e-12 and k * (n + other_n) > n * all_hits:  # past the peak, the terms only shrink
            break
    return total


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def percentile(ordered: Sequence[float], share: float) -> float:
    """Interpolated, as both engines do it."""
    place = (len(ordered) - 1) * share
    below = int(place)
    return ordered[below] + (ordered[min(below + 1, len(ordered) - 1)] - ordered[below]) * (place - below)


def weighted_percentile(values: Sequence[float], weights: Sequence[float], share: float) -> float:
    """The smallest value at or below which that share of the weight lies."""
    ordered = sorted(zip(values, weights, strict=True))
    wanted, reached = math.fsum(weights) * share, itertools.accumulate(weight for _, weight in ordered)
    return next(
        (value for (value, _), so_far in zip(ordered, reached, strict=True) if so_far >= wanted),
        ordered[-1][0],
    )
