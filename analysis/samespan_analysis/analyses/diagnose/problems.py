"""Takes like findings from many runs together."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from samespan_analysis.analyses.diagnose.finding import Finding
from samespan_analysis.model.runs import Run

_MAX_TITLES = 1000
_MAX_VARIANTS_COUNTED = 5000
_MAX_VARIANTS = 8
"""Beyond so many, a title's messages likely quote their input, and the rarest are taken together."""


@dataclass(frozen=True, slots=True)
class Example:
    trace_id: str
    run_id: str
    span_id: str
    evidence: str
    suggestion: str


@dataclass(slots=True)
class Problem:
    """Like findings, from all runs."""

    rule: str
    severity: str
    title: str
    runs: int = 0
    count: int = 0
    examples: list[Example] = field(default_factory=list)
    variant: str = ""
    """What tells it from others with this title, such as an error's message without its numbers."""


@dataclass(slots=True)
class _Variant:
    problem: Problem
    run_numbers: list[int] = field(default_factory=list)
    """Kept where variants may be taken together, since a run can have several."""
    last_run: int = 0


class Problems:
    """Each problem keeps its first `examples` findings."""

    def __init__(self, examples: int) -> None:
        self._examples = examples
        self._titles: dict[tuple[str, str, str], dict[str | None, _Variant]] = {}
        """By rule, severity and title. The variant `None` holds those for which there was no room."""
        self._runs = self._variants = 0

    def add(self, run: Run, findings: Iterable[Finding]) -> None:
        self._runs += 1
        for finding in findings:
            variant = self._variant_of(finding)
            problem = variant.problem
            problem.count += 1
            if variant.last_run != self._runs:
                variant.last_run = self._runs
                problem.runs += 1
            if finding.variant:
                variant.run_numbers.append(self._runs)
            if len(problem.examples) < self._examples:
                ids = run.trace_id, run.run_id, finding.span.span_id
                problem.examples.append(Example(*ids, finding.evidence, finding.suggestion))

    def ranked(self) -> list[Problem]:
        """Errors first, then those of the most runs."""
        problems = []
        for (rule, severity, title), variants in self._titles.items():
            told = sorted((one for name, one in variants.items() if name), key=lambda one: -one.problem.runs)
            problems += [one.problem for one in told[:_MAX_VARIANTS]]
            if "" in variants:
                problems.append(variants[""].problem)
            if rest := told[_MAX_VARIANTS:] + ([variants[None]] if None in variants else []):
                runs = len({number for one in rest for number in one.run_numbers})
                count = sum(one.problem.count for one in rest)
                examples = [example for one in rest for example in one.problem.examples][: self._examples]
                problems.append(Problem(rule, severity, f"{title}, in further ways", runs, count, examples))
        return sorted(problems, key=lambda one: (one.severity != "error", -one.runs, one.rule, one.title))

    def _variant_of(self, finding: Finding) -> _Variant:
        key = finding.rule, finding.severity, finding.title
        name: str | None = finding.variant
        if key not in self._titles and len(self._titles) >= _MAX_TITLES:
            key, name = (finding.rule, finding.severity, "further findings of this rule"), ""
        variants = self._titles.setdefault(key, {})
        if name and variants and name not in variants and self._variants >= _MAX_VARIANTS_COUNTED:
            name = None
        if name not in variants:
            variants[name] = _Variant(Problem(*key, variant=name or ""))
            self._variants += 1
        return variants[name]
