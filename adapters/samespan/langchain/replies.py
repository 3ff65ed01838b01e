"""Reads what LangChain knows of a model and of its reply."""

from collections.abc import Mapping, Sequence
from typing import Any

from samespan.langchain import messages
from samespan_core.base.messages import Message
from samespan_core.hooks import cached_by_class
from samespan_core.operations import ModelCall, Response, Tokens

_NO_INTEGRATIONS = ("langchain_core.", "langchain_classic.")
_URL_FIELDS = ("api_base", "azure_endpoint", "base_url")
_REASON_KEYS = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason", "stopReason")


@cached_by_class
def names_its_provider(kind: type) -> bool:
    """LangChain's default is the name of the class, which is a fair guess only for an integration."""
    return integration_of(kind) is not None or any(
        "_get_ls_params" in vars(parent) and not parent.__module__.startswith(_NO_INTEGRATIONS)
        for parent in kind.__mro__
    )


@cached_by_class
def integration_of(kind: type) -> str | None:
    """The name of the class from a provider's package that this one is or descends from."""
    for parent in kind.__mro__:
        if parent.__module__.startswith("langchain_") and not parent.__module__.startswith(_NO_INTEGRATIONS):
            return parent.__name__
    return None


@cached_by_class
def _url_fields(kind: type) -> tuple[str, ...]:
    """Whatever an integration calls its field, it takes it as `base_url`."""
    declared = getattr(kind, "__pydantic_fields__", {})
    return (*_URL_FIELDS, *(name for name, field in declared.items() if field.alias == "base_url"))


def url_of(kind: type, fields: Mapping[str, Any]) -> str | None:
    for name in _url_fields(kind):
        if name in fields and isinstance(url := fields[name], str) and url:
            return url
    return None


def finish_reason(metadata: Mapping[str, Any]) -> object:
    for key in _REASON_KEYS:
        if key in metadata and (reason := metadata[key]):
            return reason
    return None


def has_output(message: Any) -> bool:
    return message is not None and bool(message.content or getattr(message, "tool_call_chunks", None))


def record_result(call: ModelCall, result: Any, is_text: bool) -> None:
    """A chat model's result has the choices. A text model's has a list of them for each prompt."""
    choices = result.generations
    if is_text:
        call.cache_hit = result.run is None and bool(choices)
        choices = [choice for of_prompt in choices for choice in of_prompt]
    record(call, choices, result.llm_output)


def record(call: ModelCall, generations: Sequence[Any], summary: Mapping[str, Any] | None) -> None:
    """`generations` are the choices of a chat or text model, and `summary` is their `llm_output`."""
    response, summary = call.response, summary or {}
    response.tokens = None
    for place, generation in enumerate(generations):
        message = getattr(generation, "message", None)
        metadata = generation.generation_info or {}
        if message is not None:
            metadata = {**metadata, **message.response_metadata}
            response.called_tools = response.called_tools or bool(getattr(message, "tool_calls", None))
        response.finished(place, finish_reason(metadata))
        # A cached reply keeps the id and the usage of the call that it came from.
        if place == 0 and not call.cache_hit:
            # `message.id` is often LangChain's own invention.
            response.id = metadata.get("id") or summary.get("id")
            response.model = metadata.get("model_name") or metadata.get("model")
            response.service_tier = metadata.get("service_tier")
            if message is not None:
                response.model = response.model or summary.get("model_name")
                _read_usage(response, getattr(message, "usage_metadata", None))
    if response.tokens is None and isinstance(usage := summary.get("token_usage"), dict):
        response.tokens = Tokens(usage.get("prompt_tokens"), usage.get("completion_tokens"))
    if call.wants_content:
        call.record_output(map(_output, generations))


def _output(generation: Any) -> Message:
    message = getattr(generation, "message", None)
    return Message("assistant", generation.text) if message is None else messages.answer(message)


def _read_usage(response: Response, usage: Mapping[str, Any] | None) -> None:
    if usage:
        sent, received = usage.get("input_token_details"), usage.get("output_token_details")
        written = None
        if sent:
            # Where the lifetimes are known, `cache_creation` is 0.
            response.cache_writes = {
                time: sent.get(f"ephemeral_{time}_input_tokens") for time in ("5m", "1h")
            }
            written = _detail(sent, "cache_creation") or sum(filter(None, response.cache_writes.values()))
        response.tokens = Tokens(
            usage.get("input_tokens"),
            usage.get("output_tokens"),
            _detail(sent, "cache_read") if sent else None,
            written,
            _detail(received, "reasoning") if received else None,
        )


def _detail(details: Mapping[str, int], ending: str) -> int | None:
    """A service tier puts its name in front, as in `priority_cache_read`."""
    return next((count for key, count in details.items() if count and key.endswith(ending)), None)
