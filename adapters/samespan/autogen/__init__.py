"""Traces AutoGen. Importing this package imports no framework."""

from samespan.autogen import errors
from samespan.autogen.hooks import HOOKS
from samespan.kit import Adapter
from samespan_core.hooks.instrumentor import AdapterInstrumentor

__all__ = ["AutoGenInstrumentor"]

_REQUIRES = [f"autogen-{part}>=0.7.0,<0.8" for part in ("core", "agentchat", "ext")]
ADAPTER = Adapter("autogen", _REQUIRES, HOOKS, unwrap=errors.unwrap)


class AutoGenInstrumentor(AdapterInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_autogen`."""

    adapter = ADAPTER
