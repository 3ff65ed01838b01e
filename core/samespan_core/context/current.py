"""What is current: the running operation, and the open `session()` and `usage()` blocks.

All of it rides in the OpenTelemetry context, so whatever carries that context carries ours too.
"""

import contextlib
from collections.abc import Callable, Mapping
from contextvars import ContextVar, Token
from dataclasses import dataclass, field, replace
from types import SimpleNamespace, TracebackType
from typing import Any, Generic, TypeVar, cast

from opentelemetry import context as otel
from opentelemetry.context import Context
from opentelemetry.trace import SpanContext

from samespan_core.context.counts import Usage
from samespan_core.context.fallback_id import FallbackId

OPERATION = otel.create_key("samespan.operation")
SCOPE = otel.create_key("samespan.scope")
SUPPRESSED = otel._SUPPRESS_INSTRUMENTATION_KEY

T = TypeVar("T")


def _context_variable() -> ContextVar[Context]:
    """The variable behind attach() and detach(). Using it directly halves the cost of a streamed chunk."""
    token: object = otel.attach(otel.get_current())
    otel.detach(cast("Token[Context]", token))
    if isinstance(token, Token):
        return token.var
    # OTEL_PYTHON_CONTEXT has named another implementation.
    return cast(
        "ContextVar[Context]", SimpleNamespace(get=otel.get_current, set=otel.attach, reset=otel.detach)
    )


CURRENT = _context_variable()


def leave(token: Token[Context]) -> None:
    """Undo `CURRENT.set()`. The garbage collector closes coroutines from elsewhere; then there is no need."""
    try:  # noqa: SIM105 - suppress() would cost more than the reset
        CURRENT.reset(token)
    except ValueError:
        pass


class Entry:
    """One entry into a block, and how to get back out. It is emptied at the exit, as tasks may outlive it."""

    __slots__ = ("block", "displaced", "outer", "outer_context", "value")

    def __init__(self, block: object, value: object, outer: "Scope", outer_context: Context) -> None:
        self.block, self.value = block, value
        self.outer: Scope | None = outer
        self.outer_context: Context | None = outer_context
        self.displaced: Scope | None = _session_scope.get()
        """What `_session_scope` held. It is not `outer` where a context was carried in from elsewhere."""


@dataclass(frozen=True, slots=True)
class Scope:
    """What the open `session()` and `usage()` blocks say."""

    session_id: str | None = None
    """The id that the innermost `session()` with one was given."""
    fallback: FallbackId | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    usages: tuple[Callable[[], Usage | None], ...] = ()
    """References, which give None once nobody could read the counts."""
    in_try: bool = False
    """An evaluation's try is one run, even if its candidate goes on after a timeout."""
    judged: SpanContext | None = None
    """Set while a scorer runs, to the span that it judges. Its operations are counted, and not exported."""
    captures: tuple[object, ...] = ()
    """The `testing.capture()` blocks."""
    entry: Entry | None = None


# Consulted when the program has swapped in a context of its own, such as one extracted from headers.
_session_scope = ContextVar("samespan.scope", default=Scope())  # noqa: B039 - it is frozen


def scope_of(context: Context) -> Scope:
    return context.get(SCOPE) or _session_scope.get()  # type: ignore[return-value]


class Block(Generic[T]):
    """A `with` or `async with` block that changes the scope. One object can be entered many times at once."""

    def _enter(self, scope: Scope, context: Context) -> tuple[Scope, Context, T]:
        raise NotImplementedError

    def __enter__(self) -> T:
        outer_context = CURRENT.get()
        outer = scope_of(outer_context)
        scope, context, value = self._enter(outer, outer_context)
        scope = replace(scope, entry=Entry(self, value, outer, outer_context))
        _session_scope.set(scope)
        CURRENT.set(Context({**context, SCOPE: scope}))
        return value

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # A dropped generator leaves its blocks in some other context, which must stay as it is.
        carried = scope_of(CURRENT.get()).entry
        while carried is not None and carried.block is not self:
            carried = carried.outer.entry if carried.outer else None
        local = _session_scope.get().entry
        while local is not None and local.block is not self:
            local = local.displaced.entry if local.displaced else None
        if carried is not None and carried.outer_context is not None:
            CURRENT.set(carried.outer_context)
        if local is not None and local.displaced is not None:
            _session_scope.set(local.displaced)
        for entry in filter(None, (carried, local)):
            entry.block = entry.value = entry.outer = entry.outer_context = entry.displaced = None

    async def __aenter__(self) -> T:
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, traceback)


def hide_blocks_of(operation: object) -> None:
    """A generator is about to yield. The blocks that it holds open are none of its consumer's."""
    entry = _session_scope.get().entry
    while entry is not None and entry.displaced is not None and entry.outer_context is not None:
        above: Any = entry.outer_context.get(OPERATION)
        while above is not None and above is not operation:
            above = above.parent
        if above is None:
            return
        _session_scope.set(entry.displaced)
        entry = entry.displaced.entry


def capture() -> Context:
    """All that is current, to be `restored()` on the other side of a queue or in another thread."""
    context = CURRENT.get()
    return context if SCOPE in context else Context({**context, SCOPE: _session_scope.get()})


class restored(contextlib.AbstractContextManager[None]):
    """Makes a context current for a block. The block must not contain a `yield`."""

    __slots__ = ("_context", "_token")

    def __init__(self, context: Context) -> None:
        self._context = context

    def __enter__(self) -> None:
        self._token = CURRENT.set(self._context)

    def __exit__(self, *exception: object) -> None:
        leave(self._token)
