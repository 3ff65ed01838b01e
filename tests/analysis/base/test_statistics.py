import math

import pytest

from samespan_analysis.base.statistics import (
    fisher_p_value,
    mean_of,
    succeeds_more_often,
    t_quantile,
    weighted_sum,
    wilson_interval,
)


def test_t_quantiles_match_the_printed_tables():
    table = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 9: 2.262, 30: 2.042, 120: 1.980, 1000: 1.962}
    assert {freedom: t_quantile(freedom) for freedom in table} == pytest.approx(table, abs=6e-4)


def test_welch():
    difference = weighted_sum([mean_of([1, 2, 3, 4, 5]), mean_of([2, 4, 6, 8, 10])], [1, -1])
    assert difference == pytest.approx((-3, 2.5, 2.5**2 / (0.5**2 / 4 + 2**2 / 4)))


def test_wilson():
    assert wilson_interval(0.8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_fisher():
    assert succeeds_more_often(5, 5, 1, 5)  # 6 of 252 ways
    assert not succeeds_more_often(5, 5, 2, 5)  # 21 of 252


@pytest.mark.parametrize(
    ("hits", "n", "other_hits", "other_n"),
    [(4, 4, 0, 4), (7, 10, 3, 20), (0, 900, 900, 900), (60, 900, 40, 2000)],
)
def test_fishers_p_value_is_the_hypergeometric_tail(hits, n, other_hits, other_n):
    both = hits + other_hits
    ways = sum(math.comb(n, k) * math.comb(other_n, both - k) for k in range(hits, both + 1))
    assert fisher_p_value(hits, n, other_hits, other_n) == pytest.approx(ways / math.comb(n + other_n, both))
