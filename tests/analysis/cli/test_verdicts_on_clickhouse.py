"""`compare` and `check` on the real ClickHouse engine, embedded in this process."""

import json
from contextlib import closing

import clickhouse_connect
import pytest

from tests.analysis.evaluations import write_evaluation
from tests.analysis.store.clickhouse import collector

pytest.importorskip("chdb")


def test_the_answers_are_those_of_files(tmp_path, samespan, monkeypatch):
    get_client = clickhouse_connect.get_client
    monkeypatch.setattr(clickhouse_connect, "get_client", lambda **_: get_client(interface="chdb"))
    files, tables = [], []
    with closing(get_client(interface="chdb")) as client:
        for name, version in (("earlier", (12, 100)), ("later", (3, 200))):
            folder = write_evaluation(tmp_path / name, {"a": version, "b": (12, 150)}, unscored=1)
            lines = list(map(json.loads, (folder / "t.jsonl").read_text().splitlines()))
            collector.create_table(client, name)
            collector.export(client, [line for line in lines if "resourceSpans" in line], name)
            collector.create_logs_table(client, f"{name}_logs")
            collector.export_logs(client, [line for line in lines if "resourceLogs" in line], f"{name}_logs")
            files.append(folder)
            tables.append(f"clickhouse://reader:hunter2@127.0.0.1:1?table={name}&logs={name}_logs")

        def answers(old, new):
            limits = ("--min-score", "correct=0.6", "--max-error-rate", "0", "--max-p95", "1s")
            by_source = samespan("compare", old, new, "--by", "source", "--json").json
            assert "hunter2" not in json.dumps(by_source)
            return (
                samespan("compare", new).out,
                samespan("check", new, "--baseline", old, *limits).out,
                [group["metrics"]["input_tokens"]["mean"] for group in by_source["groups"]],
            )

        compared, checked, tokens = answers(*tables)
        assert (compared, checked, tokens) == answers(*files)
    assert "b is more often right than a" in compared
    assert checked.count("worse beyond noise") == 3
    assert tokens == [125, 175]
