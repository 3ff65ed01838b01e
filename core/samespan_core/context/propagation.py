"""Carries trace context between processes, in the format of the program's propagators (W3C by default)."""

from collections.abc import Mapping

from opentelemetry import propagate
from opentelemetry.context import Context

from samespan_core.context.current import SCOPE, Scope


def outgoing() -> dict[str, str]:
    """Headers for a message. The session's id is among them only under `session(propagate=True)`."""
    headers: dict[str, str] = {}
    propagate.inject(headers)
    return headers


def incoming(headers: Mapping[str, object]) -> Context:
    """The sender's context, with nothing left of the session or operation that started the receiver."""
    texts = {name: value for name, value in headers.items() if isinstance(value, str)}
    return propagate.extract(texts, Context({SCOPE: Scope()}))
