"""Switches AutoGen's built-in spans off, and carries the sender's context over its queues and gRPC.

A handler otherwise inherits the context of whoever started the runtime.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from opentelemetry.context import Context, create_key
from opentelemetry.trace import INVALID_SPAN, Span

from samespan.autogen.classes import is_a
from samespan.autogen.core_agents import for_subscribers
from samespan_core.context import propagation
from samespan_core.context.current import CURRENT, capture, restored
from samespan_core.hooks import Call, Instead, Observer, with_context
from samespan_core.hooks.no_spans import NO_SPAN, NO_TRACER

_SENDER = "_samespan_sender"
_QUEUE = create_key("samespan.autogen.queue")


def skip_builtin_span(call: Call) -> None:
    """Run AutoGen's helper with no tracer. It must still run, as it can change the exception that passes."""
    call.replace("tracer", NO_TRACER)


def replace_runtime_span(call: Call) -> Instead | None:
    """Put the sender's context in place of the span that a runtime opens for each stage of a message."""
    to, stage, metadata = call["destination"], call["operation"], call["parent"]
    if not (is_a(to, "TopicId") or is_a(to, "AgentId") or to is None or isinstance(to, str)):
        # AutoGen refuses such a destination here, before it makes a span.
        return None
    sender = getattr(metadata, _SENDER, None)
    if sender is not None and stage in ("send", "publish", "intercept"):
        return Instead(_stage(for_subscribers(sender) if stage == "publish" else sender))
    is_remote = sender is None and stage == "process" and isinstance(metadata, Mapping)
    return Instead(_stage(propagation.incoming(metadata) if is_remote else None))


@contextmanager
def _stage(context: Context | None) -> Iterator[Span]:
    # Made by `contextmanager` like the block that it replaces, so that exceptions pass in the same way.
    with NO_SPAN if context is None else restored(context):
        yield INVALID_SPAN


class EnvelopeObserver(Observer):
    """Puts the sender's context on the metadata of a message's envelope."""

    def on_result(self, result: Any) -> None:
        setattr(result, _SENDER, capture())


def add_headers(call: Call) -> None:
    """Put the sender's context on a message that leaves over gRPC."""
    message = call["runtime_message"]
    if message.HasField("request"):
        message.request.metadata.update(propagation.outgoing())
    elif message.HasField("cloudEvent"):
        with restored(for_subscribers(capture())):
            for name, value in propagation.outgoing().items():
                message.cloudEvent.attributes[name].ce_string = value


def has_intervention_handlers(call: Call) -> bool:
    return bool(call.instance._intervention_handlers)


def mark_queue(call: Call) -> Observer:
    """Name the runtime's queue for one step of its loop. The step's end undoes any change of context."""
    return with_context(call, Context({**CURRENT.get(), _QUEUE: call.instance._message_queue}))


def is_marked(call: Call) -> bool:
    # From Python 3.13 on, the class is asyncio's own, so any queue of the program comes here.
    return CURRENT.get().get(_QUEUE) is call.instance


class QueueObserver(Observer):
    """Enters the sender's context as a message leaves the queue: `on_response` runs outside any stage."""

    def on_result(self, result: Any) -> None:
        if (sender := getattr(result.metadata, _SENDER, None)) is not None:
            CURRENT.set(sender)
