"""A table made with `json: true` gives the answers of one with maps."""

from contextlib import closing

import clickhouse_connect
import pytest

from tests.analysis import runs
from tests.analysis.builders import agent, chat, logs_request, request, run, score, tool
from tests.analysis.random_runs import random_requests
from tests.analysis.store.answers import approx
from tests.analysis.store.clickhouse import collector

pytest.importorskip("chdb")

# A JSON column turns dotted names into objects, and here one name is the start of another.
ODD = {"ai.prompt": 'say "hi"', "ai.prompt.messages": "[]", "gen_ai.response.finish_reasons": ["length"]}
LIFETIME = {"gen_ai.usage.cache_write.input_tokens": 4, "samespan.usage.cache_write.9h.input_tokens": 4}


@pytest.fixture(scope="module")
def tables():
    get_client = clickhouse_connect.get_client
    failed = tool("t", 5, 9, error="E", events=[("exception", {"exception.type": "E"})])
    odd = run(agent("a", 0, 9, chat(0, 2, attrs=ODD), chat(2, 5, attrs=LIFETIME), failed), trace_id="1" * 32)
    requests = [*random_requests(seed=3, count=40), request(runs.team()), request(odd)]
    with closing(get_client(interface="chdb")) as client, pytest.MonkeyPatch.context() as patch:
        patch.setattr(clickhouse_connect, "get_client", lambda **_: get_client(interface="chdb"))
        for form in ("maps", "json"):
            collector.create_table(client, f"{form}_spans", as_json=form == "json")
            collector.export(client, requests, f"{form}_spans")
            collector.create_logs_table(client, f"{form}_logs", as_json=form == "json")
            collector.export_logs(client, [logs_request([score(odd, "good", 0.5)])], f"{form}_logs")
        yield [f"clickhouse://127.0.0.1:1?table={form}_spans&logs={form}_logs" for form in ("maps", "json")]


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (["summary"], ["--json", "--service", "shop"]),
        (["compare"], ["--json", "--by", "task"]),
        (["show", "1111"], ["--json", "--content"]),
        (["show", runs.TEAM_ID], ["--content"]),
    ],
)
def test_a_command_says_the_same(tables, samespan, command, options):
    maps, json = (samespan(*command, address, *options) for address in tables)
    assert (maps.code, json.code, json.err) == (0, 0, maps.err)
    if "--json" in options:
        assert json.json == approx(maps.json)
    else:
        assert json.out == maps.out
