"""Traces LlamaIndex. Importing this package imports no framework."""

from weakref import WeakKeyDictionary

from samespan.kit import Adapter
from samespan.llama_index.hooks import HOOKS
from samespan_core.hooks.instrumentor import AdapterInstrumentor
from samespan_core.hooks.threads import THREAD_POOLS

__all__ = ["LlamaIndexInstrumentor"]

_REQUIRES = ["llama-index-core>=0.14.8,<0.15", "llama-index-workflows>=2.15,<3"]
ADAPTER = Adapter("llama_index", _REQUIRES, [THREAD_POOLS, *HOOKS], state=WeakKeyDictionary)


class LlamaIndexInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_llama_index`."""

    adapter = ADAPTER
