"""What the page shows of one selected span."""

import json
from collections.abc import Mapping
from typing import Any

from samespan_analysis.base import formatting
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.present.pages import messages
from samespan_analysis.present.pages.overview import Data


class ValuePool:
    """Holds each value once. Every model call repeats the history, so this shrinks a run many times over."""

    def __init__(self) -> None:
        self.values: list[object] = []
        self.characters = 0
        self._places: dict[str, int] = {}

    def add(self, value: object) -> int:
        key = json.dumps(value, ensure_ascii=False)
        if key not in self._places:
            self._places[key] = len(self.values)
            self.values.append(value)
            self.characters += len(key)
        self.characters += 5  # the reference itself
        return self._places[key]


def span_details(trace: Trace, span: Span, pool: ValuePool) -> Data:
    """Lists of places in the pool."""
    attributes = {key: span.attributes[key] for key in span.attributes.keys() - messages.SHOWN_AS_MESSAGES}
    events = [(event.name, _pairs(event.attributes)) for event in span.events]
    sections: dict[str, list[Any]] = {
        "facts": _facts(trace, span),
        "error": [messages.as_text(span.status_message)] if span.status_message else [],
        "input": messages.inputs(span),
        "output": messages.outputs(span),
        "attributes": _pairs(attributes),
        "events": events,
        "resource": [_pairs(span.resource)] if span.resource else [],
    }
    return {name: [pool.add(value) for value in values] for name, values in sections.items()}


def _pairs(attributes: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(key, messages.as_text(attributes[key])) for key in sorted(attributes)]


def _facts(trace: Trace, span: Span) -> list[tuple[str, str]]:
    facts = {
        "Starts at": formatting.duration((span.start_ns - trace.start_ns) / 1e6),
        "Agent": span.agent,
        "Model": span.model,
    }
    if span.input_tokens is not None or span.output_tokens is not None or span.lacks_tokens:
        facts["Tokens"] = (
            f"{formatting.count(span.input_tokens)} in, {formatting.count(span.output_tokens)} out"
        )
        facts["Cost"] = formatting.dollars(span.cost)
    return [(label, value) for label, value in facts.items() if value]
