"""What a reader must know before trusting a comparison."""

from collections.abc import Iterator, Mapping, Sequence

from samespan_analysis.analyses.comparing.metrics import Metric
from samespan_analysis.analyses.comparing.observations import ENOUGH_RUNS, MIN_RUNS
from samespan_analysis.base.formatting import plural
from samespan_analysis.model.source import Sample

_Groups = Mapping[str, Sequence[Sample]]
_UNEVEN_TURNS = 1.2


def counted(number: int, paired: bool) -> str:
    """So many runs, or tries where runs were paired."""
    return f"{number:,} {'try' if number == 1 else 'tries'}" if paired else plural(number, "run")


def cautions_of(
    by: str, groups: _Groups, models: Mapping[str, list[str]], scores: Sequence[Metric], *, paired: bool
) -> Iterator[str]:
    if len(groups) == 1:
        yield f"All runs have the same {by}, so there is nothing to compare with."
    if (
        by != "model"
        and not by.endswith(".model")
        and len({tuple(own) for own in models.values() if own}) > 1
    ):
        used = "; ".join(f"{name}: {', '.join(own) or 'none'}" for name, own in models.items())
        yield f"The groups used different models, which may explain any difference ({used})."
    yield from _small_groups(groups, paired)
    if not paired:
        yield from _uneven_turns(groups)
    everyone = [run for runs in groups.values() for run in runs]
    if any(run.weight != 1 for run in everyone):
        turns = " A try may lack turns that sampling dropped." if paired else ""
        yield f"The runs were sampled. Figures marked ≈ are estimates, weighted for that.{turns}"
    yield from _unknown_parts(everyone, scores, paired)


def _small_groups(groups: _Groups, paired: bool) -> Iterator[str]:
    name, smallest = min(((name, len(runs)) for name, runs in groups.items()), key=lambda entry: entry[1])
    has = f"{name} has {counted(smallest, paired)}"
    if smallest < MIN_RUNS:
        yield f"Too few runs for an interval or a verdict: {has}, and they need {MIN_RUNS}."
    elif smallest < ENOUGH_RUNS:
        yield f"Too few runs to rely on the intervals: {has}, and they hold from {ENOUGH_RUNS}."


def _uneven_turns(groups: _Groups) -> Iterator[str]:
    turns = {}
    for name, runs in groups.items():
        sessions = [run.session for run in runs if run.session is not None]
        if len(distinct := set(sessions)) > 1:
            turns[name] = len(sessions) / len(distinct)
    if turns and max(turns.values()) > _UNEVEN_TURNS * min(turns.values()):
        each = ", ".join(f"{name}: {count:.1f}" for name, count in turns.items())
        yield (
            f"The groups take different numbers of runs for a session ({each}), "
            "and the figures are for one run. --pair-by compares a task's total."
        )


def _unknown_parts(runs: Sequence[Sample], scores: Sequence[Metric], paired: bool) -> Iterator[str]:
    if untimed := sum(run.duration_ms is None for run in runs):
        yield f"Times leave out {counted(untimed, paired)} of unknown duration."
    if uncounted := sum(run.input_tokens is None for run in runs):
        yield f"Tokens and cost leave out {counted(uncounted, paired)} with missing token counts."
    if unpriced := sum(run.cost is None and run.input_tokens is not None for run in runs):
        yield f"Cost leaves out {counted(unpriced, paired)} with no known price: see --prices."
    for score in scores:
        if unscored := score.read(runs).count(None):
            yield f"{score.label} leaves out {counted(unscored, paired)} without that score."
