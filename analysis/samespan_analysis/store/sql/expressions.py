"""A span's status and cost and a run's totals, in SQL that both engines run.

`Span.status`, `Prices.cost` and `add_up` say the same for one trace in memory. A test holds them equal.
"""

from collections.abc import Iterable

from samespan_analysis.model.spans import CACHE_LIFETIMES, FAILED_STATUSES


def sql_list(values: Iterable[str]) -> str:
    """Our own constants as the items of a list. Never give it text from a trace or a user."""
    return ", ".join(f"'{value}'" for value in values)


def is_failure(status: str) -> str:
    return f"{status} IN ({sql_list(FAILED_STATUSES)})"


def kind_in(kinds: Iterable[str]) -> str:
    return f"kind IN ({sql_list(sorted(kinds))})"


SPAN_STATUS = "coalesce(outcome, CASE WHEN error THEN 'error' ELSE 'ok' END)"

LIFETIME_RATES = [f"per_write_{lifetime}" for lifetime in CACHE_LIFETIMES]
RATE_COLUMNS = {"from_tokens": "BIGINT"} | dict.fromkeys(
    ("per_call", "per_input", "per_read", "per_write", "per_output", *LIFETIME_RATES), "DOUBLE"
)
"""The fields of a `Rate`, under the names that `SPAN_COST` reads."""

INPUT_TOKENS, _OUTPUT, _READ = (f"coalesce({name}_tokens, 0)" for name in ("input", "output", "cache_read"))
_BY_LIFETIME = [f"coalesce(cache_write_{lifetime}_tokens, 0)" for lifetime in CACHE_LIFETIMES]
_TIMED = f"({' + '.join(_BY_LIFETIME)})"
_TIMED_COST = " + ".join(
    f"CASE WHEN {tokens} > 0 THEN {tokens} * {rate} ELSE 0.0 END"
    for tokens, rate in zip(_BY_LIFETIME, LIFETIME_RATES, strict=True)
)
_WRITTEN = f"greatest(coalesce(cache_write_tokens, 0), {_TIMED})"
SPAN_COST = f"""CASE WHEN NOT counts_tokens THEN NULL
    WHEN {INPUT_TOKENS} + {_OUTPUT} = 0 THEN
        CASE WHEN input_tokens IS NOT NULL AND (output_tokens IS NOT NULL OR kind != 'model') THEN 0.0 END
    WHEN unpriceable THEN NULL
    ELSE per_call + CASE WHEN {INPUT_TOKENS} >= {_READ} + {_WRITTEN}
        THEN {INPUT_TOKENS} - {_READ} - {_WRITTEN} ELSE {INPUT_TOKENS} END * per_input
    + {_READ} * per_read + ({_WRITTEN} - {_TIMED}) * per_write + {_TIMED_COST} + {_OUTPUT} * per_output END"""
"""The cost of a span that is joined to its rate. Null if it has none."""

SPAN_TOTALS = {
    "model_calls": "CASE WHEN kind = 'model' AND counts_call THEN 1 END",
    "tool_calls": "CASE WHEN kind = 'tool' AND counts_call THEN 1 END",
    **{
        name: f"CASE WHEN counts_tokens THEN {name} END"
        for name in ("input_tokens", "output_tokens", "cache_read_tokens", "cost")
    },
    "calls_without_tokens": "CASE WHEN lacks_tokens THEN 1 END",
    "calls_without_cost": "CASE WHEN lacks_tokens OR (counts_tokens AND cost IS NULL) THEN 1 END",
    "failed_tool_calls": f"CASE WHEN kind = 'tool' AND counts_call AND {is_failure(SPAN_STATUS)} THEN 1 END",
}
"""What one span adds to each field of `Totals`."""

_SUMS = {name: f"coalesce(sum({part}), 0)" for name, part in SPAN_TOTALS.items()}


def _known_part(name: str, left_out: str) -> str:
    return f"CASE WHEN {_SUMS[left_out]} = 0 OR {_SUMS[name]} > 0 THEN {_SUMS[name]} END"


RUN_TOTALS = _SUMS | {
    "input_tokens": _known_part("input_tokens", "calls_without_tokens"),
    "output_tokens": _known_part("output_tokens", "calls_without_tokens"),
    "cache_read_tokens": f"nullif({_SUMS['cache_read_tokens']}, 0)",
    "cost": _known_part("cost", "calls_without_cost"),
}
"""Each field of `Totals`, as an aggregate over the spans of a run."""
