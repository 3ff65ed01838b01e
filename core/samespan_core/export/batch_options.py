"""The options of the write queue, from the `OTEL_BSP_*` variables."""

import os
from dataclasses import dataclass
from typing import Self

from samespan_core.base.guard import warn_once

_LARGEST = 2**31 - 1


@dataclass(frozen=True, slots=True)
class BatchOptions:
    delay_seconds: float
    """The longest time between two writes. At 0, each span is written as it ends."""
    timeout_seconds: float
    """How long a flush waits for one write. At 0 there is no limit."""
    max_queue_size: int | None
    """The most spans that wait. With None, their size is bounded instead."""
    batch_size: int

    @classmethod
    def from_environment(cls) -> Self:
        delay, timeout = _read("OTEL_BSP_SCHEDULE_DELAY", 0), _read("OTEL_BSP_EXPORT_TIMEOUT", 0)
        max_queue_size = _read("OTEL_BSP_MAX_QUEUE_SIZE", 1)
        return cls(
            delay_seconds=1.0 if delay is None else delay / 1000,
            timeout_seconds=5.0 if timeout is None else timeout / 1000,
            max_queue_size=max_queue_size,
            batch_size=min(_read("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 1) or 512, max_queue_size or _LARGEST),
        )


def _read(variable: str, least: int) -> int | None:
    """As the specification says, an empty value is unset, and one that is not allowed is ignored."""
    if not (text := os.environ.get(variable, "").strip()):
        return None
    if text.isdecimal() and len(text) < 20 and int(text) >= least:
        return min(int(text), _LARGEST)
    message = "%s must be a whole number, %d or more, not %.80r. The default is used."
    warn_once(variable, message, variable, least, text)
    return None
