"""The one module here that imports AgentScope. It is loaded when the program asks for its class."""

from typing import Any

from agentscope.middleware import MiddlewareBase

from samespan.agentscope.hooks import ADAPTER
from samespan.agentscope.selection import Traced


class TracingMiddleware(Traced, MiddlewareBase):
    """Traces just the agents that carry it, with the spans that `samespan.instrument()` gives.

    Its place in the list does not matter. `samespan.configure()` applies, and `uninstrument()` stops it.
    """

    def __init__(self) -> None:
        super().__init__()
        ADAPTER.switch_on(everything=False)

    async def on_system_prompt(self, agent: Any, current_prompt: str) -> str:
        """An agent forgets a middleware that has no hook, and this one adds nothing to a stream."""
        return current_prompt
