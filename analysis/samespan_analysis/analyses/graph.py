"""Who worked with whom in one run: a box for each agent and tool, however often it ran."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from samespan_analysis.analyses.diagnose.finding import RunContext
from samespan_analysis.base import formatting, time_ranges
from samespan_analysis.model.runs import known_part
from samespan_analysis.model.spans import AGENT_KINDS, FAILED_STATUSES, MODEL_KINDS, Span
from samespan_analysis.model.steps import Steps

MAX_NODES = 40
MAX_EDGES = 100

EdgeKind = Literal["call", "handoff", "data", "inferred"]
_Key = tuple[str, str]
"""A node's kind and name."""


@dataclass
class Node:
    kind: str
    name: str
    spans: list[Span] = field(default_factory=list)

    @property
    def failures(self) -> list[Span]:
        return [span for span in self.spans if span.status in FAILED_STATUSES]

    @property
    def agent(self) -> str | None:
        """The agent that it is, or the only one that used it."""
        agents = {self.name} if self.kind == "agent" else {span.agent for span in self.spans}
        return agents.pop() if len(agents) == 1 else None

    @property
    def about(self) -> str:
        if not self.spans:
            return "did not run here"
        noun = {"agent": "turn", "workflow": "run"}.get(self.kind, "call")
        busy_ms = time_ranges.covered([(span.start_ns, span.end_ns) for span in self.spans]) / 1e6
        failed = f" · {len(self.failures):,} failed" if self.failures else ""
        untimed = sum(not span.timed for span in self.spans)
        busy = formatting.duration(known_part(busy_ms, untimed), at_least=untimed > 0)
        return f"{formatting.plural(len(self.spans), noun)} · {busy}{failed}"


@dataclass(frozen=True)
class Edge:
    source: int
    target: int
    kind: EdgeKind
    times: int

    @property
    def label(self) -> str:
        return f"×{self.times:,}" if self.times > 1 else ""


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    edges: list[Edge]
    note: str | None


def subject(span: Span) -> str:
    """A span's name without its operation."""
    if span.kind in AGENT_KINDS:
        operation, _, rest = span.name.partition(" ")
        if operation in ("invoke_agent", "invoke_workflow"):
            return rest or span.agent or span.kind
        return span.agent or span.name
    return (span.model if span.kind in MODEL_KINDS else span.tool) or span.name


def collaboration(context: RunContext) -> Graph:
    steps = context.steps
    nodes: dict[_Key, Node] = {}
    actors: dict[Span | None, _Key | None] = {None: None}  # the agent that a step works for
    boxes: dict[Span | None, _Key | None] = {None: None}  # the box in which a step is drawn
    edges: Counter[tuple[_Key, _Key, EdgeKind]] = Counter()
    receivers: set[_Key] = set()

    for span in _owners_first(steps):
        owner, key = steps.owner(span), (span.kind, subject(span))
        caller, actor = boxes[owner], actors[owner]
        actors[span] = key if span.kind in AGENT_KINDS else actor
        target = span.attributes.get("gen_ai.transfer.target.name")
        if actor and target and span.attributes.get("gen_ai.transfer.mode") == "pass_control":
            receiver = ("agent", str(target))
            nodes.setdefault(receiver, Node(*receiver))
            edges[actor, receiver, "handoff"] += 1
            receivers.add(receiver)
            boxes[span] = caller
        elif span.kind in MODEL_KINDS and caller:
            boxes[span] = caller
        else:
            boxes[span] = key
            nodes.setdefault(key, Node(*key)).spans.append(span)
            # A team only relays a handoff, which already has its arrow.
            if caller and not (caller[0] == "workflow" and key in receivers):
                edges[caller, key, "call"] += 1

    for link in context.links:
        if steps.contains(link.source, link.target) or steps.contains(link.target, link.source):
            continue
        giver, taker = (actors.get(span) or boxes.get(span) for span in (link.source, link.target))
        # Between two agents, one arrow says that data flowed; an explicit link outranks an inferred one.
        if giver and taker and (giver, taker, "handoff") not in edges and (giver, taker, "data") not in edges:
            del edges[giver, taker, "inferred"]
            edges[giver, taker, "inferred" if link.inferred else "data"] = 1
    return _bounded(nodes, edges)


def _owners_first(steps: Steps) -> Iterator[Span]:
    chosen = set(steps.all)
    return (span for span, _ in steps.trace.walk() if span in chosen)


def _bounded(nodes: dict[_Key, Node], edges: Counter[tuple[_Key, _Key, EdgeKind]]) -> Graph:
    def unimportance(key: _Key) -> tuple[bool, bool, int]:
        return not nodes[key].failures, nodes[key].kind not in AGENT_KINDS, -len(nodes[key].spans)

    kept = set(sorted(nodes, key=unimportance)[:MAX_NODES])
    places = {key: place for place, key in enumerate(key for key in nodes if key in kept)}
    drawn = [
        Edge(places[source], places[target], kind, times)
        for (source, target, kind), times in edges.items()
        if source != target and source in kept and target in kept
    ]
    note = None
    if len(nodes) > MAX_NODES or len(drawn) > MAX_EDGES:
        note = (
            f"This graph is cut to {len(kept)} of {len(nodes):,} boxes and at most {MAX_EDGES} arrows. "
            "Failures, agents and the busiest tools are kept."
        )
    return Graph([nodes[key] for key in places], drawn[:MAX_EDGES], note)
