"""Telling the tries of `samespan.evaluate()` from other runs, without a query of attributes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from samespan_analysis.analyses.comparing.tries import CANDIDATE, TASK
from samespan_analysis.model.source import EVERYTHING, Filter, Source
from samespan_analysis.model.traces import Trace

_WORKFLOW, _FRAMEWORK = "invoke_workflow ", "custom"
_MAX_MISSES = 10
"""Each run that is read takes a query, and a service may have hundreds of workflows."""


def task_of_try(trace: Trace) -> str | None:
    """The id of the task, if the run is a try of `evaluate()`."""
    attributes = trace.top.attributes
    return str(attributes[TASK]) if TASK in attributes and CANDIDATE in attributes else None


def evaluated_candidates(source: Source, where: Filter = EVERYTHING) -> Iterator[tuple[str, str]]:
    """For each candidate, the name of its tries' runs and its own.

    One run of each likely name is read, since a query of attributes would cache the content of every file.
    """
    misses = 0
    for name, run_id in _likely_tries(source, where).items():
        candidate = name.removeprefix(_WORKFLOW)
        tries = [run for run in source.traces(replace(where, run_id=run_id)) if task_of_try(run) is not None]
        if any(run.top.attributes[CANDIDATE] == candidate for run in tries):
            yield name, candidate
        elif (misses := misses + 1) == _MAX_MISSES:
            return


def is_evaluation(source: Source, where: Filter = EVERYTHING) -> bool:
    """Whether some of these runs are tries."""
    return any(evaluated_candidates(source, where))


def _likely_tries(source: Source, where: Filter) -> dict[str, str]:
    """By name, newest first, the id of a run that is a hand-made workflow in a session of its own."""
    runs = source.samples("name", replace(where, framework=where.framework or _FRAMEWORK))
    turns = Counter(run.session for run in runs)
    likely: dict[str, str] = {}
    for run in reversed(runs):
        if run.session and turns[run.session] == 1 and run.group and run.group.startswith(_WORKFLOW):
            likely.setdefault(run.group, run.run_id)
    return likely
