"""How a run ended."""

from operator import attrgetter

from samespan_analysis.model.spans import AGENT_KINDS, Span
from samespan_analysis.model.tree import SpanTree

_end = attrgetter("end_ns", "start_ns")


def find_ending(tree: SpanTree, leads: list[Span]) -> Span:
    """The span that gives a complete run its status. `leads` are the run's outermost operations."""
    lead = last = max(leads, key=_end)
    # A silent wrapper ends as the agent in it did, unless other work followed or went well beside it.
    while last.status == "ok" and last.kind in AGENT_KINDS and (steps := tree.steps(last)):
        inner = max(steps, key=_end)
        beside = (step for step in steps if step is not inner and step.end_ns > inner.start_ns)
        if inner.kind not in AGENT_KINDS or any(step.status == "ok" for step in beside):
            break
        last = inner
    if last.status != "ok":
        return last
    # The request or the program around the run failed, so the answer may have reached no one.
    for span in tree.ancestors(lead):
        if span.error and (span.is_request or span.parent_id is None):
            return span
    return lead
