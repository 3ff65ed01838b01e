"""Where each run of a trace begins, and which spans belong to it."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from samespan_analysis.model.spans import AGENT_KINDS, Span
from samespan_analysis.model.tree import SpanTree, start_order


@dataclass(eq=False, slots=True)
class Part:
    """The spans of one run, or those of a trace that belong to no run."""

    leads: list[Span]
    """The outermost operations, by start: one agent or workflow, or calls outside any. Empty for no run."""
    incomplete: bool = False
    """The span around the leads has not been written."""
    spans: list[Span] = field(default_factory=list)
    shared: list[Span] = field(default_factory=list)
    """The top span's ancestors that belong to another part, nearest first."""


def find_parts(tree: SpanTree) -> list[Part]:
    """The runs, by start, and then the spans that belong to none, if there are any."""
    owner: dict[Span | None, Span] = {}  # the lead that each span is under, or is
    leads: list[Span] = []
    for span in tree.top_down:
        lead = owner.get(tree.parents.get(span))
        if lead is not None and not (span.kind in AGENT_KINDS and _starts_after(span, lead)):
            owner[span] = lead
        elif span.kind != "other" and (span.counts_call or tree.steps(span)):
            owner[span] = span
            leads.append(span)

    if len(leads) > 1:
        moved = _find_lost(tree, leads) | dict.fromkeys(_find_copies(owner))
        leads = [lead for lead in leads if lead not in moved]
        owner = {
            span: new for span, lead in owner.items() if (new := moved.get(lead, lead)) and new not in moved
        }
    if len(leads) == 1 and leads[0].kind in AGENT_KINDS and not leads[0].nested:
        return [Part(leads, spans=tree.spans)]
    parts = _group(tree, sorted(leads, key=start_order)) or [Part([])]
    if len(parts) == 1:
        parts[0].spans = tree.spans
        return parts
    part_of_lead = {lead: part for part in parts for lead in part.leads}
    return _share_out(tree, parts, {span: part_of_lead[lead] for span, lead in owner.items() if span})


def _starts_after(span: Span, above: Span) -> bool:
    """Work that inherits the context of a finished turn or request, as from a queue, is no part of it."""
    return span.start_ns > above.end_ns and span.timed and above.timed and not span.nested


def _find_lost(tree: SpanTree, leads: list[Span]) -> dict[Span, Span | None]:
    """The agent that each lead ran in, if a span between them was lost.

    All of a trace hangs below its root. So once that has ended, a span with a missing parent is part of the
    one agent that was running all the while.
    """
    rooted = {span for root in tree.roots if root.parent_id is None for span, _ in tree.walk(root)}
    agents = [lead for lead in leads if lead in rooted and lead.kind in AGENT_KINDS]
    found: dict[Span, Span | None] = {}
    for lead in (lead for lead in leads if lead not in rooted):
        around = [one for one in agents if one.start_ns <= lead.start_ns and lead.end_ns <= one.end_ns]
        if len(around) == 1:
            found[lead] = around[0]
    return found


def _find_copies(owner: dict[Span | None, Span]) -> set[Span]:
    """The leads that a second instrumentor made: they have model calls, and all of these count elsewhere."""
    calls = [(span, lead) for span, lead in owner.items() if span and span.kind == "model"]
    counting = {lead for span, lead in owner.items() if span and span.counts_tokens}
    return {lead for _, lead in calls} - {lead for call, lead in calls if call.counts_call} - counting


def _group(tree: SpanTree, leads: list[Span]) -> list[Part]:
    outermost: dict[Span | None, tuple[Span, Span | None]] = {}  # each span's root, and its outermost request
    for span in tree.top_down:
        root, request = outermost.get(tree.parents.get(span), (span, None))
        if span.is_request and (request is None or _starts_after(span, request)):
            request = span
        outermost[span] = root, request

    # A span is written when it ends, so the children of a running one have a missing parent.
    cut_off = {
        lead: root
        for lead in leads
        for root, request in [outermost[lead]]
        if root.parent_id is not None and not root.remote_parent and request is None
    }
    open_operations = {root.parent_id for lead, root in cut_off.items() if _is_inside_operation(lead)}
    parts: dict[Hashable, Part] = {}
    for lead in leads:
        root, request = outermost[lead]
        is_agent = lead.kind in AGENT_KINDS
        incomplete = lead in cut_off and (
            root.parent_id in open_operations or (lead is root and not is_agent)
        )
        key: Hashable
        if incomplete:
            key = root.parent_id in open_operations, lead.session
        elif is_agent:
            key = lead
        else:
            is_late = request is not None and _starts_after(lead, request)
            key = request or (root.parent_id if lead is root else root), lead.session, is_late
        parts.setdefault(key, Part([], incomplete)).leads.append(lead)
    return list(parts.values())


def _is_inside_operation(lead: Span) -> bool:
    return lead.nested or (lead.kind not in AGENT_KINDS and lead.agent is not None)


def _share_out(tree: SpanTree, parts: list[Part], part_of: dict[Span, Part]) -> list[Part]:
    """A span outside any operation goes to the only run below it, or else with its parent."""
    rest = Part([])
    around: dict[Span, Part] = {}
    for span in reversed(tree.top_down):
        part, parent = around.get(span) or part_of.get(span), tree.parents.get(span)
        if part is not None and parent is not None and parent not in part_of:
            around[parent] = part if around.get(parent, part) is part else rest
    for span in tree.top_down:
        if span not in part_of:
            parent = tree.parents.get(span)
            part_of[span] = around.get(span) or (rest if parent is None else part_of[parent])
    for span in tree.spans:
        part_of[span].spans.append(span)
    for part in parts:
        # Not those of an earlier run, whose session and attributes are its own.
        for span in tree.ancestors(part.leads[0]):
            if part_of[span] is rest:
                part.shared.append(span)
            elif part_of[span] is not part:
                break
    return [*parts, rest] if rest.spans else parts
