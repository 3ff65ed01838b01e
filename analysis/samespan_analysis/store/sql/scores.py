"""The SQL of scores: which run each belongs to, a run's values, and the figures over many runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from samespan_analysis.model.source import ScoreFigures
from samespan_analysis.store.sql.dialect import Dialect
from samespan_analysis.store.sql.tables import SCORE_FIELDS

SCORE_COLUMNS = SCORE_FIELDS | {"run_id": "VARCHAR", "is_latest": "BOOLEAN"}
"""The columns of `score_rows`. `is_latest` marks the scores that count for their run."""

_FIELDS = ", ".join(SCORE_FIELDS)
_RUN_SCORES = """(
    SELECT run_id AS scored_run, name AS score_name, avg(value) AS score_value FROM score_rows
    WHERE is_latest AND value IS NOT NULL GROUP BY run_id, name) AS run_scores"""


def score_rows(dialect: Dialect, *, runs: str, spans: str) -> str:
    """The query for `score_rows`, over `given_scores` and these tables of runs and spans.

    `split_into_runs` says the same in Python.
    """
    # Runs that had started come first, the last of them foremost. Otherwise it is the trace's first run.
    nearness = """(run_start > time_ns, abs(time_ns - run_start),
        CASE WHEN run_start > time_ns THEN run_place ELSE -run_place END)"""
    return f"""
    WITH judged_runs AS (
        SELECT trace_id AS run_trace, run_id AS run_key, span_id AS run_top, start_ns AS run_start,
            CAST(row_number() OVER (PARTITION BY trace_id ORDER BY run_id) AS BIGINT) AS run_place
        FROM {runs} WHERE is_run AND trace_id IN (SELECT trace_id FROM given_scores)),
    by_span AS (
        SELECT {_FIELDS}, span_run
        FROM (SELECT DISTINCT {_FIELDS} FROM given_scores) AS once LEFT JOIN (
            SELECT trace_id AS span_trace, span_id AS span_key, run_id AS span_run FROM {spans}
            WHERE run_id != trace_id AND run_id IN (SELECT run_key FROM judged_runs)
        ) AS judged ON span_trace = trace_id AND span_key = span_id),
    placed AS (
        SELECT {_FIELDS}, span_run AS its_run FROM by_span WHERE span_run IS NOT NULL
        UNION ALL
        SELECT {_FIELDS}, {dialect.earliest.format("run_key", nearness)} AS its_run
        FROM by_span LEFT JOIN judged_runs ON run_trace = trace_id WHERE span_run IS NULL GROUP BY {_FIELDS})
    SELECT {_FIELDS}, its_run AS run_id, its_run IS NOT NULL AND row_number() OVER (
            PARTITION BY its_run, name, coalesce(span_id, run_top)
            ORDER BY time_ns DESC, value DESC NULLS LAST, label DESC NULLS LAST) = 1 AS is_latest
    FROM placed LEFT JOIN judged_runs ON run_key = its_run"""


def scored_runs(dialect: Dialect) -> str:
    """`run_rows` with two more columns, `score_names` and `score_values`, which `as_run_scores` takes."""
    names, values = map(dialect.collect.format, ("score_name", "score_value"))
    return f"""run_rows LEFT JOIN (
        SELECT scored_run, {names} AS score_names, {values} AS score_values
        FROM {_RUN_SCORES} GROUP BY scored_run) AS scored ON scored_run = run_id"""


def as_run_scores(names: Sequence[str] | None, values: Sequence[float] | None) -> dict[str, float]:
    return dict(sorted(zip(names, values, strict=True))) if names and values else {}


def score_figures_query(chosen: str, dialect: Dialect) -> str:
    """A row for each name and label among the `chosen` runs, which `as_score_figures` takes."""
    return f"""
        SELECT score_name, score_label, count(*), sum(weight * score_value),
            sum(CASE WHEN score_value IS NOT NULL THEN weight END), sum(weight)
        FROM (
            SELECT run_id AS scored_run, name AS score_name, avg(value) AS score_value,
                {dialect.earliest.format("label", "(-time_ns, label)")} AS score_label
            FROM score_rows WHERE is_latest GROUP BY run_id, name
        ) AS run_scores INNER JOIN run_rows ON scored_run = run_id
        WHERE {chosen} GROUP BY score_name, score_label"""


def as_score_figures(rows: Iterable[Sequence[Any]]) -> list[ScoreFigures]:
    rows = sorted(rows, key=lambda row: (row[0], row[1] or ""))
    found = []
    for name, group in groupby(rows, key=lambda row: row[0]):
        _, labels, runs, sums, valued, weights = zip(*group, strict=True)
        weight = sum(filter(None, valued))
        counts = Counter({label: round(n) for label, n in zip(labels, weights, strict=True) if label})
        mean = sum(filter(None, sums)) / weight if weight else None
        found.append(ScoreFigures(name, sum(runs), mean, dict(counts.most_common())))
    return found
