"""`Source`, written once in the SQL that DuckDB and ClickHouse share.

No result column is named like a column of the tables, because ClickHouse would read the name as the result.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from samespan_analysis.base.errors import TraceNotFoundError
from samespan_analysis.ingest.conventions.content import add_content
from samespan_analysis.model.runs import Totals, known_part
from samespan_analysis.model.scores import Batch
from samespan_analysis.model.source import (
    EVERYTHING,
    RUN_FIELDS,
    Figures,
    Filter,
    Grouping,
    Latency,
    Order,
    RunPage,
    Sample,
    Source,
)
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS, Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.store.sql.dialect import Dialect, Parameters
from samespan_analysis.store.sql.expressions import SPAN_STATUS, SPAN_TOTALS, is_failure, kind_in
from samespan_analysis.store.sql.filters import FAILED, condition
from samespan_analysis.store.sql.tables import RUN_COLUMNS, RUN_LISTS, TOTALS, run_from_row

_SPANS_AT_ONCE = 10_000
_SINGLE_NAMES = ("name", "coalesce(error_type, '')", "coalesce(session, '')")
_ORDERS = {
    "newest": "start_ns DESC",
    "oldest": "start_ns",
    "slowest": "duration_ms DESC",
    "failures": f"{FAILED} DESC, duration_ms DESC",
    "session": "max(start_ns) OVER (PARTITION BY coalesce(session, trace_id)) DESC,"
    " coalesce(session, trace_id), start_ns",
}
# For each grouping of spans: the spans that belong to it, and those that are its turns or calls.
_GROUPINGS = {
    "agent": ("kind != 'other' AND agent IS NOT NULL", kind_in(AGENT_KINDS)),
    "model": (
        f"({kind_in(MODEL_KINDS)} AND counts_call) OR counts_tokens",
        f"{kind_in(MODEL_KINDS)} AND counts_call",
    ),
    "tool": ("kind = 'tool' AND counts_call", "true"),
}


class SqlSource(Source):
    """The questions of a `Source` as SQL. A subclass gives the tables, and runs the queries."""

    _dialect: Dialect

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
    def _read(self, traces: Sequence[tuple[str, int]], where: Filter) -> Iterator[Batch]:
        """One batch for each of these traces, in this order: its spans, with attributes and cost, and scores.

        Each trace is given as its id and its number of spans. One that has gone meanwhile may be left out.
        """

    def trace(self, trace_id: str) -> Trace:
        prefix = trace_id.strip().lower()
        found = self._trace_ids(prefix) if re.fullmatch("[0-9a-f]{1,32}", prefix) else []
        if not found and re.fullmatch("[0-9a-f]{15,31}", prefix):  # as Jaeger shows it, without leading zeros
            found = self._trace_ids(prefix.zfill(32))
        if len(found) > 1:
            raise TraceNotFoundError(f"several traces start with {trace_id!r}: give more of the id")
        for trace in self._fetch([(one, 1) for one in found], EVERYTHING):
            return trace
        raise TraceNotFoundError(f"no trace has the id {trace_id!r}")

    def traces(
        self, where: Filter = EVERYTHING, *, order: Order = "oldest", limit: int | None = None
    ) -> Iterator[Trace]:
        chosen, parameters = condition(where, self._dialect)
        sql = f"SELECT trace_id, spans FROM run_rows WHERE {chosen} ORDER BY {_ORDERS[order]}, trace_id"
        return self._fetch(
            [(row[0], row[1]) for row in self._query(sql + _limit(limit), parameters, where)], where
        )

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
        columns, ranking = ", ".join(RUN_COLUMNS), f"ORDER BY {_ORDERS[order]}, trace_id"
        page = f"{_limit(limit)} OFFSET {min(max(int(offset), 0), 2**60)}"
        sql = f"SELECT {columns}, count(*) OVER () FROM run_rows WHERE {chosen} {ranking}{page}"
        if rows := self._query(sql, parameters, where, attributes=attributes):
            return RunPage([run_from_row(row[:-1]) for row in rows], rows[0][-1])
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
        found = self._figures("'all'", where, 1)
        return _as_figures((None, *found[0][1:]) if found else (None, *[0] * 9, *[None] * len(TOTALS)))

    def totals_by(
        self, by: Grouping, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> list[Figures]:
        return [_as_figures(row) for row in self._figures(by, where, limit)]

    def streams_without_usage(self, where: Filter = EVERYTHING) -> dict[str | None, int]:
        chosen, parameters = condition(where, self._dialect)
        in_runs = f"AND trace_id IN (SELECT trace_id FROM run_rows WHERE {chosen})" if parameters else ""
        sql = f"""
            SELECT framework, count(*) FROM span_rows WHERE usage_not_requested AND lacks_tokens {in_runs}
            GROUP BY framework ORDER BY count(*) DESC, framework NULLS LAST"""
        return {row[0]: row[1] for row in self._query(sql, parameters, where)}

    def samples(self, by: str, where: Filter = EVERYTHING, *, pair_by: str | None = None) -> list[Sample]:
        chosen, parameters = condition(where, self._dialect)
        labels, joins = [], ""
        for role, name in (("grouped", by), ("paired", pair_by)):
            if name is None or name in RUN_FIELDS:
                labels.append(f"{name or 'NULL'} AS {role}_label")
                continue
            parameters[role] = name
            value = f"coalesce(nullif(attributes[${role}], ''), nullif(resource[${role}], ''))"
            labels.append(f"{role}_value")
            joins += f"""
                LEFT JOIN (
                    SELECT trace_id AS {role}_trace,
                        {self._dialect.earliest.format(value, "(start_ns, span_id)")} AS {role}_value
                    FROM span_attributes WHERE {value} IS NOT NULL GROUP BY trace_id
                ) AS {role} ON {role}_trace = trace_id"""
        sql = f"""
            SELECT {", ".join(labels)}, model, status, duration_ms, model_ms, tool_ms, own_ms,
                model_calls, tool_calls,
                CASE WHEN calls_without_tokens = 0 THEN input_tokens END,
                CASE WHEN calls_without_tokens = 0 THEN output_tokens END,
                CASE WHEN calls_without_cost = 0 THEN cost END
            FROM run_rows {joins} WHERE {chosen} ORDER BY start_ns, trace_id"""
        return [Sample(*row) for row in self._query(sql, parameters, where, attributes=bool(joins))]

    def _fetch(self, traces: Sequence[tuple[str, int]], where: Filter) -> Iterator[Trace]:
        for batch in self._read(traces, where):
            for span in batch.spans:
                add_content(span)
            yield Trace(batch.spans)

    def _search(self, content: bool) -> str:
        dialect = self._dialect
        tests = [dialect.mentions.format(text, "$search") for text in ("trace_id", "status", *_SINGLE_NAMES)]
        tests += [dialect.any_mentions.format(column, "$search") for column in RUN_LISTS]
        if content:
            found = dialect.any_mentions.format(dialect.map_values.format("attributes"), "$search")
            tests.append(f"trace_id IN (SELECT trace_id FROM span_attributes WHERE {found})")
        return " OR ".join(tests)

    def _figures(self, by: str, where: Filter, limit: int | None) -> Sequence[Sequence[Any]]:
        chosen, parameters = condition(where, self._dialect)
        if by in _GROUPINGS:
            belongs, counts = _GROUPINGS[by]
            if parameters:
                belongs = f"({belongs}) AND trace_id IN (SELECT trace_id FROM run_rows WHERE {chosen})"
            runs = "count(DISTINCT trace_id)"
            parts = f"""
                SELECT {by} AS label, trace_id, 1 AS size,
                    CASE WHEN {counts} THEN {SPAN_STATUS} END AS ending,
                    CASE WHEN {counts} THEN (end_ns - start_ns) / 1e6 END AS ms,
                    {", ".join(f"{SPAN_TOTALS[name]} AS its_{name}" for name in TOTALS)}
                FROM span_rows WHERE {belongs}"""
        else:
            runs = "count(*)"
            parts = f"""
                SELECT {by} AS label, spans AS size, status AS ending, duration_ms AS ms,
                    {", ".join(f"{name} AS its_{name}" for name in TOTALS)}
                FROM run_rows WHERE {chosen} AND {by} IS NOT NULL"""
        weight = (
            "sum(ms)"
            if by == "tool"
            else "sum(coalesce(its_input_tokens, 0) + coalesce(its_output_tokens, 0))"
        )
        sql = f"""
            SELECT label, {runs}, sum(size), count(ms), count(CASE WHEN ending = 'ok' THEN 1 END),
                count(CASE WHEN {is_failure("ending")} THEN 1 END),
                avg(ms), {self._dialect.quantiles.format("ms")}, max(ms), sum(ms),
                {", ".join(f"sum(its_{name})" for name in TOTALS)}
            FROM ({parts}) AS parts GROUP BY label ORDER BY round({weight}, 3) DESC, label NULLS LAST"""
        return self._query(sql + _limit(limit), parameters, where)


def in_batches(
    traces: Sequence[tuple[str, int]], fetch: Callable[[list[str]], list[Span]]
) -> Iterator[Batch]:
    """A batch for each trace, from a function that fetches the spans of several."""
    by_trace: dict[str, list[Span]] = {}
    size = 0
    for number, (trace_id, spans) in enumerate(traces, 1):
        by_trace[trace_id] = []
        size += spans
        if size >= _SPANS_AT_ONCE or number == len(traces):
            for span in fetch(list(by_trace)):
                by_trace[span.trace_id].append(span)
            yield from map(Batch, filter(None, by_trace.values()))
            by_trace, size = {}, 0


def _limit(limit: int | None) -> str:
    return "" if limit is None else f" LIMIT {min(max(int(limit), 0), 2**60)}"


def _as_figures(row: Sequence[Any]) -> Figures:
    name, runs, spans, count, succeeded, failed, mean, quantiles, longest, total, *sums = row
    model_calls, tool_calls, tokens_in, tokens_out, cached, cost, no_tokens, no_cost = (n or 0 for n in sums)
    totals = Totals(
        model_calls,
        tool_calls,
        known_part(tokens_in, no_tokens),
        known_part(tokens_out, no_tokens),
        cached or None,
        known_part(float(cost), no_cost),
        no_tokens,
        no_cost,
    )
    rate = succeeded / (succeeded + failed) if succeeded + failed else None
    latency = Latency(mean, quantiles[0], quantiles[1], quantiles[2], longest, total) if count else None
    return Figures(name, runs, spans, count, succeeded, failed, rate, latency, totals)
