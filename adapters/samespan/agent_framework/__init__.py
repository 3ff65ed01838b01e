"""Traces Microsoft Agent Framework. Importing this package imports no framework."""

from samespan.kit import Adapter
from samespan_core.hooks.instrumentor import AdapterInstrumentor

__all__ = ["AgentFrameworkInstrumentor"]

ADAPTER = Adapter("agent_framework", ["agent-framework-core>=1.26,<2"], [])


class AgentFrameworkInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_agent_framework`."""

    adapter = ADAPTER
