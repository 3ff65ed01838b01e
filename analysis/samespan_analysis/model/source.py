"""Where spans come from: files or ClickHouse, behind one interface."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

from samespan_analysis.model.runs import Run, Totals
from samespan_analysis.model.traces import Trace

Order = Literal["newest", "oldest", "slowest", "failures", "session"]
"""`failures`: failed runs first, then the slowest. `session`: session by session, the newest first."""

Grouping = Literal["agent", "model", "session", "tool"]

RUN_FIELDS = ("framework", "model", "service", "session", "agent", "status", "name", "error_type")
"""To `Source.samples` these always mean the run's own field. Any other name is an attribute."""

Warn = Callable[[str], None]
Progress = Callable[[int, int], None]
"""Told the bytes read so far and the bytes to read."""


@dataclass(frozen=True)
class Filter:
    """Chooses whole runs. A run must meet every field that is set."""

    since_ns: int | None = None
    """The run started at or after this."""
    until_ns: int | None = None
    """The run started before this."""
    service: str | None = None
    """Any of its spans came from this service; likewise `agent` and `framework`."""
    session: str | None = None
    agent: str | None = None
    framework: str | None = None
    status: str | None = None
    """One of `model.STATUSES`, or `failed` for `error` and `limit`."""


NAME_FILTERS = ("service", "session", "agent", "framework")
"""The fields of `Filter` that hold a name from a trace."""

EVERYTHING = Filter()


@dataclass(frozen=True)
class RunPage:
    runs: list[Run]
    total: int
    """Of all pages."""


@dataclass(frozen=True)
class Latency:
    mean_ms: float
    p50_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float
    total_ms: float


@dataclass(frozen=True)
class Figures:
    """Totals of a set of runs, or of one agent's turns, or of one model's or tool's calls."""

    name: str | None
    runs: int
    spans: int
    count: int
    """What the rates and the latency are about: runs, turns or calls."""
    succeeded: int
    failed: int
    success_rate: float | None
    """Of those that succeeded or failed: cancelled, paused and denied ones are left out."""
    latency: Latency | None
    totals: Totals

    @property
    def failure_rate(self) -> float | None:
        return None if self.success_rate is None else self.failed / (self.failed + self.succeeded)


@dataclass(frozen=True, slots=True)
class Sample:
    """What a comparison needs of one run. Tokens and cost are `None` unless they are known in full."""

    group: str | None
    pair: str | None
    models: str | None
    status: str
    duration_ms: float
    model_ms: float
    tool_ms: float
    own_ms: float
    model_calls: int
    tool_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: Iterator[tuple[object, ...]]
    """Fetched as they are read."""
    notes: list[str]
    """What a total of these rows would leave out: unknown tokens or prices, and runs that sampling dropped."""


class Source(Protocol):
    """Safe to share between threads. It holds no lock between calls, so other commands can run meanwhile.

    Every method raises `UserError` for what a user can put right.
    """

    def refresh(self) -> bool:
        """Take in what was written since the last time, and say if there was any. Cheap if there was not."""

    def trace(self, trace_id: str) -> Trace:
        """The trace with this id or unique id prefix, with content. Raises `TraceNotFoundError`."""

    def traces(
        self, where: Filter = EVERYTHING, *, order: Order = "oldest", limit: int | None = None
    ) -> Iterator[Trace]:
        """Whole traces with content, fetched a few at a time."""

    def runs(
        self,
        where: Filter = EVERYTHING,
        *,
        order: Order = "newest",
        search: str = "",
        search_content: bool = False,
        offset: int = 0,
        limit: int = 50,
    ) -> RunPage:
        """One page of the run list.

        `search` is plain text, in any case. It looks at the id, the status and `Run.names` alone, unless
        `search_content` lets it look at the values of all span attributes too.
        """

    def names(self, where: Filter = EVERYTHING, *, search: str = "") -> list[str]:
        """The distinct `Run.names` that contain `search`, in any case, sorted."""

    def totals(self, where: Filter = EVERYTHING) -> Figures:
        """Over all chosen runs."""

    def totals_by(
        self, by: Grouping, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> list[Figures]:
        """One entry for each name, those with most tokens (for tools, most time) first."""

    def streams_without_usage(self, where: Filter = EVERYTHING) -> dict[str | None, int]:
        """By framework, the calls that lack tokens because their client did not ask for them."""

    def samples(self, by: str, where: Filter = EVERYTHING, *, pair_by: str | None = None) -> list[Sample]:
        """One entry for each run, oldest first. `by` and `pair_by` name a field of runs or any attribute."""

    def sql(
        self, query: str, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> AbstractContextManager[Rows]:
        """One read-only query over the tables `spans`, `runs` and `scores`. Read its rows inside the block."""

    def close(self) -> None:
        """Release connections and remove temporary files."""
