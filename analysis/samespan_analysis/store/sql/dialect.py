"""What the shared queries need of an engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from samespan_analysis.model.source import Filter, Rows
from samespan_analysis.model.spans import Span

Parameters = Mapping[str, str | int]


@dataclass(frozen=True)
class Dialect:
    """The few expressions that the engines spell differently, as format strings."""

    has: str
    """List `{0}` holds `{1}`."""
    mentions: str
    """Text `{0}` holds text `{1}`, in any case."""
    any_mentions: str
    """A text in list `{0}` does."""
    map_values: str
    quantiles: str
    """The exact, interpolated median, 95th and 99th percentile of `{0}`, as a list."""
    earliest: str
    """`{0}` in the row where `{1}` is least."""


class Engine(Protocol):
    dialect: Dialect

    def refresh(self) -> bool: ...

    def query(
        self, sql: str, parameters: Parameters, where: Filter, *, attributes: bool = False
    ) -> Sequence[Sequence[Any]]:
        """Run `sql`, in which `$name` is a bound parameter, over `run_rows` and `span_rows`.

        The tables hold at least the runs that `where` chooses. With `attributes`, the query may also read the
        maps `attributes` and `resource` in `span_attributes`, which has `trace_id`, `span_id` and `start_ns`.
        """

    def trace_ids(self, prefix: str) -> list[str]:
        """Up to two of those that start with `prefix`."""

    def spans(self, trace_ids: list[str], where: Filter) -> list[Span]:
        """All spans of these traces, with their attributes."""

    def sql(self, query: str, where: Filter) -> Rows:
        """A user's query."""

    def close(self) -> None: ...
