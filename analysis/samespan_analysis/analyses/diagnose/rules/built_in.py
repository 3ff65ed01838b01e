"""The built-in rules. Each takes one run and yields its findings."""

from collections.abc import Callable, Iterable

from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.analyses.diagnose.rules.calls import empty_result, repeated_call, slow_call
from samespan_analysis.analyses.diagnose.rules.endings import cut_answer, limit_hit, root_cause
from samespan_analysis.analyses.diagnose.rules.growth import runaway_context
from samespan_analysis.analyses.diagnose.rules.unfinished import cancelled_run, incomplete_run

BUILT_IN: tuple[Callable[[RunContext], Iterable[Finding]], ...] = (
    root_cause,
    limit_hit,
    cancelled_run,
    incomplete_run,
    cut_answer,
    empty_result,
    repeated_call,
    slow_call,
    runaway_context,
)
