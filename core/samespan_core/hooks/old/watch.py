"""What an adapter is told about one call. Every method runs inside the error guard."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from opentelemetry.context import Context

from samespan_core.operations import Operation

Args = tuple[Any, ...]
Kwargs = dict[str, Any]
Kind = TypeVar("Kind", bound=Operation)


class Watch:
    """Only looks on. The order is `on_start`, any `on_item`, `on_result` or `on_error`, then `on_end`."""

    context: Context | None = None
    """Current while the call runs, and during each step of a generator; never across a `yield`."""
    follows_result = False
    """If the call returns a coroutine or a generator, the watch goes on over that."""

    def on_start(self) -> None:
        """The place to read content: a failure here cannot leave a span open."""

    def on_item(self, item: Any) -> None:
        """A generator is about to hand this to its consumer."""

    def on_result(self, result: Any) -> None:
        """The call returned. An async generator that ran to its end gives None."""

    def on_error(self, error: BaseException) -> None:
        """The call raised. A generator that was closed or dropped gives `GeneratorExit`."""

    def on_end(self) -> None:
        """Called last, whatever happened."""


class OperationWatch(Watch, Generic[Kind]):
    """Makes an operation current during the call, and ends it with the call."""

    answered = False
    """Set once the answer is complete: closing the stream is then no cancellation."""

    def __init__(self, operation: Kind) -> None:
        self.operation = operation
        self.context = operation.context

    def on_error(self, error: BaseException) -> None:
        if not (self.answered and isinstance(error, GeneratorExit)):
            self.operation.fail(error)

    def on_end(self) -> None:
        self.operation.end()


Opener = Callable[[Any, Args, Kwargs], Watch | None]
"""Gets the instance, arguments and keywords when the call starts to run. None leaves the call alone."""


def argument(args: Args, kwargs: Kwargs, place: int, name: str, default: Any = None) -> Any:
    """An argument, however it was passed. `place` does not count `self`."""
    return args[place] if place < len(args) else kwargs.get(name, default)
