"""Where spans come from: files or ClickHouse, behind one interface."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal, NamedTuple, Protocol

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.runs import Run, Totals
from samespan_analysis.model.scores import Score
from samespan_analysis.model.traces import Trace

Order = Literal["newest", "oldest", "slowest", "failures", "session"]
"""`failures`: failed runs first, then the slowest. `session`: session by session, the newest first."""

Grouping = Literal["agent", "model", "session", "tool"]

RUN_FIELDS = ("framework", "model", "service", "session", "agent", "status", "name", "error_type")
"""To `Source.samples` these always mean the run's own field. Any other name is an attribute."""

USER, DAY = "user", "day"
"""To `Source.groups` these mean the run's user and the day on which it started."""

_IDS_LISTED = 10

Warn = Callable[[str], None]
Progress = Callable[[int, int], None]
"""Told the bytes read so far and the bytes to read."""


ScoreOperator = Literal["<", "<=", "=", "!=", ">=", ">"]


@dataclass(frozen=True)
class ScoreTest:
    """A run meets it only if it has a score of that name."""

    name: str
    operator: ScoreOperator
    value: float | str
    """A text is compared with the score's label."""


@dataclass(frozen=True)
class NameSearch:
    """For names that are shown otherwise than they are stored: those that a search must miss, or find."""

    missed: tuple[str, ...] = ()
    found: tuple[str, ...] = ()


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
    scores: tuple[ScoreTest, ...] = ()
    run_id: str | None = None
    trace_prefix: str | None = None
    """The start of its trace's id."""
    user: str | None = None
    attributes: tuple[tuple[str, str], ...] = ()
    """Names and values. For each, one of its spans has it, or else the nearest shared one with that name."""
    text: str | None = None
    """Plain text, in any case: in its id, status, names or user, or in what people read of its spans."""
    names_only: NameSearch | None = None
    """Keeps `text` to the id, the status and `Run.names`."""
    fixed_text: str | None = None
    """The search of `samespan serve`, once a viewer's own is in `text`. `names_only` does not bind it."""


NAME_FILTERS = ("service", "session", "agent", "framework", "user")
"""The fields of `Filter` that hold a name from a trace."""

EVERYTHING = Filter()


class Matchable(NamedTuple):
    """What `Filter.text` and `Filter.attributes` look at in one run, beside its own fields."""

    texts: list[str]
    """Each is `searchable`."""
    attributes: list[tuple[str, str]]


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
    """Totals of a set of runs, or of one agent's turns, or of one model's or tool's calls.

    If `estimated`, all is weighted for sampling, but for the counts that say otherwise.
    """

    name: str | None
    runs: int
    recorded_runs: int
    """Not weighted; nor are `traces`, `traces_without_runs`, `spans` and `untimed`."""
    traces: int
    """Counted only for all runs together, like the next."""
    traces_without_runs: int
    """Those with no operation, such as health probes. They are among `traces` and `spans`."""
    spans: int
    count: int
    """What the rates and the latency are about: runs, turns or calls."""
    succeeded: int
    failed: int
    cancelled: int
    incomplete: int
    success_rate: float | None
    """Like the next three, of all but the paused and denied ones."""
    failure_rate: float | None
    cancelled_rate: float | None
    incomplete_rate: float | None
    latency: Latency | None
    untimed: int
    """How many `latency` leaves out, since their duration is unknown."""
    first_token: Latency | None
    """Of the runs or model calls that streamed."""
    totals: Totals
    estimated: bool
    biased: bool = False
    """Sampling kept runs for their errors, and none stands for those that it dropped. Only for all runs."""


@dataclass(frozen=True)
class Group:
    values: tuple[str | None, ...]
    """One for each name that the runs were grouped by. A day is written like 2026-05-01."""
    figures: Figures


