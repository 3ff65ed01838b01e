"""Traces the OpenAI Agents SDK. Importing this package imports no framework."""

from samespan.kit import Adapter
from samespan.openai_agents import errors
from samespan.openai_agents.hooks import HOOKS
from samespan_core.hooks.instrumentor import AdapterInstrumentor

__all__ = ["OpenAIAgentsInstrumentor"]

ADAPTER = Adapter("openai_agents", ["openai-agents>=0.14,<1"], HOOKS, unwrap=errors.unwrap)


class OpenAIAgentsInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_openai_agents`."""

    adapter = ADAPTER
