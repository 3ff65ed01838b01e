import pytest

from samespan_analysis.analyses.compare import compare_samples
from samespan_analysis.base.errors import UserError
from tests.analysis.samples import runs, sample


def compared(samples, by="framework", pair_by=None):
    return compare_samples(samples, by, pair_by)


def outcome(found, metric="duration_ms"):
    return found.verdicts[metric].winner or found.verdicts[metric].result


def test_a_clear_lead_wins_with_its_interval():
    found = compared(runs("a", [1, 2, 3, 4, 5]) + runs("b", [11, 12, 13, 14, 15]))
    estimate = found.groups[0].metrics["duration_ms"]
    assert (estimate.n, estimate.mean, estimate.p95) == pytest.approx((5, 3, 4.8))
    assert 0 < 3 - estimate.low < 3 < estimate.high - 3
    assert (outcome(found), outcome(found, "cost")) == ("a", "same")
    assert found.warnings == ["Too few runs to rely on the intervals: a has 5 runs, and they hold from 20."]


def test_few_runs_name_no_winner():
    found = compared(runs("a", [1, 2, 1, 1]) + runs("b", [900] * 50))
    assert (outcome(found), found.groups[0].metrics["duration_ms"].high) == ("too_few", None)
    assert found.warnings == ["Too few runs for an interval or a verdict: a has 4 runs, and they need 5."]


def test_a_winner_must_beat_every_other_group():
    assert (
        outcome(compared(runs("a", range(1, 6)) + runs("b", range(2, 7)) + runs("c", range(90, 95))))
        == "unclear"
    )


def test_a_tie_names_all_who_share_it():
    found = compared([run for name in "abc" for run in runs(name, [1] * 5)] + runs("d", [9] * 5))
    assert found.verdicts["duration_ms"].reason == "the lead is shared by a, b and c."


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
    samples = runs("a", range(5)) + runs("b", range(5), models="qwen-plus", cost=None) + runs(None, [1])
    found = compared(samples)
    assert (outcome(found, "cost"), found.groups[1].metrics["cost"].mean) == ("unknown", None)
    left_out, models, _, prices = found.warnings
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


def turns(group, *costs, task="t", session="s", statuses=None, **fields):
    statuses = statuses or ["ok"] * len(costs)
    return [
        sample(group, 10, task=task, session=session, cost=cost, status=status, **fields)
        for cost, status in zip(costs, statuses, strict=True)
    ]


def test_a_try_is_compared_by_its_total():
    samples = []
    for n in range(12):
        place = {"task": str(n % 6), "session": str(n)}
        samples += turns("direct", 0.02, **place) + turns("chatty", 0.01, 0.01, 0.01, **place)
    found = compared(samples, pair_by="task")
    chatty = found.groups[0]
    assert (outcome(found, "cost"), chatty.runs, chatty.tries) == ("direct", 36, 12)
    assert (chatty.metrics["cost"].mean, chatty.metrics["duration_ms"].mean) == pytest.approx((0.03, 30))


def test_without_pairing_uneven_turns_are_pointed_out():
    samples = [
        run
        for n in "xy"
        for run in turns("a", 1, task=None, session=n) + turns("b", 1, 1, task=None, session=n)
    ]
    assert any("(a: 1.0, b: 2.0)" in warning for warning in compared(samples).warnings)


@pytest.mark.parametrize(
    ("statuses", "status"),
    [
        (["paused", "ok"], "ok"),
        (["ok", "paused"], "paused"),
        (["error", "ok"], "error"),
        (["ok", "cancelled", "ok"], "cancelled"),
        (["paused", "incomplete"], "incomplete"),
        (["denied", "ok"], "ok"),
    ],
)
def test_the_status_of_a_try(statuses, status):
    found = compared(turns("a", *[1] * len(statuses), statuses=statuses), pair_by="task")
    assert found.groups[0].statuses == {status: 1}


def test_without_a_session_only_a_pause_joins_runs():
    samples = turns("a", 1, 2, 4, 8, session=None, statuses=["ok", "paused", "ok", "ok"])
    assert compared(samples, pair_by="task").groups[0].metrics["cost"].values == [1, 6, 8]


def test_a_try_has_its_last_score_its_first_token_and_no_cost_if_a_turn_has_none():
    first = turns("a", 1, first_token_ms=7, scores={"correct": 0, "polite": 1})
    samples = first + turns("a", None, first_token_ms=2, scores={"correct": 1})
    metrics = compared(samples, pair_by="task").groups[0].metrics
    means = [metrics[key].mean for key in ("score.correct", "score.polite", "first_token_ms", "cost")]
    assert means == [1, 1, 7, None]


@pytest.mark.parametrize("status", ["cancelled", "incomplete"])
def test_a_run_with_no_answer_is_no_success(status):
    samples = runs("a", [1] * 18, status=status) + runs("a", [9] * 2) + runs("b", [9] * 20)
    found = compared(samples + runs("b", [9], status="paused"))
    assert [group.metrics["success_rate"].mean for group in found.groups] == [0.1, 1]
    assert (outcome(found, "success_rate"), outcome(found)) == ("b", "unclear")


def test_swallowing_a_tools_error_is_no_win():
    raises = runs("raises", [50] * 20, status="error", failed_tool_calls=1, cost=0.02)
    found = compared(raises + runs("swallows", [10] * 20, failed_tool_calls=1))
    assert not [verdict.text for verdict in found.verdicts.values() if verdict.winner]
    assert "after a failed tool call" in found.verdicts["success_rate"].text
    assert found.warnings == ["A tool call failed in 20 runs counted as successful."]
    assert [group.successes_after_tool_errors for group in found.groups] == [0, 20]


