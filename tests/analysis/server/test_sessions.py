"""Sessions and links between runs on ClickHouse, for both roles and under the command line's filters."""

from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from samespan_analysis.model.source import Filter
from samespan_analysis.server.access import Tokens
from samespan_analysis.store.opening import open_source
from tests.analysis import runs, sessions
from tests.analysis.builders import request
from tests.analysis.server.test_clickhouse import database  # noqa: F401 (a fixture)
from tests.analysis.serving import dashboard_app
from tests.analysis.sessions import FAILED_RESUMPTION, PAUSED, SESSION, TURNS
from tests.analysis.store.clickhouse import collector


def clients(source, where):
    tokens = Tokens(content=True)
    app = dashboard_app(source, tokens, ["127.0.0.1"], warn=pytest.fail, where=where)
    return [
        TestClient(app, "http://127.0.0.1/api", headers={"Authorization": f"Bearer {token}"})
        for token in tokens.by_role.values()
    ]


def test_sessions_and_links(database):  # noqa: F811
    stored = [*sessions.support_turns(), *sessions.pause_and_failed_resumption(), *runs.personal()]
    collector.export(database, list(map(request, stored)), "dashboard")
    with closing(open_source(["clickhouse://127.0.0.1:1?table=dashboard"])) as source:
        owner, guest = clients(source, Filter())
        whole, bare = (one.get("/session", params={"id": SESSION}) for one in (owner, guest))
        assert [turn["run"]["id"] for turn in bare.json()["turns"]] == TURNS
        assert whole.text.count(sessions.WRONG) == 1 and "yuan" not in bare.text
        origins = [one.get(f"/runs/{TURNS[2]}/origins").json() for one in (owner, guest)]
        assert [[origin["run"] for origin in found] for found in origins] == [[TURNS[0]], []]
        assert guest.get(f"/runs/{TURNS[1]}/neighbours").json()["next"] == TURNS[2]
        for one in (owner, guest):
            (resumption,) = one.get(f"/runs/{PAUSED}/neighbours").json()["resumed_by"]
            assert (resumption["run"], resumption["status"]) == (FAILED_RESUMPTION, "error")
            (pause,) = one.get(f"/runs/{FAILED_RESUMPTION}/neighbours").json()["resumes"]
            assert one.get(f"/runs/{pause['run']}").json()["run"]["id"] == PAUSED
        masked = {"id": f"chat:{runs.ADDRESS}"}
        assert [one.get("/session", params=masked).status_code for one in (owner, guest)] == [200, 404]

        narrow, _ = clients(source, Filter(status="failed"))
        assert len(narrow.get("/session", params={"id": SESSION}).json()["turns"]) == 1
        assert narrow.get(f"/runs/{TURNS[3]}/neighbours").json()["previous"] is None
