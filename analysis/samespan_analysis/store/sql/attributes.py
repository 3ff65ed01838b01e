"""The SQL that finds the attributes of a run's spans."""

from samespan_analysis.store.sql.dialect import Dialect

_ATTRIBUTES_BY_RUN = """(
    SELECT coalesce(span_run, trace_id) AS its_run, trace_id, span_id, start_ns, attributes, resource
    FROM span_attributes LEFT JOIN (
        SELECT trace_id AS span_trace, span_id AS span_key, run_id AS span_run FROM span_rows
        WHERE run_id != trace_id
    ) AS split ON span_trace = trace_id AND span_key = span_id) AS by_run"""


def any_attribute_mentions(text: str, dialect: Dialect) -> str:
    """A test of a row of `run_rows`: a value on one of its spans holds `text`, which is SQL."""
    found = dialect.any_mentions.format(dialect.map_values.format("attributes"), text)
    return f"run_id IN (SELECT its_run FROM {_ATTRIBUTES_BY_RUN} WHERE {found})"


def join_attribute(role: str, dialect: Dialect) -> tuple[str, str]:
    """A run's value of the attribute that the parameter `role` names, and the joins to `run_rows` for it.

    It is the value on the run's first span that has one, or else on the nearest span that it shares.
    """
    value = f"coalesce(nullif(attributes[${role}], ''), nullif(resource[${role}], ''))"
    first, nearest = (
        dialect.earliest.format(value, order) for order in ("(start_ns, span_id)", "(-start_ns, span_id)")
    )
    joins = f"""
        LEFT JOIN (
            SELECT its_run AS {role}_run, {first} AS {role}_value
            FROM {_ATTRIBUTES_BY_RUN} WHERE {value} IS NOT NULL GROUP BY its_run
        ) AS {role} ON {role}_run = run_id
        LEFT JOIN (
            SELECT sharing_run AS {role}_shared_run, {nearest} AS {role}_shared_value
            FROM span_attributes INNER JOIN (
                SELECT run_id AS sharing_run, trace_id AS shared_trace,
                    {dialect.unnest.format("shared_span_ids")} AS shared_span
                FROM run_rows WHERE run_id != trace_id
            ) AS sharing ON shared_trace = trace_id AND shared_span = span_id
            WHERE {value} IS NOT NULL GROUP BY sharing_run
        ) AS {role}_shared ON {role}_shared_run = run_id"""
    return f"coalesce({role}_value, {role}_shared_value)", joins
