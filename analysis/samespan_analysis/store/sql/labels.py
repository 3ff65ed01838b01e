"""What runs are grouped by, as SQL over `run_rows`: their fields, attributes, days and periods."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo

from samespan_analysis.model.source import DAY, RUN_FIELDS, USER
from samespan_analysis.store.sql.attributes import Attribute
from samespan_analysis.store.sql.dialect import Dialect

_DAY_SECONDS = 86_400
_EPOCH = date(1970, 1, 1)


@dataclass
class Labels:
    columns: list[str]
    joins: str = ""
    test: str = "true"
    """What a run must meet to be in any group."""
    parameters: dict[str, str] = field(default_factory=dict)


def group_labels(by: Sequence[str], day: str, dialect: Dialect) -> Labels:
    """`day` comes from `local_day`."""
    labels = Labels([])
    for number, name in enumerate(by):
        if name == DAY:
            labels.columns.append(day)
        elif name in (*RUN_FIELDS, USER):
            labels.columns.append(name)
        else:
            role = f"grouped_{number}"
            value, join = Attribute(role, name, dialect).join()
            labels.columns.append(value)
            labels.joins += join
            labels.parameters[role] = name
    return labels


def period_labels(start_ns: int, step_ns: int, count: int, dialect: Dialect) -> Labels:
    """The number of a run's period."""
    number = dialect.quotient.format(f"(start_ns - ({start_ns:d}))", f"{step_ns:d}")
    return Labels([number], test=f"start_ns > 0 AND start_ns >= {start_ns:d} AND {number} < {count:d}")


def utc_day(dialect: Dialect) -> str:
    """The days from 1970 to a run's start."""
    return dialect.quotient.format("start_ns", _DAY_SECONDS * 10**9)


def local_day(utc_days: Iterable[int], zone: tzinfo | None, dialect: Dialect) -> str:
    """The same in `zone`, for runs that started on these days. Null if the start is unknown.

    The zone's offsets are spelled out, as neither engine need know the zone, and the local one has no name.
    """

    def offset(second: int) -> int:
        ahead = datetime.fromtimestamp(second, UTC).astimezone(zone).utcoffset()
        return int(ahead.total_seconds()) if ahead else 0

    changes = [(0, 0)]
    for day in sorted(utc_days):
        seconds = range(day * _DAY_SECONDS, (day + 1) * _DAY_SECONDS)
        first, last = offset(seconds[0]), offset(seconds[-1])
        if first != changes[-1][1]:
            changes.append((seconds[0], first))
        if last != first:
            changes.append((seconds[bisect_left(seconds, True, key=lambda at: offset(at) == last)], last))
    second = dialect.quotient.format("start_ns", 10**9)
    cases = " ".join(f"WHEN {second} >= {since} THEN {ahead}" for since, ahead in reversed(changes))
    local = dialect.quotient.format(f"({second} + CASE {cases} END)", _DAY_SECONDS)
    return f"CASE WHEN start_ns > 0 THEN {local} END"


def as_values(labels: Sequence[str | int | None]) -> tuple[str | None, ...]:
    """A group's labels, with each day as a date."""
    return tuple(str(_EPOCH + timedelta(label)) if isinstance(label, int) else label for label in labels)
