"""What `samespan diagnose` finds across the newest runs: common problems, and patterns of steps."""

from collections.abc import Container

from samespan_analysis.analyses.diagnose.survey import Survey
from samespan_analysis.base import formatting
from samespan_analysis.present.pages.data import Data

_MAX_PROBLEMS = 10
_MAX_PATTERNS = 5


def across_runs_view(survey: Survey, openable: Container[str] | None = None) -> Data:
    """`openable` has the runs that a link can lead to, if those are not all."""

    def first_openable(*run_ids: str) -> str | None:
        return next((one for one in run_ids if openable is None or one in openable), None)

    patterns = [
        {
            "severity": "error",
            "title": f"Goes with failure: {'; '.join(pattern.steps)}",
            "evidence": pattern.evidence,
            "suggestion": "It may be a cause of the failures, or a sign of them.",
            "run": first_openable(pattern.run_id),
        }
        for pattern in survey.patterns[:_MAX_PATTERNS]
    ]
    patterns += [
        {
            "severity": "warning",
            "title": f"Goes with a low score.{pattern.score}: {'; '.join(pattern.steps)}",
            "evidence": pattern.evidence,
            "suggestion": "It may be a cause of the low scores, or a sign of them.",
            "run": first_openable(pattern.run_id),
        }
        for pattern in survey.score_patterns[:_MAX_PATTERNS]
    ]
    problems = [
        {
            "key": f"{problem.severity} {problem.title} {problem.variant}",
            "severity": problem.severity,
            "title": problem.title,
            "evidence": f"In {formatting.plural(problem.runs, 'run')}. "
            f"{'For example: ' if problem.runs > 1 else ''}{problem.examples[0].evidence}",
            "suggestion": problem.examples[0].suggestion,
            "run": first_openable(*(example.run_id for example in problem.examples)),
        }
        for problem in survey.problems[:_MAX_PROBLEMS]
    ]
    note = f"From the newest {formatting.plural(survey.runs, 'run')}."
    if survey.sampled_runs:
        note += " Counts are of recorded runs."
    found = len(survey.patterns) + len(survey.score_patterns) + len(survey.problems)
    if left_out := found - len(patterns) - len(problems):
        note += f" samespan diagnose lists {left_out:,} more."
    return {"findings": patterns + problems, "note": note}
