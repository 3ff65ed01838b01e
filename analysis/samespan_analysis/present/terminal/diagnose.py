"""The problems and patterns of many runs."""

from collections.abc import Sequence

from samespan_analysis.analyses.diagnose.patterns import Pattern
from samespan_analysis.analyses.diagnose.problems import Problem
from samespan_analysis.analyses.diagnose.score_patterns import ScorePattern
from samespan_analysis.analyses.diagnose.survey import Survey
from samespan_analysis.base import formatting
from samespan_analysis.present.terminal.lines import CONTENT_HINT, SEVERITY_STYLES, Lines

_MAX_PATTERNS = 10


def print_survey(survey: Survey) -> None:
    lines = Lines()
    if not survey.runs:
        lines.line("No run passes the filters.")
        return
    problems = formatting.plural(len(survey.problems), "problem") if survey.problems else "no problems"
    unfinished = {"cancelled": survey.cancelled_runs, "incomplete": survey.incomplete_runs}
    counts = [formatting.plural(survey.runs, "run"), f"{survey.failed_runs:,} failed"]
    counts += [f"{count:,} {status}" for status, count in unfinished.items() if count]
    lines.line((f"{', '.join(counts)}: {problems} found", "bold"))
    for problem in survey.problems:
        _write_problem(lines, problem)
    _write_patterns(lines, survey.patterns, "failure", "failures")
    _write_patterns(lines, survey.score_patterns, "low scores", "low scores")
    for note in _notes(survey):
        lines.line()
        lines.paragraph((note, "dim"))


def _notes(survey: Survey) -> list[str]:
    notes = ["To look closer: samespan why RUN [SOURCE] --span SPAN"] if survey.problems else []
    if not survey.patterns and 0 < survey.failed_runs + survey.cancelled_runs < survey.runs:
        notes.append("These runs give too little evidence that any step goes with failure.")
    if not survey.score_patterns and survey.scored_runs > 1:
        notes.append("These runs give too little evidence that any step goes with a low score.")
    if not survey.patterns_complete:
        notes.append("There were too many step patterns to count all. Narrow the runs with a filter.")
    if survey.sampled_runs:
        notes.append(
            f"Sampling kept {formatting.plural(survey.sampled_runs, 'run')} by chance and dropped others. "
            "These counts are of recorded runs, so failures may look more common than they are."
        )
    if survey.runs_without_content:
        notes.append(
            f"Empty results and repeated calls could not be looked for in "
            f"{formatting.plural(survey.runs_without_content, 'run')} without content. {CONTENT_HINT}"
        )
    return notes


def _write_problem(lines: Lines, problem: Problem) -> None:
    lines.line()
    lines.paragraph((problem.severity, SEVERITY_STYLES[problem.severity]), " ", (problem.title, "bold"))
    times = f", {problem.count:,} times" if problem.count > problem.runs else ""
    lines.line((f"  {problem.rule}, in {formatting.plural(problem.runs, 'run')}{times}", "dim"))
    for evidence in dict.fromkeys(example.evidence for example in problem.examples):
        lines.paragraph(evidence, indent=2)
        for example in problem.examples:
            if example.evidence == evidence:
                lines.uncut((f"    run {example.run_id}  span {example.span_id}", "cyan"))
    for suggestion in dict.fromkeys(example.suggestion for example in problem.examples):
        lines.paragraph(("Try: ", "bold"), suggestion, indent=2)


def _write_patterns(lines: Lines, patterns: Sequence[Pattern | ScorePattern], topic: str, cases: str) -> None:
    if not patterns:
        return
    lines.line()
    lines.line((f"Steps that go with {topic}", "bold"))
    lines.paragraph((f"Each may be a cause of the {cases}, or a sign of them. Use diff to tell.", "dim"))
    for pattern in patterns[:_MAX_PATTERNS]:
        lines.line()
        lines.paragraph(("; ".join(pattern.steps), "yellow"), indent=2)
        lines.paragraph(pattern.evidence, indent=4)
        lines.uncut((f"    run {pattern.run_id}", "cyan"))
    if hidden := len(patterns[_MAX_PATTERNS:]):
        lines.line((f"… and {hidden:,} more, which --json lists.", "dim"))
