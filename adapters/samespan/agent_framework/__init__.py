"""Traces Microsoft Agent Framework. Importing this package imports no framework."""

from weakref import WeakKeyDictionary

from samespan.agent_framework.classes import unwrap
from samespan.agent_framework.hooks import HOOKS
from samespan.kit import Adapter
from samespan_core.hooks.instrumentor import AdapterInstrumentor

__all__ = ["AgentFrameworkInstrumentor"]

_REQUIRES = ["agent-framework-core>=1.11,<2"]
# The state has, for each session, the calls that wait for a result from outside.
ADAPTER = Adapter("agent_framework", _REQUIRES, HOOKS, unwrap=unwrap, state=WeakKeyDictionary)


class AgentFrameworkInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_agent_framework`."""

    adapter = ADAPTER
