"""Which calls are traced: all of them, or those of the agents that carry the middleware."""

from typing import Any

from opentelemetry.context import Context, create_key

from samespan.kit import Adapter
from samespan_core.context.current import CURRENT
from samespan_core.hooks import Call, Instead
from samespan_core.hooks.call import AdapterState

TURN = create_key("samespan.agentscope.turn")
"""The operation of the innermost agent's turn, if that agent is traced. It may have ended."""


class Selection:
    """The adapter's state."""

    everything = False


class SelectingAdapter(Adapter):
    """An adapter that the middleware can switch on for its own agents alone."""

    def switch_on(self, *, everything: bool = True) -> AdapterState | None:
        state = super().switch_on()
        if everything and state is not None and isinstance(state.own, Selection):
            state.own.everything = True
        return state


class Traced:
    """A middleware of this kind selects its agent."""


def current_turn() -> Any:
    """The innermost agent's `Turn` if that is traced and still open, or else None."""
    return getattr(CURRENT.get().get(TURN), "reader", None)


def traces_everything(call: Call) -> bool:
    return bool(call.state.everything)


def is_traced(call: Call) -> bool:
    return call.state.everything or CURRENT.get().get(TURN) is not None


def is_agent_traced(call: Call) -> bool:
    return call.state.everything or any(
        isinstance(middleware, Traced)
        for middleware in getattr(call.instance, "_system_prompt_middlewares", ())
    )


def concerns_agent(call: Call) -> bool:
    """Whether an agent is traced, or runs inside one that is."""
    return is_traced(call) or is_agent_traced(call)


def context_of_untraced_agent(call: Call) -> Context | None:
    """The context for an untraced agent inside a traced one, whose calls must not count as that one's."""
    context = CURRENT.get()
    return None if context.get(TURN) is None or is_agent_traced(call) else Context({**context, TURN: None})


def silence_built_in_tracing(call: Call) -> Instead | None:
    """Switch off AgentScope's own middleware, whose spans would double ours and carry content."""
    return Instead(False) if is_traced(call) else None
