"""What a rule is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from samespan_analysis.analyses.dataflow.links import DataLink, links_between
from samespan_analysis.analyses.diagnose.baseline import Baseline
from samespan_analysis.analyses.failures import Failure, failures
from samespan_analysis.model.spans import Span
from samespan_analysis.model.steps import Steps
from samespan_analysis.model.traces import Trace


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    severity: Literal["error", "warning"]
    """`error` if the run failed or was stopped because of it."""
    span: Span
    title: str
    """The same for the same problem in any run."""
    evidence: str
    """May quote content."""
    suggestion: str
    related: tuple[Span, ...] = ()
    variant: str = ""
    """Findings with one title are different problems if this differs. It may quote content."""


class RunContext:
    """One run under examination. What several rules need is worked out once, and only if one asks."""

    def __init__(self, trace: Trace, baseline: Baseline | None) -> None:
        self.trace = trace
        self.steps = Steps(trace)
        self.baseline = baseline

    @cached_property
    def failures(self) -> list[Failure]:
        return failures(self.trace)

    @cached_property
    def links(self) -> list[DataLink]:
        return links_between(self.steps)
