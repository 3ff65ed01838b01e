"""95% confidence intervals and the tests behind a verdict."""

import functools
import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

_ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - _ALPHA / 2)


class Mean(NamedTuple):
    value: float
    variance: float
    """Of the mean, not of one value."""
    freedom: float
    """Degrees of freedom; 0 if the variance cannot be told."""

    def interval(self) -> tuple[float, float] | None:
        if self.freedom < 1:
            return None
        margin = t_quantile(int(self.freedom + 1e-9)) * math.sqrt(self.variance)
        return self.value - margin, self.value + margin


def mean_of(values: Sequence[float]) -> Mean:
    n = len(values)
    if min(values) == max(values):
        return Mean(values[0], 0.0, n - 1)
    mean = fmean(values)
    return Mean(mean, math.fsum((value - mean) ** 2 for value in values) / (n - 1) / n, n - 1)


def weighted_sum(means: Sequence[Mean], weights: Sequence[float]) -> Mean:
    """Of independent means, with the degrees of freedom of Welch and Satterthwaite."""
    parts = [weight**2 * mean.variance for mean, weight in zip(means, weights, strict=True)]
    value = math.fsum(weight * mean.value for mean, weight in zip(means, weights, strict=True))
    variance, freedom = math.fsum(parts), min(mean.freedom for mean in means)
    if variance and freedom:
        freedom = 1 / sum((part / variance) ** 2 / m.freedom for part, m in zip(parts, means, strict=True))
    return Mean(value, variance, freedom)


@functools.cache
def t_quantile(freedom: int) -> float:
    """The 97.5% point of Student's t distribution."""
    if freedom > 200:
        return _Z + (_Z**3 + _Z) / (4 * freedom)
    low, high = 0.0, math.pi / 2
    for _ in range(45):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_mass(angle, freedom) < 1 - _ALPHA else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _central_mass(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) * tan(angle)), which is a finite series for whole degrees of freedom."""
    odd = freedom % 2
    term, total = math.cos(angle) if odd else 1.0, 0.0
    for step in range(1 + odd, freedom, 2):
        total += term
        term *= math.cos(angle) ** 2 * step / (step + 1)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total


def wilson_interval(rate: float, n: float) -> tuple[float, float]:
    spread = _Z**2 / n
    middle, margin = rate + spread / 2, math.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    low, high = (middle - margin) / (1 + spread), (middle + margin) / (1 + spread)
    return 0.0 if rate == 0 else low, 1.0 if rate == 1 else high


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


def succeeds_more_often(successes: int, n: int, other_successes: int, other_n: int) -> bool:
    """Whether the first group's success rate is the higher one, at half the level on this one side."""
    return fisher_p_value(successes, n, other_successes, other_n) < _ALPHA / 2


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def percentile(ordered: Sequence[float], share: float) -> float:
    """Interpolated, as both engines do it."""
    place = (len(ordered) - 1) * share
    below = int(place)
    return ordered[below] + (ordered[min(below + 1, len(ordered) - 1)] - ordered[below]) * (place - below)
