"""A `Filter` as SQL. Its values are always bound, never written into the text."""

from typing import get_args

from samespan_analysis.model.source import Filter, ScoreOperator
from samespan_analysis.store.sql.dialect import Dialect
from samespan_analysis.store.sql.expressions import is_failure
from samespan_analysis.store.sql.matching import MATCHED, Matching

FAILED = is_failure("status")
_OPERATORS = {operator: operator for operator in get_args(ScoreOperator)}


def condition(
    where: Filter, dialect: Dialect, *, runs_only: bool = True
) -> tuple[str, dict[str, str | int | float]]:
    """What a row of `run_rows` must meet, and the parameters for it.

    Without `runs_only`, the rows of spans that belong to no run are chosen by the same tests.
    """
    by_field = {
        "since_ns": "start_ns >= $since_ns",
        "until_ns": "start_ns < $until_ns",
        "service": dialect.has.format("services", "$service"),
        "session": "session = $session",
        "agent": dialect.has.format("agents", "$agent"),
        "framework": dialect.has.format("frameworks", "$framework"),
        "status": f"(status = $status OR ($status = 'failed' AND {FAILED}))",
        "run_id": "run_id = $run_id",
        "trace_prefix": "substring(trace_id, 1, length($trace_prefix)) = $trace_prefix",
        "user": "user = $user",
    }
    given = {name: value for name in by_field if (value := getattr(where, name)) is not None}
    tests = ["is_run" if runs_only else "true", *(by_field[name] for name in given)]
    if Matching.of(where):
        tests.append(f"run_id IN (SELECT run_id FROM {MATCHED})")
    for number, test in enumerate(where.scores):
        is_label = isinstance(test.value, str)
        given |= {
            f"score_{number}": test.name,
            f"bound_{number}": test.value if is_label else float(test.value),
        }
        meets = f"{'label' if is_label else 'avg(value)'} {_OPERATORS[test.operator]} $bound_{number}"
        tests.append(
            f"run_id IN (SELECT run_id FROM score_rows WHERE is_latest AND name = $score_{number}"
            f" {'AND' if is_label else 'GROUP BY run_id HAVING'} {meets})"
        )
    return " AND ".join(tests), given


def of_chosen_runs(where: Filter, dialect: Dialect) -> tuple[str, dict[str, str | int | float]]:
    """The same for a row of `span_rows` or `score_rows`. With no filter, all rows meet it."""
    chosen, parameters = condition(where, dialect, runs_only=False)
    return (
        f"run_id IN (SELECT run_id FROM unpriced_runs WHERE {chosen})" if chosen != "true" else chosen,
        parameters,
    )
