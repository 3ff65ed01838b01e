"""The one-liners that turn adapters on and off. Adapters are found by their entry points."""

import os
from collections.abc import Collection
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Unpack

from opentelemetry.instrumentation.instrumentor import BaseInstrumentor

from samespan import providers
from samespan_core.base.guard import warn_once
from samespan_core.base.stacks import frames
from samespan_core.config.settings import Keywords, configure
from samespan_core.export.startup import flush_provider_at_sigterm
from samespan_core.hooks.adapter import Adapter, switched_on


def instrument(**settings: Unpack[Keywords]) -> None:
    """Trace every installed framework, from the moment it is imported. Takes `configure()`'s keywords."""
    configure(**settings)
    flush_provider_at_sigterm()
    for entry in _entries().values():
        _switch_on(entry)


def instrument_agentscope(**settings: Unpack[Keywords]) -> None:
    """Trace AgentScope, or raise ImportError if it is missing or unsupported. See `configure()`."""
    from samespan.agentscope import ADAPTER

    _instrument_one(ADAPTER, settings)


def instrument_langchain(**settings: Unpack[Keywords]) -> None:
    """Trace LangChain and LangGraph, or raise ImportError if missing or unsupported. See `configure()`."""
    from samespan.langchain import ADAPTER

    _instrument_one(ADAPTER, settings)


def instrument_autogen(**settings: Unpack[Keywords]) -> None:
    """Trace AutoGen, or raise ImportError if it is missing or unsupported. See `configure()`."""
    from samespan.autogen import ADAPTER

    _instrument_one(ADAPTER, settings)


def instrument_llama_index(**settings: Unpack[Keywords]) -> None:
    """Trace LlamaIndex, or raise ImportError if it is missing or unsupported. See `configure()`."""
    from samespan.llama_index import ADAPTER

    _instrument_one(ADAPTER, settings)


def instrument_agent_framework(**settings: Unpack[Keywords]) -> None:
    """Trace Microsoft Agent Framework, or raise ImportError if missing or unsupported. See `configure()`."""
    from samespan.agent_framework import ADAPTER

    _instrument_one(ADAPTER, settings)


def instrument_openai_agents(**settings: Unpack[Keywords]) -> None:
    """Trace the OpenAI Agents SDK, or raise ImportError if missing or unsupported. See `configure()`."""
    from samespan.openai_agents import ADAPTER

    _instrument_one(ADAPTER, settings)


def instrument_pydantic_ai(**settings: Unpack[Keywords]) -> None:
    """Trace Pydantic AI, or raise ImportError if it is missing or unsupported. See `configure()`."""
    from samespan.pydantic_ai import ADAPTER

    _instrument_one(ADAPTER, settings)


def instrument_model_clients(**settings: Unpack[Keywords]) -> None:
    """Trace plain calls through openai, anthropic, google-genai, ollama, Bedrock and LiteLLM."""
    _instrument_one(providers.ADAPTER, settings)


def uninstrument(*frameworks: str) -> None:
    """Stop tracing the frameworks named, such as `"autogen"`, or all of them. The settings stay."""
    adapters = switched_on()
    if unknown := [name for name in frameworks if name not in adapters and name not in _entries()]:
        raise ValueError(f"a framework must be one of {', '.join(sorted(_entries()))}, not {unknown[0]!r}")
    for name, adapter in adapters.items():
        if name in frameworks or not frameworks:
            adapter.switch_off()
    if not frameworks:
        providers.TAP.release("custom")


class OtherAdaptersInstrumentor(BaseInstrumentor):
    """What `opentelemetry-instrument` loads for the adapters that have no instrumentor of their own."""

    def instrumentation_dependencies(self) -> Collection[str]:
        return ()

    def _instrument(self, **kwargs: Any) -> None:
        for entry in self._others():
            _switch_on(entry)

    def _uninstrument(self, **kwargs: Any) -> None:
        for entry in self._others():
            uninstrument(entry.name)

    def _others(self) -> list[EntryPoint]:
        disabled = os.environ.get("OTEL_PYTHON_DISABLED_INSTRUMENTATIONS", "").split(",")
        taken = {*map(str.strip, disabled), *entry_points(group="opentelemetry_instrumentor").names}
        return [entry for name, entry in _entries().items() if f"samespan_{name}" not in taken]


def _instrument_one(adapter: Adapter, settings: Keywords) -> None:
    adapter.require()
    configure(**settings)
    flush_provider_at_sigterm()
    adapter.switch_on()


def _entries() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="samespan.adapters")}


def _switch_on(entry: EntryPoint) -> None:
    """One adapter that is broken must not cost the others."""
    try:
        entry.load().switch_on()
    except Exception as error:
        kind, stack = type(error).__name__, frames(error)
        warn_once(entry.value, "The adapter %s did not load (%s: %s).\n%s", entry.value, kind, error, stack)
