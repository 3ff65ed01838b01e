"""The figures of runs over time, in periods of a round length."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from samespan_analysis.base.times import LATEST_NS, parse_length
from samespan_analysis.model.source import Figures, Filter, Source

_MAX_PERIODS = 60
_LENGTHS = (
    *("1s", "2s", "5s", "10s", "30s", "1min", "2min", "5min", "10min", "30min"),
    *("1h", "2h", "3h", "6h", "12h", "1d", "2d", "7d", "30d", "365d", "3650d"),
)


@dataclass(frozen=True)
class Periods:
    length: str
    """Such as `5min`."""
    edges_ns: list[int]
    """Where each period starts, and the last one ends. The filter's range may cut the outer two short."""
    figures: list[Figures]


def over_time(source: Source, where: Filter, zone: tzinfo | None = None) -> Periods | None:
    """From the filter's start to its end or now, or else from the first run to the last. `None` without runs.

    Periods start at round times of `zone`, by the offset that it has at the last run.
    """
    if (found := source.time_range(where)) is None:
        return None
    first, last = found
    start = first if where.since_ns is None else where.since_ns
    end = where.until_ns or max(last + 1, 0 if where.since_ns is None else time.time_ns())
    length = next(one for one in _LENGTHS if end - start <= parse_length(one) * _MAX_PERIODS)
    step = parse_length(length)
    offset = datetime.fromtimestamp(last // 10**9, UTC).astimezone(zone).utcoffset() or timedelta()
    start -= (start + round(offset.total_seconds()) * 10**9) % step
    count = -((start - end) // step)
    edges = [start + step * number for number in range(count + 1)]
    edges[0], edges[-1] = max(start, where.since_ns or 0), min(edges[-1], where.until_ns or LATEST_NS)
    return Periods(length, edges, source.periods(where, start, step, count))
