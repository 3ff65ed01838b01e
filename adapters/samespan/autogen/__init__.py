"""Traces AutoGen. Importing this package imports no framework."""

from typing import Any

from samespan import providers
from samespan.autogen import hooks
from samespan_core.hooks.old import Patches
from samespan_core.hooks.old.instrumentor import FrameworkInstrumentor, as_adapter

__all__ = ["AutoGenInstrumentor"]


class AutoGenInstrumentor(FrameworkInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_autogen`."""

    _extra = "autogen"
    _requirements = tuple(f"autogen-{part}>=0.7.1,<0.8" for part in ("core", "agentchat", "ext"))
    _patches: Patches | None = None

    def _instrument(self, **kwargs: Any) -> None:
        self._patches = Patches()
        hooks.install(self._patches)
        providers.TAP.hold("autogen")

    def _uninstrument(self, **kwargs: Any) -> None:
        if self._patches is not None:
            self._patches.remove()
        providers.TAP.release("autogen")


ADAPTER = as_adapter("autogen", AutoGenInstrumentor)
