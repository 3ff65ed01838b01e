"""Carries the context into a thread pool, for a framework that hands work to one and drops the context."""

from collections.abc import Callable
from functools import partial
from typing import Any

from opentelemetry.context import Context, create_key

from samespan_core.context.current import CURRENT, OPERATION, capture, restored
from samespan_core.hooks.adapter import SharedHooks
from samespan_core.hooks.call import Call
from samespan_core.hooks.hook import Hook
from samespan_core.operations import running
from samespan_core.operations.client import ClientCall

_CARRIED_FOR = create_key("samespan.carried_into_threads")


def carried_into_threads(context: Context) -> Context:
    """`context`, marked so that work which is handed to a thread pool directly under it runs in it too.

    The adapter must have `THREAD_POOLS` among its hooks.
    """
    return Context({**context, _CARRIED_FOR: (context.get(OPERATION),)})


def _carry(call: Call) -> None:
    context = CURRENT.get()
    mark: Any = context.get(_CARRIED_FOR)
    # A model class that calls its SDK in a pool would otherwise get a second span there, as a plain client.
    if call.args and (running(ClientCall) or (mark is not None and mark[0] is context.get(OPERATION))):
        call.args = (
            partial(_run_in, Context({**capture(), _CARRIED_FOR: None}), call.args[0]),
            *call.args[1:],
        )


def _run_in(context: Context, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with restored(context):
        return function(*args, **kwargs)


THREAD_POOLS = SharedHooks("threads", [Hook("concurrent.futures.thread:ThreadPoolExecutor.submit", _carry)])
