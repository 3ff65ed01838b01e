"""The SQL that lists and orders runs, and its rows as values."""

from collections.abc import Sequence
from typing import Any

from samespan_analysis.model.runs import Run
from samespan_analysis.model.source import Order
from samespan_analysis.store.sql.filters import FAILED
from samespan_analysis.store.sql.scores import as_run_scores
from samespan_analysis.store.sql.tables import RUN_COLUMNS, run_from_row

SCORED_RUN_COLUMNS = ", ".join([*RUN_COLUMNS, "score_names", "score_values"])
"""What `as_run` takes, from `scored_runs`."""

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
