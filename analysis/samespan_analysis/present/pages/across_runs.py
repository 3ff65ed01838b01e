"""What `samespan diagnose` finds across the newest runs: common problems, and steps that go with failure."""

from collections.abc import Container

from samespan_analysis.analyses.diagnose.survey import Survey
from samespan_analysis.base import formatting
from samespan_analysis.present.pages.data import Data

_MAX_PROBLEMS = 10
_MAX_PATTERNS = 5


def across_runs_view(survey: Survey, openable: Container[str] | None = None) -> Data:
    """`openable` has the runs that a link can lead to, if those are not all."""

    def first_openable(*trace_ids: str) -> str | None:
        return next((one for one in trace_ids if openable is None or one in openable), None)

    patterns = [
        {
            "severity": "error",
            "title": f"Goes with failure: {'; '.join(pattern.steps)}",
            "evidence": pattern.evidence,
            "suggestion": "It may be a cause of the failures, or a sign of them.",
            "run": first_openable(pattern.trace_id),
        }
        for pattern in survey.patterns[:_MAX_PATTERNS]
    ]
    problems = [
        {
            "severity": problem.severity,
            "title": problem.title,
            "evidence": f"In {formatting.plural(problem.runs, 'run')}. "
            f"{'For example: ' if problem.runs > 1 else ''}{problem.examples[0].evidence}",
            "suggestion": problem.examples[0].suggestion,
            "run": first_openable(*(example.trace_id for example in problem.examples)),
        }
        for problem in survey.problems[:_MAX_PROBLEMS]
    ]
    note = f"From the newest {formatting.plural(survey.runs, 'run')}."
    if left_out := len(survey.patterns) + len(survey.problems) - len(patterns) - len(problems):
        note += f" samespan diagnose lists {left_out:,} more."
    return {"findings": patterns + problems, "note": note}
