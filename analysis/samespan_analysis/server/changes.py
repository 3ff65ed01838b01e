"""Notices new spans."""

import secrets
import threading
import time

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Source, Warn

_SECONDS_BETWEEN_READS = 1.0


class Changes:
    """Reads only when a page asks, and no more often for many pages than for one."""

    def __init__(self, source: Source, warn: Warn) -> None:
        self._source, self._warn = source, warn
        self._reading = threading.Lock()
        self._read_at = float("-inf")
        self.version = secrets.token_hex(8)
        """Changes whenever spans come or go."""
        self.problem: str | None = None
        """Why the last read failed. What was read before is still served."""

    def look(self) -> None:
        if time.monotonic() - self._read_at < _SECONDS_BETWEEN_READS or not self._reading.acquire(False):
            return
        try:
            if self._source.refresh() or self.problem:
                self.version = secrets.token_hex(8)
            self.problem = None
        except (UserError, OSError) as error:
            if str(error) != self.problem:
                self._warn(str(error))
            self.problem = str(error)
        finally:
            self._read_at = time.monotonic()
            self._reading.release()
