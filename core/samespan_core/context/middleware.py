"""`SessionMiddleware`: a session round each request of an ASGI application."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from typing import Any

from opentelemetry.trace import get_current_span

from samespan_core.base.guard import warn_once
from samespan_core.base.stacks import frames
from samespan_core.context import session as sessions
from samespan_core.context.current import Block
from samespan_core.context.session_spans import mark

Keywords = Mapping[str, Any] | None


class SessionMiddleware:
    """ASGI middleware that opens `session()` for the whole of each request or WebSocket.

    It covers a streamed body, background tasks and sync endpoints, and marks the request's own span.

    Args:
        app: The application to wrap.
        session: Gets the ASGI scope, and gives the keywords of `session()`, or None for no session. It may be
            async. If it raises, that is logged and the request goes on with no session. Without it, each
            request gets a session with no id.
    """

    def __init__(
        self,
        app: Callable[..., Awaitable[None]],
        session: Callable[[MutableMapping[str, Any]], Keywords | Awaitable[Keywords]] | None = None,
    ) -> None:
        if session is not None and not callable(session):
            raise TypeError("session must be a function that takes the ASGI scope")
        self.app, self._keywords_for = app, session

    async def __call__(self, scope: MutableMapping[str, Any], receive: Any, send: Any) -> None:
        block = await self._session(scope) if scope["type"] in ("http", "websocket") else None
        if block is None:
            return await self.app(scope, receive, send)
        with block:
            mark(get_current_span())
            return await self.app(scope, receive, send)

    async def _session(self, scope: MutableMapping[str, Any]) -> Block[str] | None:
        try:
            given = {} if self._keywords_for is None else self._keywords_for(scope)
            keywords: Any = await given if inspect.isawaitable(given) else given
            return None if keywords is None else sessions.session(**keywords)
        except Exception as error:
            kind, stack = type(error).__name__, frames(error)
            warn_once(stack, "SessionMiddleware opened no session: its function raised %s.\n%s", kind, stack)
            return None
