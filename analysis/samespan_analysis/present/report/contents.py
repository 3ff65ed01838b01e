"""What goes into a report, whatever its format."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from samespan_analysis.analyses.compare import Comparison, compare
from samespan_analysis.analyses.comparing.evaluations import is_evaluation
from samespan_analysis.analyses.diagnose.diagnoser import Diagnoser, Diagnosis
from samespan_analysis.analyses.diagnose.survey import Survey
from samespan_analysis.analyses.summary import Summary, summarize
from samespan_analysis.base import formatting
from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Filter, Source, Warn
from samespan_analysis.present.log_links import LogLinks

_USUAL_GROUPINGS = ("framework", "model", "service")


@dataclass(frozen=True)
class ReportOptions:
    where: Filter
    by: str | None
    pair_by: str | None
    max_runs: int
    logs: LogLinks
    content: bool


class ReportContents:
    def __init__(self, source: Source, options: ReportOptions, warn: Warn) -> None:
        self.source = source
        self.options = options
        self.made = formatting.moment(time.time_ns())
        self.summary: Summary = summarize(source, options.where)
        if not self.summary.overall.runs:
            raise UserError("there is no run to report on; check the source and the filters")
        self.comparisons = self._compare()
        """The main one first."""
        self._diagnoser = Diagnoser(source, options.where, warn)

    def runs(self) -> Iterator[Diagnosis]:
        """Failures first, then the slowest. They are read one by one, so stop when there is no more room."""
        traces = self.source.traces(self.options.where, order="failures", limit=self.options.max_runs)
        return map(self._diagnoser.diagnose_run, traces)

    def survey(self) -> Survey:
        return self._diagnoser.survey(self.options.where)

    def note(self, included: int) -> str | None:
        total = self.summary.overall.recorded_runs
        if included >= total:
            return None
        reason = "--max-runs sets how many" if included == self.options.max_runs else "more would not fit"
        return (
            f"This report holds {included:,} of {total:,} runs, failures and the slowest first ({reason}). "
            "The totals and the comparison cover all of them."
        )

    def _compare(self) -> list[Comparison]:
        options = self.options
        found = []
        if options.by or options.pair_by or is_evaluation(self.source, options.where):
            found.append(compare(self.source, options.by, options.where, pair_by=options.pair_by))
        asked = found[0].by if found else None
        usual = [one for by in _USUAL_GROUPINGS if by != asked and (one := self._compare_if_named(by))]
        return found + [one for one in usual if len(one.groups) > 1] or usual[:1]

    def _compare_if_named(self, by: str) -> Comparison | None:
        try:
            return compare(self.source, by, self.options.where)
        except UserError:  # no run has it
            return None
