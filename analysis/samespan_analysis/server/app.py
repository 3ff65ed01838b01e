"""Puts the dashboard together and runs it."""

import asyncio
import functools
import logging
import re
import socket
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

import uvicorn
from fastapi import Request, Response

# OpenTelemetry's instrumentor replaces `fastapi.FastAPI` by a subclass that traces. This is the original.
from fastapi.applications import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse
from opentelemetry.instrumentation.utils import suppress_instrumentation
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samespan_analysis.base.errors import TraceFileError, TraceNotFoundError, UserError
from samespan_analysis.model.source import EVERYTHING, Filter, Source, Warn
from samespan_analysis.present.log_links import LogLinks
from samespan_analysis.present.pages.document import build_page
from samespan_analysis.server import downloads, sessions
from samespan_analysis.server.access import Role, Tokens, bearer_token
from samespan_analysis.server.api import Dashboard, Viewer, json_response, router
from samespan_analysis.server.changes import Changes
from samespan_analysis.server.listener import Listener
from samespan_analysis.store.figures_only import FiguresOnly, NotAllowedError


def build_app(tokens: Tokens, hosts: Sequence[str], warn: Warn = lambda message: None) -> FastAPI:
    """Requests for data wait for `add_source` or `withhold_source`."""
    page, allowed_hosts = build_page(), {host.lower() for host in hosts}
    headers = {
        "Content-Security-Policy": f"{page.policy}; frame-ancestors 'none'",
        "Cache-Control": "no-store",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    # A request's address holds search terms and names, so the server makes no telemetry of its own.
    # A FastAPI that has none keeps the argument as an unknown one.
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.tokens, app.state.dashboard = tokens, Future()
    app.include_router(router)
    app.include_router(sessions.router)
    app.include_router(downloads.router)
    for failure in (UserError, HTTPException, RequestValidationError):
        app.add_exception_handler(failure, _explain)
    for unreadable in (TraceFileError, OSError):
        app.add_exception_handler(unreadable, _explain_unreadable)

    @app.get("/")
    def index() -> Response:
        """It holds no data, so it needs no token."""
        return HTMLResponse(page.html)

    @functools.cache  # so it is said once
    def warn_of_host() -> None:
        warn("refused a request with 400: its Host header is not allowed; see --allow-host")

    @app.middleware("http")
    async def protect(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        # Starlette's TrustedHostMiddleware, in the versions that FastAPI 0.115 takes, refuses [::1].
        host = re.sub(r":[0-9]+$", "", request.headers.get("host", "")).lower()
        if host in allowed_hosts:
            response = await respond(request)
        else:
            response = PlainTextResponse("Invalid host header", 400)
            if tokens.may_send(bearer_token(request.headers)):
                warn_of_host()
        response.headers.update(headers)
        return response

    return app


def add_source(
    app: FastAPI,
    source: Source,
    logs: LogLinks,
    warn: Warn,
    *,
    where: Filter = EVERYTHING,
    also_allowed: Collection[str] = (),
    followed: bool = False,
) -> Changes:
    figures, changes = FiguresOnly(source, also_allowed), Changes(source, warn, followed=followed)
    sources: dict[Role, Source] = {"content": source, "figures": figures}
    filters: dict[Role, Filter] = {"content": where, "figures": figures.mask_filter(where)}
    _unanswered(app).set_result(Dashboard(app.state.tokens, sources, filters, logs, changes, warn))
    return changes


def withhold_source(app: FastAPI) -> None:
    """Requests for data fail until `add_source`."""
    _unanswered(app).set_result(None)


def _unanswered(app: FastAPI) -> "Future[Dashboard | None]":
    if app.state.dashboard.done():
        app.state.dashboard = Future()
    dashboard: Future[Dashboard | None] = app.state.dashboard
    return dashboard


@contextmanager
def running(app: FastAPI, listener: Listener, listening: socket.socket) -> Iterator[Callable[[], bool]]:
    """Serve on another thread until the block ends. Gives the test of whether that thread is still there."""
    config = uvicorn.Config(
        _retried_if_cancelled(app),
        ssl_certfile=listener.certificate,
        ssl_keyfile=listener.key,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=3,
    )
    logging.getLogger("uvicorn.error").addFilter(_is_not_cancelled)
    server = uvicorn.Server(config)

    def serve() -> None:
        # An instrumented HTTP client would record the queries to ClickHouse, which hold the search terms too.
        with suppress_instrumentation():
            server.run([listening])

    with ThreadPoolExecutor(1) as thread:
        served = thread.submit(serve)
        try:
            yield lambda: not served.done()
        finally:
            server.should_exit = True
            if not app.state.dashboard.done():
                app.state.dashboard.set_exception(HTTPException(503, "The server is stopping."))
            # What the requests use is closed next, so a second Ctrl-C only hurries the server.
            while not served.done():
                try:
                    wait([served])
                except KeyboardInterrupt:
                    server.force_exit = True
        served.result()


def _retried_if_cancelled(app: ASGIApp) -> ASGIApp:
    """uvicorn answers 500 to what is still under way when it stops, and no exporter sends that again."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def noting(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        try:
            await app(scope, receive, noting)
        except asyncio.CancelledError:
            if not has_begun:
                await Response(None, 503, {"Retry-After": "1"})(scope, receive, send)
            raise

    return answer


def _is_not_cancelled(record: logging.LogRecord) -> bool:
    """A request that is still under way at Ctrl-C is cancelled, which deserves no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = json_response({"error": error.detail}, error.status_code)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return json_response({"error": f"{problem['loc'][-1]}: {problem['msg']}"}, 400)
    statuses: dict[type[Exception], int] = {NotAllowedError: 403, TraceNotFoundError: 404}
    return json_response({"error": str(error)}, statuses.get(type(error), 400))


def _explain_unreadable(request: Request, error: Exception) -> Response:
    viewer = Viewer(request)
    viewer.dashboard.warn(str(error))
    message = str(error) if viewer.content else "A trace file cannot be read: see the server's output."
    return json_response({"error": message}, 500)
