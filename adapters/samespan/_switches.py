"""The one-liners that turn adapters on and off."""

from importlib import import_module
from typing import Literal, Unpack

from samespan import providers
from samespan_core.config.settings import Keywords, configure
from samespan_core.hooks.instrumentor import FrameworkInstrumentor

_INSTRUMENTORS = {
    "agentscope": "AgentScopeInstrumentor",
    "langchain": "LangChainInstrumentor",
    "autogen": "AutoGenInstrumentor",
}


def instrument(**settings: Unpack[Keywords]) -> None:
    """Trace every installed framework, from the moment it is imported. Takes `configure()`'s keywords."""
    configure(**settings)
    for framework in _INSTRUMENTORS:
        _instrumentor(framework).instrument()


def instrument_agentscope(**settings: Unpack[Keywords]) -> None:
    """Trace AgentScope, or raise ImportError if it is missing or unsupported. See `configure()`."""
    _instrument_one("agentscope", settings)


def instrument_langchain(**settings: Unpack[Keywords]) -> None:
    """Trace LangChain and LangGraph, or raise ImportError if missing or unsupported. See `configure()`."""
    _instrument_one("langchain", settings)


def instrument_autogen(**settings: Unpack[Keywords]) -> None:
    """Trace AutoGen, or raise ImportError if it is missing or unsupported. See `configure()`."""
    _instrument_one("autogen", settings)


def uninstrument(*frameworks: Literal["agentscope", "langchain", "autogen"]) -> None:
    """Stop tracing the frameworks named, or all of them. The settings stay."""
    for framework in frameworks:
        if framework not in _INSTRUMENTORS:
            raise ValueError(f"a framework must be one of {', '.join(_INSTRUMENTORS)}, not {framework!r}")
    for name in frameworks or _INSTRUMENTORS:
        _instrumentor(name).uninstrument()
    if not frameworks:
        providers.release("custom")


def _instrument_one(framework: str, settings: Keywords) -> None:
    instrumentor = _instrumentor(framework)
    instrumentor._require()
    configure(**settings)
    instrumentor.instrument()


def _instrumentor(framework: str) -> FrameworkInstrumentor:
    instrumentor: FrameworkInstrumentor = getattr(
        import_module(f"samespan.{framework}"), _INSTRUMENTORS[framework]
    )()
    return instrumentor
