"""The few expressions that the engines spell differently."""

from collections.abc import Mapping
from dataclasses import dataclass

Parameters = Mapping[str, str | int | float]


@dataclass(frozen=True)
class Dialect:
    """One engine's spelling of each expression, as a format string."""

    has: str
    """List `{0}` holds `{1}`."""
    mentions: str
    """Text `{0}` holds text `{1}`, in any case."""
    spans_with_text: str
    """A query for `trace_id` and `span_id` where people read `$needle`, which is `searchable`."""
    map_keys: str
    quotient: str
    """Whole number `{0}` divided by `{1}`, without the remainder."""
    concat: str
    """The lists `{0}`, separated by commas, as one."""
    unnest: str
    """One row for each item of list `{0}`."""
    quantiles: str
    """The exact, interpolated median, 95th and 99th percentile of `{0}`, as a list."""
    earliest: str
    """`{0}` in the row where `{1}` is least."""
    collect: str
    """The values of `{0}` in a group, as a list."""
    among: str
    """`{0}` is one of the words of text `{1}`."""
    max_ids: int
    """How many ids such a text may hold."""