def test_a_few_failed_tool_calls_do_not_hide_a_real_lead():
    better = runs("a", [10] * 18) + runs("a", [10] * 2, failed_tool_calls=1)
    found = compared(better + runs("b", [50] * 14, status="error", failed_tool_calls=1) + runs("b", [50] * 6))
    assert [outcome(found, key) for key in ("success_rate", "failed_tool_calls", "duration_ms")] == ["a"] * 3


def test_the_first_token_and_unknown_durations():
    samples = runs("a", [90] * 20, first_token_ms=5) + runs("b", [60] * 10 + [None] * 10, first_token_ms=50)
    found = compared(samples)
    assert (outcome(found, "first_token_ms"), outcome(found)) == ("a", "unknown")
    assert found.warnings == ["Times leave out 10 runs of unknown duration."]


def test_sampled_runs_are_weighted():
    group = compared(runs("a", [10] * 98, weight=10) + runs("a", [510] * 20, status="error")).groups[0]
    time = group.metrics["duration_ms"]
    assert (group.metrics["success_rate"].mean, time.mean, time.p95) == pytest.approx((0.98, 20, 10))
    assert (group.estimated, group.runs) == (True, 118)


def answers(group, right, *, tasks=20, repeats=1, cost=0.01, ms=100):
    """Right on the first so many tasks."""
    return [
        sample(group, ms, task=f"t{n:02}", cost=cost, scores={"correct": float(n < right)})
        for n in range(tasks)
        for _ in range(repeats)
    ]


def test_who_is_right_and_what_it_costs():
    found = compared(answers("big", 20, cost=0.03) + answers("small", 10), pair_by="task")
    assert (outcome(found, "score.correct"), outcome(found, "cost")) == ("big", "small")
    assert found.verdicts["cost"].text.endswith(", but its score.correct is lower.")
    assert found.conclusions == [
        "By score.correct, big is more often right than small: big 100% and small 50%.",
        "A right answer costs $0.0200 with small and $0.0300 with big, wrong ones included.",
        "The lead of small in cost would be gone if 1 try in 8 cost 17 times as much, "
        "which its 20 tries could have missed.",
    ]
    assert [(one.task, one.means) for one in found.differing_tasks] == [
        (f"t{n}", {"big": 1, "small": 0}) for n in range(10, 15)
    ]


def test_doing_nothing_wins_nothing():
    samples = answers("a", 18) + answers("b", 17) + answers("idle", 0, cost=0, ms=1)
    found = compared(samples, pair_by="task")
    assert not [verdict.text for verdict in found.verdicts.values() if verdict.winner]
    assert "a and b are more often right than idle" in found.conclusions[0]
    assert found.conclusions[1].endswith("No answer of idle was scored as right.")


def test_skipping_hard_runs_puts_no_one_behind():
    def skips(group):
        return runs(group, [1] * 20, scores={"correct": 1}) + runs(group, [1] * 20, status="error")

    found = compared(skips("a") + skips("b") + answers("c", 20, tasks=40))
    assert found.conclusions[0].startswith("By score.correct, the data cannot tell who is more often right")


@pytest.mark.parametrize("swallowed", [0, 1])
def test_a_group_that_fails_is_named_unless_the_others_hide_it(swallowed):
    good = [run for group in "ab" for run in runs(group, [1] * 20, failed_tool_calls=swallowed)]
    found = compared(good + runs("c", [1] * 20, status="error", failed_tool_calls=1))
    assert ("The success rate of c is lower than that of the others." in found.conclusions) != swallowed


@pytest.mark.parametrize(("count", "caveats"), [(20, 1), (200, 0)])
def test_a_lead_that_rare_runs_could_undo_says_so(count, caveats):
    found = compared(runs("a", [100] * count) + runs("b", [150] * count))
    said = "The lead of a in time would be gone if 1 run in 8 took 5 times as long, which its 20 runs could"
    assert outcome(found, "duration_ms") == "a"
    assert [one[: len(said)] for one in found.conclusions if "lead" in one] == [said] * caveats


def test_repeats_of_few_tasks_say_nothing_of_other_tasks():
    found = compared(
        answers("a", 4, tasks=4, repeats=5) + answers("b", 2, tasks=4, repeats=5), pair_by="task"
    )
    assert outcome(found, "score.correct") == "a"
    assert "holds for the 4 tasks run here" in found.conclusions[-1]


def test_failing_before_it_is_scored_is_no_win():
    crashes = runs("a", [1] * 20, scores={"correct": 1}) + runs("a", [1] * 20, status="error")
    found = compared(
        crashes + runs("b", [1] * 20, scores={"correct": 1}) + runs("b", [1] * 20, scores={"correct": 0})
    )
    assert (
        found.verdicts["score.correct"].reason == "the lead of a may come from its runs that have no score."
    )
    assert [group.cost_per_right_answer["score.correct"] for group in found.groups] == pytest.approx(
        [0.02] * 2
    )


def test_a_graded_score_keeps_to_its_scale():
    def graded(group, stars):
        return [sample(group, 1, scores={"stars": value}) for value in stars]

    found = compared(graded("a", [5] * 19 + [4]) + graded("b", [-1, 2, 3, 1] * 5))
    stars = found.groups[0].metrics["score.stars"]
    assert (outcome(found, "score.stars"), found.groups[0].cost_per_right_answer) == ("a", {})
    assert 3.5 < stars.low < stars.high <= 5


def test_without_scores_it_says_what_it_cannot_tell():
    found = compared(runs("a", range(20), cost=None) + runs("b", range(1, 21), cost=None))
    assert "none of these runs has a numeric score" in found.conclusions[0]
    assert found.conclusions[1] == "The data cannot tell which is fastest or which is cheapest."
