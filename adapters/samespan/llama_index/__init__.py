"""Traces LlamaIndex. Importing this package imports no framework."""

from samespan.kit import Adapter
from samespan_core.hooks.instrumentor import AdapterInstrumentor

__all__ = ["LlamaIndexInstrumentor"]

ADAPTER = Adapter("llama_index", ["llama-index-core>=0.14.26,<0.15"], [])


class LlamaIndexInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_llama_index`."""

    adapter = ADAPTER
