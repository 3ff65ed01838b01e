"""A run as one conversation, without what its spans repeat of each other.

A model call is sent the history again, a team passes a text to each member, and an agent's answer is its last
call's. The transcript shows each of these at one span.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from samespan_analysis.model.messages import Message, input_messages, output_messages
from samespan_analysis.model.spans import AGENT_KINDS, Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.model.tree import start_order

_LAST_STEPS = 5
"""An answer is looked for in this many of a span's last children."""


@dataclass(frozen=True, slots=True)
class Entry:
    """What one span adds to the conversation, before and after the spans below it."""

    before: list[Message]
    after: list[Message]


class Transcript:
    """The messages of a trace. A span's are read when they are first needed, and only once."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._inputs: dict[Span, list[Message]] = {}
        self._outputs: dict[Span, list[Message]] = {}

    def inputs(self, span: Span) -> list[Message]:
        """All that the span was given."""
        if span not in self._inputs:
            self._inputs[span] = input_messages(span.attributes) or []
        return self._inputs[span]

    def outputs(self, span: Span) -> list[Message]:
        """All that the span gave back."""
        if span not in self._outputs:
            self._outputs[span] = output_messages(span.attributes) or []
        return self._outputs[span]

    def entry(self, span: Span) -> Entry:
        answer = _spoken(self.outputs(span))
        last_steps = self._steps(span)[-_LAST_STEPS:]
        repeated = answer and any(_spoken(self.outputs(step)) == answer for step in last_steps)
        return Entry(self._new_inputs(span), [] if repeated else self.outputs(span))

    def _steps(self, span: Span) -> list[Span]:
        return sorted(self.trace.steps(span), key=start_order)

    def _new_inputs(self, span: Span) -> list[Message]:
        if span.kind == "tool" and span.tool_call_id in self._requested_calls:
            return []
        if span.kind == "agent":
            return [one for one in self.inputs(span) if self._first_spans.get(_spoken([one]), span) is span]
        if span.kind != "model":
            return self.inputs(span)
        if span in self._below_input:
            return []
        previous = self._previous_calls.get(span)
        if previous is None or not self.inputs(previous):
            return self.inputs(span)
        history = set(self.inputs(previous))
        return [
            one for one in self.inputs(span) if one not in history and one.role not in ("assistant", "tool")
        ]

    @cached_property
    def _requested_calls(self) -> set[str]:
        """The ids of the tool calls that stand in a model's output."""
        replies = [one for span in self.trace.spans if span.kind == "model" for one in self.outputs(span)]
        return {
            part.call_id for one in replies for part in one.parts if part.type == "tool_call" and part.call_id
        }

    @cached_property
    def _first_spans(self) -> dict[str, Span]:
        """For each text, the first agent or workflow that was given it, or the first agent that said it."""
        first: dict[str, Span] = {}
        for span, _ in self.trace.walk():
            if span.kind in AGENT_KINDS:
                for message in [*self.inputs(span), *(self.outputs(span) if span.kind == "agent" else ())]:
                    if text := _spoken([message]):
                        first.setdefault(text, span)
        return first

    @cached_property
    def _below_input(self) -> set[Span]:
        """The spans with an ancestor whose input is shown."""
        below: set[Span] = set()
        for span, _ in self.trace.walk():
            if (children := self.trace.children(span)) and (span in below or self.inputs(span)):
                below.update(children)
        return below

    @cached_property
    def _previous_calls(self) -> dict[Span, Span]:
        """For each model call, the one before it in the same operation."""
        previous: dict[Span, Span] = {}
        for span in self.trace.spans:
            if span.kind != "other" or self.trace.parent(span) is None:
                calls = [step for step in self._steps(span) if step.kind == "model"]
                previous.update(zip(calls[1:], calls, strict=False))
        return previous


def _spoken(messages: Iterable[Message]) -> str:
    """The texts and tool results in these messages, as one text."""
    return "\n".join(
        part.text for one in messages for part in one.parts if part.type in ("text", "tool_call_response")
    )
