import random
from types import SimpleNamespace

import pytest

from samespan_analysis.analyses.compare import compare
from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Sample


def runs(group, times, *, task=None, status="ok", model="gpt-4o", cost=0.01):
    return [Sample(group, task, model, status, ms, ms, 0.0, 0.0, 1, 0, 10, 5, cost) for ms in times]


def compared(samples, by="framework", pair_by=None):
    return compare(SimpleNamespace(samples=lambda *_, **__: samples), by, pair_by=pair_by)


def outcome(found, metric="duration_ms"):
    return found.verdicts[metric].winner or found.verdicts[metric].result


def test_a_clear_lead_wins_with_its_interval():
    found = compared(runs("a", [1, 2, 3, 4, 5]) + runs("b", [11, 12, 13, 14, 15]))
    estimate = found.groups[0].metrics["duration_ms"]
    assert (estimate.n, estimate.mean, estimate.low, estimate.high, estimate.p95) == pytest.approx(
        (5, 3, 1.037, 4.963, 4.8), abs=1e-3
    )
    assert (outcome(found), outcome(found, "cost"), found.warnings) == ("a", "same", [])


def test_few_runs_name_no_winner():
    assert outcome(compared(runs("a", [1, 1, 1, 1]) + runs("b", [900] * 50))) == "too_few"


def test_a_winner_must_beat_every_other_group():
    assert (
        outcome(compared(runs("a", range(1, 6)) + runs("b", range(2, 7)) + runs("c", range(90, 95))))
        == "unclear"
    )


@pytest.mark.parametrize(("tasks", "repeats"), [(1, 6), (8, 1), (3, 2)])
def test_equal_groups_rarely_get_a_winner(tasks, repeats):
    chance, winners = random.Random(3), 0
    for _ in range(300):
        samples = [
            run
            for group in "ab"
            for task in range(tasks)
            for run in runs(
                group, [chance.lognormvariate(task / 4, 0.6) for _ in range(repeats)], task=str(task)
            )
        ]
        winners += outcome(compared(samples, pair_by="task")) in "ab"
    assert 0 < winners <= 21


def test_pairing_undoes_an_uneven_mix_of_tasks():
    slower = runs("a", [20, 21] * 10, task="easy") + runs("a", [120, 121], task="hard")
    faster = runs("b", [10, 11], task="easy") + runs("b", [100, 101] * 10, task="hard")
    found = compared(slower + faster + runs("a", [1], task="alone"), pair_by="task")
    assert (outcome(found), found.pairs) == ("b", 2)
    assert [group.metrics["duration_ms"].mean for group in found.groups] == [70.5, 55.5]
    assert found.warnings == ["Left out 1 run whose task not every framework ran."]


def test_pairing_finds_a_small_lead_among_unlike_tasks():
    samples = [
        run
        for n in range(6)
        for g, extra in (("a", 0), ("b", 5 + n % 2))
        for run in runs(g, [100 * n + extra], task=str(n))
    ]
    assert outcome(compared(samples, pair_by="task")) == "a"


def test_failing_fast_is_no_win():
    found = compared(runs("a", [1] * 12, status="error") + runs("a", [50] * 5) + runs("b", [50] * 17))
    assert (outcome(found), outcome(found, "success_rate")) == ("unclear", "b")


def test_different_models_and_unknown_costs_are_pointed_out():
    samples = runs("a", range(5)) + runs("b", range(5), model="qwen-plus", cost=None) + runs(None, [1])
    found = compared(samples)
    assert (outcome(found, "cost"), found.groups[1].metrics["cost"].mean) == ("unknown", None)
    left_out, models, prices = found.warnings
    assert "1 run with no framework" in left_out
    assert "a: gpt-4o; b: qwen-plus" in models
    assert "5 runs with no known price" in prices
    assert not [
        warning for warning in compared(samples, by="model").warnings if "different models" in warning
    ]


def test_refused_requests_do_not_make_an_unpriced_model_free():
    samples = [
        run
        for name in "ab"
        for run in runs(name, range(9), cost=None) + runs(name, [1], status="error", cost=0)
    ]
    found = compared(samples)
    assert [group.metrics["cost"].mean for group in found.groups] == [None, None]
    assert outcome(found, "cost") == "unknown"


@pytest.mark.parametrize(("unpriced", "result"), [(2, "a"), (20, "unknown")])
def test_leaving_many_runs_unpriced_is_no_win(unpriced, result):
    samples = runs("a", range(20)) + runs("a", range(unpriced), cost=None) + runs("b", range(20), cost=0.02)
    assert outcome(compared(samples), "cost") == result


def test_nothing_to_compare_is_said():
    with pytest.raises(UserError, match="no run has a value for 'tenant'"):
        compared(runs(None, [1]), by="tenant")
    with pytest.raises(UserError, match="nothing to pair"):
        compared(runs("a", [1], task="x") + runs("b", [1], task="y"), pair_by="task")
