"""Short runs of the simulations whose full figures are in docs/compare.md."""

import pytest

from tests.analysis.simulation import (
    EXPONENTIAL,
    STEADY,
    coverage,
    log_normal,
    mostly_zeros,
    pareto,
    rate,
    slow_mode,
    winners,
)

SKEWED = log_normal(1)


@pytest.mark.parametrize("tasks", [0, 5])
@pytest.mark.parametrize(
    "shape", [SKEWED, EXPONENTIAL, pareto(2.5), slow_mode(0.05, 10), mostly_zeros(0.2), rate(0.9)]
)
def test_an_interval_holds_the_mean_of_20_runs(shape, tasks):
    assert coverage(shape, 20, tasks=tasks, rounds=400) >= 0.93


@pytest.mark.parametrize(
    ("groups", "tasks"),
    [
        ([(SKEWED, 20)] * 2, 0),
        ([(SKEWED, 20)] * 2, 5),
        ([(SKEWED, 20)] * 2, 20),
        ([(SKEWED, 20)] * 5, 0),
        ([(SKEWED, 20), (STEADY, 20)], 0),
        ([(SKEWED, 10), (SKEWED, 60)], 0),
        ([(rate(0.7), 20)] * 2, 10),
    ],
)
def test_equal_means_rarely_get_a_winner(groups, tasks):
    assert winners(groups, tasks=tasks, rounds=600) <= 0.05


@pytest.mark.parametrize("tasks", [0, 10, 40])
def test_a_real_difference_is_found(tasks):
    assert winners([(log_normal(0.5), 40)] * 2, tasks=tasks, factor=2, rounds=100) >= 0.9
