"""Traces AgentScope. Importing this package imports no framework."""

from typing import TYPE_CHECKING, Any

from samespan.agentscope.hooks import ADAPTER as ADAPTER
from samespan_core.hooks.instrumentor import AdapterInstrumentor

if TYPE_CHECKING:
    from samespan.agentscope.middleware import TracingMiddleware

__all__ = ["AgentScopeInstrumentor", "TracingMiddleware"]


class AgentScopeInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_agentscope`."""

    adapter = ADAPTER


def __getattr__(name: str) -> Any:
    if name != "TracingMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    ADAPTER.require()
    from samespan.agentscope.middleware import TracingMiddleware

    return TracingMiddleware
