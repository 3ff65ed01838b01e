import itertools
import math

import pytest

from samespan_analysis.base.statistics import (
    amount_interval,
    bounded_interval,
    fisher_p_value,
    mean_of,
    ranks_higher,
    t_is_lower,
    t_quantile,
    weighted_percentile,
)


def test_t_quantiles_match_the_printed_tables():
    table = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 9: 2.262, 30: 2.042, 120: 1.980, 1000: 1.962}
    assert {freedom: t_quantile(freedom) for freedom in table} == pytest.approx(table, abs=6e-4)


def test_a_few_zeros_are_no_steadier_than_many_counts():
    # Welch's t is 4.9 here, but a quarter of all samples of six such counts are all zeros.
    assert not t_is_lower(mean_of([0] * 6), mean_of([0, 0, 0, 0, 1] * 20))
    assert t_is_lower(mean_of([0] * 6), mean_of([0, 1, 1, 1, 1] * 20))


def test_welch():
    # The difference has a variance of 2.5 and 5.9 degrees of freedom, so it must be above 2.571 * 1.581.
    own = mean_of([1, 2, 3, 4, 5])
    assert not t_is_lower(own, mean_of([value + 1.0 for value in (2, 4, 6, 8, 10)]))
    assert t_is_lower(own, mean_of([value + 1.1 for value in (2, 4, 6, 8, 10)]))


@pytest.mark.parametrize(
    ("hits", "n", "exact"), [(0, 20, (0, 0.1684)), (16, 20, (0.5634, 0.9427)), (5, 100, (0.0164, 0.1128))]
)
def test_a_rates_interval_is_close_to_clopper_and_pearsons(hits, n, exact):
    mean = mean_of([1] * hits + [0] * (n - hits))
    assert bounded_interval(mean, 0, 1) == pytest.approx(exact, abs=0.006)


@pytest.mark.parametrize(
    "values", [[0] * 19 + [900], [1e-300, 1, 1, 1, 1e9], [0.1] * 7, [0] * 5, [3, 4, 5, 6, 4000]]
)
def test_an_amounts_interval_holds_its_mean_and_nothing_below_zero(values):
    mean = mean_of(values)
    low, high = amount_interval(mean)
    assert 0 <= low <= mean.value <= high <= 2 * max(values)


def test_an_interval_narrows_to_the_usual_one():
    mean = mean_of([90, 110] * 50_000)
    low, high = amount_interval(mean)
    assert (100 - low, high - 100) == pytest.approx((0.062, 0.062), rel=0.02)


def test_weights_count_in_the_mean_but_are_no_evidence():
    heavy = mean_of([1, 2, 3, 4, 5], [100] * 5)
    assert amount_interval(heavy) == pytest.approx(amount_interval(mean_of([1, 2, 3, 4, 5])))
    assert mean_of([0, 1], [9, 1]).value == pytest.approx(0.1)
    assert [weighted_percentile([7, 1], [1, 9], share) for share in (0.5, 0.95)] == [1, 7]


@pytest.mark.parametrize(("values", "chosen"), [(range(14), 7), ([0] * 12 + [1, 2, 3, 4], 4)])
def test_of_all_shuffles_about_the_level_rank_higher(values, chosen):
    splits = [
        ([values[at] for at in places], [value for at, value in enumerate(values) if at not in places])
        for places in itertools.combinations(range(len(values)), chosen)
    ]
    assert 0.02 < sum(ranks_higher([split], 0.04) for split in splits) / len(splits) < 0.05


@pytest.mark.parametrize(
    ("hits", "n", "other_hits", "other_n"),
    [(4, 4, 0, 4), (7, 10, 3, 20), (0, 900, 900, 900), (60, 900, 40, 2000)],
)
def test_fishers_p_value_is_the_hypergeometric_tail(hits, n, other_hits, other_n):
    both = hits + other_hits
    ways = sum(math.comb(n, k) * math.comb(other_n, both - k) for k in range(hits, both + 1))
    assert fisher_p_value(hits, n, other_hits, other_n) == pytest.approx(ways / math.comb(n + other_n, both))
