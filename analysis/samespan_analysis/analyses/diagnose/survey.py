"""Diagnoses any number of runs, one at a time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from samespan_analysis.analyses.diagnose.baseline import Baseline
from samespan_analysis.analyses.diagnose.finding import RunContext
from samespan_analysis.analyses.diagnose.patterns import FailurePatterns, Pattern, steps_taken
from samespan_analysis.analyses.diagnose.problems import Problem, Problems
from samespan_analysis.analyses.diagnose.rules.installed import InstalledRules
from samespan_analysis.analyses.diagnose.run import diagnose_run
from samespan_analysis.analyses.diagnose.score_patterns import ScorePattern, ScorePatterns
from samespan_analysis.model.source import Warn
from samespan_analysis.model.traces import Trace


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
    problems = Problems(examples)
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
        problems.add(run, found)
    return Survey(
        runs=statuses.total(),
        failed_runs=statuses["failed"],
        cancelled_runs=statuses["cancelled"],
        incomplete_runs=statuses["incomplete"],
        sampled_runs=sampled,
        scored_runs=by_score.runs,
        runs_without_content=without_content,
        problems=problems.ranked(),
        patterns=by_failure.patterns(),
        score_patterns=by_score.patterns(),
        patterns_complete=by_failure.complete and by_score.complete,
        rule_errors=installed.errors,
    )
