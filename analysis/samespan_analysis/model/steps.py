"""A trace reduced to its steps: each agent, model, tool, retrieval and memory operation, once."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from samespan_analysis.model.messages import (
    Message,
    Part,
    has_input,
    input_messages,
    output_messages,
    parts_of,
)
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS, Span
from samespan_analysis.model.traces import Trace


class Steps:
    """Spans of other kinds, and a second instrumentor's spans for the same call, are looked through."""

    def __init__(self, trace: Trace, *, every_span: bool = False) -> None:
        def is_step(span: Span) -> bool:
            return every_span or (span.kind != "other" and span.counts_call)

        self.trace = trace
        self._owner: dict[Span, Span | None] = {}
        self._duplicates: dict[Span, Span] = {}
        self._first: dict[Span, int] = {}
        self._last: dict[Span, int] = {}
        self._outputs: dict[Span, list[Part] | None] = {}

        wrapper: dict[Span, Span] = {}
        for position, (span, _) in enumerate(trace.walk()):
            self._first[span] = self._last[span] = position
            parent = trace.parent(span)
            owner = self._owner[span] = parent if parent is None or is_step(parent) else self._owner[parent]
            if parent and parent.kind in MODEL_KINDS and not parent.counts_call:
                wrapper[span] = parent
            elif parent and parent.kind == "other" and parent in wrapper:
                wrapper[span] = wrapper[parent]
            if span in wrapper and wrapper[span].kind == span.kind:
                self._duplicates[span] = wrapper[span]
            elif owner and span.kind == owner.kind == "tool" and not span.counts_call:
                self._duplicates[owner] = span
        for span in reversed(self._first):
            if parent := trace.parent(span):
                self._last[parent] = max(self._last[parent], self._last[span])

        self.all = sorted(filter(is_step, self._first), key=lambda span: span.start_ns)
        """By start time, and on a tie outer ones first."""
        self._under: dict[Span | None, list[Span]] = {}
        for span in self.all:
            self._under.setdefault(self._owner[span], []).append(span)

    def owner(self, span: Span) -> Span | None:
        """The nearest step above."""
        return self._owner[span]

    def under(self, owner: Span | None) -> Sequence[Span]:
        """The steps directly below, or with `None` the outermost ones, by start time."""
        return self._under.get(owner, ())

    def sequences(self) -> Iterator[Sequence[Span]]:
        """Each set of steps that have the same owner."""
        return iter(self._under.values())

    def contains(self, outer: Span, inner: Span) -> bool:
        return self._first[outer] < self._first[inner] <= self._last[outer]

    def attributes(self, span: Span) -> Mapping[str, Any]:
        """Its own, and those that only the other instrumentor recorded."""
        duplicate = self._duplicates.get(span)
        return span.attributes if duplicate is None else ChainMap(span.attributes, duplicate.attributes)

    def input_messages(self, span: Span) -> list[Message] | None:
        return input_messages(self.attributes(span))

    def inputs(self, span: Span) -> list[Part] | None:
        return parts_of(self.input_messages(span))

    def outputs(self, span: Span) -> list[Part] | None:
        if span not in self._outputs:
            self._outputs[span] = parts_of(output_messages(self.attributes(span)))
        return self._outputs[span]

    def has_inputs(self, span: Span) -> bool:
        return has_input(self.attributes(span))

    def has_content(self) -> bool:
        return any(self.has_inputs(span) or self.outputs(span) is not None for span in self.all)


def subject(span: Span) -> str | None:
    """The name of the agent, model or tool."""
    if span.kind in AGENT_KINDS:
        return span.agent if span.kind == "agent" else None
    return span.model if span.kind in MODEL_KINDS else span.tool


def label(span: Span) -> str:
    """Such as `tool search`: the same for the same step in any run, whichever tool recorded it."""
    name = subject(span)
    text = " ".join((f"{span.kind} {name}" if name and span.kind != "other" else span.name).split())
    return text if len(text) <= 80 else f"{text[:40]}…{text[-39:]}"
