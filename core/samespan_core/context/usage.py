"""`usage()`: token and call counts that grow while the agents run."""

import inspect
import weakref
from collections.abc import Callable
from dataclasses import replace

from opentelemetry.context import Context

from samespan_core.context.counts import Usage
from samespan_core.context.current import Block, Scope


def usage(on_update: Callable[[Usage], object] | None = None) -> Block[Usage]:
    """A `with` or `async with` block that counts the tokens and calls inside it. It needs no provider.

    Args:
        on_update: Called with the counts after each model, embedding or tool call, in that call's
            thread. What it raises is logged, and does not stop the agent.
    """
    if on_update is not None and (not callable(on_update) or inspect.iscoroutinefunction(on_update)):
        raise TypeError("on_update must be a plain function that takes the counts")
    return _Counting(on_update)


class _Counting(Block[Usage]):
    def __init__(self, on_update: Callable[[Usage], object] | None) -> None:
        self._on_update = on_update

    def _enter(self, scope: Scope, context: Context) -> tuple[Scope, Context, Usage]:
        used = Usage(self._on_update)
        # A task that outlives the block still counts, for as long as anyone could tell.
        reference = weakref.ref(used) if self._on_update is None else lambda: used
        outer = (each for each in scope.usages if each() is not None)
        return replace(scope, usages=(*outer, reference)), context, used
