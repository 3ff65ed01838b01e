"""Which group is best in a metric, if the data can tell."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from samespan_analysis.analyses.comparing.metrics import FAILED_TOOL_CALLS, SUCCESS, Metric
from samespan_analysis.analyses.comparing.observations import (
    MIN_RUNS,
    Observations,
    Runs,
    are_enough,
    is_better,
    observe,
    on_shared_tasks,
)
from samespan_analysis.model.source import Sample

VerdictResult = Literal["winner", "same", "unclear", "too_few", "unknown"]
Groups = Mapping[str, Runs]
Observed = Mapping[Metric, Mapping[str, Observations]]

_MIN_KNOWN = 0.9
"""Runs that lack an amount are no random sample, so a verdict needs it in this share of successful runs."""


@dataclass(frozen=True)
class Verdict:
    metric: str
    result: VerdictResult
    winner: str | None
    """Set only if this group is better than every other by more than chance explains."""
    text: str
    """The verdict as a sentence. It holds group names, which are untrusted text."""
    reason: str
    """The same without the metric's name, for a place that names it already."""
    withheld: bool
    """A lead is beyond chance, but may come from failing, hiding failures or answering badly."""
    behind: list[str]
    """Where no group wins a score or the success rate, those that lose to each of the others."""


def verdicts_of(groups: Groups, observed: Observed) -> dict[str, Verdict]:
    """By `Metric.key`."""
    judge = _Judge(groups, observed)
    return {metric.key: judge.verdict(metric) for metric in observed}


def is_mostly_known(runs: Sequence[Sample], metric: Metric) -> bool:
    values = metric.read([run for run in runs if run.status == "ok"])
    return len(values) - values.count(None) >= _MIN_KNOWN * len(values)


