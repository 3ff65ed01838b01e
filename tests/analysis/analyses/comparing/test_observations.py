"""Short runs of the simulations whose full figures are in docs/compare.md."""

import random
from itertools import pairwise

import pytest

from samespan_analysis.analyses.comparing.metrics import TIME
from samespan_analysis.analyses.comparing.observations import Runs, is_better
from tests.analysis.simulation import (
    EXPONENTIAL,
    STEADY,
    chats,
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


def test_an_interval_allows_for_a_slow_mode_that_100_runs_can_miss():
    assert coverage(slow_mode(0.02, 10), 100, rounds=300) >= 0.93


def test_an_interval_holds_a_very_heavy_tail_on_unlike_tasks():
    assert coverage(log_normal(1.5), 20, tasks=20, rounds=1000) >= 0.93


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
        ([(mostly_zeros(0.2), 6), (mostly_zeros(0.2), 100)], 0),
        ([(log_normal(1.5), 5)] * 2, 0),
        ([(log_normal(1.5), 5)] * 2, 5),
    ],
)
def test_equal_means_rarely_get_a_winner(groups, tasks):
    assert winners(groups, tasks=tasks, rounds=600) <= 0.05


@pytest.mark.parametrize("tasks", [0, 10, 40])
def test_a_real_difference_is_found(tasks):
    assert winners([(log_normal(0.5), 40)] * 2, tasks=tasks, factor=2, rounds=100) >= 0.9


@pytest.mark.parametrize(("runs", "tasks"), [(5, 0), (5, 5), (10, 5)])
def test_a_few_runs_show_a_tenfold_difference(runs, tasks):
    assert winners([(log_normal(0.5), runs)] * 2, tasks=tasks, factor=10, rounds=200) >= 0.95


def test_the_turns_of_a_chat_are_not_taken_for_independent_runs():
    chance = random.Random(1)
    groups = [Runs(chats(chance, None, 20, 8)).observe(TIME) for _ in range(301)]
    assert sum(low <= 100 <= high for low, high in (one.interval(TIME) for one in groups)) >= 0.93 * 301
    assert sum(is_better(a, b, TIME) or is_better(b, a, TIME) for a, b in pairwise(groups)) <= 0.05 * 300
