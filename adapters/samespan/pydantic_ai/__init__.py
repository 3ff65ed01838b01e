"""Traces Pydantic AI. Importing this package imports no framework."""

from samespan.kit import Adapter
from samespan.pydantic_ai.framework import OpenObjects, unwrap
from samespan.pydantic_ai.hooks import HOOKS
from samespan_core.hooks.instrumentor import AdapterInstrumentor

__all__ = ["PydanticAIInstrumentor"]

ADAPTER = Adapter("pydantic_ai", ["pydantic-ai-slim>=2.5,<3"], HOOKS, unwrap=unwrap, state=OpenObjects)


class PydanticAIInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_pydantic_ai`."""

    adapter = ADAPTER
