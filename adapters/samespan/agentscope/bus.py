"""Carries trace context over the service's message bus.

A run trigger's sender becomes the parent of the run. A turn that reads its inbox links to each sender.
"""

from contextvars import ContextVar
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import get_current_span

from samespan.agentscope import selection
from samespan_core.context import propagation
from samespan_core.hooks import Call, Observer, with_context
from samespan_core.operations.base import add_link

_FIELD = "trace_context"
_TRIGGERS = "agentscope:wakeups"
_INBOX = "agentscope:inbox:"

# The dispatcher drains a batch of triggers, and then handles each in the same task without its payload.
_drained: ContextVar[list[dict[str, Any]]] = ContextVar("samespan.agentscope.triggers")


def add_context(call: Call) -> None:
    key, payload = call["key"], call["payload"]
    is_for_agent = isinstance(key, str) and (key == _TRIGGERS or key.startswith(_INBOX))
    # A payload that has the field is being put back, and keeps its sender.
    is_new = is_for_agent and isinstance(payload, dict) and _FIELD not in payload
    if is_new and (headers := propagation.outgoing()):
        call.replace("payload", {**payload, _FIELD: headers})


class Drain(Observer):
    """The reading of a queue: that of the run triggers, or a session's inbox."""

    def on_result(self, result: Any) -> None:
        key, turn = self.call["key"], selection.current_turn()
        if key == _TRIGGERS:
            _drained.set(_payloads(result))
        elif turn is not None and isinstance(key, str) and key.startswith(_INBOX):
            if payloads := _payloads(result):
                turn.record_input([text for payload in payloads if (text := _hint(payload))])
            for sender in filter(None, map(_sender, payloads)):
                add_link(turn.operation.span, get_current_span(sender).get_span_context(), "uses_output")


def restore_context(call: Call) -> Observer | None:
    """Make the sender's context current. The task that runs the agent is made inside this call."""
    waiting = _drained.get([])
    while waiting:
        if (payload := waiting.pop(0)).get("session_id") == call["session_id"]:
            return with_context(call, _sender(payload))
    return None


def _payloads(entries: Any) -> list[dict[str, Any]]:
    return [payload for _, payload in entries if isinstance(payload, dict)]


def _hint(payload: dict[str, Any]) -> str:
    """The text of an inbox item. A chat channel and a background tool send blocks, as plain dicts."""
    hint = payload.get("hint")
    texts = (
        [block.get("text") for block in hint if isinstance(block, dict)] if isinstance(hint, list) else [hint]
    )
    return "\n".join(text for text in texts if isinstance(text, str))


def _sender(payload: dict[str, Any]) -> Context | None:
    headers = payload.get(_FIELD)
    return propagation.incoming(headers) if isinstance(headers, dict) else None
