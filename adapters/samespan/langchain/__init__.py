"""Traces LangChain and LangGraph. Importing this package imports no framework."""

from samespan.langchain.hooks import HOOKS
from samespan.langchain.objects import State, unwrap
from samespan.providers import TAP
from samespan_core.hooks.adapter import Adapter
from samespan_core.hooks.instrumentor import AdapterInstrumentor

__all__ = ["LangChainInstrumentor"]

ADAPTER = Adapter(
    name="langchain",
    requires=["langchain-core>=1.1,<2", "langgraph>=1.0.2,<2"],
    hooks=[*HOOKS, TAP],
    unwrap=unwrap,
    state=State,
)


class LangChainInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_langchain`."""

    adapter = ADAPTER
