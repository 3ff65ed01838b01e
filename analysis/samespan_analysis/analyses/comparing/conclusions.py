"""What a comparison comes to: who is more often right, what that costs, and what the data cannot tell."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from samespan_analysis.analyses.comparing.cautions import counted
from samespan_analysis.analyses.comparing.metrics import COST, SUCCESS, TIME, Metric
from samespan_analysis.analyses.comparing.observations import (
    Observations,
    Runs,
    is_better_across_tasks,
)
from samespan_analysis.analyses.comparing.verdicts import Observed, Verdict, is_mostly_known
from samespan_analysis.base.formatting import plural

_MAX_TASKS = 5
_MAX_SCORES = 3
_MAX_NAMES = 8
_MISS_CHANCE = 0.05
_MAX_TIMES_USUAL = 20
"""Retries and loops can make a run so many times the usual one. A lead beyond that gets no caveat."""


@dataclass(frozen=True)
class TaskDifference:
    task: str
    metric: str
    means: dict[str, float]
    """By group."""


def differing_tasks(observed: Observed) -> list[TaskDifference]:
    """Those with the widest gap between groups, in the first score that has any, or else in success."""
    for metric, values in observed.items():
        if metric.is_amount or not all(values.values()):
            continue
        gaps = []
        for task in filter(None, next(iter(values.values())).layout.counts):
            means = [known.task_means[task] for known in values.values()]
            if (gap := round(max(means) - min(means), 9)) > 0:
                gaps.append((-gap, task))
        if gaps:
            return [
                TaskDifference(
                    task, metric.key, {name: round(one.task_means[task], 12) for name, one in values.items()}
                )
                for _, task in heapq.nsmallest(_MAX_TASKS, gaps)
            ]
    return []


def cost_per_right_answer(runs: Runs, score: Metric) -> float | None:
    """The cost of all runs over the number of right ones; `None` if either is unknown, or none was right.

    A run with no score is wrong if it did not succeed, and else as often right as other successful ones.
    """
    costs = runs.observe(COST)
    if not costs or (len(costs) < len(runs) and not is_mostly_known(runs.samples, COST)):
        return None
    values = score.read(runs.samples)
    if None in values:
        pairs = [(run.status == "ok", value) for run, value in zip(runs.samples, values, strict=True)]
        if not (answers := runs.having([value if ok else None for ok, value in pairs])):
            return None
        values = [ok * answers.mean.value if value is None else value for ok, value in pairs]
    right = runs.having(values)
    return costs.mean.value / right.mean.value if right.mean.value else None


def conclusions_of(
    observed: Observed,
    verdicts: Mapping[str, Verdict],
    right_costs: Mapping[Metric, Mapping[str, float | None]],
) -> list[str]:
    """A few sentences. They hold names from traces, which are untrusted text."""
    scores = [metric for metric in observed if metric.score is not None][:_MAX_SCORES]
    sentences = []
    for score in scores:
        if verdict := verdicts.get(score.key):
            sentences.append(_who_is_right(score, observed[score], verdict))
    if priced := next((score for score in scores if score in right_costs), None):
        sentences.append(_what_it_costs(priced, observed[priced], right_costs[priced], len(scores) > 1))
    return [*sentences, *(_limits(observed, verdicts, scores) if verdicts else ())]


def _who_is_right(score: Metric, values: Mapping[str, Observations], verdict: Verdict) -> str:
    means = {name: known.mean.value for name, known in values.items() if known}
    ranked = sorted(means, key=means.__getitem__, reverse=True)
    figures = _listed(
        [f"{name} {score.format(means[name], estimate=values[name].layout.is_estimate)}" for name in ranked]
    )
    leads = "is more often right" if score.unit == "rate" else "scores higher"
    start = f"By {score.label},"
    if verdict.winner is not None:
        return f"{start} {verdict.winner} {leads} than {'any other' if ranked[2:] else ranked[1]}: {figures}."
    if verdict.result == "same":
        level = "are right equally often" if score.unit == "rate" else "score the same"
        return f"{start} all {level} here: {score.format(means[ranked[0]])}."
    if verdict.behind:
        ahead = [name for name in ranked if name not in verdict.behind]
        lead = "are more often right" if score.unit == "rate" else "score higher"
        return (
            f"{start} {_listed(ahead)} {lead} than {_listed(verdict.behind)}, "
            f"and the data cannot tell which of them is best: {figures}."
        )
    return (
        f"{start} the data cannot tell who {leads} ({figures or 'no task has it in all'}): {verdict.reason}"
    )


def _what_it_costs(
    score: Metric, values: Mapping[str, Observations], costs: Mapping[str, float | None], named: bool
) -> str:
    known = sorted((cost, name) for name, cost in costs.items() if cost is not None)
    never = [name for name, own in values.items() if own and not any(own.values) and costs[name] is None]
    unknown = [name for name, cost in costs.items() if cost is None and name not in never]
    parts = []
    if known:
        prices = _listed(
            [
                f"{COST.format(cost, estimate=values[name].layout.is_estimate)} with {name}"
                for cost, name in known
            ]
        )
        by = f" by {score.label}" if named else ""
        parts.append(f"A right answer{by} costs {prices}, wrong ones included.")
    if never:
        parts.append(f"No answer of {_listed(never)} was scored as right.")
    if unknown:
        whose = f" for {_listed(unknown)}" if len(unknown) < len(costs) else ""
        parts.append(f"What a right answer costs is unknown{whose}.")
    return " ".join(parts)


def _limits(observed: Observed, verdicts: Mapping[str, Verdict], scores: Sequence[Metric]) -> Iterator[str]:
    if not scores:
        yield (
            "The data cannot tell whose answers are right, as none of these runs has a numeric score: "
            "see samespan.score() and samespan.evaluate()."
        )
    if behind := verdicts[SUCCESS.key].behind:
        yield f"The success rate of {_listed(behind)} is lower than that of the others."
    questions = {SUCCESS: "which succeeds most often", TIME: "which is fastest", COST: "which is cheapest"}
    open_questions = [
        question
        for metric, question in questions.items()
        if verdicts[metric.key].result not in ("winner", "same") and not verdicts[metric.key].withheld
    ]
    if open_questions:
        yield f"The data cannot tell {_listed(open_questions, 'or')}."
    for metric, excess in ((TIME, "took {} times as long"), (COST, "cost {} times as much")):
        if (winner := verdicts[metric.key].winner) is not None:
            yield from _rare_runs(winner, metric, observed[metric], excess)
    for score in scores[:1]:
        values, winner = observed[score], verdicts[score.key].winner
        if winner is not None and None not in (tasks := values[winner].layout.counts):
            others = (known for name, known in values.items() if name != winner)
            if not all(is_better_across_tasks(values[winner], other, score) for other in others):
                yield (
                    f"The lead of {winner} in {score.label} holds for the {plural(len(tasks), 'task')} "
                    "run here. To tell whether it holds for others takes more tasks, not more repeats."
                )


def _rare_runs(winner: str, metric: Metric, values: Mapping[str, Observations], excess: str) -> Iterator[str]:
    """What would undo a lead and may not have happened yet. No test can rule that out."""
    own = values[winner]
    if not own.mean.value:
        return
    rival = min(known.mean.value for name, known in values.items() if name != winner)
    one_in = math.ceil(1 / (1 - _MISS_CHANCE ** (1 / own.mean.size)))
    if (times := math.ceil(1 + (rival / own.mean.value - 1) * one_in)) <= _MAX_TIMES_USUAL:
        paired = None not in own.layout.counts
        yield (
            f"The lead of {winner} in {metric.label.lower()} would be gone if {counted(1, paired)} in "
            f"{one_in:,} {excess.format(times)}, which its {counted(len(own), paired)} could have missed."
        )


def _listed(names: Sequence[str], word: str = "and") -> str:
    shown = [*names[:_MAX_NAMES], f"{len(names) - _MAX_NAMES} more"] if names[_MAX_NAMES:] else names
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
