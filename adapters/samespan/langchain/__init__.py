"""Traces LangChain and LangGraph. Importing this package imports no framework."""

from samespan.kit import Adapter
from samespan.langchain.hooks import HOOKS
from samespan.langchain.objects import State, unwrap
from samespan_core.hooks.instrumentor import AdapterInstrumentor

__all__ = ["LangChainInstrumentor"]

_REQUIRES = ["langchain-core>=1.1,<2", "langgraph>=1.0.2,<2"]
ADAPTER = Adapter("langchain", _REQUIRES, HOOKS, unwrap=unwrap, state=State)


class LangChainInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_langchain`."""

    adapter = ADAPTER
