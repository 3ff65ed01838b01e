"""Notices new spans."""

import secrets
import threading
import time

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Source, Warn

_SECONDS_BETWEEN_READS = 1.0
_BEHIND_SECONDS = 15


class Changes:
    """Reads when a page asks, and no more often for many pages than for one.

    If it is `followed`, its owner calls `read`, and no page waits for that.
    """

    def __init__(self, source: Source, warn: Warn, *, followed: bool = False) -> None:
        self._source, self._warn, self._followed = source, warn, followed
        self._reading = threading.Lock()
        self._read_at = float("-inf")
        self._as_of = time.monotonic()
        self.version = secrets.token_hex(8)
        """Changes whenever spans come or go."""
        self.problem: str | None = None
        """Why the last read failed. What was read before is still served."""

    @property
    def delay(self) -> str | None:
        """How old what is shown is, if spans come faster than they are read."""
        behind = time.monotonic() - self._as_of
        return f"{behind:,.0f} s behind" if self._followed and behind >= _BEHIND_SECONDS else None

    def look(self) -> None:
        if not self._followed:
            self.read()

    def read(self, *, at_once: bool = False) -> None:
        began = time.monotonic()
        if (began - self._read_at < _SECONDS_BETWEEN_READS and not at_once) or not self._reading.acquire(
            False
        ):
            return
        try:
            if self._source.refresh() or self.problem:
                self.version = secrets.token_hex(8)
            self.problem, self._as_of = None, began
        except (UserError, OSError) as error:
            if str(error) != self.problem:
                self._warn(str(error))
            self.problem = str(error)
        finally:
            # One that follows goes on at once after a long read, or it would fall further behind.
            self._read_at = began if self._followed else time.monotonic()
            self._reading.release()
