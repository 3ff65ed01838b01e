"""Which step's output went into which other step."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from samespan_analysis.analyses.dataflow.matching import OutputIndex, is_quoted
from samespan_analysis.model.messages import Part, parts_of
from samespan_analysis.model.spans import AGENT_KINDS, Span
from samespan_analysis.model.steps import Steps
from samespan_analysis.model.traces import Trace

Basis = Literal["span_link", "call_id", "text", "order"]

_REASONS: dict[Basis, str] = {
    "span_link": "span link",
    "call_id": "tool call id",
    "text": "inferred from text",
    "order": "inferred from order",
}
# Joining two wide layers of parallel steps by order alone would give their product in guesses.
_MAX_GUESSES = 32


@dataclass(frozen=True, slots=True)
class DataLink:
    """The output of `source` went into `target`: into its input or, if it lies inside, into its result."""

    source: Span
    target: Span
    basis: Basis

    @property
    def inferred(self) -> bool:
        return self.basis in ("text", "order")

    @property
    def reason(self) -> str:
        """The basis in a few words, which say so if it is inferred."""
        return _REASONS[self.basis]


def data_links(trace: Trace) -> list[DataLink]:
    """At most one link for a pair of spans, on the firmest basis there is.

    A history that is sent again links a model call to the one before it, not to all that is in the history.
    """
    return links_between(Steps(trace))


def links_between(steps: Steps) -> list[DataLink]:
    return _Linker(steps).links()


class _Linker:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._into: dict[Span, dict[Span, DataLink]] = {}
        self._used: set[Span] = set()
        self._messages = {span: steps.input_messages(span) or [] for span in steps.all}
        self._inputs = {span: parts_of(messages) or [] for span, messages in self._messages.items()}
        texts = {p.text for span in steps.all for p in (*self._inputs[span], *(steps.outputs(span) or ()))}
        self._index = OutputIndex(sum(map(len, texts)))
        # Some providers number their calls afresh in each reply, so an id is looked up in its own turn first.
        self._requesters: dict[tuple[Span | None, str], Span] = {}
        self._responders: dict[tuple[Span | None, str], Span] = {}
        self._last_call: dict[Span | str | None, Span] = {}

    def links(self) -> list[DataLink]:
        trace = self._steps.trace
        for span in trace.spans:
            for link in span.links:
                if link.trace_id == trace.trace_id and (source := trace.get(link.span_id)):
                    self._link(source, span, "span_link")

        running: list[tuple[int, int, Span]] = []
        for position, span in enumerate(self._steps.all):
            while running and running[0][0] <= span.start_ns:
                self._finish(heapq.heappop(running)[2])
            self._start(span)
            heapq.heappush(running, (span.end_ns, -position, span))
        for *_, span in sorted(running):
            self._finish(span)

        for sequence in self._steps.sequences():
            self._guess_from_order(sequence)
        links = [link for sources in self._into.values() for link in sources.values()]
        return sorted(
            links, key=lambda k: (k.target.start_ns, k.target.span_id, k.source.start_ns, k.source.span_id)
        )

    def _link(self, source: Span, target: Span, basis: Basis) -> None:
        if source is not target:
            self._into.setdefault(target, {}).setdefault(source, DataLink(source, target, basis))
            if not self._steps.contains(target, source):
                self._used.add(source)

    def _start(self, span: Span) -> None:
        owner = self._steps.owner(span)
        if (
            span.kind == "tool"
            and span.tool_call_id
            and self._link_by_id(self._requesters, span.tool_call_id, span)
        ):
            return
        fresh = self._new_inputs(span)
        unexplained = [
            part
            for part in fresh
            if not (
                part.type == "tool_call_response"
                and part.call_id
                and self._link_by_id(self._responders, part.call_id, span)
            )
        ]
        for part in unexplained:
            if part.type in ("text", "reasoning", "tool_call", "tool_call_response"):
                for writer in self._index.writers(part.text):
                    self._link(writer, span, "text")
        if span.kind == "model":
            # Noted now and not at its end: a tool can start while the reply is still streaming.
            for part in self._steps.outputs(span) or ():
                if part.type == "tool_call" and part.call_id:
                    self._requesters[owner, part.call_id] = self._requesters[None, part.call_id] = span

    def _link_by_id(self, known: dict[tuple[Span | None, str], Span], call_id: str, target: Span) -> bool:
        source = known.get((self._steps.owner(target), call_id)) or known.get((None, call_id))
        if source:
            self._link(source, target, "call_id")
        return source is not None

    def _new_inputs(self, span: Span) -> list[Part]:
        """If a model call goes on from an earlier one, link the two and give only what is new."""
        parts = self._inputs[span]
        if span.kind != "model":
            return parts
        before = self._last_call.get(self._steps.owner(span) or span) or self._last_call.get(span.agent)
        said = set(self._steps.outputs(before) or ()) if before else set()
        replies = [position for position, part in enumerate(parts) if part in said]
        if before is None or not replies:
            return parts
        self._link(before, span, "call_id" if parts[replies[-1]].call_id else "text")
        old = said.union(self._inputs[before])
        return [part for at, part in enumerate(parts) if at > replies[-1] or part not in old]

    def _finish(self, span: Span) -> None:
        steps = self._steps
        owner, written = steps.owner(span), steps.outputs(span) or []
        if inner := steps.under(span):
            writers = [
                one for p in written for one in self._index.writers(p.text) if steps.contains(span, one)
            ]
            for writer in writers:
                self._link(writer, span, "text")
            if not writers:
                for last in _last_layer(inner):
                    self._link(last, span, "order")
        for part in written:
            # Short arguments, such as `{}`, recur by chance.
            if part.type in ("text", "reasoning") or (part.type == "tool_call" and len(part.text) > 2):
                self._index.add(part.text, span)
        if span.kind == "tool" and span.tool_call_id:
            self._responders[owner, span.tool_call_id] = self._responders[None, span.tool_call_id] = span
        if span.kind == "model" and written:
            self._last_call[owner or span] = self._last_call[span.agent] = span

    def _guess_from_order(self, sequence: Sequence[Span]) -> None:
        """Where content cannot tell, take it that a step builds on those that ended just before it."""
        steps = self._steps
        requester: Span | None = None
        results: list[Span] = []
        layer: list[Span] = []
        previous: list[Span] = []
        running: list[tuple[int, int, Span]] = []
        for position, span in enumerate(sequence):
            while running and running[0][0] <= span.start_ns:
                layer.append(heapq.heappop(running)[2])
            if layer:
                previous, layer = layer[-_MAX_GUESSES:], []
            heapq.heappush(running, (span.end_ns, position, span))

            if span.kind == "tool" and requester and self._may_have_requested(requester, span):
                if not any(link.basis == "call_id" for link in self._into.get(span, {}).values()):
                    self._link(requester, span, "order")
                results.append(span)
                continue
            if span.kind == "model":
                for result in results:
                    if result.end_ns <= span.start_ns and result not in self._used:
                        self._link(result, span, "order")
                requester, results = span, []
            if span.kind in AGENT_KINDS and any(
                not steps.contains(span, one) for one in self._into.get(span, ())
            ):
                continue
            for source in previous:
                # A tool's error goes to the model as text, but a failed model call leaves nothing.
                if source.kind == "model" and source.error:
                    continue
                said = steps.outputs(source)
                if said is None or not steps.has_inputs(span):
                    self._link(source, span, "order")
                elif source not in self._used and said:
                    texts = (
                        part.text
                        for one in self._messages[span]
                        if one.role != "system"
                        for part in one.parts
                    )
                    if is_quoted(said[-1].text, texts):
                        self._link(source, span, "text")

    def _may_have_requested(self, model: Span, tool: Span) -> bool:
        if model in self._into.get(tool, ()):
            return True
        said = self._steps.outputs(model)
        return not model.error if said is None else any(part.tool == tool.tool for part in said)


def _last_layer(sequence: Sequence[Span]) -> list[Span]:
    """The steps after whose end no other began."""
    return [span for span in sequence if span.end_ns > sequence[-1].start_ns or span is sequence[-1]]
