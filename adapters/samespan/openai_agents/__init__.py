"""Traces the OpenAI Agents SDK. Importing this package imports no framework."""

from samespan.kit import Adapter
from samespan_core.hooks.instrumentor import AdapterInstrumentor

__all__ = ["OpenAIAgentsInstrumentor"]

ADAPTER = Adapter("openai_agents", ["openai-agents>=0.28,<1"], [])


class OpenAIAgentsInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_openai_agents`."""

    adapter = ADAPTER
