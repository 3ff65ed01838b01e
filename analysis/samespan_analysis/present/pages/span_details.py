"""What the page shows of one selected span."""

import json
from collections.abc import Mapping
from typing import Any

from samespan_analysis.base import formatting
from samespan_analysis.model.messages import MESSAGE_ATTRIBUTES, Message, is_truncated
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.model.transcript import Transcript
from samespan_analysis.present.cuts import CUT_SPAN
from samespan_analysis.present.pages.data import Data
from samespan_analysis.present.pages.messages import message_view, page_text

_REFERENCE_CHARACTERS = 5


class ValuePool:
    """Holds each value once. Every model call repeats the history, so this shrinks a run many times over."""

    def __init__(self) -> None:
        self.values: list[object] = []
        self.characters = 0
        self._places: dict[str, int] = {}
        self._messages: dict[int, tuple[Message, int]] = {}

    def add(self, value: object) -> int:
        key = json.dumps(value, ensure_ascii=False)
        if key not in self._places:
            self._places[key] = len(self.values)
            self.values.append(value)
            self.characters += len(key)
        self.characters += _REFERENCE_CHARACTERS
        return self._places[key]

    def add_message(self, message: Message) -> int:
        if id(message) not in self._messages:
            self._messages[id(message)] = message, self.add(message_view(message))
        else:
            self.characters += _REFERENCE_CHARACTERS
        return self._messages[id(message)][1]


def span_details(transcript: Transcript, span: Span, pool: ValuePool) -> Data:
    """The sections of a span's details, each a list of indexes into the pool.

    `instructions`, `earlier`, `before` and `after` are the span's entry in the transcript.
    """
    attributes = {key: span.attributes[key] for key in span.attributes.keys() - MESSAGE_ATTRIBUTES}
    events = [(event.name, _pairs(event.attributes)) for event in span.events]
    sections: dict[str, list[Any]] = {
        "facts": _facts(transcript.trace_of(span), span),
        "error": [page_text(span.status_message)] if span.status_message else [],
        "cut": [CUT_SPAN] if is_truncated(span.attributes) else [],
        "attributes": _pairs(attributes),
        "events": events,
        "resource": [_pairs(span.resource)] if span.resource else [],
    }
    entry = transcript.entry(span)
    messages = {
        "input": transcript.inputs(span),
        "output": transcript.outputs(span),
        "instructions": entry.instructions,
        "earlier": entry.earlier,
        "before": entry.before,
        "after": entry.after,
    }
    places = {name: list(map(pool.add, values)) for name, values in sections.items()}
    return places | {name: list(map(pool.add_message, found)) for name, found in messages.items()}


def _pairs(attributes: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(key, page_text(attributes[key])) for key in sorted(attributes)]


def _facts(trace: Trace, span: Span) -> list[tuple[str, str]]:
    facts = {
        "Starts at": formatting.duration((span.start_ns - trace.start_ns) / 1e6 if span.timed else None),
        "First token after": span.first_chunk_ns and formatting.duration(span.first_chunk_ns / 1e6),
        "Agent": span.agent,
        "Model": span.model,
    }
    if span.input_tokens is not None or span.output_tokens is not None or span.lacks_tokens:
        facts["Tokens"] = (
            f"{formatting.count(span.input_tokens)} in, {formatting.count(span.output_tokens)} out"
        )
        facts["Cost"] = formatting.dollars(span.cost, at_least=span.lacks_tokens)
    return [(label, value) for label, value in facts.items() if value]
