"""The log event that holds a score."""

import math
from collections.abc import Mapping
from typing import Any

from samespan_analysis.ingest.conventions.fields import as_text
from samespan_analysis.ingest.formats.ids import span_ids
from samespan_analysis.model.scores import Score

EVENT_NAME = "gen_ai.evaluation.result"


def score_of(event: str, trace: str, span: str, time_ns: int, attributes: Mapping[str, Any]) -> Score | None:
    """`None` for another log, for one that names no trace, and for an evaluator's failure."""
    # Before logs had a field for the event's name, it was an attribute.
    if (event or attributes.get("event.name")) != EVENT_NAME or not trace.strip("0"):
        return None
    name = as_text(attributes.get("gen_ai.evaluation.name"))
    value = finite(attributes.get("gen_ai.evaluation.score.value"))
    label = as_text(attributes.get("gen_ai.evaluation.score.label")) or None
    if not name or (value is None and label is None):
        return None
    trace_id, _, span_id = span_ids(trace, "0" * 16, span)
    explanation = as_text(attributes.get("gen_ai.evaluation.explanation")) or None
    return Score(trace_id, span_id, name, time_ns, value, label, explanation)


def finite(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
