"""Steps that runs with a low score take more often than the others.

Only successful runs count, since what goes with failure is reported apart. Which scores are low follows from
the scores alone and not from the steps, so the test stays exact whatever their scale and shape.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from samespan_analysis.analyses.diagnose.associations import AssociationCounter, RunIds, Step, contrast
from samespan_analysis.analyses.diagnose.patterns import Task, task_of
from samespan_analysis.model.runs import Run

_MAX_KEPT = 200_000
"""Steps and scores, over all runs."""


@dataclass(frozen=True)
class ScorePattern:
    """Like a `Pattern`, with a low score in the place of failure."""

    service: str | None
    run_name: str
    score: str
    low_up_to: float
    """The highest value that counts as low."""
    steps: list[str]
    runs_with: int
    low_with: int
    runs_without: int
    low_without: int
    p_value: float
    trace_id: str
    run_id: str

    @property
    def evidence(self) -> str:
        counts = contrast(self.low_with, self.runs_with, self.low_without, self.runs_without, self.p_value)
        return f"{self.run_name} scored {self.low_up_to:g} or less on {self.score} {counts}"


class _Scored(NamedTuple):
    value: float
    run: RunIds
    steps: tuple[Step, ...]


class ScorePatterns:
    """Keeps the steps of scored runs, up to a limit, until all scores are known."""

    def __init__(self) -> None:
        self.complete = True
        self.runs = 0
        """The successful runs with a score."""
        self._scored: dict[tuple[Task, str], list[_Scored]] = {}
        self._steps: dict[Step, Step] = {}
        self._kept = 0

    def add(self, run: Run, steps: list[Step]) -> None:
        if run.status != "ok" or not run.scores:
            return
        self.runs += 1
        self._kept += len(steps) + len(run.scores)
        if self._kept > _MAX_KEPT:
            self.complete = False
            return
        shared, ids = tuple(map(self._steps.setdefault, steps, steps)), RunIds(run.trace_id, run.run_id)
        for name, value in run.scores.items():
            self._scored.setdefault((task_of(run), name), []).append(_Scored(value, ids, shared))

    def patterns(self) -> list[ScorePattern]:
        counter = AssociationCounter[tuple[Task, str, float]]()
        for (task, name), runs in self._scored.items():
            if (limit := _highest_low([one.value for one in runs])) is not None:
                for value, run, steps in runs:
                    counter.add((task, name, limit), run, steps, bad=value <= limit)
        self.complete &= counter.complete
        return [
            ScorePattern(service, run_name, name, low, *found)
            for ((service, run_name), name, low), found in counter.associations()
        ]


def _highest_low(values: list[float]) -> float | None:
    """The value that parts these most evenly into low and high ones, unless all are the same."""
    counts = Counter(values)
    cuts = sorted(counts)[:-1]
    at_or_below = dict(zip(cuts, accumulate(counts[cut] for cut in cuts), strict=True))
    return min(cuts, key=lambda cut: abs(2 * at_or_below[cut] - len(values)), default=None)
