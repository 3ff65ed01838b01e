"""Which calls are traced: all of them, or those of the agents that carry the middleware."""

from typing import TYPE_CHECKING, Any

from opentelemetry.context import Context, create_key

from samespan_core.context.current import CURRENT
from samespan_core.hooks.old import Watch

if TYPE_CHECKING:
    from samespan.agentscope.turns import Turn

TURN = create_key("samespan.agentscope.turn")

everything = False


class Traced:
    """A middleware of this kind selects its agent."""


def current_turn() -> "Turn | None":
    """The innermost agent's turn, if that agent is traced. It may have ended."""
    return CURRENT.get().get(TURN)  # type: ignore[return-value]


def covers_here() -> bool:
    return everything or current_turn() is not None


def covers(agent: Any) -> bool:
    return everything or any(
        isinstance(middleware, Traced) for middleware in getattr(agent, "_system_prompt_middlewares", ())
    )


def passed_over() -> Watch | None:
    """For an agent that is not selected: inside one that is, its calls must not count as that one's."""
    if current_turn() is None:
        return None
    watch = Watch()
    watch.context = Context({**CURRENT.get(), TURN: None})
    return watch
