"""What an adapter is told about one call. Every method here runs inside the error guard."""

from enum import Enum, auto
from typing import Any, Generic, NamedTuple, Self, TypeVar

from opentelemetry.context import Context

from samespan_core.base.guard import report
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks.call import Call
from samespan_core.operations import Operation

Kind = TypeVar("Kind", bound=Operation)


class Progress(Enum):
    """What an item says about its stream. `on_item` returns one, or None if nothing has changed."""

    FINAL = auto()
    """The item is the result: it goes to `on_result`, and the operation ends now."""
    COMPLETE = auto()
    """The answer is whole. A consumer that leaves from here on has cancelled nothing."""
    PAUSED = auto()
    """The run waits for a person or an external tool, whether or not the consumer reads on."""
    RUNNING = auto()
    """The run goes on after all."""
    SKIP_CLASS = auto()
    """Items of this class say nothing, so the following ones need not be shown."""


class Instead(NamedTuple):
    """What a hook on a plain function returns to skip the function and give `value` in its place.

    In place of a coroutine function, `value` is awaited.
    """

    value: object


class Observer:
    """Is told of one call, and makes no span.

    The order is `on_start`, any `on_item`, then one of `on_result`, `on_error` and `on_leave`, then `on_end`.
    """

    context: Context | None = None
    """Current while the call runs, and during each step of a generator; never across a `yield`."""
    follows_result = False
    """If the call returns a coroutine or a generator, that is observed too, and gives the result."""
    covers_block = False
    """`context` stays current inside an `async with` block. For one that the framework itself has opened."""
    progress = Progress.RUNNING
    finished = False

    def __init__(self, call: Call) -> None:
        self.call = call

    def on_start(self) -> None:
        """The call is about to run."""

    def follower(self) -> "Observer | None":
        """The result that is followed takes its first step. Gives who is told of it, and must not raise."""
        return self

    def on_item(self, item: Any) -> Progress | None:
        """A generator is about to hand this item to its consumer."""
        return None

    def on_enter(self, value: Any) -> None:
        """An `async with` block is about to get this value. `on_result` gets it again, after the exit."""

    def on_exit(self, error: BaseException | None) -> None:
        """The block's own code has ended, perhaps with an exception. The manager's exit comes next."""

    def on_result(self, result: Any) -> None:
        """The call returned. An async generator gives None, as does a stream that is left once complete."""

    def on_error(self, error: BaseException) -> None:
        """The call raised. A stream that is left before it is complete gives `GeneratorExit`."""

    def on_leave(self) -> None:
        """The consumer closed or dropped the stream."""
        if self.progress is Progress.RUNNING:
            self.on_error(GeneratorExit())
        else:
            self.on_result(None)

    def on_end(self) -> None:
        """Called last, whatever happened."""

    def finish(self, ending: str | None = None, *values: object) -> None:
        """Call the method named `ending`, then `on_end`, and end the operation. Later calls do nothing."""
        if self.finished:
            return
        self.finished = True
        try:
            try:
                if ending is not None:
                    getattr(self, ending)(*values)
            finally:
                try:
                    self.on_end()
                finally:
                    # The context may refer to this object.
                    self.context = None
                    self._close(ending == "on_leave")
        except Exception as failure:
            report(failure)

    @classmethod
    def of(cls, operation: Operation | None) -> Self | None:
        """The reader that opened an operation which is still open, if it is of this class."""
        reader = None if operation is None else operation.reader
        return reader if isinstance(reader, cls) else None

    @classmethod
    def running(cls, instance: object = None) -> Self | None:
        """The reader of the innermost operation, if that is open, of this class and for this object."""
        reader = getattr(CURRENT.get().get(OPERATION), "reader", None)
        if isinstance(reader, cls) and (instance is None or reader.call.instance is instance):
            return reader
        return None

    def _open(self) -> "Observer | None":
        """Gives what is to be told of the rest of the call. Once something is open, it must not raise."""
        try:
            self.on_start()
        except Exception as failure:
            report(failure)
        return self

    def _close(self, was_left: bool) -> None:
        pass


def with_context(call: Call, context: Context | None) -> Observer:
    """An observer that only makes a context current while the call runs."""
    observer = Observer(call)
    observer.context = context
    return observer


class Reader(Observer, Generic[Kind]):
    """Turns one call into one operation, which is current during the call and ends with it."""

    operation: Kind
    """What `start` returned."""

    def start(self, call: Call) -> Kind | None:
        """Make the operation and return it, or return None to leave the call alone. Do no more here."""
        raise NotImplementedError

    def read_input(self, call: Call) -> None:
        """Record the content that goes in. Called after `on_start`, and only if content is wanted."""

    def on_error(self, error: BaseException) -> None:
        """The call raised, or was cancelled. An error that is set on the operation already stands."""
        if self.operation.error is None and not self.operation.ended:
            self.operation.error = error

    def on_reentry(self, call: Call) -> Observer | None:
        """The same object is called again through the same hook, as by `super()`. It gets no second span."""
        return None

    def _open(self) -> Observer | None:
        operation = self.start(self.call)
        if operation is None:
            return None
        self.operation, self.context, operation.reader = operation, operation.context, self
        try:
            self.on_start()
            if operation.wants_content:
                self.read_input(self.call)
        except Exception as failure:
            report(failure)
        return self

    def _close(self, was_left: bool) -> None:
        operation = self.operation
        operation.was_left = was_left
        if self.progress is Progress.PAUSED and operation.outcome is None and operation.error is None:
            operation.pause()
        operation.end()
