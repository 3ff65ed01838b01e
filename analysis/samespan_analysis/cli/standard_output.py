"""Standard output that is written whole, or else fails the command."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from samespan_analysis.base.errors import UserError

READER_GONE = 141
"""The exit status after a reader such as `head` has closed the pipe: what a shell reports for SIGPIPE."""


class _Sink(io.RawIOBase):
    """Passes bytes on. A failure is raised once, as something that no library takes for its own."""

    def __init__(self, raw: io.RawIOBase) -> None:
        self._raw = raw
        self._failed = False

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._raw.isatty()

    def fileno(self) -> int:
        return self._raw.fileno()

    def write(self, data: Any) -> int | None:
        if self._failed:
            return len(data)
        try:
            return self._raw.write(data)
        except OSError as error:
            self._failed = True
            if isinstance(error, BrokenPipeError):
                raise SystemExit(READER_GONE) from None
            raise UserError(f"the output is cut short: {error.strerror}") from None


@contextmanager
def whole_output() -> Iterator[None]:
    """Guard `sys.stdout` in the block, and flush it afterwards.

    Python's own drops the rest of a partial write when it is unbuffered, and otherwise meets the error only
    while it exits.
    """
    usual = sys.stdout
    if usual is None:
        raise UserError("standard output is closed")
    buffer = getattr(usual, "buffer", None)
    raw = getattr(buffer, "raw", buffer)
    if not isinstance(raw, io.RawIOBase):  # no file, but the caller's own stream
        yield
        return
    usual.flush()
    by_line = bool(usual.line_buffering or getattr(usual, "write_through", False))
    guarded = io.TextIOWrapper(
        io.BufferedWriter(_Sink(raw)), usual.encoding, errors="replace", line_buffering=by_line
    )
    with guarded, redirect_stdout(guarded):
        yield
