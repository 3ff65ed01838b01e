"""Steps that failed or cancelled runs take more often than successful ones.

Runs are compared only with runs of the same name and service. Otherwise every step of a hard task would seem
to go with failure.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from samespan_analysis.analyses.diagnose.associations import AssociationCounter, RunIds, Step, contrast
from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.model.runs import Run
from samespan_analysis.model.spans import MODEL_KINDS, Span
from samespan_analysis.model.steps import label

_MANY_TIMES = 3
# The other rules describe the failure itself, which goes with failure by definition.
_SYMPTOM_RULES = ("empty_result", "repeated_call", "cut_answer", "slow_call", "runaway_context")

Task = tuple[str | None, str]


@dataclass(frozen=True)
class Pattern:
    service: str | None
    run_name: str
    counts_cancelled: bool
    """Whether some of the runs that count as failed were cancelled."""
    steps: list[str]
    """What such runs did. Several entries mean that they occur in exactly the same runs."""
    runs_with: int
    failed_with: int
    runs_without: int
    failed_without: int
    p_value: float
    """One-sided, by Fisher's exact test, multiplied by the number of patterns tried."""
    trace_id: str
    run_id: str
    """A failed run that has it."""

    @property
    def evidence(self) -> str:
        counts = self.failed_with, self.runs_with, self.failed_without, self.runs_without
        ended = "failed or was cancelled" if self.counts_cancelled else "failed"
        return f"{self.run_name} {ended} {contrast(*counts, self.p_value)}"


class FailurePatterns:
    """Takes runs one at a time, in bounded memory."""

    def __init__(self) -> None:
        self._counter = AssociationCounter[Task]()
        self._with_cancelled: set[Task] = set()

    @property
    def complete(self) -> bool:
        return self._counter.complete

    def add(self, run: Run, steps: list[Step]) -> None:
        if run.failed or run.status in ("ok", "cancelled"):
            self._counter.add(task_of(run), RunIds(run.trace_id, run.run_id), steps, bad=run.status != "ok")
            if run.status == "cancelled" and task_of(run) in self._counter:
                self._with_cancelled.add(task_of(run))

    def patterns(self) -> list[Pattern]:
        return [
            Pattern(service, name, (service, name) in self._with_cancelled, *found)
            for (service, name), found in self._counter.associations()
        ]


def task_of(run: Run) -> Task:
    return run.service, run.name[:200]


def steps_taken(context: RunContext, found: list[Finding]) -> list[Step]:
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
            if before.timed and after.timed and before.end_ns <= after.start_ns:
                happened[f"{label(after)} followed {label(before)}"] = _ran(before), _ran(after)
    return list(happened.items())


def _ran(span: Span) -> str:
    return f"{label(span)} ran"
