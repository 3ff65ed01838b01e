"""A `Filter` as SQL. Its values are always bound, never written into the text."""

from dataclasses import asdict

from samespan_analysis.model.source import Filter
from samespan_analysis.store.sql.dialect import Dialect
from samespan_analysis.store.sql.expressions import is_failure

FAILED = is_failure("status")


def condition(where: Filter, dialect: Dialect) -> tuple[str, dict[str, str | int]]:
    """What a row of `run_rows` must meet, and the parameters for it."""
    tests = {
        "since_ns": "start_ns >= $since_ns",
        "until_ns": "start_ns < $until_ns",
        "service": dialect.has.format("services", "$service"),
        "session": "session = $session",
        "agent": dialect.has.format("agents", "$agent"),
        "framework": dialect.has.format("frameworks", "$framework"),
        "status": f"(status = $status OR ($status = 'failed' AND {FAILED}))",
    }
    given = {name: value for name, value in asdict(where).items() if value is not None}
    return " AND ".join(tests[name] for name in given) or "true", given
