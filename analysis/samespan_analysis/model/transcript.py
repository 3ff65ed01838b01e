"""A run or a session as one conversation, in which each message stands once, at the span that brought it.

A model call is sent the history again, a team passes a text to each member, and an agent's answer is its last
call's. `histories` tells those repeats from what is new.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from samespan_analysis.model.histories import Item, Line, Lines, Listener, Splitter
from samespan_analysis.model.messages import (
    KnownMessages,
    Message,
    Part,
    alike_but_for_cuts,
    input_messages,
    is_truncated,
    output_messages,
)
from samespan_analysis.model.spans import AGENT_KINDS, Span
from samespan_analysis.model.steps import Steps
from samespan_analysis.model.traces import Trace


@dataclass(slots=True)
class Entry:
    """What one span adds to the conversation. All but `after` stands before the spans below it."""

    instructions: list[Message] = field(default_factory=list)
    earlier: list[Message] = field(default_factory=list)
    """A history that it was handed, from turns that are not in the transcript."""
    before: list[Message] = field(default_factory=list)
    after: list[Message] = field(default_factory=list)


class Transcript:
    """The conversation of some runs, which are given oldest first."""

    def __init__(self, *traces: Trace) -> None:
        self.traces = traces
        self._steps: dict[Span, Steps] = {}
        self._entries: dict[Span, Entry] = {}
        self._lines, self._splitter = Lines(), Splitter()
        self._known: KnownMessages = {}
        self._listeners: dict[object, Listener] = {}
        self._instructions: set[object] = set()
        self._requests: dict[tuple[str | None, str | None], list[Part]] = {}
        """By tool and call id, or tool alone: those of the newest reply that has any, as ids may repeat."""
        self._turn_start = 0
        self._has_input = False
        """Whether an agent or a model of the run that is being added has been given anything yet."""
        for trace in traces:
            self._add(trace)

    @property
    def lines(self) -> list[Line]:
        """All but instructions and tools' arguments, in the order in which they were found."""
        return self._lines.all

    def entry(self, span: Span) -> Entry:
        return self._entries.get(span) or Entry()

    def trace_of(self, span: Span) -> Trace:
        return self._steps[span].trace

    def inputs(self, span: Span) -> list[Message]:
        """All that the span was given."""
        return input_messages(self._steps[span].attributes(span), self._known) or []

    def outputs(self, span: Span) -> list[Message]:
        """All that the span gave back."""
        return output_messages(self._steps[span].attributes(span)) or []

    def _add(self, trace: Trace) -> None:
        steps, self._turn_start, self._has_input = Steps(trace), len(self.lines), False
        self._steps |= dict.fromkeys(trace.spans, steps)
        wanted = set(steps.all)
        running: dict[Span, tuple[Listener | None, int]] = {}
        for span, is_start in starts_and_ends(trace):
            if span not in wanted:
                continue
            if is_start:
                self._entries[span] = Entry()
                running[span] = self._start(steps, span), len(self.lines)
            else:
                self._end(steps, span, *running.pop(span))

    def _start(self, steps: Steps, span: Span) -> Listener | None:
        given = self.inputs(span)
        if span.kind != "model" and span.kind not in AGENT_KINDS:
            self._entries[span].before = [one for one in given if not self._was_requested(span, one)]
            return None
        instructions = list(takewhile(lambda message: message.role in ("system", "developer"), given))
        prompt = tuple(self._splitter.split(instructions)[0])
        self._add_instructions(steps, span, instructions, prompt)
        given = given[len(instructions) :]
        items, pieces = self._splitter.split(given)
        listener = self._listener(span, prompt, items)
        if items:
            self._hear(steps, span, listener, items, pieces)
        return listener

    def _was_requested(self, span: Span, message: Message) -> bool:
        """Whether a model's reply shows these arguments already."""
        if message.kind != "arguments":
            return False
        ran = message.parts[0]
        return any(
            asked.text == ran.text or ((asked.cut or ran.cut) and alike_but_for_cuts(asked.value, ran.value))
            for asked in self._requests.get((span.tool, span.tool_call_id), ())
        )

    def _add_instructions(
        self, steps: Steps, span: Span, instructions: list[Message], prompt: tuple[Item, ...]
    ) -> None:
        """An agent's first instructions stand before what it was asked, as they do for the model."""
        owner, holder = steps.owner(span), span
        if owner and owner.kind == "agent" and span.kind == "model":
            first = next(step for step in steps.under(owner) if step.kind == "model")
            holder = owner if first is span else span
        if (span.agent, prompt) not in self._instructions:
            self._instructions.add((span.agent, prompt))
            self._entries[holder].instructions += instructions

    def _listener(self, span: Span, prompt: tuple[Item, ...], items: list[Item]) -> Listener:
        """Instructions tell a graph's nodes apart, but they may also change within one chat."""
        name = span.kind, span.agent
        own, last = self._listeners.get((name, prompt)), self._listeners.get(name)
        if last and last is not own and not (own and own.follows(items)) and last.follows(items):
            own = replace(last, heard=dict(last.heard))
        own = self._listeners[name] = self._listeners[name, prompt] = own or Listener()
        return own

    def _hear(
        self, steps: Steps, span: Span, listener: Listener, items: list[Item], pieces: list[Message]
    ) -> None:
        is_first, self._has_input = not self._has_input, True
        repeated = listener.repeated(items, is_agent=span.kind in AGENT_KINDS)
        # A run always brings something, even if it asks again what got no answer.
        if is_first and items[-1].voice == "user":
            repeated = min(repeated, len(items) - 1)

        unsure = [at for at in range(repeated) if items[at].key not in listener.heard]
        found = {at: self._lines.newest(items[at]) for at in unsure}
        found |= enumerate(self._lines.passed_on(items[repeated:], listener, self._turn_start), repeated)
        holder, history_end = self._place_of_history(steps, span, items, found, is_first=is_first)
        if history_end and not pieces[0].omitted_before and is_truncated(span.attributes):
            pieces[0] = replace(pieces[0], omitted_before=None)
        for at, line in found.items():
            if line is None:
                is_history = at < history_end
                line = self._lines.add(items[at], holder if is_history else span, pieces[at], is_output=False)
                (self._entries[holder].earlier if is_history else self._entries[span].before).append(
                    pieces[at]
                )
            listener.heard[items[at].key] = max(line.number, listener.heard.get(items[at].key, -1))
        listener.history, listener.last_given, listener.answered = items, items[-1], False

    def _place_of_history(
        self, steps: Steps, span: Span, items: list[Item], found: dict[int, Line | None], *, is_first: bool
    ) -> tuple[Span, int]:
        """The span before which new items go that are older than this turn, and where those items end."""
        of_turn = [(at, line) for at, line in found.items() if line and line.number >= self._turn_start]
        replies = [at for at, line in found.items() if line is None and items[at].voice == "reply"]
        if replies and of_turn and replies[0] < of_turn[0][0]:
            holder = min((line for _, line in of_turn), key=lambda line: line.number).span
            return holder if holder.kind in AGENT_KINDS else steps.owner(holder) or holder, of_turn[0][0]
        return (steps.under(None)[0], replies[-1] + 1) if replies and is_first else (span, 0)

    def _end(self, steps: Steps, span: Span, listener: Listener | None, first_inner_line: int) -> None:
        requests: dict[tuple[str | None, str | None], list[Part]] = {}
        for message in self.outputs(span):
            items, pieces = self._splitter.split([message])
            is_new = not items and not steps.under(span)
            for item, piece in zip(items, pieces, strict=True):
                line = self._lines.newest(item)
                # What a step inside has said is only handed up.
                if not (
                    line and line.is_output and line.number >= first_inner_line and line.span is not span
                ):
                    line, is_new = self._lines.add(item, span, piece, is_output=True), True
                if listener:
                    listener.history.append(Item(item.key, "reply"))
                    listener.heard[item.key], listener.answered = line.number, True
            if is_new:
                self._entries[span].after.append(message)
            for part in message.parts:
                if part.type == "tool_call":
                    for call_id in {part.call_id, None}:
                        requests.setdefault((part.tool, call_id), []).append(part)
        self._requests |= requests


def starts_and_ends(trace: Trace) -> Iterator[tuple[Span, bool]]:
    """Each span with `True`, then the spans below it, then the span again with `False`."""
    above: list[Span] = []
    for span, depth in trace.walk():
        while len(above) > depth:
            yield above.pop(), False
        yield span, True
        above.append(span)
    for span in reversed(above):
        yield span, False
