"""The problems and patterns of many runs."""

from samespan_analysis.analyses.diagnose.patterns import Pattern
from samespan_analysis.analyses.diagnose.survey import Problem, Survey
from samespan_analysis.base import formatting
from samespan_analysis.present.terminal.lines import CONTENT_HINT, SEVERITY_STYLES, Lines

_MAX_PATTERNS = 10


def print_survey(survey: Survey) -> None:
    lines = Lines()
    if not survey.runs:
        lines.line("No run passes the filters.")
        return
    problems = formatting.plural(len(survey.problems), "problem") if survey.problems else "no problems"
    lines.line(
        (f"{formatting.plural(survey.runs, 'run')}, {survey.failed_runs:,} failed: {problems} found", "bold")
    )
    for problem in survey.problems:
        _write_problem(lines, problem)

    if survey.patterns:
        lines.line()
        lines.line(("Steps that go with failure", "bold"))
        lines.paragraph(("Each may be a cause of the failures, or a sign of them. Use diff to tell.", "dim"))
        for pattern in survey.patterns[:_MAX_PATTERNS]:
            _write_pattern(lines, pattern)
        if hidden := len(survey.patterns[_MAX_PATTERNS:]):
            lines.line((f"… and {hidden:,} more, which --json lists.", "dim"))

    notes = ["To look closer: samespan why RUN [SOURCE] --span SPAN"] if survey.problems else []
    if not survey.patterns and 0 < survey.failed_runs < survey.runs:
        notes.append("These runs give too little evidence that any step goes with failure.")
    if not survey.patterns_complete:
        notes.append(
            "There were too many distinct step patterns to count all. Narrow the runs with a filter."
        )
    if survey.runs_without_content:
        notes.append(
            f"Empty results and repeated calls could not be looked for in "
            f"{formatting.plural(survey.runs_without_content, 'run')} without content. {CONTENT_HINT}"
        )
    for note in notes:
        lines.line()
        lines.paragraph((note, "dim"))


def _write_problem(lines: Lines, problem: Problem) -> None:
    lines.line()
    lines.paragraph((problem.severity, SEVERITY_STYLES[problem.severity]), " ", (problem.title, "bold"))
    times = f", {problem.count:,} times" if problem.count > problem.runs else ""
    lines.line((f"  {problem.rule}, in {formatting.plural(problem.runs, 'run')}{times}", "dim"))
    for evidence in dict.fromkeys(example.evidence for example in problem.examples):
        lines.paragraph(evidence, indent=2)
        for example in problem.examples:
            if example.evidence == evidence:
                lines.line((f"    run {example.trace_id}  span {example.span_id}", "cyan"))
    for suggestion in dict.fromkeys(example.suggestion for example in problem.examples):
        lines.paragraph(("Try: ", "bold"), suggestion, indent=2)


def _write_pattern(lines: Lines, pattern: Pattern) -> None:
    lines.line()
    lines.paragraph(("; ".join(pattern.steps), "yellow"), indent=2)
    lines.paragraph(pattern.evidence, indent=4)
    lines.line((f"    run {pattern.trace_id}", "cyan"))