def sorted_groups(groups: Iterable[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: [(value is None, value or "") for value in group.values])


@dataclass(frozen=True)
class ScoreFigures:
    """One score over a set of runs. Under sampling, `mean` and `labels` are weighted."""

    name: str
    runs: int
    """The recorded runs that have it."""
    mean: float | None
    labels: dict[str, int]
    """How many runs have each label, the most frequent first."""


@dataclass(slots=True)  # not frozen, which is ten times slower to make
class Sample:
    """What a comparison needs of one run. Tokens and cost are `None` unless they are known in full."""

    group: str | None
    pair: str | None
    models: str | None
    status: str
    duration_ms: float | None
    model_ms: float | None
    tool_ms: float | None
    own_ms: float | None
    model_calls: int
    tool_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    run_id: str
    session: str | None
    start_ns: int
    weight: float
    failed_tool_calls: int
    first_token_ms: float | None
    scores: Mapping[str, float]


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: Iterator[tuple[object, ...]]
    """Fetched as they are read."""
    notes: Mapping[str, str]
    """By name, what a total of these rows leaves out: unknown tokens or prices, and runs not sampled."""


class Source(Protocol):
    """Safe to share between threads. It holds no lock between calls, so other commands can run meanwhile.

    Every method raises `UserError` for what a user can put right.
    """

    def refresh(self) -> bool:
        """Take in what was written since the last time, and say if there was any. Cheap if there was not."""

    def damaged(self) -> list[str]:
        """One message for each line or file that could not be read."""

    def unused_prices(self, where: Filter = EVERYTHING) -> list[str]:
        """A message for each entry of the user's price file that fits no call.

        `where` only spares a large source from reading all: calls that it does not choose may count too.
        """

    def find(self, wanted: str) -> list[Trace]:
        """What a run id, a trace id or its unique prefix names, with content. Raises `TraceNotFoundError`.

        A trace gives its runs, and then the spans that belong to none.
        """

    def trace(self, wanted: str) -> Trace:
        """What `find` gives, if that is one run."""
        found = self.find(wanted)
        if len(found) > 1:
            ids = [trace.run.run_id for trace in found if trace.run.is_run]
            listed = ", ".join(ids[:_IDS_LISTED] + ["..."] * (len(ids) > _IDS_LISTED))
            raise UserError(f"trace {found[0].trace_id} holds {len(ids):,} runs, so name one: {listed}")
        return found[0]

    def traces(
        self, where: Filter = EVERYTHING, *, order: Order = "oldest", limit: int | None = None
    ) -> Iterator[Trace]:
        """Each run with its content, fetched a few at a time."""

    def outside_runs(self) -> Iterator[Trace]:
        """The spans that belong to no run, trace by trace, with content."""

    def runs(
        self, where: Filter = EVERYTHING, *, order: Order = "newest", offset: int = 0, limit: int = 50
    ) -> RunPage:
        """One page of the run list."""

    def all_runs(self, where: Filter = EVERYTHING, *, order: Order = "newest") -> Iterator[Run]:
        """The whole run list, as it is at the call. Few runs are in memory at a time."""

    def time_range(self, where: Filter = EVERYTHING) -> tuple[int, int] | None:
        """When the first and the last run started, or `None` if no run has a start."""

    def values(
        self, field: str, where: Filter = EVERYTHING, *, search: str = "", limit: int = 20
    ) -> list[str]:
        """The values of one of `NAME_FILTERS` or of any attribute, those of most runs first.

        Only those that contain `search`, in any case.
        """

    def attribute_names(self, where: Filter = EVERYTHING) -> list[str]:
        """Those of the runs' spans and resources, sorted, but for messages, arguments and results."""

    def matchable(self, where: Filter, run_ids: Collection[str]) -> dict[str, Matchable]:
        """By id, for these of the chosen runs. For a page that filters by itself."""

    def names(self, where: Filter = EVERYTHING, *, search: str = "") -> list[str]:
        """The distinct `Run.names` that contain `search`, in any case, sorted."""

    def totals(self, where: Filter = EVERYTHING) -> Figures:
        """Over all chosen runs."""

    def totals_by(
        self, by: Grouping, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> list[Figures]:
        """One entry for each name, those with most tokens (for tools, most time) first."""

    def groups(
        self, by: Sequence[str], where: Filter = EVERYTHING, *, zone: tzinfo | None = None
    ) -> list[Group]:
        """Whole runs by `RUN_FIELDS`, `USER`, `DAY` and attributes, sorted by their values, unknown last.

        Each run is in one group, by an attribute's first value. Days are those of `zone`, or else local.
        """

    def periods(self, where: Filter, start_ns: int, step_ns: int, count: int) -> list[Figures]:
        """For each of `count` periods in a row, the figures of the runs that started in it."""

    def score_totals(self, where: Filter = EVERYTHING) -> list[ScoreFigures]:
        """One entry for each name, sorted."""

    def scores(self, where: Filter = EVERYTHING) -> Iterator[Score]:
        """By time, without explanations. With no filter, also those whose run is not there."""

    def streams_without_usage(self, where: Filter = EVERYTHING) -> dict[str | None, int]:
        """By framework, the calls that lack tokens because their client did not ask for them."""

    def samples(self, by: str, where: Filter = EVERYTHING, *, pair_by: str | None = None) -> list[Sample]:
        """One entry for each run, oldest first. `by` and `pair_by` name a field of runs or any attribute."""

    def sql(
        self, query: str, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> AbstractContextManager[Rows]:
        """One read-only query over `spans`, `runs` and `scores`. Read its rows inside the block."""

    def close(self) -> None:
        """Release connections and remove temporary files."""
