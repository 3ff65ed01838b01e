"""The SQL that lists, orders and searches runs, and its rows as values."""

from collections.abc import Sequence
from typing import Any

from samespan_analysis.model.runs import Run
from samespan_analysis.model.source import Order
from samespan_analysis.store.sql.attributes import any_attribute_mentions
from samespan_analysis.store.sql.dialect import Dialect
from samespan_analysis.store.sql.filters import FAILED
from samespan_analysis.store.sql.scores import as_run_scores
from samespan_analysis.store.sql.tables import RUN_COLUMNS, RUN_LISTS, run_from_row

SCORED_RUN_COLUMNS = ", ".join([*RUN_COLUMNS, "score_names", "score_values"])
"""What `as_run` takes, from `scored_runs`."""

_SINGLE_NAMES = ("name", "coalesce(error_type, '')", "coalesce(session, '')")
_ORDERS = {
    "newest": "start_ns DESC",
    "oldest": "start_ns",
    "slowest": "duration_ms DESC NULLS LAST",
    "failures": f"{FAILED} DESC, duration_ms DESC NULLS LAST",
    "session": "max(start_ns) OVER (PARTITION BY coalesce(session, trace_id)) DESC,"
    " coalesce(session, trace_id), start_ns",
}


def as_run(row: Sequence[Any]) -> Run:
    return run_from_row(row[:-2], as_run_scores(*row[-2:]))


def order_by(order: Order) -> str:
    return f"ORDER BY {_ORDERS[order]}, run_id"


def search_test(dialect: Dialect, *, content: bool) -> str:
    """What a row of `run_rows` must meet to be found by the parameter `search`."""
    tests = [dialect.mentions.format(text, "$search") for text in ("run_id", "status", *_SINGLE_NAMES)]
    tests += [dialect.any_mentions.format(column, "$search") for column in RUN_LISTS]
    if content:
        tests.append(any_attribute_mentions("$search", dialect))
    return f"({' OR '.join(tests)})"


def names_query(chosen: str, dialect: Dialect) -> str:
    """The distinct names of the `chosen` runs that hold the parameter `search`."""
    singles = f"[{', '.join(_SINGLE_NAMES)}]"
    each = dialect.unnest.format(dialect.concat.format(", ".join([singles, *RUN_LISTS])))
    return f"""
        SELECT DISTINCT one_name FROM (SELECT {each} AS one_name FROM run_rows WHERE {chosen}) AS names
        WHERE one_name != '' AND {dialect.mentions.format("one_name", "$search")}"""
