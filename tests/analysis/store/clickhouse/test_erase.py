"""The printed statements, run on the real ClickHouse engine."""

from contextlib import closing

import clickhouse_connect
import pytest

from tests.analysis.builders import agent, chat, logs_request, request, run, score, span
from tests.analysis.store.clickhouse import collector

pytest.importorskip("chdb")
USER = "o'hara\\ $table"


@pytest.mark.parametrize("as_json", [False, True], ids=["maps", "json"])
def test_they_delete_the_users_runs_and_scores_and_no_more(as_json, samespan, monkeypatch):
    get_client = clickhouse_connect.get_client
    monkeypatch.setattr(clickhouse_connect, "get_client", lambda **_: get_client(interface="chdb"))

    def turn(user, at=0):
        return agent("a", at, at + 9, chat(at, at + 5), attrs={"user.id": user})

    alone, other = run(turn(USER), trace_id="a') OR 1 --\x1b"), run(turn("bob"))
    shared = run(span("socket", 0, 99, turn(USER), turn("bob", 20)))
    gone = [score(alone, "gone", 1), score(shared, "gone", 1, of=2), score(shared, "gone", 1, of=None, at=9)]
    kept = [score(other, "kept", 1), score(shared, "kept", 1, of=None, at=30)]
    with closing(get_client(interface="chdb")) as client:
        collector.create_table(client, "erased", as_json=as_json)
        collector.create_logs_table(client, "erased_logs", as_json=as_json)
        collector.export(client, map(request, (alone, other, shared)), "erased")
        collector.export_logs(client, [logs_request(gone + kept)], "erased_logs")
        client.command(
            "INSERT INTO erased SELECT * REPLACE ('' AS TraceId) FROM erased WHERE SpanId = %s",
            [alone[0]["spanId"]],
        )
        client.command("INSERT INTO erased_logs (Body) VALUES ('in no trace')")

        def count(table):
            return client.query(f"SELECT count() FROM {table}").result_rows[0][0]

        result = samespan("erase", "clickhouse://127.0.0.1:1?table=erased&logs=erased_logs", "--user", USER)
        assert (result.code, count("erased"), "\x1b" in result.out) == (0, 10, False)
        assert result.err.startswith("Found 3 runs and 3 scores. Nothing is deleted")
        for statement in result.out.splitlines():
            client.command(f"{statement.removesuffix(';')} SETTINGS mutations_sync = 1")
        left = {row[0] for row in client.query("SELECT SpanId FROM erased").result_rows}
        assert left == {one["spanId"] for one in (*other, shared[0], *shared[3:])}
        assert count("erased_logs") == len(kept) + 1
