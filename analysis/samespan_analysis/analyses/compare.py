"""The figures of `samespan compare`, as plain values."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from samespan_analysis.analyses.comparing.cautions import cautions_of, counted
from samespan_analysis.analyses.comparing.conclusions import (
    TaskDifference,
    conclusions_of,
    cost_per_right_answer,
    differing_tasks,
)
from samespan_analysis.analyses.comparing.evaluations import is_evaluation
from samespan_analysis.analyses.comparing.metrics import METRICS, Metric, score_metrics
from samespan_analysis.analyses.comparing.observations import Observations, Runs, observe
from samespan_analysis.analyses.comparing.tries import CANDIDATE, TASK, tries_of
from samespan_analysis.analyses.comparing.verdicts import Verdict, verdicts_of
from samespan_analysis.base import formatting
from samespan_analysis.base.errors import UserError
from samespan_analysis.base.statistics import percentile, weighted_percentile
from samespan_analysis.model.source import EVERYTHING, RUN_FIELDS, USER, Filter, Sample, Source

MAX_GROUPS = 50
MAX_SCORES = 20
BY_SOURCE = "source"
UNPAIRED = "none"
"""As `pair_by`, it turns off the pairing that traces of `evaluate()` get."""


@dataclass(frozen=True)
class Estimate:
    """One metric of one group, for one run or try."""

    n: int
    """Runs or tries in which it is known. With 0, all the rest is `None`."""
    mean: float | None
    low: float | None
    """With `high`, the 95% confidence interval of the mean; `None` if there is too little data."""
    high: float | None
    p50: float | None
    p95: float | None
    values: list[float]
    """Each value, sorted, for drawing the distribution."""


@dataclass(frozen=True)
class Group:
    name: str
    runs: int
    """Those recorded, as are `tries` and `statuses`."""
    tries: int
    """What the figures are means of. Without pairing, each run is one."""
    statuses: dict[str, int]
    """Of the tries."""
    successes_after_tool_errors: int
    estimated: bool
    """Whether runs were sampled, and are weighted by their chance."""
    models: list[str]
    metrics: dict[str, Estimate]
    """By `Metric.key`."""
    cost_per_right_answer: dict[str, float | None]
    """By the key of each score that is only ever 0 or 1."""


@dataclass(frozen=True)
class Comparison:
    by: str
    pair_by: str | None
    pairs: int | None
    """How many values of `pair_by` all groups share."""
    metrics: list[Metric]
    groups: list[Group]
    verdicts: dict[str, Verdict]
    """By `Metric.key`; empty with fewer than two groups."""
    differing_tasks: list[TaskDifference]
    warnings: list[str]
    conclusions: list[str]


def compare(
    source: Source, by: str | None = None, where: Filter = EVERYTHING, *, pair_by: str | None = None
) -> Comparison:
    """By default, by candidate and task for traces of `evaluate()`, and else by framework.

    Raises `UserError` if no run has `by`, or if the groups share no value of `pair_by`.
    """
    evaluated = by in (None, CANDIDATE) and is_evaluation(source, where)
    by = by or (CANDIDATE if evaluated else "framework")
    pairing = _pairing(pair_by, evaluated)
    return compare_samples(source.samples(by, where, pair_by=pairing), by, pairing, must_pair=bool(pair_by))


def compare_sources(
    sources: Mapping[str, Source], where: Filter = EVERYTHING, *, pair_by: str | None = None
) -> Comparison:
    """Each source is a group, under its key."""
    pairing = _pairing(pair_by, all(is_evaluation(source, where) for source in sources.values()))
    samples = []
    for name, source in sources.items():
        own = source.samples("status", where, pair_by=pairing)
        if not own:
            raise UserError(f"no runs found in {name}")
        samples += [replace(sample, group=name) for sample in own]
    return compare_samples(samples, BY_SOURCE, pairing, must_pair=bool(pair_by))


def compare_samples(
    samples: Sequence[Sample], by: str, pair_by: str | None = None, *, must_pair: bool = True
) -> Comparison:
    """Without `must_pair`, groups that share no task are compared unpaired."""
    warnings: list[str] = []
    runs = _grouped(samples, by, warnings)
    pairs = _keep_shared_tasks(runs, by, pair_by, warnings) if pair_by else None
    if pairs == 0:
        if must_pair:
            raise UserError(f"no value of {pair_by!r} occurs with every {by}, so there is nothing to pair")
        return compare_samples([replace(sample, pair=None) for sample in samples], by)
    tries = {name: tries_of(own) for name, own in runs.items()} if pair_by else runs

    scores = score_metrics(one for own in tries.values() for one in own)
    if scores[MAX_SCORES:]:
        warnings.append(f"Of {len(scores):,} scores, the {MAX_SCORES} that most runs have are compared.")
        del scores[MAX_SCORES:]
    compared = {name: Runs(own) for name, own in tries.items()}
    observed = {metric: observe(compared, metric) for metric in (*scores, *METRICS)}
    verdicts = verdicts_of(compared, observed) if len(tries) > 1 else {}
    right_costs = {
        score: {name: cost_per_right_answer(own, score) for name, own in compared.items()}
        for score in scores
        if score.unit == "rate"
    }
    models = {name: _models(own) for name, own in runs.items()}
    after_errors = {
        name: sum(one.status == "ok" and one.failed_tool_calls > 0 for one in own)
        for name, own in tries.items()
    }
    groups = [
        Group(
            name,
            runs=len(runs[name]),
            tries=len(own),
            statuses=dict(sorted(Counter(one.status for one in own).items())),
            successes_after_tool_errors=after_errors[name],
            estimated=compared[name].layout.is_estimate,
            models=models[name],
            metrics={metric.key: _estimate(values[name], metric) for metric, values in observed.items()},
            cost_per_right_answer={score.key: costs[name] for score, costs in right_costs.items()},
        )
        for name, own in tries.items()
    ]
    warnings += cautions_of(by, tries, models, scores, paired=bool(pair_by))
    if hidden := sum(after_errors.values()):
        warnings.append(f"A tool call failed in {counted(hidden, bool(pair_by))} counted as successful.")
    conclusions = conclusions_of(observed, verdicts, right_costs)
    return Comparison(
        by, pair_by, pairs, list(observed), groups, verdicts, differing_tasks(observed), warnings, conclusions
    )


def needs_attributes(by: str | None, pair_by: str | None) -> bool:
    return by not in (None, *RUN_FIELDS) or pair_by not in (None, UNPAIRED, *RUN_FIELDS)


def _pairing(pair_by: str | None, evaluated: bool) -> str | None:
    return None if pair_by == UNPAIRED else pair_by or (TASK if evaluated else None)


def _grouped(samples: Sequence[Sample], by: str, warnings: list[str]) -> dict[str, list[Sample]]:
    runs: dict[str, list[Sample]] = {}
    for sample in samples:
        if sample.group is not None:
            runs.setdefault(sample.group, []).append(sample)
    if not runs:
        hints = {BY_SOURCE: "; to compare folders, name two or more", USER: "; did you mean 'user.id'?"}
        hint = hints.get(by, "")
        raise UserError(f"no run has a value for {by!r}{hint}" if samples else "no runs found")
    if len(runs) > MAX_GROUPS:
        raise UserError(
            f"{by!r} has {len(runs):,} values, and at most {MAX_GROUPS} can be compared: add a filter"
        )
    if left_out := len(samples) - sum(map(len, runs.values())):
        warnings.append(f"Left out {formatting.plural(left_out, 'run')} with no {by}.")
    return dict(sorted(runs.items()))


def _keep_shared_tasks(runs: dict[str, list[Sample]], by: str, pair_by: str, warnings: list[str]) -> int:
    shared = set.intersection(*({run.pair for run in own} for own in runs.values())) - {None}
    before = sum(map(len, runs.values()))
    runs.update({name: [run for run in own if run.pair in shared] for name, own in runs.items()})
    if left_out := before - sum(map(len, runs.values())):
        warnings.append(f"Left out {formatting.plural(left_out, 'run')} whose {pair_by} not every {by} ran.")
    return len(shared)


def _models(runs: Sequence[Sample]) -> list[str]:
    return sorted({model for label in {run.models for run in runs} if label for model in label.split(" + ")})


def _estimate(known: Observations, metric: Metric) -> Estimate:
    if not known:
        return Estimate(0, None, None, None, None, None, [])
    values = sorted(known.values)
    low, high = known.interval(metric) or (None, None)
    if known.layout.is_weighted:
        p50, p95 = (weighted_percentile(known.values, known.layout.weights, share) for share in (0.5, 0.95))
    else:
        p50, p95 = (percentile(values, share) for share in (0.5, 0.95))
    return Estimate(len(values), known.mean.value, low, high, p50, p95, values)
