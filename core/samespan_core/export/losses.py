"""Counts lost spans, and logs the count."""

import math
import threading
import time

from samespan_core.base.guard import logger

_SECONDS_BETWEEN_REPORTS = 60.0


class LossCounter:
    """The number of spans lost to one cause. `message` has a `%d` for the total so far."""

    def __init__(self, message: str, *args: object) -> None:
        self.total = 0
        self._message, self._args = message, args
        self._reported = 0
        self._reported_at = -math.inf
        self._lock = threading.RLock()

    def add(self, count: int) -> None:
        with self._lock:
            self.total += count

    def report(self, *, at_once: bool = False) -> None:
        """Log the total if it has grown: at most once a minute, unless `at_once`."""
        total = self.total
        if total == self._reported:
            return
        now = time.monotonic()
        if at_once or now - self._reported_at >= _SECONDS_BETWEEN_REPORTS:
            self._reported, self._reported_at = total, now
            logger.warning(self._message, total, *self._args)
