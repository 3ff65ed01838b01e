"""Carries the sender's context over AutoGen's queues, threads and gRPC, in place of AutoGen's own spans.

A handler otherwise inherits from whoever started the runtime. These wrappers run even when nothing is being
recorded where they are called, because that says nothing about the sender.
"""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import INVALID_SPAN

from samespan.autogen.core_agents import for_subscribers
from samespan_core.base.guard import report
from samespan_core.context import propagation
from samespan_core.context.current import CURRENT, capture, restored
from samespan_core.hooks.old import Args, Kwargs, argument, told_first

_SENDER = "_samespan_sender"
_NOTHING = nullcontext(INVALID_SPAN)


def no_span(
    wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs
) -> AbstractContextManager[Any]:
    return _NOTHING


def stamp_envelope(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Any:
    metadata = wrapped(*args, **kwargs)
    try:
        setattr(metadata, _SENDER, capture())
    except Exception as failure:
        report(failure)
    return metadata


@told_first
def stamp_remote_message(instance: Any, args: Args, kwargs: Kwargs) -> None:
    message = argument(args, kwargs, 0, "runtime_message")
    if message.HasField("request"):
        message.request.metadata.update(propagation.outgoing())
    elif message.HasField("cloudEvent"):
        with restored(for_subscribers(capture())):
            for name, value in propagation.outgoing().items():
                message.cloudEvent.attributes[name].ce_string = value


def deliver(
    wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs
) -> AbstractContextManager[Any]:
    """Stands in for the span that a runtime opens around each stage of a message's way."""
    try:
        stage, metadata = argument(args, kwargs, 0, "operation"), argument(args, kwargs, 2, "parent")
        if (sender := getattr(metadata, _SENDER, None)) is not None:
            if stage == "publish":
                return restored(for_subscribers(sender))
            if stage in ("send", "intercept"):
                return restored(sender)
        elif stage == "process" and isinstance(metadata, Mapping):
            return restored(propagation.incoming(metadata))
    except Exception as failure:
        report(failure)
    return _NOTHING


def process_next(wrapped: Any, runtime: Any, args: Args, kwargs: Kwargs) -> Any:
    """Intervention handlers see a response outside any stage, so the queue has to give its context."""
    try:
        if runtime._intervention_handlers:
            stand_in = _StandIn(runtime, "_message_queue", _ContextQueue)
            return _keeping_context(_unbound(wrapped).__get__(stand_in, type(runtime)), args, kwargs)
    except Exception as failure:
        report(failure)
    return wrapped(*args, **kwargs)


async def _keeping_context(method: Callable[..., Any], args: Args, kwargs: Kwargs) -> Any:
    with restored(CURRENT.get()):
        return await method(*args, **kwargs)


class _ContextQueue:
    def __init__(self, queue: Any) -> None:
        self._queue = queue

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)

    async def get(self) -> Any:
        envelope = await self._queue.get()
        if (sender := getattr(getattr(envelope, "metadata", None), _SENDER, None)) is not None:
            CURRENT.set(sender)
        return envelope


def carry_into_thread(field: str, wrapped: Any, owner: Any, args: Args, kwargs: Kwargs) -> Any:
    """For a method that hands the function in `owner.field` to an executor, which drops the context."""
    try:
        if not asyncio.iscoroutinefunction(getattr(owner, field)):
            wrapped = _unbound(wrapped).__get__(_StandIn(owner, field, _in_this_context), type(owner))
    except Exception as failure:
        report(failure)
    return wrapped(*args, **kwargs)


def _unbound(method: Any) -> Any:
    """From another library's wrapt wrapper, a bound method, or wrapt's form of `Class.method(owner)`."""
    return getattr(method, "_self_parent", None) or getattr(method, "__func__", None) or method.__wrapped__


class _StandIn:
    """Serves one call, with one field adapted. The owner is shared, so it must stay as it is."""

    def __init__(self, owner: Any, field: str, adapt: Callable[[Any], Any]) -> None:
        vars(self)["_stands_for"] = owner, field, adapt

    def __getattr__(self, name: str) -> Any:
        owner, field, adapt = self._stands_for
        value = getattr(owner, name)
        return adapt(value) if name == field else value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._stands_for[0], name, value)


def _in_this_context(function: Callable[..., Any]) -> Callable[..., Any]:
    return partial(_call_in, capture(), function)


def _call_in(context: Context, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with restored(context):
        return function(*args, **kwargs)
