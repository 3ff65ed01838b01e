"""The queries behind `Figures`, in SQL that both engines run, and their rows as values."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from samespan_analysis.model.runs import Totals, known_part
from samespan_analysis.model.source import Figures, Filter, Latency
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS
from samespan_analysis.store.sql.dialect import Dialect, Parameters
from samespan_analysis.store.sql.expressions import SPAN_STATUS, SPAN_TOTALS, is_failure, kind_in
from samespan_analysis.store.sql.filters import condition, of_chosen_runs
from samespan_analysis.store.sql.labels import Labels
from samespan_analysis.store.sql.tables import TOTALS

# For each grouping of spans: the spans that belong to it, and those that are its turns or calls.
_GROUPINGS = {
    "agent": ("kind != 'other' AND agent IS NOT NULL", kind_in(AGENT_KINDS)),
    "model": (
        f"({kind_in(MODEL_KINDS)} AND counts_call) OR counts_tokens",
        f"{kind_in(MODEL_KINDS)} AND counts_call",
    ),
    "tool": ("kind = 'tool' AND counts_call", "true"),
}
_ENDINGS = {
    "succeeded": "ending = 'ok'",
    "failed": is_failure("ending"),
    "cancelled": "ending = 'cancelled'",
    "incomplete": "ending = 'incomplete'",
}
_TIMES = {"latency": "ms", "first_token": "first_ms"}
_SHARES = {"p50_ms": 0.5, "p95_ms": 0.95, "p99_ms": 0.99}


class FiguresQuery:
    """The figures of the chosen runs: of all together, for each agent, model, session or tool, or by labels.

    Each row of its queries starts with `width` labels.
    """

    def __init__(self, by: str | Labels | None, where: Filter, dialect: Dialect) -> None:
        self._by, self._dialect = by if isinstance(by, str | None) else "labels", dialect
        self.width = len(by.columns) if isinstance(by, Labels) else 1
        self._labels = ", ".join(f"label_{number}" for number in range(self.width))
        self.parameters: Parameters
        if isinstance(by, str) and by in _GROUPINGS:
            belongs, counts = _GROUPINGS[by]
            chosen, self.parameters = of_chosen_runs(where, dialect)
            self._parts = f"""
                SELECT {by} AS label_0, trace_id, run_id, weight, true AS in_run, 1 AS size,
                    CASE WHEN {counts} THEN {SPAN_STATUS} END AS ending,
                    CASE WHEN {counts} AND timed THEN (end_ns - start_ns) / 1e6 END AS ms,
                    CASE WHEN {counts} THEN first_chunk_ns / 1e6 END AS first_ms,
                    {", ".join(f"{SPAN_TOTALS[name]} AS its_{name}" for name in TOTALS)}
                FROM span_rows WHERE ({belongs}) AND {chosen}"""
        else:
            chosen, parameters = condition(where, dialect, runs_only=by is not None)
            if not isinstance(by, Labels):
                by = Labels([by], test=f"{by} IS NOT NULL") if by else Labels(["'all'"])
            self.parameters = {**parameters, **by.parameters}
            self._parts = f"""
                SELECT {", ".join(f"{label} AS label_{number}" for number, label in enumerate(by.columns))},
                    trace_id, run_id, weight, sampling_rate, is_run AS in_run,
                    spans AS size, CASE WHEN is_run THEN status END AS ending,
                    CASE WHEN is_run THEN duration_ms END AS ms,
                    CASE WHEN is_run THEN first_token_ms END AS first_ms,
                    {", ".join(f"{name} AS its_{name}" for name in TOTALS)}
                FROM run_rows {by.joins} WHERE {chosen} AND {by.test}"""

    def totals(self) -> str:
        """The query whose rows `as_figures` takes, the largest group first."""
        runs = "count(DISTINCT run_id)" if self._by in _GROUPINGS else "count(ending)"
        size = (
            "ms" if self._by == "tool" else "(coalesce(its_input_tokens, 0) + coalesce(its_output_tokens, 0))"
        )
        columns = [
            "NULL" if self._by else "min(CASE WHEN in_run THEN sampling_rate END)",
            *(
                runs,
                "0" if self._by else "count(DISTINCT trace_id)",
                "count(CASE WHEN NOT in_run AND run_id = trace_id THEN 1 END)",
            ),
            *("sum(size)", "count(ending) - count(ms)", "max(CASE WHEN in_run THEN weight END)"),
            *(_weighted(test) for test in ("ending IS NOT NULL", *_ENDINGS.values())),
            *(f"sum(weight * its_{name})" for name in TOTALS),
        ]
        for ms in _TIMES.values():
            columns += [_weighted(f"{ms} IS NOT NULL"), f"sum(weight * {ms})", f"max({ms})"]
            columns.append(self._dialect.quantiles.format(ms))
        return f"""
            SELECT {self._labels}, {", ".join(columns)} FROM ({self._parts}) AS parts GROUP BY {self._labels}
            ORDER BY round(sum(weight * {size}), 3) DESC NULLS LAST, label_0 NULLS LAST"""

    def estimates(self) -> str:
        """The query whose rows `with_estimates` takes. It sorts all rows, so only sampled runs need it."""
        labels, columns = self._labels, ["sum(run_share)"]
        sums = [f"weight / count(*) OVER (PARTITION BY {labels}, run_id) AS run_share"]
        for ms in _TIMES.values():
            known = _weighted(f"{ms} IS NOT NULL")
            sums.append(f"{known} OVER (PARTITION BY {labels} ORDER BY {ms}) AS up_to_{ms}")
            sums.append(f"{known} OVER (PARTITION BY {labels}) AS all_{ms}")
            # The margin keeps the order of adding floats from choosing another value.
            columns += [
                f"min(CASE WHEN up_to_{ms} >= all_{ms} * {share - 1e-9} THEN {ms} END)"
                for share in _SHARES.values()
            ]
        return f"""
            SELECT {labels}, {", ".join(columns)} FROM (
                SELECT {labels}, ms, first_ms, {", ".join(sums)} FROM ({self._parts}) AS parts WHERE in_run
            ) AS summed GROUP BY {labels}"""


def _weighted(test: str) -> str:
    return f"sum(CASE WHEN {test} THEN weight END)"


def as_figures(row: Sequence[Any] | None) -> Figures:
    """A row without its labels. `None` gives the figures of no runs."""
    rate, *numbers = row or [None] * (12 + len(TOTALS) + 4 * len(_TIMES))
    runs, traces, no_runs, spans, untimed, heaviest, count, *numbers = (number or 0 for number in numbers)
    endings, numbers = numbers[: len(_ENDINGS)], numbers[len(_ENDINGS) :]
    sums = dict(zip(TOTALS, numbers, strict=False))
    cost, whole = float(sums.pop("cost")), {key: round(value) for key, value in sums.items()}
    totals = replace(
        Totals(**whole),
        input_tokens=known_part(whole["input_tokens"], whole["calls_without_tokens"]),
        output_tokens=known_part(whole["output_tokens"], whole["calls_without_tokens"]),
        cache_read_tokens=whole["cache_read_tokens"] or None,
        cost=known_part(cost, whole["calls_without_cost"]),
    )
    succeeded, failed, cancelled, incomplete = map(round, endings)
    rates = [part / sum(endings) if any(endings) else None for part in endings]
    return Figures(
        name=None,
        runs=runs,
        recorded_runs=runs,
        traces=traces,
        traces_without_runs=no_runs,
        spans=spans,
        count=round(count),
        succeeded=succeeded,
        failed=failed,
        cancelled=cancelled,
        incomplete=incomplete,
        success_rate=rates[0],
        failure_rate=rates[1],
        cancelled_rate=rates[2],
        incomplete_rate=rates[3],
        latency=_latency(*numbers[-8:-4]),
        untimed=untimed,
        first_token=_latency(*numbers[-4:]),
        totals=totals,
        estimated=heaviest > 1,
        biased=rate is not None and (rate == 0 or heaviest <= 1),
    )


def _latency(count: float, total: float, longest: float, quantiles: Sequence[float]) -> Latency | None:
    if not count:
        return None
    return Latency(total / count, quantiles[0], quantiles[1], quantiles[2], float(longest), float(total))


def with_estimates(figures: Figures, row: Sequence[Any]) -> Figures:
    """`figures` with its runs and percentiles weighted."""
    runs, *quantiles = row
    changes: dict[str, Any] = {"runs": round(runs)}
    for name, own in zip(_TIMES, (quantiles[:3], quantiles[3:]), strict=True):
        if (latency := getattr(figures, name)) is not None:
            changes[name] = replace(latency, **dict(zip(_SHARES, own, strict=True)))
    return replace(figures, **changes)
