"""Parses an HTTP body as its bytes pass: one JSON value, server-sent events, or lines of JSON."""

from collections.abc import Callable

from samespan.providers.clients import unread


class JsonBody:
    """Gives each value to `read`, and None for one that is not JSON."""

    def __init__(self, content_type: str, read: Callable[[object], None]) -> None:
        self._read = read
        self._prefix = b"data:" if "event-stream" in content_type else b""
        self._has_lines = bool(self._prefix) or "ndjson" in content_type
        self._buffer: bytearray | None = bytearray()

    def add(self, piece: bytes) -> None:
        if self._buffer is None:
            return
        self._buffer += piece
        if self._has_lines and (b"\n" in piece or b"\r" in piece):
            lines = self._buffer.splitlines(keepends=True)
            self._buffer = bytearray() if lines[-1].endswith((b"\n", b"\r")) else lines.pop()
            for line in lines:
                self._read_value(line)
        if len(self._buffer) > unread.MAX_BUFFERED_BYTES:
            self._buffer = None

    def end(self) -> None:
        if self._buffer:
            self._read_value(self._buffer)

    def _read_value(self, text: bytearray) -> None:
        if text.startswith(self._prefix):
            self._read(unread.parsed(text[len(self._prefix) :]))
