"""What the readers share: times, kinds and attributes in their many spellings."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from samespan_analysis.base.limits import too_deep
from samespan_analysis.base.times import LATEST_NS
from samespan_analysis.ingest.formats.errors import FormatError, TooDeepError
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.spans import Span

Time = str | int | float | tuple[int, int] | None
"""ISO 8601 (UTC, unless it names a zone), a count since 1970, or JavaScript's seconds and nanoseconds."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def nanoseconds(time: Time) -> int:
    """0 if it is unset. A count's unit is the one that puts it between 1973 and 2262."""
    if not time:
        return 0
    if isinstance(time, tuple):
        count = time[0] * 10**9 + time[1]
    else:
        count = _parse(time) if isinstance(time, str) else _scaled(time)
    if not 0 <= count <= LATEST_NS:
        raise FormatError("not valid trace data: a time is out of range")
    return count


def is_request(kind: object) -> bool:
    """Whether this is a name of the kind SERVER or CONSUMER, such as `SpanKind.SERVER`."""
    return isinstance(kind, str) and kind.upper().endswith(("SERVER", "CONSUMER"))


def unfinished(span: Span) -> Span:
    """Mark a span that a store exported while it was open, unless it says how it ended."""
    if span.status == "ok":
        span.outcome = "incomplete"
    return span


def checked(attributes: dict[str, Any] | None) -> dict[str, Any]:
    """The attributes that have a value. Raises `TooDeepError`."""
    values = {key: value for key, value in (attributes or {}).items() if value is not None}
    if any(isinstance(value, list | dict) and too_deep(value) for value in values.values()):
        raise TooDeepError
    return values


def as_object(value: object) -> dict[str, Any]:
    """An object, also if it was saved as JSON text. Anything else is an empty one."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = msgspec.json.decode(value)
        except msgspec.DecodeError:
            return {}
    return value if isinstance(value, dict) else {}


def joined(batches: Iterable[Batch]) -> Batch:
    spans: list[Span] = []
    scores: list[Score] = []
    for batch in batches:
        spans += batch.spans
        scores += batch.scores
    return Batch(spans, scores)


def _parse(text: str) -> int:
    try:
        if text.replace(".", "", 1).isdecimal():
            return _scaled(float(text) if "." in text else int(text))
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise FormatError("not valid trace data: a time is neither ISO 8601 nor a number") from None
    # Go's unset time is in the year 1.
    return max(0, (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000)


def _scaled(count: float) -> int:
    count = max(-1, min(count, LATEST_NS + 1))
    unit = next((unit for unit in (10**9, 10**6, 10**3) if count * unit < 10**20), 1)
    return round(count * unit)
