import random
from dataclasses import replace

import pytest

from samespan_analysis.analyses.diagnose import associations, problems, score_patterns
from samespan_analysis.analyses.diagnose.survey import survey
from tests.analysis.builders import agent, tool
from tests.analysis.shapes import trace


def one_run(tools, failed, name="a"):
    steps = [tool(name, 10 * place, 10 * place + 5) for place, name in enumerate(tools)]
    return trace(agent(name, 0, 99, *steps, error="Wrong" if failed else None))


def runs(count, tools, failed, name="a"):
    return [one_run(tools, failed, name) for _ in range(count)]


def test_a_step_that_goes_with_failure_is_found_with_its_counts():
    mixed = runs(8, ["find", "guess"], True) + runs(1, ["find", "guess"], False) + runs(11, ["find"], False)
    (pattern,) = survey(mixed).patterns
    assert pattern.steps == ["tool guess ran", "tool guess followed tool find"]
    assert (pattern.failed_with, pattern.runs_with, pattern.failed_without, pattern.runs_without) == (
        8,
        9,
        0,
        11,
    )
    assert pattern.trace_id in {run.trace_id for run in mixed[:8]}


def test_a_pattern_that_only_rides_on_a_plainer_one_is_left_out():
    risky = [(["guess"], 12, 3), (["guess", "guess"], 12, 3)]
    mixed = [run for tools, bad, good in risky for run in runs(bad, tools, True) + runs(good, tools, False)]
    assert [one.steps for one in survey(mixed + runs(60, ["find"], False)).patterns] == [["tool guess ran"]]


def test_a_handful_of_runs_supports_no_claim():
    assert survey(runs(2, ["guess"], True) + runs(2, ["find"], False)).patterns == []


def test_the_tools_of_a_harder_task_are_not_blamed():
    hard = runs(15, ["prove"], True, "hard") + runs(5, ["prove"], False, "hard")
    assert survey(hard + runs(30, ["greet"], False, "easy")).patterns == []


def test_the_fatal_error_is_not_offered_as_a_pattern():
    failed = [trace(agent("a", 0, 9, tool("t", 0, 9, error="E"), error="E")) for _ in range(10)]
    assert survey(failed + runs(10, ["t"], False)).patterns == []


def test_failures_at_random_rarely_give_a_pattern():
    chance = random.Random(1)

    def batch():
        return (one_run(chance.sample("abcdef", 3), chance.random() < 0.3) for _ in range(40))

    assert sum(bool(survey(batch()).patterns) for _ in range(40)) <= 2


def test_what_is_kept_is_bounded_and_the_counts_stay_right(monkeypatch):
    monkeypatch.setattr(associations, "_MAX_COUNTERS", 20)
    monkeypatch.setattr(problems, "_MAX_TITLES", 5)
    found = survey((one_run([f"t{n}"], True, f"a{n}") for n in range(50)), examples=2)
    assert not found.patterns_complete
    assert [(problem.runs, len(problem.examples)) for problem in found.problems] == [(45, 2)] + [(1, 1)] * 5


def test_a_step_that_goes_with_cancellation_is_found():
    late = [trace(agent("a", 0, 9, tool("crawl", 0, 9), outcome="cancelled")) for _ in range(8)]
    found = survey(late + runs(8, ["find"], False))
    assert (found.runs, found.failed_runs, found.cancelled_runs) == (16, 0, 8)
    (pattern,) = found.patterns
    assert pattern.steps == ["tool crawl ran"]
    assert "failed or was cancelled in 8 of 8 runs with this, and in 0 of 8 without" in pattern.evidence


def scored(tools, value, failed=False):
    one = one_run(tools, failed)
    one.run = replace(one.run, scores={"quality": value})
    return one


@pytest.mark.parametrize(("low", "high"), [([0], [1]), ([-3, 1.5, 2], [2.5, 40, 1000])])
def test_a_step_that_goes_with_low_scores_is_found_on_any_scale(low, high):
    guessing = [scored(["find", "guess"], low[n % len(low)]) for n in range(9)]
    found = survey(guessing + [scored(["find"], high[n % len(high)]) for n in range(9)])
    (pattern,) = found.score_patterns
    assert (pattern.score, pattern.steps[0], found.patterns) == ("quality", "tool guess ran", [])
    assert (
        f"{max(low)} or less on quality in 9 of 9 runs with this, and in 0 of 9 without" in pattern.evidence
    )
    assert pattern.run_id in {one.run.run_id for one in guessing}


def test_the_zeros_of_failed_runs_are_not_reported_a_second_time():
    found = survey(
        [scored(["guess"], 0, failed=True) for _ in range(9)] + [scored(["find"], 1) for _ in range(9)]
    )
    assert (len(found.patterns), found.score_patterns) == (1, [])


def test_skewed_scores_at_random_rarely_give_a_pattern():
    chance = random.Random(2)

    def batch():
        return (scored(chance.sample("abcdef", 3), chance.lognormvariate(0, 2)) for _ in range(40))

    assert sum(bool(survey(batch()).score_patterns) for _ in range(40)) <= 2


def test_scored_runs_past_the_limit_are_owned_up_to(monkeypatch):
    monkeypatch.setattr(score_patterns, "_MAX_KEPT", 10)
    assert not survey(scored(["find"], n) for n in range(9)).patterns_complete


def test_the_messages_that_are_counted_are_bounded_too(monkeypatch):
    monkeypatch.setattr(problems, "_MAX_VARIANTS_COUNTED", 2)
    failing = [[tool("t", at, at + 1, error="E", message="o" * (n + at)) for at in (1, 2)] for n in range(5)]
    found = survey(trace(agent("a", 0, 9, *calls)) for calls in failing).problems
    assert [(one.runs, one.count) for one in found if one.rule == "root_cause"] == [(4, 7), (2, 2), (1, 1)]
