"""Conversation ids: their form, and those that a context supplies."""

from typing import Any

from opentelemetry import baggage
from opentelemetry.context import Context

from samespan_core.base.labels import label
from samespan_core.context.current import OPERATION, Scope

BAGGAGE_KEY = "gen_ai.conversation.id"
MAX_ID_BYTES = 1024
# Where a context keeps its baggage. Most have none, and asking the API costs more than this look.
(_BAGGAGE_PLACE,) = baggage.set_baggage(BAGGAGE_KEY, "", Context())


def conversation_id(value: object) -> str | None:
    return None if value is None else label(value, MAX_ID_BYTES) or None


def inherited_id(scope: Scope, context: Context, framework_id: object = None) -> str | None:
    """The first of a session's given id, the enclosing operation's, the framework's own and the caller's."""
    operation: Any = context.get(OPERATION)
    found: str | None = scope.session_id or (operation and operation.conversation_id)
    if not found and framework_id is not None:
        found = conversation_id(framework_id)
    if found or _BAGGAGE_PLACE not in context:
        return found
    entries = baggage.get_all(context)
    found = conversation_id(entries.get(BAGGAGE_KEY) or entries.get("session.id"))
    # With `propagate=True`, the session's own new id is in the baggage.
    return None if scope.fallback is not None and found == scope.fallback.id else found
