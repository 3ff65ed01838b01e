"""Reads LlamaIndex's objects: their classes, names and conversation ids."""

from typing import Any

from samespan_core.hooks import Classes, cached_by_class

CLASSES = Classes("llama_index.", "workflows.")
is_a = CLASSES.is_a

_DEFAULTS = frozenset(
    ("Agent", "An agent that can perform a task", "code_act_agent", "A workflow agent that can execute code.")
).union(("chat_history", "unknown"))
# These packages only pass calls on, or serve any host that speaks OpenAI's API.
_PROVIDERS = {"openai_like": "openai", "langchain": None, "litellm": None}
_DEFAULT_AZURE_MODELS = ("gpt-35-turbo", "text-embedding-ada-002")


def fields_of(value: object) -> dict[str, Any]:
    """An object's attributes, read without running its code."""
    return getattr(value, "__dict__", {})


def text_of(value: object, *names: str) -> str | None:
    """The first of these attributes that is a string, and not one of LlamaIndex's defaults."""
    for text in map(fields_of(value).get, names):
        if isinstance(text, str) and text and text not in _DEFAULTS:
            return text
    return None


def class_name(value: object) -> str | None:
    """The name of a class that the program wrote."""
    return None if CLASSES.is_own(type(value)) else type(value).__name__


def conversation_of(memory: object) -> str | None:
    return text_of(memory, "session_id", "chat_store_key")


def model_name(model: object) -> str | None:
    name = text_of(model, "model", "model_name", "model_id")
    # Azure goes by the deployment, and the class's default model says nothing about it.
    return (name in _DEFAULT_AZURE_MODELS and text_of(model, "engine", "azure_deployment")) or name


def url_of(model: object) -> str | None:
    return text_of(model, "azure_endpoint", "api_base", "base_url")


@cached_by_class
def provider_of(kind: type) -> str | None:
    """An integration's package is named after its provider, as `llama_index.llms.ollama` is."""
    for base in kind.__mro__:
        if base.__module__.startswith(("llama_index.llms.", "llama_index.embeddings.")):
            package = base.__module__.split(".")[2]
            return _PROVIDERS.get(package, package)
    return None
