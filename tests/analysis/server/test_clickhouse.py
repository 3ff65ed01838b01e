"""The dashboard on the real ClickHouse engine, embedded in this process."""

from contextlib import closing

import clickhouse_connect
import pytest
from fastapi.testclient import TestClient

from samespan_analysis.server import changes
from samespan_analysis.server.access import Tokens
from samespan_analysis.store.opening import open_source
from tests.analysis import runs
from tests.analysis.builders import request
from tests.analysis.serving import dashboard_app
from tests.analysis.store.clickhouse import collector

pytest.importorskip("chdb")


@pytest.fixture
def database(monkeypatch):
    get_client = clickhouse_connect.get_client
    monkeypatch.setattr(clickhouse_connect, "get_client", lambda **_: get_client(interface="chdb"))
    with closing(get_client(interface="chdb")) as client:
        collector.create_table(client, "dashboard")
        yield client


def test_views_roles_and_new_runs(database, monkeypatch):
    monkeypatch.setattr(changes, "_SECONDS_BETWEEN_READS", 0)
    collector.export(database, [request(runs.team()), request(runs.plain(1))], "dashboard")
    tokens = Tokens(content=True)
    with closing(open_source(["clickhouse://127.0.0.1:1?table=dashboard"])) as source:
        app = dashboard_app(source, tokens, ["127.0.0.1"], warn=pytest.fail)
        owner, guest = (
            TestClient(app, "http://127.0.0.1/api", headers={"Authorization": f"Bearer {token}"})
            for token in tokens.by_role.values()
        )
        assert [group["name"] for group in guest.get("/comparison").json()["groups"]] == [
            "agentscope",
            "autogen",
        ]
        assert runs.FORECAST in owner.get(f"/runs/{runs.TEAM_ID}").text

        version = owner.get("/about").json()["version"]
        assert owner.get("/about").json()["version"] == version
        collector.export(database, [request(runs.private())], "dashboard")
        assert owner.get("/about").json()["version"] != version
        assert guest.get("/overview").json()["tiles"][0]["value"] == "3"

        found = [one.get("/runs", params={"search": runs.SECRET}).json()["total"] for one in (owner, guest)]
        assert found == [1, 0]
        limited = guest.get(f"/runs/{runs.PRIVATE_ID}")
        assert limited.json()["findings"]
        assert runs.SECRET not in limited.text
