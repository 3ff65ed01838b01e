"""Traces AgentScope. Importing this package imports no framework."""

from typing import TYPE_CHECKING, Any

from samespan_core.hooks.old.instrumentor import FrameworkInstrumentor, as_adapter

if TYPE_CHECKING:
    from samespan.agentscope.middleware import TracingMiddleware

__all__ = ["AgentScopeInstrumentor", "TracingMiddleware"]


class AgentScopeInstrumentor(FrameworkInstrumentor):
    """What `opentelemetry-instrument` loads as `samespan_agentscope`."""

    _extra = "agentscope"
    _requirements = ("agentscope>=2.0.4,<3",)

    def _instrument(self, **kwargs: Any) -> None:
        from samespan.agentscope import hooks

        hooks.switch_on(everything=True)

    def _uninstrument(self, **kwargs: Any) -> None:
        from samespan.agentscope import hooks

        hooks.switch_off()


def __getattr__(name: str) -> Any:
    if name != "TracingMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    AgentScopeInstrumentor()._require()  # type: ignore[no-untyped-call]
    from samespan.agentscope.middleware import TracingMiddleware

    return TracingMiddleware


ADAPTER = as_adapter("agentscope", AgentScopeInstrumentor)
