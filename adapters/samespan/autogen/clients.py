"""Reads a model client: which model it asks, where, and whether it only passes calls on to another."""

import dataclasses
import gc
import itertools
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from samespan.autogen.classes import CLASSES, is_a, text_of

_PROVIDERS = {
    "AzureOpenAIChatCompletionClient": "azure",
    "BaseOpenAIChatCompletionClient": "openai",
    "AnthropicBedrockChatCompletionClient": "bedrock",
    "BaseAnthropicChatCompletionClient": "anthropic",
    "BaseOllamaChatCompletionClient": "ollama",
    "AzureAIChatCompletionClient": "azureai",
}
_MODEL_FIELDS = ("model", "model_name", "_model", "_model_name")
MAX_WRAPPERS = 8
# The search for a held client runs on each call, beside what may be a large cache.
MAX_DEPTH, MAX_MEMBERS = 3, 3
_SCALARS = frozenset((str, int, float, bool, type(None)))
_ITERATORS: tuple[type, ...] = (itertools.cycle, type(iter([])), type(iter(())))


class Target(NamedTuple):
    """The model that a call asks, where it is, and with which settings."""

    model: str | None
    provider: str | None
    url: object
    parameters: Mapping[str, Any] | None


def target(client: Any, overrides: object) -> Target:
    parameters = getattr(client, "_create_args", None)
    if not isinstance(parameters, dict):
        parameters = {}
    provider = (
        next(filter(None, map(_PROVIDERS.get, CLASSES.names(type(client)))), None) if parameters else None
    )
    if overrides and isinstance(overrides, Mapping):
        parameters = {**parameters, **overrides}
    model = parameters.get("model")
    if not isinstance(model, str):
        model = _named_model(client)
    return Target(model, provider, provider and _url(getattr(client, "_client", None)), parameters)


def held_client(client: Any) -> Any:
    """The first other client among this one's attributes: the mark of a cache, a router or a retrier."""
    return _first_client(tuple(vars(client).values()), MAX_DEPTH)


def _first_client(values: Iterable[Any], depth: int) -> Any:
    for value in values:
        if type(value) in _SCALARS:
            continue
        if is_a(value, "ChatCompletionClient"):
            return value
        members = tuple(itertools.islice(_members(value), MAX_MEMBERS)) if depth else ()
        if members and (found := _first_client(members, depth - 1)) is not None:
            return found
    return None


def _members(value: Any) -> Iterable[Any]:
    """What a container holds, found without running the program's code or advancing an iterator."""
    kind = type(value)
    if issubclass(kind, dict):
        return dict.values(value)
    if kind in (list, tuple, deque, set):
        return value  # type: ignore[no-any-return]
    if kind in _ITERATORS or issubclass(kind, tuple) or dataclasses.is_dataclass(kind):
        return [member for member in gc.get_referents(value) if member is not kind]
    return ()


def default_client(client: Any) -> Any:
    """The client whose model is meant when this one answers by itself."""
    for _ in range(MAX_WRAPPERS):
        if reaches_provider(client) or (held := held_client(client)) is None:
            break
        if _named_model(client) not in (None, target(held, None).model):
            break
        client = held
    return client


def reaches_provider(client: Any) -> bool:
    """Whether this is one of AutoGen's clients for a provider's API, or a subclass."""
    return "_create_args" in vars(client)


def _named_model(client: Any) -> str | None:
    for field in _MODEL_FIELDS:
        if (name := text_of(client, field)) is not None:
            return name
    # Semantic Kernel's adapter.
    return text_of(vars(client).get("_sk_client"), "ai_model_id")


def _url(sdk: Any) -> object:
    return (
        getattr(sdk, "base_url", None)
        or getattr(getattr(sdk, "_config", None), "endpoint", None)
        or getattr(getattr(sdk, "_client", None), "base_url", None)
    )
