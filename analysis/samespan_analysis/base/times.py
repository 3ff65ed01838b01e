"""Times as people type them."""

import re
import time
from datetime import date, datetime, timedelta, timezone, tzinfo
from datetime import time as time_of_day
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from samespan_analysis.base.errors import UserError

LATEST_NS = 2**63 - 1

_LENGTH = re.compile(r"(\d{1,12}(?:\.\d+)?) ?(ms|s|m|min|h|d|w)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_OFFSET = r"[+-]\d\d?(?::?\d\d)?"
_MOMENT = re.compile(
    rf"""(?:(?P<day>today|yesterday|\d{{4}}-\d\d-\d\d)(?:T|,?\ (?:at\ )?|$))?
    (?P<clock>\d\d?(?::\d\d){{0,2}}\ ?[ap]m|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)?
    # An offset is exact, so a name after it only tells the reader.
    \ ?(?:(?P<offset>(?:utc|gmt)?{_OFFSET})(?:\ \S+)?|\(?(?P<zone>[a-z][\w/+-]*)\)?)?""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_DAY_LAST = re.compile(r"^(\d[\d:]*(?: ?[ap]m)?),? (today|yesterday)\b", re.IGNORECASE)
_DAY = timedelta(days=1)
_EXAMPLES = "write it like 2h, 7d, 3pm, 'yesterday 15:00' or 2026-05-01T09:00Z"


def parse_length(text: str) -> int:
    """Nanoseconds in a length of time such as `90s` or `7d`."""
    match = _LENGTH.fullmatch(text.strip())
    if match is None:
        raise UserError(f"{text!r} is not a length of time: write it like 500ms, 30s, 15m, 12h, 7d or 4w")
    return round(float(match[1]) * _SECONDS[match[2]] * 1e9)


def zone_named(name: str) -> tzinfo:
    """A zone by its name, such as `Asia/Shanghai` or `UTC`, or by its offset, such as `+08:00` or `GMT-5`."""
    try:
        if match := re.fullmatch(rf"(?:utc|gmt)?({_OFFSET})|utc|gmt|z", name, re.IGNORECASE):
            hours, _, minutes = re.sub(r"^(.\d\d)(\d\d)$", r"\1:\2", match[1] or "+0").partition(":")
            offset = timedelta(hours=abs(int(hours)), minutes=int(minutes or 0))
            return timezone(-offset if hours.startswith("-") else offset)
        return ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise UserError(f"{name!r:.80} is not a time zone: write it like Europe/Oslo or +08:00") from None


def parse_moment(text: str, zone: tzinfo | None = None) -> int:
    """A time as people type it or as we print it, or a length of time back from now.

    It is in `zone`, or else the local one, unless it names its own. `3pm` alone is the latest past 3pm.
    """
    if _LENGTH.fullmatch(text.strip()):
        return max(0, time.time_ns() - parse_length(text))
    typed = _Typed.read(text, zone)
    today = typed.on(typed.today)
    return typed.on(typed.today - _DAY) if typed.day is None and today > time.time_ns() else today


def parse_range(
    since: str | None, until: str | None, zone: tzinfo | None = None
) -> tuple[int | None, int | None]:
    """Both ends of a range. An end such as `3pm` follows a start with a time of day, and is else today's."""
    since_ns = None if since is None else parse_moment(since, zone)
    if until is None or _LENGTH.fullmatch(until.strip()):
        return since_ns, None if until is None else parse_moment(until)
    end = _Typed.read(until, zone)
    if since is None or since_ns is None or _LENGTH.fullmatch(since.strip()):
        return since_ns, end.on(end.today)
    if _Typed.read(since, zone).clock is None:
        return since_ns, end.on(end.today)
    day = datetime.fromtimestamp(since_ns // 10**9, end.zone).date()
    return since_ns, end.on(day) if end.on(day) > since_ns else end.on(day + _DAY)


class _Typed(NamedTuple):
    """A time of which the day or the time of day may have been left out."""

    day: date | None
    clock: time_of_day | None
    zone: tzinfo | None

    @classmethod
    def read(cls, text: str, zone: tzinfo | None) -> Self:
        words = _DAY_LAST.sub(r"\2 \1", " ".join(text.split()))
        try:
            if (match := _MOMENT.fullmatch(words)) is None or not (match["day"] or match["clock"]):
                whole = datetime.fromisoformat(words)
                return cls(whole.date(), whole.time(), whole.tzinfo or zone)
            if given := match["offset"] or match["zone"]:
                zone = zone_named(given)
            day = None if match["day"] is None else _day(match["day"].lower(), zone)
            return cls(day, None if match["clock"] is None else _clock(match["clock"].lower()), zone)
        except ValueError:
            raise UserError(f"{text!r:.80} is not a time: {_EXAMPLES}") from None

    @property
    def today(self) -> date:
        return _day("today", self.zone)

    def on(self, day: date) -> int:
        """Its nanoseconds since the epoch, on this day unless it names its own."""
        day = self.day or day
        # Beyond these years a platform's own calendar may end, and the nanoseconds do.
        if not 1970 <= day.year <= 2262:
            return 0 if day.year < 1970 else LATEST_NS
        seconds = datetime.combine(day, self.clock or time_of_day(), self.zone).timestamp()
        return min(max(0, round(seconds * 1e6) * 1000), LATEST_NS)


def _day(text: str, zone: tzinfo | None) -> date:
    if text not in ("today", "yesterday"):
        return date.fromisoformat(text)
    return datetime.fromtimestamp(time.time_ns() // 10**9, zone).date() - _DAY * (text == "yesterday")


def _clock(text: str) -> time_of_day:
    half = text[-2:] if text.endswith("m") else ""
    hour, _, rest = text.rstrip(" apm").partition(":")
    if half and not 1 <= int(hour) <= 12:
        raise ValueError(text)
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return time_of_day.fromisoformat(f"{hours:02}:{rest or '00'}")
