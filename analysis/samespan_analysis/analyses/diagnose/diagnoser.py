"""Finds what is wrong with a run, with the rules of `samespan diagnose`."""

from collections.abc import Iterator
from dataclasses import dataclass

from samespan_analysis.analyses.diagnose.baseline import Baseline
from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.analyses.diagnose.rules.installed import InstalledRules
from samespan_analysis.analyses.diagnose.run import diagnose_run
from samespan_analysis.analyses.diagnose.survey import Survey, survey
from samespan_analysis.model.source import Filter, Source, Warn
from samespan_analysis.model.traces import Trace

_BASELINE_RUNS = 200
_BASELINE_SPANS = 5000
_SURVEYED_RUNS = 500
_SURVEYED_SPANS = 5000


@dataclass(frozen=True)
class Diagnosis:
    context: RunContext
    findings: list[Finding]


class Diagnoser:
    """A call counts as slow against the same calls in the newest runs."""

    def __init__(self, source: Source, where: Filter, warn: Warn) -> None:
        self._source = source
        self._baseline = Baseline(_newest(source, where, _BASELINE_RUNS, _BASELINE_SPANS))
        self._rules = InstalledRules(warn)

    def diagnose_run(self, trace: Trace) -> Diagnosis:
        context = RunContext(trace, self._baseline)
        return Diagnosis(context, diagnose_run(context, self._rules))

    def survey(self, where: Filter) -> Survey:
        """Of the newest runs only. A broken rule is left for `diagnose_run` to name."""
        return survey(_newest(self._source, where, _SURVEYED_RUNS, _SURVEYED_SPANS), baseline=self._baseline)


def _newest(source: Source, where: Filter, max_runs: int, max_spans: int) -> Iterator[Trace]:
    spans = 0
    for trace in source.traces(where, order="newest", limit=max_runs):
        yield trace
        spans += len(trace.spans)
        if spans >= max_spans:
            return
