"""Which run each score belongs to, in SQL for both engines. `split_into_runs` says the same in Python."""

from samespan_analysis.store.sql.dialect import Dialect
from samespan_analysis.store.sql.tables import SCORE_FIELDS

SCORE_COLUMNS = SCORE_FIELDS | {"run_id": "VARCHAR", "is_latest": "BOOLEAN"}
"""The columns of `score_rows`. `is_latest` marks the scores that count for their run."""

_FIELDS = ", ".join(SCORE_FIELDS)


def score_rows(dialect: Dialect, *, runs: str, spans: str) -> str:
    """The query for `score_rows`, over `given_scores` and these tables of runs and spans."""
    # Runs that had started come first, the last of them foremost. Otherwise it is the trace's first run.
    nearness = """(run_start > time_ns, abs(time_ns - run_start),
        CASE WHEN run_start > time_ns THEN run_place ELSE -run_place END)"""
    return f"""
    WITH scored_runs AS (
        SELECT trace_id AS run_trace, run_id AS run_key, span_id AS run_top, start_ns AS run_start,
            CAST(row_number() OVER (PARTITION BY trace_id ORDER BY run_id) AS BIGINT) AS run_place
        FROM {runs} WHERE is_run AND trace_id IN (SELECT trace_id FROM given_scores)),
    by_span AS (
        SELECT {_FIELDS}, span_run
        FROM (SELECT DISTINCT {_FIELDS} FROM given_scores) AS once LEFT JOIN (
            SELECT trace_id AS span_trace, span_id AS span_key, run_id AS span_run FROM {spans}
            WHERE run_id != trace_id AND run_id IN (SELECT run_key FROM scored_runs)
        ) AS judged ON span_trace = trace_id AND span_key = span_id),
    placed AS (
        SELECT {_FIELDS}, span_run AS its_run FROM by_span WHERE span_run IS NOT NULL
        UNION ALL
        SELECT {_FIELDS}, {dialect.earliest.format("run_key", nearness)} AS its_run
        FROM by_span LEFT JOIN scored_runs ON run_trace = trace_id WHERE span_run IS NULL GROUP BY {_FIELDS})
    SELECT {_FIELDS}, its_run AS run_id, its_run IS NOT NULL AND row_number() OVER (
            PARTITION BY its_run, name, coalesce(span_id, run_top)
            ORDER BY time_ns DESC, value DESC NULLS LAST, label DESC NULLS LAST) = 1 AS is_latest
    FROM placed LEFT JOIN scored_runs ON run_key = its_run"""
