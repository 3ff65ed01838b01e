"""`Source`, written once in the SQL that DuckDB and ClickHouse share.

No result column is named like a column of the tables, because ClickHouse would read the name as the result.
"""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, starmap
from typing import Any, NamedTuple

from samespan_analysis.base.errors import TraceNotFoundError
from samespan_analysis.ingest.conventions.content import add_content
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.ingest.prices.rates import PriceKey
from samespan_analysis.model.scores import Batch, Score
from samespan_analysis.model.source import (
    EVERYTHING,
    RUN_FIELDS,
    Figures,
    Filter,
    Grouping,
    Order,
    RunPage,
    Sample,
    ScoreFigures,
    Source,
)
from samespan_analysis.model.spans import MODEL_KINDS
from samespan_analysis.model.traces import Trace, split_into_runs
from samespan_analysis.store.sql.dialect import Dialect, Parameters
from samespan_analysis.store.sql.expressions import kind_in
from samespan_analysis.store.sql.figures import FiguresQuery, as_figures, with_estimates
from samespan_analysis.store.sql.filters import FAILED, condition, of_chosen_runs
from samespan_analysis.store.sql.stored_runs import TREE_FIELDS, StoredRun
from samespan_analysis.store.sql.tables import RUN_COLUMNS, RUN_LISTS, SCORE_FIELDS, run_from_row

_SPANS_STORED_AT_ONCE = 100_000
_SINGLE_NAMES = ("name", "coalesce(error_type, '')", "coalesce(session, '')")
_ORDERS = {
    "newest": "start_ns DESC",
    "oldest": "start_ns",
    "slowest": "duration_ms DESC NULLS LAST",
    "failures": f"{FAILED} DESC, duration_ms DESC NULLS LAST",
    "session": "max(start_ns) OVER (PARTITION BY coalesce(session, trace_id)) DESC,"
    " coalesce(session, trace_id), start_ns",
}
_ID = re.compile("([0-9a-f]{1,32})(?:-([0-9a-f]{16}))?")
_ATTRIBUTES_BY_RUN = """(
    SELECT coalesce(span_run, trace_id) AS its_run, trace_id, span_id, start_ns, attributes, resource
    FROM span_attributes LEFT JOIN (
        SELECT trace_id AS span_trace, span_id AS span_key, run_id AS span_run FROM span_rows
        WHERE run_id != trace_id
    ) AS split ON span_trace = trace_id AND span_key = span_id) AS by_run"""
_RUN_SCORES = """(
    SELECT run_id AS scored_run, name AS score_name, avg(value) AS score_value FROM score_rows
    WHERE is_latest AND value IS NOT NULL GROUP BY run_id, name) AS run_scores"""


class RunKey(NamedTuple):
    """A run to read. If `run_id` is the trace's id, it is the whole trace."""

    trace_id: str
    run_id: str
    spans: int


