"""Tells a last line that a program is still writing from one that a crash cut short."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from samespan_analysis.store.files.sync import State

QUIET_SECONDS = 2.0
"""A file that has had no write for so long has no line under way. The Collector flushes once a second."""


def excuse_lines_under_way(state: State, paths: Iterable[str]) -> None:
    """Take back the fault of each of these files that ended too early and has grown since."""
    deadline = time.time() + QUIET_SECONDS
    for path in state.files.keys() & paths:
        position = state.files[path].position
        if position.cut_at is not None and _grows(path, position.cut_at, deadline):
            position.last_fault = None


def _grows(path: str, size: int, deadline: float) -> bool:
    with suppress(OSError):
        while (status := os.stat(path)).st_size <= size:
            if time.time() >= min(status.st_mtime + QUIET_SECONDS, deadline):
                return False
            time.sleep(0.02)
        return True
    return False
