"""Times as people type them."""

import re
import time
from datetime import datetime

from samespan_analysis.base.errors import UserError

LATEST_NS = 2**63 - 1

_LENGTH = re.compile(r"(\d{1,12}(?:\.\d+)?) ?(ms|s|m|min|h|d|w)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def parse_length(text: str) -> int:
    """Nanoseconds in a length of time such as `90s` or `7d`."""
    match = _LENGTH.fullmatch(text.strip())
    if match is None:
        raise UserError(f"{text!r} is not a length of time: write it like 500ms, 30s, 15m, 12h, 7d or 4w")
    return round(float(match[1]) * _SECONDS[match[2]] * 1e9)


def parse_moment(text: str) -> int:
    """An ISO 8601 date or time (local, unless it names a zone), or a length of time back from now."""
    if _LENGTH.fullmatch(text.strip()):
        return max(0, time.time_ns() - parse_length(text))
    try:
        seconds = datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise UserError(f"{text!r} is not a time: write it like 2h, 7d or 2026-05-01T09:00Z") from None
    return min(max(0, round(seconds * 1e6) * 1000), LATEST_NS)
