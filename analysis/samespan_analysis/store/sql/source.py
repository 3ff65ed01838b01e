"""`Source`, written once in the SQL that DuckDB and ClickHouse share.

No result column is named like a column of the tables, because ClickHouse would read the name as the result.
"""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

from samespan_analysis.base.errors import TraceNotFoundError
from samespan_analysis.ingest.conventions.content import add_content
from samespan_analysis.ingest.conventions.readable import is_content
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.ingest.prices.rates import PriceKey
from samespan_analysis.model.runs import Run
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.source import (
    DAY,
    EVERYTHING,
    Figures,
    Filter,
    Group,
    Grouping,
    Matchable,
    Order,
    RunPage,
    Sample,
    ScoreFigures,
    Source,
    sorted_groups,
)
from samespan_analysis.model.spans import MODEL_KINDS
from samespan_analysis.model.traces import Trace, split_into_runs
from samespan_analysis.store.sql.attributes import attribute_names_query
from samespan_analysis.store.sql.dialect import Dialect, Parameters
from samespan_analysis.store.sql.expressions import kind_in
from samespan_analysis.store.sql.figures import FiguresQuery, as_figures, with_estimates
from samespan_analysis.store.sql.filters import condition, of_chosen_runs
from samespan_analysis.store.sql.labels import (
    Labels,
    as_values,
    group_labels,
    local_day,
    period_labels,
    utc_day,
)
from samespan_analysis.store.sql.matchable import matchable_runs
from samespan_analysis.store.sql.run_list import SCORED_RUN_COLUMNS, as_run, order_by
from samespan_analysis.store.sql.samples import SamplesQuery, as_sample
from samespan_analysis.store.sql.scores import as_score_figures, score_figures_query, scored_runs
from samespan_analysis.store.sql.stored_runs import StoredRun, stored_runs
from samespan_analysis.store.sql.suggestions import names_query, values_query
from samespan_analysis.store.sql.tables import SCORE_FIELDS

_SPANS_STORED_AT_ONCE = 100_000
_ID = re.compile("([0-9a-f]{1,32})(?:-([0-9a-f]{16}))?")


class RunKey(NamedTuple):
    """A run to read. If `run_id` is the trace's id, it is the whole trace."""

    trace_id: str
    run_id: str
    spans: int


