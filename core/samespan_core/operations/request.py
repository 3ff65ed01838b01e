"""Reads a model call's settings, under any provider's or framework's names."""

from collections.abc import Callable, Mapping
from typing import Any

from samespan_core.base.labels import label

MAX_STOP_SEQUENCES = 64
MAX_WORD_BYTES = 256
_JSON_FORMATS = ("json", "json_object", "json_schema", "application/json")


def _real(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and abs(value) < 2**63 else None


def _whole(value: Any) -> int | None:
    return value if type(value) is int and value.bit_length() < 64 else None


def _limit(value: Any) -> int | None:
    """Some servers take a negative number for no limit."""
    return value if _whole(value) and value > 0 else None


def _choice_count(value: Any) -> int | None:
    return None if value == 1 else _limit(value)


def _word(value: Any) -> str | None:
    return label(value, MAX_WORD_BYTES) if isinstance(value, str) else None


def _stop_sequences(value: Any) -> tuple[str, ...] | None:
    sequences = value if isinstance(value, list | tuple) else [value]
    return tuple(filter(None, map(_word, sequences[:MAX_STOP_SEQUENCES]))) or None


def _output_type(value: Any) -> str | None:
    if isinstance(value, Mapping):
        # Ollama takes a bare schema.
        value = "json" if "properties" in value else value.get("type")
    return "json" if isinstance(value, type) or (isinstance(value, str) and value in _JSON_FORMATS) else None


_FIELDS: dict[str, tuple[str, Callable[[Any], object]]] = {
    name: (f"gen_ai.{key}", read)
    for key, read, names in (
        ("request.temperature", _real, "temperature"),
        ("request.top_p", _real, "top_p topP"),
        ("request.top_k", _real, "top_k topK"),
        ("request.frequency_penalty", _real, "frequency_penalty frequencyPenalty"),
        ("request.presence_penalty", _real, "presence_penalty presencePenalty"),
        ("request.seed", _whole, "seed"),
        ("request.max_tokens", _limit, "max_tokens max_completion_tokens max_output_tokens maxOutputTokens"),
        ("request.max_tokens", _limit, "num_predict maxTokens maxTokenCount max_new_tokens max_gen_len"),
        ("request.max_tokens", _limit, "max_tokens_to_sample"),
        ("request.stop_sequences", _stop_sequences, "stop stop_sequences stopSequences"),
        ("request.choice.count", _choice_count, "n candidate_count candidateCount"),
        ("request.reasoning.level", _word, "reasoning_effort effort think thinking_level"),
        ("request.previous_response.id", _word, "previous_response_id previous_interaction_id"),
        (
            "output.type",
            _output_type,
            "response_format format response_mime_type responseMimeType textFormat",
        ),
    )
    for name in names.split()
}
_GROUPS = frozenset(
    ("options", "generationConfig", "generation_config", "reasoning", "text", "output_config")
).union(("inferenceConfig", "textGenerationConfig", "additionalModelRequestFields", "outputConfig"))
_KNOWN = _GROUPS.union(_FIELDS)


def request_attributes(parameters: Mapping[str, Any], nested: bool = False) -> dict[str, Any]:
    """The attributes for a request's settings. Unknown names and unfit values are passed over."""
    attributes = {}
    # A model object has dozens of other fields, which this passes over without running Python code.
    for name in filter(_KNOWN.__contains__, parameters):
        if (value := parameters[name]) is None:
            continue
        if field := _FIELDS.get(name):
            if (fit := field[1](value)) is not None:
                attributes[field[0]] = fit
        elif name in _GROUPS and not nested and isinstance(value, Mapping):
            attributes |= request_attributes(value, nested=True)
    return attributes
