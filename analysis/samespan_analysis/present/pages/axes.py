"""The axes of charts: round ticks, and where a value lies between the ends."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from samespan_analysis.present.pages.data import Data

_ROUND_STEPS = (1, 2, 5)
_MAX_POWERS = 5


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[float]
    """Ascending. The first and the last are its ends."""
    logarithmic: bool = False

    def share(self, value: float | None) -> float | None:
        """From 0 at its start to 1 at its end. What lies beyond an end is put there."""
        if value is None:
            return None
        low, high = self.ticks[0], self.ticks[-1]
        value = min(max(value, low), high)
        if self.logarithmic:
            low, high, value = math.log(low), math.log(high), math.log(value)
        return round((value - low) / (high - low), 4)

    def labels(self, write: Callable[[float], str]) -> list[Data]:
        return [{"at": self.share(tick), "text": write(tick)} for tick in self.ticks]


def linear_axis(low: float, high: float, *, steps: int, unit: float = 1, whole: bool = False) -> Axis:
    """About `steps` steps that are round in `unit`. With `whole`, none is a fraction."""
    low, high = low / unit, high / unit
    if high <= low:
        high = low + 1
    least = max(high / steps - low / steps, 1 if whole else 1e-12)
    sizes = (size * 10.0**power for power in count(math.floor(math.log10(least))) for size in _ROUND_STEPS)
    step = next(size for size in sizes if size >= least)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return Axis([number * step * unit for number in range(first, max(last, first + 1) + 1)])


def logarithmic_axis(low: float, high: float) -> Axis:
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    step = math.ceil((last - first) / _MAX_POWERS)
    return Axis([10.0**power for power in range(first, last + step, step)], logarithmic=True)


def time_unit(longest_ms: float) -> float:
    """The milliseconds in the unit that times up to this one are written in, for ticks that read round."""
    return 3_600_000 if longest_ms >= 4 * 3_600_000 else 60_000 if longest_ms >= 240_000 else 1
