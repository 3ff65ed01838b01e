"""The SQL that finds the attributes of a run's spans."""

from samespan_analysis.ingest.conventions.readable import is_content
from samespan_analysis.store.sql.dialect import Dialect
from samespan_analysis.store.sql.tables import ATTRIBUTES, LABELS


def by_run(spans: str) -> str:
    """A query's rows, which have `trace_id` and `span_id`, with the column `its_run`."""
    return f"""(
        SELECT coalesce(span_run, trace_id) AS its_run, own.* FROM ({spans}) AS own LEFT JOIN (
            SELECT trace_id AS span_trace, span_id AS span_key, run_id AS span_run FROM split_spans
        ) AS split ON span_trace = trace_id AND span_key = span_id) AS by_run"""


class Attribute:
    """The values of the attribute `name`, which the query must bind as the parameter `role`."""

    def __init__(self, role: str, name: str, dialect: Dialect) -> None:
        self._role, self._dialect = role, dialect
        self._spans = f"""
            SELECT * FROM (
                SELECT trace_id, span_id, start_ns,
                    coalesce(nullif(attributes[${role}], ''), nullif(resource[${role}], '')) AS its_value
                FROM {ATTRIBUTES if is_content(name) else LABELS}
            ) AS valued WHERE its_value IS NOT NULL"""

    def values(self) -> str:
        """A query for `its_run` and `its_value`: the values of its spans, or else that which it shares."""
        return f"""
            WITH {self._role}_spans AS ({self._spans})
            SELECT its_run, its_value, start_ns AS since, span_id AS holder
            FROM {by_run(f"SELECT * FROM {self._role}_spans")}
            UNION ALL
            SELECT sharing_run, {self._dialect.earliest.format("its_value", "(-start_ns, span_id)")}, 0, ''
            FROM {self._role}_spans INNER JOIN (
                SELECT run_id AS sharing_run, trace_id AS shared_trace,
                    {self._dialect.unnest.format("shared_span_ids")} AS shared_span
                FROM unpriced_runs WHERE run_id != trace_id AND run_id NOT IN (
                    SELECT run_id FROM split_spans
                    WHERE (trace_id, span_id) IN (SELECT trace_id, span_id FROM {self._role}_spans))
            ) AS sharing ON shared_trace = trace_id AND shared_span = span_id
            GROUP BY sharing_run"""

    def join(self) -> tuple[str, str]:
        """A run's first value, and the join to `run_rows` that gives it."""
        role, first = self._role, self._dialect.earliest.format("its_value", "(since, holder)")
        return (
            f"{role}_value",
            f""" LEFT JOIN (
                SELECT its_run AS {role}_run, {first} AS {role}_value
                FROM ({self.values()}) AS {role}_values GROUP BY its_run
            ) AS {role} ON {role}_run = run_id""",
        )


def attribute_names_query(chosen: str, dialect: Dialect) -> str:
    """The distinct names, on the spans of the `chosen` runs and on those that they share."""
    keys = dialect.concat.format(", ".join(map(dialect.map_keys.format, ("attributes", "resource"))))
    spans = f"SELECT trace_id, span_id, {keys} AS its_keys FROM {LABELS}"
    return f"""
        SELECT DISTINCT {dialect.unnest.format("its_keys")} FROM (
            SELECT DISTINCT its_keys FROM {by_run(spans)}
            WHERE its_run IN (SELECT run_id FROM unpriced_runs WHERE {chosen}) OR (trace_id, span_id) IN (
                SELECT trace_id, {dialect.unnest.format("shared_span_ids")} FROM unpriced_runs WHERE {chosen})
        ) AS keyed"""
