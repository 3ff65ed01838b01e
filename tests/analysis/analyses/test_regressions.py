import random

import pytest

from samespan_analysis.analyses.regressions import find_regressions
from samespan_analysis.base.errors import UserError
from tests.analysis.samples import runs, sample
from tests.analysis.simulation import chats, log_normal, stops

TIMES = range(100, 140)


def not_passed(found):
    return {
        f"{one.candidate or ''} {one.metric.key}".strip(): one.result
        for one in found.changes
        if one.result != "passed"
    }


@pytest.mark.parametrize(("count", "tasks"), [(20, 0), (20, 10), (6, 6)])
def test_an_unchanged_version_is_rarely_stopped(count, tasks):
    assert stops(log_normal(1), count, tasks=tasks, rounds=300) <= 0.05


@pytest.mark.parametrize(
    ("slower", "right", "key"), [(3, 1, "duration_ms"), (1, 0, "score.correct")], ids=["time", "score"]
)
def test_five_pairs_show_a_plain_regression(slower, right, key):
    def version(times, factor, score):
        return [
            sample(None, ms * factor, task=str(n), input_tokens=n, scores={"correct": score})
            for n, ms in enumerate(times)
        ]

    old, new = version([100, 310, 90, 2000, 500], 1, 1), version([110, 280, 99, 1800, 520], slower, right)
    assert not_passed(find_regressions(old, new)) == {key: "failed"}


def test_a_loss_that_passes_is_called_noise():
    changes = find_regressions(runs(None, TIMES), runs(None, range(101, 141))).changes
    assert {one.metric.key: one.reason for one in changes if one.reason} == {"duration_ms": "within noise"}


@pytest.mark.parametrize("tasks", [0, 10, 40])
def test_doubled_tokens_are_always_caught(tasks):
    assert stops(log_normal(0.5), 40, tasks=tasks, tokens=2, rounds=40) == 1


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"status": "error"}, "success_rate"),
        ({"status": "cancelled"}, "success_rate"),
        ({"status": "incomplete"}, "success_rate"),
        ({"failed_tool_calls": 1}, "failed_tool_calls"),
        ({"output_tokens": 50}, "tokens"),
        ({"cost": 0.02}, "cost"),
        ({"first_token_ms": 90}, "first_token_ms"),
        ({"scores": {"correct": 0}}, "score.correct"),
    ],
)
def test_each_metric_stops_a_worse_version_and_no_better_one(change, key):
    usual = {"first_token_ms": 20, "scores": {"correct": 1}}
    old = runs(None, TIMES, **usual)
    new = old[:25] + runs(None, TIMES[25:], **usual | change)
    assert not_passed(find_regressions(old, new)) == {key: "failed"}
    assert find_regressions(new, old).passed


@pytest.mark.parametrize(("before", "now", "passes"), [(1000, 1040, True), (1, 4, True), (1000, 1100, False)])
def test_a_small_drift_of_time_is_noise(before, now, passes):
    assert find_regressions(runs(None, [before] * 40), runs(None, [now] * 40)).passed == passes


def test_a_change_in_the_tail_alone_is_caught():
    old = runs(None, range(1000, 2000))
    assert not find_regressions(old, old[:950] + runs(None, [30_000] * 50)).passed


def test_pairing_is_not_misled_by_the_mix_of_tasks_and_finds_a_small_change():
    def version(factor, counts):
        return [
            sample(None, factor * 100 * 3**task + n, task=str(task))
            for task, count in enumerate(counts)
            for n in range(count)
        ]

    assert find_regressions(version(1, [20, 4, 4]), version(1, [4, 4, 20])).passed
    found = find_regressions(version(1, [4, 4, 20]), version(1.2, [20, 4, 4]))
    assert (not_passed(found), found.pairs) == ({"duration_ms": "failed"}, 3)


def test_each_candidate_has_its_own_baseline():
    old = runs("a", TIMES, cost=0.01) + runs("b", TIMES, cost=0.05) + runs("gone", TIMES)
    found = find_regressions(old, runs("a", TIMES, cost=0.02) + runs("b", TIMES, cost=0.01))
    assert (not_passed(found), found.warnings) == (
        {"a cost": "failed"},
        ["Not compared with a baseline: gone."],
    )
    assert not_passed(find_regressions(runs("v1", TIMES), runs("v2", TIMES, cost=1))) == {"cost": "failed"}


def test_a_figure_that_was_lost_does_not_pass_and_one_that_never_was_does():
    known, unknown = runs(None, TIMES, scores={"correct": 1}), runs(None, TIMES, cost=None)
    for new in (unknown, known[:20] + unknown[20:]):
        assert not_passed(find_regressions(known, new)) == {"score.correct": "unknown", "cost": "unknown"}
    assert find_regressions(unknown, known).passed
    assert not_passed(find_regressions(unknown, unknown)) == {"cost": "skipped"}


def test_too_few_runs_do_not_pass():
    found = find_regressions(runs(None, TIMES), runs(None, TIMES[:4]))
    assert (found.passed, found.changes[0].reason) == (False, "too few runs: each side needs 5")
    assert not find_regressions(runs(None, TIMES), []).passed
    with pytest.raises(UserError, match="the baseline has no runs"):
        find_regressions([], runs(None, TIMES))


def test_sampling_that_keeps_every_failure_is_no_regression():
    failures = runs(None, [100] * 20, status="error")
    sampled = runs(None, [100] * 98, weight=10) + failures
    assert find_regressions(runs(None, [100] * 980) + failures, sampled).passed
    assert not find_regressions(runs(None, [50] * 980) + failures, sampled).passed


def test_the_turns_of_a_chat_are_not_taken_for_independent_runs():
    chance = random.Random(1)

    def passes(factor):
        return find_regressions(chats(chance, None, 15, 6), chats(chance, None, 15, 6, factor)).passed

    assert sum(passes(1) for _ in range(100)) >= 95
    assert not any(passes(4) for _ in range(10))
