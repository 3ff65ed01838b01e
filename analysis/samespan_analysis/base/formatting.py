"""Numbers as people read them, the same in the terminal and in reports. `None` reads "unknown"."""

from datetime import UTC, datetime

UNKNOWN = "unknown"


def duration(ms: float | None) -> str:
    if ms is None:
        return UNKNOWN
    if ms < 999.5:
        return f"{_three_digits(ms)} ms"
    if ms < 120_000:
        return f"{_three_digits(ms / 1000)} s"
    return f"{_three_digits(ms / 60_000)} min" if ms < 7_200_000 else f"{_three_digits(ms / 3_600_000)} h"


def count(value: float | None, *, at_least: bool = False) -> str:
    if value is None:
        return UNKNOWN
    text = f"{value:,.0f}" if value == int(value) or value >= 100 else f"{value:.1f}"
    return f"≥{text}" if at_least else text


def dollars(value: float | None, *, at_least: bool = False) -> str:
    if value is None:
        return UNKNOWN
    # Small sums keep three significant digits, so that no real cost reads as zero.
    decimals = 2 if value >= 1 or value == 0 else 2 - int(f"{value:.2e}".partition("e")[2])
    return f"{'≥' if at_least else ''}${value:,.{decimals}f}"


def percent(rate: float | None) -> str:
    if rate is None:
        return UNKNOWN
    if 0 < rate < 0.001:
        return "<0.1%"
    if 0.999 < rate < 1:
        return ">99.9%"
    return f"{rate * 100:.1f}".removesuffix(".0") + "%"


def moment(time_ns: int) -> str:
    return datetime.fromtimestamp(time_ns // 10**9, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _three_digits(value: float) -> str:
    if value == 0:
        return "0"
    return f"{value:,.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"
