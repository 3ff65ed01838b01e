"""Applies the rules to one run."""

from samespan_analysis.analyses.diagnose.baseline import Baseline
from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.analyses.diagnose.rules.built_in import BUILT_IN
from samespan_analysis.analyses.diagnose.rules.installed import InstalledRules
from samespan_analysis.model.source import Warn
from samespan_analysis.model.traces import Trace


def findings(
    trace: Trace, *, baseline: Baseline | None = None, warn: Warn = lambda message: None
) -> list[Finding]:
    """Those of the built-in and the installed rules: errors first, then in order of time.

    Without a `baseline`, a call's latency is held against the other calls of this run.
    `warn` is told of an installed rule that fails.
    """
    return diagnose_run(RunContext(trace, baseline), InstalledRules(warn))


def diagnose_run(context: RunContext, installed: InstalledRules) -> list[Finding]:
    found = [finding for rule in BUILT_IN for finding in rule(context)] + installed.apply(context.trace)
    return sorted(found, key=lambda finding: (finding.severity != "error", finding.span.start_ns))
