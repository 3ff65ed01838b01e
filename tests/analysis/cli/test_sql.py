import json
import re
import signal
import socket
import threading
from pathlib import Path

import pytest

from tests.analysis.builders import agent, chat, run, score, span, tool, write, write_scores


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


@pytest.mark.parametrize("table", ["spans", "runs", "scores"])
def test_the_manual_lists_exactly_the_columns(table, traces, samespan):
    manual = (Path(__file__).parents[3] / "docs" / "sql.md").read_text(encoding="utf-8")
    rows = manual.split(f"| Column of `{table}` |")[1].split("\n\n")[0].splitlines()[2:]
    listed = {name for row in rows for name in re.findall(r"`(\w+)`", row.split("|")[1])}
    described = samespan("sql", f"DESCRIBE {table} -- with attributes", traces, "--json").json
    assert listed == {column["column_name"] for column in described}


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


def test_the_table_fetches_only_the_rows_that_it_shows(traces, samespan):
    result = samespan("sql", "FROM range(1000000000000)", traces)
    assert result.out.split("\n")[-3:] == [
        "  999",
        "These are the first 1,000 rows; --json and --csv print all.",
        "",
    ]


@pytest.mark.parametrize("count", [0, 1, 700])
def test_json_is_the_same_however_many_pieces_it_is_printed_in(count, traces, samespan):
    result = samespan("sql", f"SELECT range AS n FROM range({count}) ORDER BY n DESC", traces, "--json")
    assert result.out == json.dumps([{"n": n} for n in reversed(range(count))], indent=2) + "\n"


def test_a_query_that_fails_after_some_rows_does_not_look_whole(traces, samespan):
    result = samespan("sql", "SELECT if(range < 60000, 1, error('late')) FROM range(70000)", traces, "--json")
    assert (result.code, "late" in result.err, result.out.endswith("]\n")) == (2, True, False)


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("SELECT sum(cost) FROM spans", True),
        ("SELECT avg(r.COST) FROM Runs r", True),
        ("FROM runs", True),
        ("SELECT max(COLUMNS('co.t')) FROM runs", True),
        ("SELECT to_json(r) FROM runs r", True),
        ("SUMMARIZE spans", True),
        ("SELECT count(*), sum(r.input_tokens), 'cost' FROM runs r", False),
        ("SELECT 1 AS cost", False),
        ("SELECT name, count(*) FROM runs GROUP BY ALL ORDER BY ALL", False),
    ],
)
def test_a_query_that_can_see_an_unknown_cost_is_marked(query, marked, traces, samespan):
    note = "Unknown cost for 1 call"
    assert (note in samespan("sql", query, traces).out) == marked
    result = samespan("sql", query, traces, "--json")
    assert (note in result.err, result.json[0].get("_notes")) == (
        marked,
        ["unknown_cost"] if marked else None,
    )
    assert note not in samespan("sql", query, traces, "--session", "s1").out


def test_unknown_tokens_are_marked_and_can_be_counted_in_each_group(tmp_path, samespan):
    path = write(tmp_path / "t.jsonl", run(agent("a", 0, 9, chat(0, 4), chat(4, 9, model="m", tokens=None))))
    query = """SELECT model, sum(input_tokens) AS n, sum(calls_without_tokens) AS left_out FROM spans
        WHERE is_call GROUP BY ALL ORDER BY ALL"""
    result = samespan("sql", query, path, "--json")
    assert result.json == [
        {"model": "gpt-4o", "n": 10, "left_out": 0, "_notes": ["unknown_tokens"]},
        {"model": "m", "n": None, "left_out": 1, "_notes": ["unknown_tokens"]},
    ]
    assert "Unknown token counts for 1 call" in result.err


def test_sampled_runs_are_marked_and_have_a_weight(tmp_path, samespan):
    kept = [one | {"traceState": "ot=th:c"} for one in run(agent("a", 0, 9, chat(0, 9)), session="kept")]
    path = write(tmp_path / "t.jsonl", kept, run(agent("a", 0, 9), session="whole"))
    result = samespan("sql", "SELECT count(*) AS seen, sum(weight) AS n FROM runs", path, "--json")
    assert result.json == [{"seen": 2, "n": 5, "_notes": ["sampled"]}]
    assert "sampling kept" in result.err
    assert "sampling" not in samespan("sql", "SELECT count(*) FROM runs", path, "--session", "whole").out


def test_runs_are_turns_and_spans_are_all_spans(tmp_path, samespan):
    turns = agent("a", 0, 9, tool("t", 0, 9, error="E")), agent("b", 10, 19)
    socket_trace = run(span("WS /chat", 0, 99, *turns))
    path = write(tmp_path / "t.jsonl", socket_trace, run(span("GET /health", 0, 1), framework=None))
    first, second = (f"{one['traceId']}-{one['spanId']}" for one in socket_trace[1::2])

    def rows(query, *filters):
        return [tuple(row.values()) for row in samespan("sql", query, path, *filters, "--json").json]

    assert rows("SELECT run_id, failed_tool_calls FROM runs ORDER BY start_time") == [(first, 1), (second, 0)]
    by_run = "SELECT run_id, count(*) FROM spans GROUP BY ALL ORDER BY ALL"
    assert rows(by_run) == [(first, 2), (second, 1), (None, 2)]
    assert rows(by_run, "--agent", "b") == [(second, 1)]


def test_scores_follow_their_runs(tmp_path, samespan):
    good, bad, lost = (run(agent(name, 0, 9)) for name in ("good", "bad", "lost"))
    path = write(tmp_path / "t.jsonl", good, bad)
    given = score(good, "right", 0), score(good, "right", 1, at=2000), score(bad, "right", 0)
    write_scores(path, *given, score(lost, "tone", "rude"))
    query = (
        "SELECT name, count(*) AS n, avg(value) FILTER (is_latest) AS mean FROM scores GROUP BY 1 ORDER BY 1"
    )
    assert samespan("sql", query, path, "--json").json == [
        {"name": "right", "n": 3, "mean": 0.5},
        {"name": "tone", "n": 1, "mean": None},
    ]
    assert samespan("sql", query, path, "--agent", "good", "--json").json == [
        {"name": "right", "n": 2, "mean": 1}
    ]
