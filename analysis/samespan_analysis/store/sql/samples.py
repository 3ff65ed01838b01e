"""The query behind `Sample`, and its rows as values."""

from collections.abc import Sequence
from typing import Any

from samespan_analysis.model.source import RUN_FIELDS, Filter, Sample
from samespan_analysis.store.sql.attributes import Attribute
from samespan_analysis.store.sql.dialect import Dialect
from samespan_analysis.store.sql.filters import condition
from samespan_analysis.store.sql.scores import as_run_scores, scored_runs


class SamplesQuery:
    """One row for each chosen run, oldest first."""

    def __init__(self, by: str, pair_by: str | None, where: Filter, dialect: Dialect) -> None:
        chosen, self.parameters = condition(where, dialect)
        labels, joins = [], ""
        for role, name in (("grouped", by), ("paired", pair_by)):
            if name is None or name in RUN_FIELDS:
                labels.append(f"{name or 'NULL'} AS {role}_label")
            else:
                self.parameters[role] = name
                value, join = Attribute(role, name, dialect).join()
                labels.append(value)
                joins += join
        self.sql = f"""
            SELECT {", ".join(labels)}, model, status, duration_ms, model_ms, tool_ms, own_ms,
                model_calls, tool_calls,
                CASE WHEN calls_without_tokens = 0 THEN input_tokens END,
                CASE WHEN calls_without_tokens = 0 THEN output_tokens END,
                CASE WHEN calls_without_cost = 0 THEN cost END,
                run_id, session, start_ns, weight, failed_tool_calls, first_token_ms,
                score_names, score_values
            FROM {scored_runs(dialect)} {joins} WHERE {chosen} ORDER BY start_ns, run_id"""


def as_sample(row: Sequence[Any]) -> Sample:
    values: tuple[Any, ...] = (*row[:-2], as_run_scores(*row[-2:]))
    return Sample(*values)
