"""Carries trace context over the service's message bus.

A run trigger's sender becomes the parent of the run. A turn that reads its inbox links to each sender.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import get_current_span

from samespan.agentscope import selection
from samespan_core.base.guard import report
from samespan_core.context import propagation
from samespan_core.hooks.old import Args, Kwargs, Watch, argument, is_active
from samespan_core.operations.base import add_link

_FIELD = "trace_context"
_TRIGGERS = "agentscope:wakeups"
_INBOX = "agentscope:inbox:"

# The dispatcher drains a batch of triggers, and then handles each in the same task without its payload.
_drained: ContextVar[list[dict[str, Any]]] = ContextVar("samespan.agentscope.triggers")


def push_with_context(wrapped: Callable[..., Any], bus: Any, args: Args, kwargs: Kwargs) -> Any:
    try:
        key, payload = argument(args, kwargs, 0, "key"), argument(args, kwargs, 1, "payload")
        # A payload that has the field is being put back, and keeps its sender.
        is_new = _is_agent_queue(key) and isinstance(payload, dict) and _FIELD not in payload
        if is_new and is_active() and selection.covers_here() and (headers := propagation.outgoing()):
            payload = {**payload, _FIELD: headers}
            if len(args) > 1:
                args = (args[0], payload, *args[2:])
            else:
                kwargs = {**kwargs, "payload": payload}
    except Exception as failure:
        report(failure)
    return wrapped(*args, **kwargs)


class _TriggerDrain(Watch):
    def on_result(self, result: Any) -> None:
        _drained.set(_payloads(result))


class _InboxDrain(Watch):
    def on_result(self, result: Any) -> None:
        turn, payloads = selection.current_turn(), _payloads(result)
        if turn is None or turn.operation.ended or not payloads:
            return
        turn.record_input([text for payload in payloads if (text := _hint(payload))])
        for sender in filter(None, map(_sender, payloads)):
            add_link(turn.operation.span, get_current_span(sender).get_span_context(), "uses_output")


def open_drain(bus: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    key = argument(args, kwargs, 0, "key")
    if not _is_agent_queue(key):
        return None
    return _TriggerDrain() if key == _TRIGGERS else _InboxDrain()


def open_dispatch(dispatcher: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    """The task that runs the agent is made inside this call, and so inherits the sender's context."""
    session_id, waiting = argument(args, kwargs, 1, "session_id"), _drained.get([])
    while waiting:
        if (payload := waiting.pop(0)).get("session_id") == session_id:
            watch = Watch()
            watch.context = _sender(payload)
            return watch
    return None


def _is_agent_queue(key: object) -> bool:
    return isinstance(key, str) and (key == _TRIGGERS or key.startswith(_INBOX))


def _payloads(entries: Any) -> list[dict[str, Any]]:
    return [payload for _, payload in entries if isinstance(payload, dict)]


def _hint(payload: dict[str, Any]) -> str:
    """A chat channel and a background tool send blocks, as plain dicts."""
    hint = payload.get("hint")
    texts = (
        [block.get("text") for block in hint if isinstance(block, dict)] if isinstance(hint, list) else [hint]
    )
    return "\n".join(text for text in texts if isinstance(text, str))


def _sender(payload: dict[str, Any]) -> Context | None:
    headers = payload.get(_FIELD)
    return propagation.incoming(headers) if isinstance(headers, dict) else None
