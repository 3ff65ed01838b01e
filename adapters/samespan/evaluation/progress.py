"""The progress bar of an evaluation."""

import os
import sys
import time
from contextlib import suppress

_WIDTH = 24
_SECONDS_BETWEEN_DRAWS = 0.1


class ProgressBar:
    """One line on standard error, if that is a terminal. It is wiped at the end."""

    def __init__(self, total: int) -> None:
        self._total, self._stream = total, sys.stderr
        self._started = time.monotonic()
        self._next_draw, self._length = self._started, 0
        self._is_on = False
        with suppress(AttributeError, ValueError):  # There is no such stream, or it is closed.
            self._is_on = self._stream.isatty() and os.environ.get("TERM") != "dumb"

    def show(self, done: int) -> None:
        if not self._is_on or ((now := time.monotonic()) < self._next_draw and 1 < done < self._total):
            return
        self._next_draw = now + _SECONDS_BETWEEN_DRAWS
        bar = ("#" * (_WIDTH * done // self._total)).ljust(_WIDTH, "-")
        line = f"[{bar}] {done}/{self._total} tries"
        if done:
            minutes, seconds = divmod(round((now - self._started) / done * (self._total - done)), 60)
            line += f", {minutes}:{seconds:02} left"
        self._write(f"\r{line.ljust(self._length)}")
        self._length = len(line)

    def close(self) -> None:
        if self._is_on:
            self._is_on = False
            self._write(f"\r{' ' * self._length}\r")

    def _write(self, text: str) -> None:
        with suppress(OSError, ValueError):
            self._stream.write(text)
            self._stream.flush()
