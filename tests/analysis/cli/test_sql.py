import re
import signal
import socket
import threading
from pathlib import Path

import pytest

from tests.analysis.builders import agent, chat, run, write


def test_queries_see_the_filtered_runs_and_their_attributes(traces, samespan):
    query = """SELECT attributes['task'] AS task, resource['service.name'] AS service, sum(input_tokens) AS n,
        min(start_time) AS first FROM spans GROUP BY ALL ORDER BY task;"""
    assert samespan("sql", query, traces, "--session", "s1", "--json").json == [
        {"task": "1", "service": "shop", "n": 1000, "first": "2026-05-28T20:26:40"},
        {"task": "2", "service": "shop", "n": 2000, "first": "2026-05-29T20:26:40"},
    ]


def test_a_plain_sum_counts_nothing_twice(tmp_path, samespan):
    spans = run(agent("a", 0, 9, chat(0, 9, chat(1, 8)), attrs={"gen_ai.usage.input_tokens": 10}))
    query = "SELECT sum(input_tokens) AS n, count_if(is_call) AS calls, count(attributes) AS spans FROM spans"
    found = samespan("sql", query, write(tmp_path / "t.jsonl", spans, spans), "--json").json
    assert found == [{"n": 10, "calls": 1, "spans": 3}]


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_values_of_any_type_print(form, traces, samespan):
    query = (
        "SELECT now(), [now()], 'nan'::DOUBLE, 1.5, INTERVAL 1 DAY, '\\xFF'::BLOB, MAP {1.5: [NULL]}, uuid()"
    )
    result = samespan("sql", query, traces, *form)
    assert (result.code, result.err) == (0, "")
    assert "1.5" in result.out


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM span_copies",
        "SELECT 1; DROP TABLE run_rows",
        "CREATE TEMP TABLE x AS SELECT 1",
        "COPY spans TO 'DIR/out.csv'",
        "EXPLAIN ANALYZE COPY spans TO 'DIR/out.csv'",
        "WITH added AS (INSERT INTO chosen VALUES ('a') RETURNING *) FROM added",
        "WITH gone AS (DELETE FROM chosen) SELECT 1",
        "WITH copied AS (COPY spans TO 'DIR/out.csv') FROM copied",
        "ATTACH 'DIR/out.db'",
        "SET enable_external_access = true",
        "FROM read_text('DIR/private.csv')",
        "SELECT (SELECT max(content) FROM read_text('DIR/private.csv'))",
        "FROM 'DIR/private.csv'",
        "FROM glob('DIR/*')",
        "FROM query('FROM ''DIR/private.csv''')",
        "FROM enable_logging(storage = 'file', storage_path = 'DIR/out')",
        "SELECT getenv('HOME')",
        "SELEC 1",
        "SELECT '\udcff'",
        "",
    ],
)
def test_anything_but_reading_the_tables_is_refused(query, traces, samespan, tmp_path):
    (tmp_path / "private.csv").write_text("word\nhidden\n")
    result = samespan("sql", query.replace("DIR", str(tmp_path)), traces)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert "hidden" not in result.err
    assert not list(tmp_path.glob("out*"))
    assert samespan("summary", traces, "--json").json["spans"] == 8


def test_with_clauses_that_only_read_are_run(traces, samespan):
    query = """WITH RECURSIVE one AS (SELECT 1 AS n), two AS (FROM one UNION SELECT 2),
        up AS (FROM two UNION SELECT n + 1 FROM up WHERE n < 3) SELECT sum(n) AS total FROM up"""
    assert samespan("sql", query, traces, "--json").json == [{"total": 6}]


def test_an_address_is_not_fetched(traces, samespan):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        assert samespan("sql", f"FROM 'http://127.0.0.1:{listener.getsockname()[1]}/a.csv'", traces).code == 2
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("table", ["spans", "runs"])
def test_the_manual_lists_exactly_the_columns(table, traces, samespan):
    manual = (Path(__file__).parents[3] / "docs" / "sql.md").read_text(encoding="utf-8")
    rows = manual.split(f"| Column of `{table}` |")[1].split("\n\n")[0].splitlines()[2:]
    listed = {name for row in rows for name in re.findall(r"`(\w+)`", row.split("|")[1])}
    assert listed == set(samespan("sql", f"FROM {table} -- with attributes", traces, "--json").json[0])


def test_ctrl_c_stops_a_long_query(traces, samespan):
    samespan("summary", traces)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    timer.start()
    try:
        result = samespan("sql", "SELECT sum(range) FROM range(1000000000000)", traces)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, usual)
    assert (result.code, result.err) == (130, "")
