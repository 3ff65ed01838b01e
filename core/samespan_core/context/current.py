"""What is current: the running operation, and the open `session()` and `usage()` blocks.

All of it rides in the OpenTelemetry context, so whatever carries that context carries ours too.
"""

import contextlib
from collections.abc import Mapping
from contextvars import ContextVar, Token
from dataclasses import dataclass, field, replace
from types import SimpleNamespace, TracebackType
from typing import Any, Generic, TypeVar, cast

from opentelemetry import context as otel
from opentelemetry.context import Context

from samespan_core.context.counts import Usage

OPERATION = otel.create_key("samespan.operation")
SCOPE = otel.create_key("samespan.scope")
_SUPPRESSED = otel._SUPPRESS_INSTRUMENTATION_KEY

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


@dataclass(frozen=True, slots=True)
class Scope:
    """What the open blocks say, and how to get back out of the innermost."""

    session_id: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    usages: tuple[Usage, ...] = ()
    block: object = None
    outer: "Scope | None" = None
    outer_context: Context | None = None
    displaced: "Scope | None" = None
    """What `_session_scope` held. It is not `outer` where a context was carried in from elsewhere."""


# Consulted when the program has swapped in a context of its own, such as one extracted from headers.
_session_scope = ContextVar("samespan.scope", default=Scope())  # noqa: B039 - it is frozen


def scope_of(context: Context) -> Scope:
    return context.get(SCOPE) or _session_scope.get()  # type: ignore[return-value]


def is_suppressed(context: Context) -> bool:
    return bool(context.get(_SUPPRESSED) or context.get("suppress_instrumentation"))


class Block(Generic[T]):
    """A `with` or `async with` block that changes the scope. One object can be entered many times at once."""

    def _enter(self, scope: Scope, context: Context) -> tuple[Scope, Context, T]:
        raise NotImplementedError

    def __enter__(self) -> T:
        outer_context = CURRENT.get()
        outer = scope_of(outer_context)
        scope, context, value = self._enter(outer, outer_context)
        displaced = _session_scope.get()
        scope = replace(scope, block=self, outer=outer, outer_context=outer_context, displaced=displaced)
        _session_scope.set(scope)
        CURRENT.set(Context({**context, SCOPE: scope}))
        return value

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # A dropped generator leaves its blocks in some other context, which must stay as it is.
        scope = scope_of(CURRENT.get())
        while scope.outer is not None and scope.outer_context is not None:
            if scope.block is self:
                CURRENT.set(scope.outer_context)
                break
            scope = scope.outer
        scope = _session_scope.get()
        while scope.displaced is not None:
            if scope.block is self:
                _session_scope.set(scope.displaced)
                break
            scope = scope.displaced

    async def __aenter__(self) -> T:
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, traceback)


def hide_blocks_of(operation: object) -> None:
    """A generator is about to yield. The blocks that it holds open are none of its consumer's."""
    scope = _session_scope.get()
    while scope.displaced is not None and scope.outer_context is not None:
        above: Any = scope.outer_context.get(OPERATION)
        while above is not None and above is not operation:
            above = above.parent
        if above is None:
            return
        scope = scope.displaced
        _session_scope.set(scope)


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
