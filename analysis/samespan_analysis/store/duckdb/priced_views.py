"""Joins prices to the stored rows. The views last for one connection, so no price is ever stored in a row."""

import json
from collections.abc import Iterable

import msgspec

from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.ingest.prices.rates import PERIOD_NS, PriceKey
from samespan_analysis.store.duckdb.database import DIALECT, Connection
from samespan_analysis.store.sql.expressions import INPUT_TOKENS, RATE_COLUMNS, RUN_TOTALS, SPAN_COST
from samespan_analysis.store.sql.scores import SCORE_COLUMNS, score_rows
from samespan_analysis.store.sql.tables import RUN_COSTS

_KEY_TEXTS = PriceKey._fields[:-1]
_KEY_COLUMNS = {f"rate_{name}": "VARCHAR" for name in _KEY_TEXTS} | {"rate_period": "BIGINT"}
_COLUMNS = _KEY_COLUMNS | RATE_COLUMNS | {"to_tokens": "BIGINT"}
_PERIOD = f"start_ns // {PERIOD_NS}"
_RUN_ROWS = f"""
    SELECT unpriced_runs.* EXCLUDE (is_first), if(priced_run IS NULL, 0.0, its_cost) AS cost,
        coalesce(its_calls_without_cost, 0)::BIGINT AS calls_without_cost
    FROM unpriced_runs LEFT JOIN (
        SELECT run_id AS priced_run,
            {", ".join(f"{RUN_TOTALS[name]} AS its_{name}" for name in RUN_COSTS)}
        FROM span_rows WHERE (counts_tokens OR lacks_tokens) AND {{chosen}} GROUP BY run_id
    ) ON priced_run = run_id WHERE {{chosen}}"""
FEW_RUN_ROWS = f"WITH run_rows AS ({_RUN_ROWS.format(chosen=DIALECT.among.format('run_id', '$run_ids'))})"
"""Before a query, it leaves only the runs `$run_ids` in `run_rows`, and spares pricing all others."""
_VIEWS = f"""
    CREATE TEMP VIEW split_spans AS FROM unpriced_spans
    WHERE run_id IN (SELECT run_id FROM unpriced_runs WHERE run_id != trace_id);

    CREATE TEMP VIEW span_rows AS
    SELECT unpriced_spans.*, {SPAN_COST} AS cost FROM unpriced_spans LEFT JOIN rates
        ON {" AND ".join(f"{name} IS NOT DISTINCT FROM rate_{name}" for name in _KEY_TEXTS)}
        AND {_PERIOD} = rate_period
        AND {INPUT_TOKENS} >= from_tokens AND {INPUT_TOKENS} < to_tokens;

    CREATE TEMP VIEW run_rows AS {_RUN_ROWS.format(chosen="true")}"""
_SCORES = f"""
    CREATE TEMP VIEW given_scores AS FROM score_copies;
    CREATE TEMP VIEW score_rows AS {score_rows(DIALECT, runs="unpriced_runs", spans="unpriced_spans")}"""
# An empty table spares every query the planning of that view.
_NO_SCORES = f"CREATE TEMP TABLE score_rows ({', '.join(map(' '.join, SCORE_COLUMNS.items()))})"


def price_keys(connection: Connection) -> list[PriceKey]:
    """The distinct keys of the stored calls."""
    sql = f"SELECT DISTINCT {', '.join(_KEY_TEXTS)}, {_PERIOD} FROM unpriced_spans WHERE counts_tokens"
    return list(map(PriceKey._make, connection.execute(sql).fetchall()))


def rate_table(keys: Iterable[PriceKey], prices: Prices) -> str:
    """The rates for these keys as JSON, which DuckDB takes in far faster than Python's values."""
    rows = []
    for key in keys:
        rates = prices.rates(key)
        ends = [*(rate.from_input_tokens for rate in rates[1:]), 2**62]
        for rate, end in zip(rates, ends, strict=False):
            rows.append(dict(zip(_COLUMNS, (*key, *rate, end), strict=True)))
    return msgspec.json.encode(rows).decode()


def create_priced_views(connection: Connection, rates: str) -> None:
    """Create `span_rows`, `run_rows` and `score_rows`. `rates` comes from `rate_table`."""
    connection.execute(
        "CREATE TEMP TABLE rates AS"
        f" SELECT unnest(from_json($rates, '{json.dumps([_COLUMNS])}'), recursive := true)",
        {"rates": rates},
    )
    connection.execute(_VIEWS)
    connection.execute(_SCORES if connection.execute("FROM score_copies LIMIT 1").fetchall() else _NO_SCORES)
