"""Finds the steps that runs with a bad outcome take more often than the other runs of their group."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from samespan_analysis.base.statistics import fisher_p_value

_SIGNIFICANCE = 0.05
_MIN_RUNS = 3
_MAX_COUNTERS = 50_000
_MAX_NAMED = 4

Group = TypeVar("Group", bound=Hashable)
Step = tuple[str, tuple[str, ...]]
"""Something that a run did, and the plainer things that it implies."""


class RunIds(NamedTuple):
    trace_id: str
    run_id: str


class Association(NamedTuple):
    steps: list[str]
    runs_with: int
    bad_with: int
    runs_without: int
    bad_without: int
    p_value: float
    trace_id: str
    run_id: str


@dataclass(slots=True)
class _Tally:
    implies: tuple[str, ...] = ()
    runs: int = 0
    bad: int = 0
    checksum: int = 0
    """A checksum of the runs counted, equal for steps that always come together."""
    example: RunIds = RunIds("", "")  # noqa: RUF009


class AssociationCounter(Generic[Group]):
    """Takes runs one at a time, in bounded memory."""

    def __init__(self) -> None:
        self.complete = True
        """False if there were more distinct steps than it could count."""
        self._groups: dict[Group, _Tally] = {}
        self._tallies: dict[tuple[Group, str], _Tally] = {}

    def __contains__(self, group: Group) -> bool:
        return group in self._groups

    def add(self, group: Group, run: RunIds, steps: Iterable[Step], *, bad: bool) -> None:
        counted = []
        if group in self._groups or self._has_room():
            counted.append(self._groups.setdefault(group, _Tally()))
        for step, implies in steps:
            if (group, step) in self._tallies or self._has_room():
                counted.append(self._tallies.setdefault((group, step), _Tally(implies)))
        for tally in counted:
            tally.runs += 1
            tally.checksum ^= hash(run)
            if bad:
                tally.bad += 1
                tally.example = run

    def associations(self) -> list[tuple[Group, Association]]:
        """Only those that chance is unlikely to explain, the firmest first."""
        together: dict[tuple[Group, int], list[str]] = {}
        for (group, step), tally in self._tallies.items():
            whole = self._groups[group]
            if _MIN_RUNS <= tally.runs <= whole.runs - _MIN_RUNS and 0 < whole.bad < whole.runs:
                together.setdefault((group, tally.checksum), []).append(step)

        found = []
        for (group, _), steps in together.items():
            tally, whole = self._tallies[group, steps[0]], self._groups[group]
            p_value = _p_value(tally, whole) * len(together)
            if p_value < _SIGNIFICANCE and all(self._adds_something(group, step) for step in steps):
                rest = whole.runs - tally.runs, whole.bad - tally.bad
                named = sorted(steps, key=lambda step: (len(step), step))[:_MAX_NAMED]
                association = Association(named, tally.runs, tally.bad, *rest, p_value, *tally.example)
                found.append((group, association))
        return sorted(found, key=lambda one: (one[1].p_value, one[1].steps))

    def _adds_something(self, group: Group, step: str) -> bool:
        """If a tool goes with a bad outcome, so does all that involves it. That is not worth a report."""
        tally = self._tallies[group, step]
        wider = [self._tallies.get((group, plainer), tally) for plainer in tally.implies]
        return all(one.runs == tally.runs or _p_value(tally, one) < _SIGNIFICANCE for one in wider)

    def _has_room(self) -> bool:
        self.complete = len(self._groups) + len(self._tallies) < _MAX_COUNTERS
        return self.complete


def contrast(bad_with: int, runs_with: int, bad_without: int, runs_without: int, p_value: float) -> str:
    """The end of a sentence that states an association."""
    chance = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    return (
        f"in {bad_with:,} of {runs_with:,} runs with this, "
        f"and in {bad_without:,} of {runs_without:,} without ({chance})."
    )


def _p_value(part: _Tally, whole: _Tally) -> float:
    """That of so many bad outcomes in `part`, if it were no different from the rest of `whole`."""
    if part.bad * whole.runs <= whole.bad * part.runs:
        return 1.0
    return fisher_p_value(part.bad, part.runs, whole.bad - part.bad, whole.runs - part.runs)