class SqlSource(Source):
    """The questions of a `Source` as SQL. A subclass gives the tables, and runs the queries."""

    _dialect: Dialect
    _prices: Prices

    @abstractmethod
    def _query(
        self, sql: str, parameters: Parameters, where: Filter, *, attributes: bool = False
    ) -> Sequence[Sequence[Any]]:
        """Run `sql`, in which `$name` is a bound parameter, over `run_rows` and `span_rows`.

        The tables hold at least the runs that `where` chooses. With `attributes`, the query may also read the
        maps `attributes` and `resource` in `span_attributes`, which has `trace_id`, `span_id` and `start_ns`.
        """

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
        sql = f"SELECT trace_id, run_id, spans FROM run_rows WHERE {chosen} ORDER BY {_ORDERS[order]}, run_id"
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
        self,
        where: Filter = EVERYTHING,
        *,
        order: Order = "newest",
        search: str = "",
        search_content: bool = False,
        offset: int = 0,
        limit: int = 50,
    ) -> RunPage:
        chosen, parameters = condition(where, self._dialect)
        if search := search.strip():
            chosen += f" AND ({self._search(search_content)})"
            parameters["search"] = search
        attributes = bool(search) and search_content
        columns, ranking = ", ".join(RUN_COLUMNS), f"ORDER BY {_ORDERS[order]}, run_id"
        page = f"{_limit(limit)} OFFSET {min(max(int(offset), 0), 2**60)}"
        sql = f"""SELECT {columns}, score_names, score_values, count(*) OVER ()
            FROM {self._scored_runs} WHERE {chosen} {ranking}{page}"""
        if rows := self._query(sql, parameters, where, attributes=attributes):
            return RunPage([run_from_row(row[:-3], _scores(*row[-3:-1])) for row in rows], rows[0][-1])
        sql = f"SELECT count(*) FROM run_rows WHERE {chosen}"
        return RunPage([], self._query(sql, parameters, where, attributes=attributes)[0][0])

    def names(self, where: Filter = EVERYTHING, *, search: str = "") -> list[str]:
        chosen, parameters = condition(where, self._dialect)
        singles = f"[{', '.join(_SINGLE_NAMES)}]"
        each = self._dialect.unnest.format(self._dialect.concat.format(", ".join([singles, *RUN_LISTS])))
        sql = f"""
            SELECT DISTINCT one_name FROM (SELECT {each} AS one_name FROM run_rows WHERE {chosen}) AS names
            WHERE one_name != '' AND {self._dialect.mentions.format("one_name", "$search")}"""
        return sorted(row[0] for row in self._query(sql, parameters | {"search": search.strip()}, where))

    def totals(self, where: Filter = EVERYTHING) -> Figures:
        found = self._figures(None, where, 1)
        return replace(found[0], name=None) if found else as_figures(None)

    def totals_by(
        self, by: Grouping, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> list[Figures]:
        return self._figures(by, where, limit)

    def score_totals(self, where: Filter = EVERYTHING) -> list[ScoreFigures]:
        chosen, parameters = condition(where, self._dialect)
        sql = f"""
            SELECT score_name, score_label, count(*), sum(weight * score_value),
                sum(CASE WHEN score_value IS NOT NULL THEN weight END), sum(weight)
            FROM (
                SELECT run_id AS scored_run, name AS score_name, avg(value) AS score_value,
                    {self._dialect.earliest.format("label", "(-time_ns, label)")} AS score_label
                FROM score_rows WHERE is_latest GROUP BY run_id, name
            ) AS run_scores INNER JOIN run_rows ON scored_run = run_id
            WHERE {chosen} GROUP BY score_name, score_label"""
        rows = sorted(self._query(sql, parameters, where), key=lambda row: (row[0], row[1] or ""))
        found = []
        for name, group in groupby(rows, key=lambda row: row[0]):
            _, labels, runs, sums, valued, weights = zip(*group, strict=True)
            weight = sum(filter(None, valued))
            counts = Counter({label: round(n) for label, n in zip(labels, weights, strict=True) if label})
            mean = sum(filter(None, sums)) / weight if weight else None
            found.append(ScoreFigures(name, sum(runs), mean, dict(counts.most_common())))
        return found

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
        chosen, parameters = condition(where, self._dialect)
        labels, joins = [], ""
        for role, name in (("grouped", by), ("paired", pair_by)):
            if name is None or name in RUN_FIELDS:
                labels.append(f"{name or 'NULL'} AS {role}_label")
            else:
                parameters[role] = name
                labels.append(f"coalesce({role}_value, {role}_shared_value)")
                joins += self._join_attribute(role)
        sql = f"""
            SELECT {", ".join(labels)}, model, status, duration_ms, model_ms, tool_ms, own_ms,
                model_calls, tool_calls,
                CASE WHEN calls_without_tokens = 0 THEN input_tokens END,
                CASE WHEN calls_without_tokens = 0 THEN output_tokens END,
                CASE WHEN calls_without_cost = 0 THEN cost END,
                run_id, session, start_ns, weight, failed_tool_calls, first_token_ms,
                score_names, score_values
            FROM {self._scored_runs} {joins} WHERE {chosen} ORDER BY start_ns, run_id"""
        rows = self._query(sql, parameters, where, attributes=bool(joins))
        return list(starmap(Sample, ((*row[:-2], _scores(*row[-2:])) for row in rows)))

    @property
    def _scored_runs(self) -> str:
        names, values = map(self._dialect.collect.format, ("score_name", "score_value"))
        return f"""run_rows LEFT JOIN (
            SELECT scored_run, {names} AS score_names, {values} AS score_values
            FROM {_RUN_SCORES} GROUP BY scored_run) AS scored ON scored_run = run_id"""

    def _join_attribute(self, role: str) -> str:
        """The value on the run's first span that has one, and that on the nearest span that it shares."""
        value = f"coalesce(nullif(attributes[${role}], ''), nullif(resource[${role}], ''))"
        first, nearest = (
            self._dialect.earliest.format(value, order)
            for order in ("(start_ns, span_id)", "(-start_ns, span_id)")
        )
        return f"""
            LEFT JOIN (
                SELECT its_run AS {role}_run, {first} AS {role}_value
                FROM {_ATTRIBUTES_BY_RUN} WHERE {value} IS NOT NULL GROUP BY its_run
            ) AS {role} ON {role}_run = run_id
            LEFT JOIN (
                SELECT sharing_run AS {role}_shared_run, {nearest} AS {role}_shared_value
                FROM span_attributes INNER JOIN (
                    SELECT run_id AS sharing_run, trace_id AS shared_trace,
                        {self._dialect.unnest.format("shared_span_ids")} AS shared_span
                    FROM run_rows WHERE run_id != trace_id
                ) AS sharing ON shared_trace = trace_id AND shared_span = span_id
                WHERE {value} IS NOT NULL GROUP BY sharing_run
            ) AS {role}_shared ON {role}_shared_run = run_id"""

    def _stored(self, keys: Sequence[RunKey], where: Filter) -> Iterator[StoredRun]:
        """What only the whole trace tells about each of these runs, fetched for many at once."""
        among = self._dialect.among.format("run_id", "$run_ids")
        for chunk in chunks(keys, _SPANS_STORED_AT_ONCE, self._dialect.max_ids):
            ids = {"run_ids": " ".join(key.run_id for key in chunk)}
            found = {key.run_id: StoredRun() for key in chunk}
            sql = f"SELECT {', '.join(RUN_COLUMNS)}, score_names, score_values FROM {self._scored_runs}"
            for row in self._query(f"{sql} WHERE {among}", ids, where):
                run = run_from_row(row[:-2], _scores(*row[-2:]))
                found[run.run_id].run = run
            sql = f"SELECT run_id, span_id, {', '.join(TREE_FIELDS)} FROM span_rows WHERE {among}"
            for run_id, span_id, *values in self._query(sql, ids, where):
                found[run_id].spans[span_id] = values
            sql = f"SELECT run_id, span_id, name, time_ns FROM score_rows WHERE {among}"
            for run_id, *score in self._query(sql, ids, where):
                found[run_id].scores.add(tuple(score))
            yield from found.values()

    def _search(self, content: bool) -> str:
        dialect = self._dialect
        tests = [dialect.mentions.format(text, "$search") for text in ("run_id", "status", *_SINGLE_NAMES)]
        tests += [dialect.any_mentions.format(column, "$search") for column in RUN_LISTS]
        if content:
            found = dialect.any_mentions.format(dialect.map_values.format("attributes"), "$search")
            tests.append(f"run_id IN (SELECT its_run FROM {_ATTRIBUTES_BY_RUN} WHERE {found})")
        return " OR ".join(tests)

    def _figures(self, by: Grouping | None, where: Filter, limit: int | None) -> list[Figures]:
        query = FiguresQuery(by, where, self._dialect)
        found = list(map(as_figures, self._query(query.totals() + _limit(limit), query.parameters, where)))
        if any(figures.estimated for figures in found):
            rows = {row[0]: row for row in self._query(query.estimates(), query.parameters, where)}
            return [with_estimates(one, rows[one.name]) if one.estimated else one for one in found]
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


def _scores(names: Sequence[str] | None, values: Sequence[float] | None) -> dict[str, float]:
    return dict(sorted(zip(names, values, strict=True))) if names and values else {}


def _limit(limit: int | None) -> str:
    return "" if limit is None else f" LIMIT {min(max(int(limit), 0), 2**60)}"
