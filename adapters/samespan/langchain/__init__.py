"""Traces LangChain and LangGraph. Importing this package imports no framework."""

from typing import Any

from samespan import providers
from samespan_core.hooks.old import Patches
from samespan_core.hooks.old.instrumentor import FrameworkInstrumentor, as_adapter

__all__ = ["LangChainInstrumentor"]


class LangChainInstrumentor(FrameworkInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_langchain`."""

    _extra = "langchain"
    _requirements = ("langchain-core>=1.1,<2", "langgraph>=1.0.2,<2")
    _patches: Patches | None = None

    def _instrument(self, **kwargs: Any) -> None:
        from samespan.langchain import hooks

        self._patches = Patches()
        hooks.install(self._patches)
        providers.TAP.hold("langchain")

    def _uninstrument(self, **kwargs: Any) -> None:
        if self._patches is not None:
            self._patches.remove()
        providers.TAP.release("langchain")


ADAPTER = as_adapter("langchain", LangChainInstrumentor)
