"""Numbers as people read them, the same in the terminal and in reports.

`None` reads "unknown". A lower bound starts with ≥, and an estimate from sampled runs with ≈.
"""

from datetime import UTC, datetime, tzinfo

UNKNOWN = "unknown"


def duration(ms: float | None, *, at_least: bool = False, estimate: bool = False) -> str:
    if ms is None:
        return UNKNOWN
    if ms < 0:
        return f"-{duration(-ms)}"
    if ms < 120_000:
        size, unit = (1, "ms") if ms < 999.5 else (1000, "s")
    else:
        size, unit = (60_000, "min") if ms < 7_200_000 else (3_600_000, "h")
    return f"{_marks(at_least, estimate)}{_three_digits(ms / size)} {unit}"


def count(value: float | None, *, at_least: bool = False, estimate: bool = False) -> str:
    if value is None:
        return UNKNOWN
    text = f"{value:,.0f}" if value == int(value) or value >= 100 else f"{value:.1f}"
    return _marks(at_least, estimate) + text


def dollars(value: float | None, *, at_least: bool = False, estimate: bool = False) -> str:
    if value is None:
        return UNKNOWN
    # Small sums keep three significant digits, so that no real cost reads as zero.
    decimals = 2 if value >= 1 or value == 0 else 2 - int(f"{value:.2e}".partition("e")[2])
    return f"{_marks(at_least, estimate)}${value:,.{decimals}f}"


def percent(rate: float | None, *, estimate: bool = False) -> str:
    if rate is None:
        return UNKNOWN
    if 0 < rate < 0.001:
        text = "<0.1%"
    elif 0.999 < rate < 1:
        text = ">99.9%"
    else:
        text = f"{rate * 100:.1f}".removesuffix(".0") + "%"
    return _marks(False, estimate) + text


def score(value: float | None, *, estimate: bool = False) -> str:
    """About three significant digits. A score just short of 1 never reads as perfect."""
    if value is None:
        return UNKNOWN
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
    return _marks(False, estimate) + (">0.999" if text == "1" and value < 1 else text)


def local_time(time_ns: int, zone: tzinfo | None = None) -> datetime | None:
    """A time to the second, in `zone` or else the local one. 0 is unset, and gives None."""
    return datetime.fromtimestamp(time_ns // 10**9, UTC).astimezone(zone) if time_ns else None


def moment(time_ns: int, zone: tzinfo | None = None) -> str:
    """A time in `zone`, or else the local one, which it names."""
    local = local_time(time_ns, zone)
    return UNKNOWN if local is None else f"{local:%Y-%m-%d %H:%M:%S} {_zone_of(local)}"


def local_zone() -> str:
    return _zone_of(datetime.now().astimezone())


def plural(number: int, noun: str, *, estimate: bool = False) -> str:
    return f"{_marks(False, estimate)}{number:,} {noun}{'' if number == 1 else 's'}"


def _marks(at_least: bool, estimate: bool) -> str:
    return "≥" * at_least + "≈" * estimate


def _three_digits(value: float) -> str:
    if value == 0:
        return "0"
    return f"{value:,.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def _zone_of(local: datetime) -> str:
    """With the offset, since a name such as CST is ambiguous."""
    name = local.tzname() or ""
    if name == "UTC" and not local.utcoffset():
        return name
    return f"{local.isoformat(timespec='seconds')[19:]} {name if name.isalpha() else ''}".rstrip()