class SqlSource(Source):
    """The questions of a `Source` as SQL. A subclass gives the tables, and runs the queries."""

    _dialect: Dialect
    _prices: Prices
    _few_run_rows: str | None = None
    """Where it saves time, a WITH clause that narrows `run_rows` to the parameter `run_ids`."""

    @abstractmethod
    def _query(self, sql: str, parameters: Parameters, where: Filter) -> Sequence[Sequence[Any]]:
        """Run `sql`, in which `$name` is a bound parameter. The tables hold at least what `where` chooses.

        They are `run_rows`, `span_rows`, `score_rows`, `EXTRAS` and the `MATCHED` of `where`, and two that
        spare the work of pricing: `unpriced_runs`, and `split_spans` with those of traces of several runs.
        """

    @abstractmethod
    def _stream(self, sql: str, parameters: Parameters, where: Filter) -> Iterator[Sequence[Any]]:
        """The same for more rows than should be in memory. Reading them holds up no other query."""

    @abstractmethod
    def _trace_ids(self, prefix: str) -> list[str]:
        """Up to two trace ids that start with `prefix`."""

    @abstractmethod
    def _read(self, runs: Sequence[RunKey], where: Filter) -> Iterator[Batch]:
        """One batch for each, in order: its spans, with attributes and cost, and its trace's scores.

        The batch is empty if the run has gone meanwhile.
        """

    def damaged(self) -> list[str]:
        return []

    def unused_prices(self, where: Filter = EVERYTHING) -> list[str]:
        def calls() -> Iterator[PriceKey]:
            sql = f"""SELECT DISTINCT {", ".join(PriceKey._fields[:-1])}, 0 FROM span_rows
                WHERE {kind_in(MODEL_KINDS)} OR counts_tokens"""
            yield from map(PriceKey._make, self._query(sql, {}, where))

        return self._prices.unused(calls())

    def find(self, wanted: str) -> list[Trace]:
        parts = _ID.fullmatch(wanted.strip().lower())
        prefix, span_id = parts.groups() if parts else ("", None)
        ids = set(self._trace_ids(prefix) if prefix else ())
        if not ids and 15 <= len(prefix) < 32:  # as Jaeger shows it, without leading zeros
            ids = set(self._trace_ids(prefix.zfill(32)))
        if len(ids) > 1:
            raise TraceNotFoundError(f"several traces start with {wanted!r}: give more of the id")
        for trace_id in ids:
            # A run among many is read alone.
            found = list(self.traces(Filter(run_id=f"{trace_id}-{span_id}"))) if span_id else []
            for batch in () if found else self._read([RunKey(trace_id, trace_id, 1)], EVERYTHING):
                found = [trace for trace in _runs_of(batch) if not span_id or trace.get(span_id)]
            if found:
                return found
        raise TraceNotFoundError(f"no run or trace has the id {wanted!r}")

    def traces(
        self, where: Filter = EVERYTHING, *, order: Order = "oldest", limit: int | None = None
    ) -> Iterator[Trace]:
        chosen, parameters = condition(where, self._dialect)
        sql = f"SELECT trace_id, run_id, spans FROM run_rows WHERE {chosen} {order_by(order)}"
        keys = list(map(RunKey._make, self._query(sql + _limit(limit), parameters, where)))
        stored = self._stored([key for key in keys if key.run_id != key.trace_id], where)
        for key, batch in zip(keys, self._read(keys, where), strict=True):
            if key.run_id == key.trace_id:
                yield from _runs_of(batch)[:1]
            elif trace := next(stored).restore(batch):
                yield trace

    def outside_runs(self) -> Iterator[Trace]:
        sql = """SELECT trace_id, trace_id, sum(spans) FROM run_rows GROUP BY trace_id
            HAVING count(CASE WHEN NOT is_run THEN 1 END) > 0 ORDER BY min(start_ns), trace_id"""
        for batch in self._read(list(map(RunKey._make, self._query(sql, {}, EVERYTHING))), EVERYTHING):
            yield from (trace for trace in _runs_of(batch) if not trace.run.is_run)

    def runs(
        self, where: Filter = EVERYTHING, *, order: Order = "newest", offset: int = 0, limit: int = 50
    ) -> RunPage:
        chosen, parameters = condition(where, self._dialect)
        page = f"{_limit(limit)} OFFSET {min(max(int(offset), 0), 2**60)}"
        by_ids = self._few_run_rows is not None and limit <= self._dialect.max_ids
        columns, table = (
            ("run_id", "unpriced_runs") if by_ids else (SCORED_RUN_COLUMNS, scored_runs(self._dialect))
        )
        sql = f"SELECT {columns}, count(*) OVER () FROM {table} WHERE {chosen} {order_by(order)}{page}"
        if limit > 0 and (rows := self._query(sql, parameters, where)):
            runs = self._runs_with([row[0] for row in rows]) if by_ids else [as_run(row[:-1]) for row in rows]
            return RunPage(runs, rows[0][-1])
        sql = f"SELECT count(*) FROM unpriced_runs WHERE {chosen}"
        return RunPage([], self._query(sql, parameters, where)[0][0])

    def all_runs(self, where: Filter = EVERYTHING, *, order: Order = "newest") -> Iterator[Run]:
        chosen, parameters = condition(where, self._dialect)
        sql = (
            f"SELECT {SCORED_RUN_COLUMNS} FROM {scored_runs(self._dialect)} WHERE {chosen} {order_by(order)}"
        )
        return map(as_run, self._stream(sql, parameters, where))

    def time_range(self, where: Filter = EVERYTHING) -> tuple[int, int] | None:
        chosen, parameters = condition(where, self._dialect)
        sql = f"SELECT min(start_ns), max(start_ns) FROM unpriced_runs WHERE {chosen} AND start_ns > 0"
        ((first, last),) = self._query(sql, parameters, where)
        return (first, last) if first else None

    def values(
        self, field: str, where: Filter = EVERYTHING, *, search: str = "", limit: int = 20
    ) -> list[str]:
        sql, parameters = values_query(field, where, search, self._dialect)
        return [row[0] for row in self._query(sql + _limit(limit), parameters, where)]

    def attribute_names(self, where: Filter = EVERYTHING) -> list[str]:
        chosen, parameters = condition(where, self._dialect)
        rows = self._query(attribute_names_query(chosen, self._dialect), parameters, where)
        return sorted(name for (name,) in rows if not is_content(name))

    def matchable(self, where: Filter, run_ids: Collection[str]) -> dict[str, Matchable]:
        trace_ids, wanted = dict.fromkeys(run_id.partition("-")[0] for run_id in run_ids), set(run_ids)
        batches = self._read([RunKey(trace_id, trace_id, 1) for trace_id in trace_ids], where)
        return dict(found for batch in batches for found in matchable_runs(batch.spans, wanted))

    def names(self, where: Filter = EVERYTHING, *, search: str = "") -> list[str]:
        return sorted(row[0] for row in self._query(*names_query(where, search, self._dialect), where))

    def totals(self, where: Filter = EVERYTHING) -> Figures:
        return self._figures(None, where).get(("all",)) or as_figures(None)

    def totals_by(
        self, by: Grouping, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> list[Figures]:
        return [replace(one, name=name) for (name,), one in self._figures(by, where, limit).items()]

    def groups(
        self, by: Sequence[str], where: Filter = EVERYTHING, *, zone: tzinfo | None = None
    ) -> list[Group]:
        if not by:
            return [Group((), self.totals(where))]
        chosen, parameters = condition(where, self._dialect)
        sql = f"SELECT DISTINCT {utc_day(self._dialect)} FROM unpriced_runs WHERE {chosen}"
        days = [row[0] for row in self._query(sql, parameters, where)] if DAY in by else []
        labels = group_labels(by, local_day(days, zone, self._dialect), self._dialect)
        return sorted_groups(Group(as_values(key), one) for key, one in self._figures(labels, where).items())

    def periods(self, where: Filter, start_ns: int, step_ns: int, count: int) -> list[Figures]:
        found = self._figures(period_labels(start_ns, step_ns, count, self._dialect), where)
        no_runs = as_figures(None)
        return [found.get((number,), no_runs) for number in range(count)]

    def score_totals(self, where: Filter = EVERYTHING) -> list[ScoreFigures]:
        chosen, parameters = condition(where, self._dialect)
        return as_score_figures(self._query(score_figures_query(chosen, self._dialect), parameters, where))

    def scores(self, where: Filter = EVERYTHING) -> Iterator[Score]:
        chosen, parameters = of_chosen_runs(where, self._dialect)
        sql = f"""SELECT {", ".join(SCORE_FIELDS)}, NULL, run_id FROM score_rows WHERE {chosen}
            ORDER BY time_ns, trace_id, span_id NULLS FIRST, name, value NULLS FIRST, label NULLS FIRST"""
        return starmap(Score, self._query(sql, parameters, where))

    def streams_without_usage(self, where: Filter = EVERYTHING) -> dict[str | None, int]:
        chosen, parameters = of_chosen_runs(where, self._dialect)
        sql = f"""
            SELECT framework, count(*) FROM span_rows WHERE usage_not_requested AND lacks_tokens AND {chosen}
            GROUP BY framework ORDER BY count(*) DESC, framework NULLS LAST"""
        return {row[0]: row[1] for row in self._query(sql, parameters, where)}

    def samples(self, by: str, where: Filter = EVERYTHING, *, pair_by: str | None = None) -> list[Sample]:
        query = SamplesQuery(by, pair_by, where, self._dialect)
        return list(map(as_sample, self._query(query.sql, query.parameters, where)))

    def _runs_with(self, ids: Sequence[str]) -> list[Run]:
        """In this order, but for any that has gone meanwhile."""
        sql = f"{self._few_run_rows} SELECT {SCORED_RUN_COLUMNS} FROM {scored_runs(self._dialect)}"
        found = {
            run.run_id: run for run in map(as_run, self._query(sql, {"run_ids": " ".join(ids)}, EVERYTHING))
        }
        return [found[run_id] for run_id in ids if run_id in found]

    def _stored(self, keys: Sequence[RunKey], where: Filter) -> Iterator[StoredRun]:
        """What only the whole trace tells about each of these runs, fetched for many at once."""
        query = partial(self._query, where=where)
        for chunk in chunks(keys, _SPANS_STORED_AT_ONCE, self._dialect.max_ids):
            yield from stored_runs([key.run_id for key in chunk], query, self._dialect)

    def _figures(
        self, by: Grouping | Labels | None, where: Filter, limit: int | None = None
    ) -> dict[tuple[Any, ...], Figures]:
        """By their labels, the largest first."""
        query = FiguresQuery(by, where, self._dialect)

        def by_labels(sql: str) -> dict[tuple[Any, ...], Sequence[Any]]:
            rows = self._query(sql, query.parameters, where)
            return {tuple(row[: query.width]): row[query.width :] for row in rows}

        found = {key: as_figures(row) for key, row in by_labels(query.totals() + _limit(limit)).items()}
        if any(figures.estimated for figures in found.values()):
            for key, row in by_labels(query.estimates()).items():
                if key in found and found[key].estimated:
                    found[key] = with_estimates(found[key], row)
        return found


def chunks(keys: Sequence[RunKey], max_spans: int, max_runs: int) -> Iterator[Sequence[RunKey]]:
    start = spans = 0
    for end, key in enumerate(keys, 1):
        spans += key.spans
        if spans >= max_spans or end - start == max_runs or end == len(keys):
            yield keys[start:end]
            start, spans = end, 0


def _runs_of(batch: Batch) -> list[Trace]:
    for span in batch.spans:
        add_content(span)
    return split_into_runs(*batch) if batch.spans else []


def _limit(limit: int | None) -> str:
    return "" if limit is None else f" LIMIT {min(max(int(limit), 0), 2**60)}"
