"""Steps that failed runs take more often than the others.

Runs are compared only with runs of the same name and service. Otherwise every step of a hard task would seem
to go with failure.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.base.statistics import fisher_p_value
from samespan_analysis.model.spans import MODEL_KINDS, Span
from samespan_analysis.model.steps import label

_SIGNIFICANCE = 0.05
_MIN_RUNS = 3
_MANY_TIMES = 3
_MAX_COUNTERS = 50_000
_MAX_NAMED = 4
# The other rules describe the failure itself, which goes with failure by definition.
_SYMPTOM_RULES = ("empty_result", "repeated_call", "cut_answer", "slow_call", "runaway_context")

_Task = tuple[str | None, str]


@dataclass(frozen=True)
class Pattern:
    service: str | None
    run_name: str
    steps: list[str]
    """What such runs did. Several entries mean that they occur in exactly the same runs."""
    runs_with: int
    failed_with: int
    runs_without: int
    failed_without: int
    p_value: float
    """One-sided, by Fisher's exact test, multiplied by the number of patterns tried."""
    trace_id: str
    """A failed run that has it."""

    @property
    def evidence(self) -> str:
        chance = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        return (
            f"{self.run_name} failed in {self.failed_with:,} of {self.runs_with:,} runs with this, "
            f"and in {self.failed_without:,} of {self.runs_without:,} without ({chance})."
        )


@dataclass(slots=True)
class _Tally:
    implies: tuple[str, ...] = ()
    runs: int = 0
    failed: int = 0
    checksum: int = 0
    """A checksum of the runs counted, equal for patterns that always come together."""
    example: str = ""


class PatternCounter:
    """Takes runs one at a time, in bounded memory."""

    def __init__(self) -> None:
        self.complete = True
        """False if there were more distinct patterns than it could count."""
        self._tasks: dict[_Task, _Tally] = {}
        self._tallies: dict[tuple[_Task, str], _Tally] = {}

    def add(self, context: RunContext, found: list[Finding]) -> None:
        run = context.trace.run
        if not run.failed and run.status != "ok":
            return
        task = run.service, run.name[:200]
        counted = []
        if task in self._tasks or self._has_room():
            counted.append(self._tasks.setdefault(task, _Tally()))
        for step, implies in _patterns_in(context, found).items():
            if (task, step) in self._tallies or self._has_room():
                counted.append(self._tallies.setdefault((task, step), _Tally(implies)))
        for tally in counted:
            tally.runs += 1
            tally.checksum ^= hash(run.trace_id)
            if run.failed:
                tally.failed += 1
                tally.example = run.trace_id

    def patterns(self) -> list[Pattern]:
        """Only those that chance is unlikely to explain, the firmest first."""
        together: dict[tuple[_Task, int], list[str]] = {}
        for (task, step), tally in self._tallies.items():
            whole = self._tasks[task]
            if _MIN_RUNS <= tally.runs <= whole.runs - _MIN_RUNS and 0 < whole.failed < whole.runs:
                together.setdefault((task, tally.checksum), []).append(step)

        found = []
        for (task, _), steps in together.items():
            tally, whole = self._tallies[task, steps[0]], self._tasks[task]
            p_value = _p_value(tally, whole) * len(together)
            if p_value < _SIGNIFICANCE and all(self._adds_something(task, step) for step in steps):
                rest = whole.runs - tally.runs, whole.failed - tally.failed
                named = sorted(steps, key=lambda step: (len(step), step))[:_MAX_NAMED]
                found.append(Pattern(*task, named, tally.runs, tally.failed, *rest, p_value, tally.example))
        return sorted(found, key=lambda pattern: (pattern.p_value, pattern.steps))

    def _adds_something(self, task: _Task, step: str) -> bool:
        """If a tool goes with failure, so does all that involves it. That alone is not worth a report."""
        tally = self._tallies[task, step]
        wider = [self._tallies.get((task, plainer), tally) for plainer in tally.implies]
        return all(one.runs == tally.runs or _p_value(tally, one) < _SIGNIFICANCE for one in wider)

    def _has_room(self) -> bool:
        self.complete = len(self._tasks) + len(self._tallies) < _MAX_COUNTERS
        return self.complete


def _patterns_in(context: RunContext, found: list[Finding]) -> dict[str, tuple[str, ...]]:
    """Each thing that the run did, with the plainer things that it implies."""
    happened: dict[str, tuple[str, ...]] = {
        finding.title: (_ran(finding.span),)
        for finding in found
        if finding.rule in _SYMPTOM_RULES or (finding.rule == "root_cause" and finding.severity == "warning")
    }
    for sequence in context.steps.sequences():
        happened |= dict.fromkeys(map(_ran, sequence), ())
        actions = [span for span in sequence if span.kind not in MODEL_KINDS]
        for ran, times in Counter(map(_ran, actions)).items():
            if times >= _MANY_TIMES:
                happened[f"{ran} {_MANY_TIMES} or more times"] = (ran,)
        for before, after in pairwise(actions):
            if before.end_ns <= after.start_ns:
                happened[f"{label(after)} followed {label(before)}"] = _ran(before), _ran(after)
    return happened


def _ran(span: Span) -> str:
    return f"{label(span)} ran"


def _p_value(part: _Tally, whole: _Tally) -> float:
    """That of so many failures in `part`, if it were no different from the rest of `whole`."""
    if part.failed * whole.runs <= whole.failed * part.runs:
        return 1.0
    return fisher_p_value(part.failed, part.runs, whole.failed - part.failed, whole.runs - part.runs)
