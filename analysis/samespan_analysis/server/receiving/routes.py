"""OTLP's three addresses: who may send, how much at once, and in which encodings."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from samespan_analysis.base import limits
from samespan_analysis.model.source import Warn
from samespan_analysis.server.access import Tokens, bearer_token
from samespan_analysis.server.receiving.protocol import (
    ENCODINGS,
    JSON,
    PROTOBUF,
    Export,
    Reply,
    RequestTooLargeError,
    Signal,
)
from samespan_analysis.server.receiving.writer import Writer

MAX_REQUESTS = 64
MAX_BYTES_HELD = 2 * limits.MAX_REQUEST_BYTES
SILENCE_SECONDS = 30.0
_MAX_WARNINGS = 20
# Not 429, which OpenTelemetry's Python exporter does not retry.
_BUSY = Reply(503, "too many requests are waiting to be written")
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Receiver:
    def __init__(self, writer: Writer, tokens: Tokens, warn: Warn) -> None:
        self._writer, self._tokens, self._warn = writer, tokens, warn
        self._thread = ThreadPoolExecutor(1)
        self._bodies: dict[object, int] = {}
        """The bytes that each request under way holds."""
        self._warned: set[tuple[int, str]] = set()
        self.router = APIRouter()
        for signal in ("traces", "logs", "metrics"):
            self._add_route(signal)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._writer.close()

    def _add_route(self, signal: Signal) -> None:
        @self.router.post(f"/v1/{signal}")
        async def export(request: Request) -> Response:
            media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
            reply = await self._receive(request, signal, media_type)
            self._tell_operator(reply)
            media_type = JSON if media_type == JSON else PROTOBUF
            return Response(
                reply.body(signal, media_type), reply.status, _HEADERS.get(reply.status), media_type
            )

    async def _receive(self, request: Request, signal: Signal, media_type: str) -> Reply:
        token = bearer_token(request.headers)
        if self._tokens.role_of(token):
            return Reply(403, "this token only reads; sending needs the ingest token")
        if not self._tokens.may_send(token):
            return Reply(401, "sending needs the header Authorization: Bearer, with the ingest token")
        if media_type not in (PROTOBUF, JSON):
            return Reply(415, f"the Content-Type must be {PROTOBUF} or {JSON}")
        encoding = request.headers.get("content-encoding", "").strip().lower()
        if encoding not in ENCODINGS:
            return Reply(415, "the Content-Encoding must be gzip, deflate, zstd or none")
        if int(request.headers.get("content-length", 0)) > limits.MAX_REQUEST_BYTES:
            return Reply(413, str(RequestTooLargeError()))
        if len(self._bodies) >= MAX_REQUESTS:
            return _BUSY
        self._bodies[key := object()] = 0
        try:
            body = await self._read(request, key)
            if isinstance(body, Reply):
                return body
            export = Export(signal, media_type, encoding, body)
            return await asyncio.wrap_future(self._thread.submit(self._writer.store, export))
        finally:
            del self._bodies[key]

    async def _read(self, request: Request, key: object) -> bytes | Reply:
        pieces, now = [], asyncio.get_running_loop().time
        try:
            async with asyncio.timeout(SILENCE_SECONDS) as deadline:
                async for piece in request.stream():
                    deadline.reschedule(now() + SILENCE_SECONDS)
                    self._bodies[key] += len(piece)
                    if self._bodies[key] > limits.MAX_REQUEST_BYTES:
                        return Reply(413, str(RequestTooLargeError()))
                    if sum(self._bodies.values()) > MAX_BYTES_HELD:
                        return _BUSY
                    pieces.append(piece)
        except (TimeoutError, ClientDisconnect):
            return Reply(408, "the body did not arrive whole")
        return b"".join(pieces)

    def _tell_operator(self, reply: Reply) -> None:
        """Each reason once, since a sender's own log may be out of sight."""
        reason = reply.status, reply.message
        if (
            reply.message
            and reason not in self._warned
            and (reply.status == 503 or len(self._warned) < _MAX_WARNINGS)
        ):
            self._warned.add(reason)
            what = "part of a request" if reply.status == 200 else f"a request with {reply.status}"
            self._warn(f"refused {what}: {reply.message}")