class _Judge:
    def __init__(self, groups: Groups, observed: Observed) -> None:
        self._groups = groups
        self._observed = observed
        self._endings = {
            name: {(run.status, run.failed_tool_calls > 0) for run in runs.samples}
            for name, runs in groups.items()
        }

    def verdict(self, metric: Metric) -> Verdict:
        def verdict(result: VerdictResult, reason: str, joint: str = ": ", withheld: bool = False) -> Verdict:
            winner = best if result == "winner" else None
            behind = self._behind(ranked, metric) if result == "unclear" and not metric.is_amount else []
            text = f"{metric.label}{joint}{reason}"
            return Verdict(metric.key, result, winner, text, reason, withheld, behind)

        values = self._observed[metric]
        if missing := [name for name, known in values.items() if not known]:
            return verdict("unknown", f"unknown for {', '.join(missing)}.", " is ")
        if patchy := [name for name in values if not self._is_known_enough(name, metric)]:
            return verdict("unknown", f"unknown for too many runs of {', '.join(patchy)}.", " is ")
        means = {name: known.mean.value for name, known in values.items()}
        ranked = sorted(means, key=means.__getitem__, reverse=metric.better == "higher")
        best, second = ranked[:2]
        if math.isclose(means[best], means[ranked[-1]]):
            return verdict("same", "the same in all.", " was ")
        if not are_enough(*values.values()):
            if min(map(len, values.values())) >= MIN_RUNS:
                return verdict(
                    "too_few", f"too few runs; a verdict needs {MIN_RUNS} pairs, or each pair run twice."
                )
            return verdict("too_few", f"too few runs; a verdict needs {MIN_RUNS} of each.")
        if len(tied := [name for name in ranked if math.isclose(means[name], means[best])]) > 1:
            return verdict("unclear", f"the lead is shared by {', '.join(tied[:-1])} and {tied[-1]}.")
        if not _beats_all(best, values, metric):
            return verdict("unclear", f"chance can explain the lead of {best}.")
        if cause := self._doubt(best, metric):
            return verdict("unclear", f"the lead of {best} may come from {cause}.", withheld=True)
        figure, other = (
            metric.format(means[name], estimate=values[name].layout.is_estimate) for name in (best, second)
        )
        rank = "highest" if metric.better == "higher" else "lowest"
        worse = self._worse_scores(best) if metric.is_amount else []
        but = f", but its {worse[0].label} is lower" if worse else ""
        return verdict("winner", f"{best} is {rank}, {figure} against {other} for {second}{but}.")

    def _behind(self, ranked: list[str], metric: Metric) -> list[str]:
        for cut in range(2, len(ranked)):
            if all(self._wins_against(name, ranked[cut:], metric) for name in reversed(ranked[:cut])):
                return ranked[cut:]
        return []

    def _wins_against(self, name: str, others: list[str], metric: Metric) -> bool:
        """Whether it would be the winner if these were its only rivals."""
        values = {key: self._observed[metric][key] for key in (name, *others)}
        if not _beats_all(name, values, metric):
            return False
        return not _Judge({key: self._groups[key] for key in values}, {metric: values})._doubt(name, metric)

    def _is_known_enough(self, name: str, metric: Metric) -> bool:
        runs = self._groups[name]
        complete = len(self._observed[metric][name]) == len(runs)
        return complete or not metric.is_amount or is_mostly_known(runs.samples, metric)

    def _doubt(self, name: str, metric: Metric) -> str | None:
        """What else than being better may explain this group's lead."""
        if metric == SUCCESS:
            hides = ("ok", True) in self._endings[name]
            if hides and not self._wins_with(name, metric, _successes_without_tool_failures):
                return "runs that went on after a failed tool call"
        elif not metric.is_amount:
            shares = {key: len(self._observed[metric][key]) / len(runs) for key, runs in self._groups.items()}
            if shares[name] < max(shares.values()) and not self._wins_with(name, metric, _unscored_as_lowest):
                return "its runs that have no score"
        else:
            return self._doubt_of_amount(name, metric)
        return None

    def _doubt_of_amount(self, name: str, metric: Metric) -> str | None:
        """Giving up is quick and cheap, whether by raising, by swallowing an error or by answering badly."""
        endings = self._endings[name]
        if len(set().union(*self._endings.values())) > 1:
            gives_up = any(status != "ok" for status, _ in endings)
            if gives_up and not self._wins_among(name, metric, lambda run: run.status == "ok"):
                return "its runs that did not succeed"
            hides = ("ok", True) in endings and metric != FAILED_TOOL_CALLS
            if hides and not self._wins_among(name, metric, _is_clean):
                return "its runs in which a tool call failed"
        for score in self._worse_scores(name):
            if not self._wins_among(name, metric, self._scores_well(score)):
                return f"its runs with a low {score.label}"
        return None

    def _worse_scores(self, name: str) -> list[Metric]:
        """The scores in which another group beats this one, or does more than twice as well."""
        return [
            metric
            for metric, values in self._observed.items()
            if metric.score is not None
            and (own := values[name])
            and any(
                other.mean.value - metric.floor > 2 * (own.mean.value - metric.floor)
                or is_better(other, own, metric)
                for other in values.values()
                if other
            )
        ]

    def _scores_well(self, score: Metric) -> Callable[[Sample], bool]:
        """A run does so if it is at least halfway between the worst group's mean and the best's."""
        means = [known.mean.value for known in self._observed[score].values() if known]
        middle, name = (min(means) + max(means)) / 2, score.score or ""
        return lambda run: run.scores.get(name, -math.inf) >= middle

    def _wins_among(self, name: str, metric: Metric, keep: Callable[[Sample], bool]) -> bool:
        kept = {key: Runs(list(filter(keep, runs.samples))) for key, runs in self._groups.items()}
        # A group with too few such runs has none to lose with, and must not cost the others their verdict.
        rivals = {
            key: runs if len(runs) >= MIN_RUNS or key == name else self._groups[key]
            for key, runs in kept.items()
        }
        return _beats_all(name, observe(rivals, metric), metric)

    def _wins_with(
        self, name: str, metric: Metric, read: Callable[[Sequence[Sample], Metric], list[float | None]]
    ) -> bool:
        values = {key: runs.having(read(runs.samples, metric)) for key, runs in self._groups.items()}
        return _beats_all(name, on_shared_tasks(values), metric)


def _beats_all(name: str, values: Mapping[str, Observations], metric: Metric) -> bool:
    return all(is_better(values[name], other, metric) for key, other in values.items() if key != name)


def _is_clean(run: Sample) -> bool:
    return run.status == "ok" and not run.failed_tool_calls


def _successes_without_tool_failures(runs: Sequence[Sample], metric: Metric) -> list[float | None]:
    return [value and int(_is_clean(run)) for run, value in zip(runs, metric.read(runs), strict=True)]


def _unscored_as_lowest(runs: Sequence[Sample], metric: Metric) -> list[float | None]:
    return [metric.floor if value is None else value for value in metric.read(runs)]
