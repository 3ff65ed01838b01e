"""Diagnoses any number of runs, one at a time and in bounded memory."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from samespan_analysis.analyses.diagnose.baseline import Baseline
from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.analyses.diagnose.patterns import FailurePatterns, Pattern, steps_taken
from samespan_analysis.analyses.diagnose.rules.installed import InstalledRules
from samespan_analysis.analyses.diagnose.run import diagnose_run
from samespan_analysis.analyses.diagnose.score_patterns import ScorePattern, ScorePatterns
from samespan_analysis.model.source import Warn
from samespan_analysis.model.traces import Trace

_MAX_PROBLEMS = 1000
_MAX_VARIANTS = 8
"""Beyond so many, a title's messages likely quote their input, and are taken together."""

_Key = tuple[str, str, str, str]
"""A problem's rule, severity, title and variant."""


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


@dataclass(frozen=True)
class Survey:
    """Its fields are the keys of `diagnose --json`."""

    runs: int
    failed_runs: int
    cancelled_runs: int
    incomplete_runs: int
    sampled_runs: int
    """Those that stand for others too. Every count here is of recorded runs."""
    scored_runs: int
    """The successful runs with a score."""
    runs_without_content: int
    problems: list[Problem]
    """Errors first, then those of the most runs."""
    patterns: list[Pattern]
    score_patterns: list[ScorePattern]
    patterns_complete: bool
    rule_errors: dict[str, str]


def survey(
    traces: Iterable[Trace],
    *,
    baseline: Baseline | None = None,
    examples: int = 3,
    warn: Warn = lambda message: None,
) -> Survey:
    """Each problem keeps its first `examples` findings."""
    installed, by_failure, by_score = InstalledRules(warn), FailurePatterns(), ScorePatterns()
    problems: dict[_Key, Problem] = {}
    variants = Counter[tuple[str, str, str]]()
    statuses = Counter[str]()
    sampled = without_content = 0
    for trace in traces:
        context = RunContext(trace, baseline)
        found = diagnose_run(context, installed)
        run, steps = trace.run, steps_taken(context, found)
        by_failure.add(run, steps)
        by_score.add(run, steps)
        statuses["failed" if run.failed else run.status] += 1
        sampled += run.weight > 1
        without_content += bool(context.steps.all) and not context.steps.has_content()
        in_this_run = set()
        for finding in found:
            key = _key(finding, problems, variants)
            variants[key[:3]] += key not in problems
            problem = problems.setdefault(key, Problem(*key[:3]))
            problem.count += 1
            problem.runs += key not in in_this_run
            in_this_run.add(key)
            if len(problem.examples) < examples:
                ids = run.trace_id, run.run_id, finding.span.span_id
                problem.examples.append(Example(*ids, finding.evidence, finding.suggestion))
    ranked = sorted(
        problems.values(), key=lambda one: (one.severity != "error", -one.runs, one.rule, one.title)
    )
    return Survey(
        runs=statuses.total(),
        failed_runs=statuses["failed"],
        cancelled_runs=statuses["cancelled"],
        incomplete_runs=statuses["incomplete"],
        sampled_runs=sampled,
        scored_runs=by_score.runs,
        runs_without_content=without_content,
        problems=ranked,
        patterns=by_failure.patterns(),
        score_patterns=by_score.patterns(),
        patterns_complete=by_failure.complete and by_score.complete,
        rule_errors=installed.errors,
    )


def _key(finding: Finding, problems: dict[_Key, Problem], variants: Counter[tuple[str, str, str]]) -> _Key:
    key = finding.rule, finding.severity, finding.title, finding.variant
    if key not in problems and variants[key[:3]] >= _MAX_VARIANTS:
        key = finding.rule, finding.severity, f"{finding.title}, in further ways", ""
    if key in problems or len(problems) < _MAX_PROBLEMS:
        return key
    return finding.rule, finding.severity, "further findings of this rule", ""
