"""Diagnoses any number of runs, one at a time and in bounded memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from samespan_analysis.analyses.diagnose.baseline import Baseline
from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.analyses.diagnose.patterns import Pattern, PatternCounter
from samespan_analysis.analyses.diagnose.rules.installed import InstalledRules
from samespan_analysis.analyses.diagnose.run import diagnose_run
from samespan_analysis.model.source import Warn
from samespan_analysis.model.traces import Trace

_MAX_PROBLEMS = 1000


@dataclass(frozen=True, slots=True)
class Example:
    trace_id: str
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
    runs_without_content: int
    problems: list[Problem]
    """Errors first, then those of the most runs."""
    patterns: list[Pattern]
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
    installed, counter = InstalledRules(warn), PatternCounter()
    problems: dict[tuple[str, str, str], Problem] = {}
    runs = failed = without_content = 0
    for trace in traces:
        context = RunContext(trace, baseline)
        found = diagnose_run(context, installed)
        counter.add(context, found)
        runs += 1
        failed += trace.run.failed
        without_content += bool(context.steps.all) and not context.steps.has_content()
        in_this_run = set()
        for finding in found:
            key = _key(finding, problems)
            problem = problems.setdefault(key, Problem(*key))
            problem.count += 1
            problem.runs += key not in in_this_run
            in_this_run.add(key)
            if len(problem.examples) < examples:
                example = Example(trace.trace_id, finding.span.span_id, finding.evidence, finding.suggestion)
                problem.examples.append(example)
    ranked = sorted(
        problems.values(), key=lambda one: (one.severity != "error", -one.runs, one.rule, one.title)
    )
    return Survey(
        runs, failed, without_content, ranked, counter.patterns(), counter.complete, installed.errors
    )


def _key(finding: Finding, problems: dict[tuple[str, str, str], Problem]) -> tuple[str, str, str]:
    key = finding.rule, finding.severity, finding.title
    if key in problems or len(problems) < _MAX_PROBLEMS:
        return key
    return finding.rule, finding.severity, "further findings of this rule"
