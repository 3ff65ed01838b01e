import re
from contextlib import ExitStack, closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from fastapi.testclient import TestClient

from samespan_analysis.analyses.filters import parse_score_tests
from samespan_analysis.base.errors import TraceFileError
from samespan_analysis.model.source import Filter
from samespan_analysis.server import downloads
from samespan_analysis.server.access import Tokens
from samespan_analysis.server.api import router
from samespan_analysis.server.listener import Listener
from samespan_analysis.store.files.source import FileSource
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import T0, score, write, write_scores
from tests.analysis.chats import RUN_IDS, SOCKET, TURNS, write_chat
from tests.analysis.runs import ADDRESS, FAILED_ID, PHONE, PRIVATE_ID, SECRET, TEAM_ID, personal
from tests.analysis.serving import dashboard_app

ROUTES = [*router.routes, *downloads.router.routes]


@pytest.fixture
def client(shop):
    """Makes a client with a role's token."""
    with ExitStack() as stack:
        source, tokens = stack.enter_context(closing(open_source([shop]))), Tokens(content=True)

        def make(role, warn=pytest.fail, **more):
            hosts = Listener("127.0.0.1", 0, public_hosts=["Traces.Example.com"]).allowed_hosts
            app = dashboard_app(source, tokens, hosts, warn=warn, **more)
            headers = {"Authorization": f"Bearer {tokens.by_role[role]}"} if role else {}
            return stack.enter_context(TestClient(app, "http://127.0.0.1", headers=headers))

        yield make


@pytest.fixture
def paths(client):
    """Every route, aimed at the private run."""
    span_id = client("content").get(f"/api/runs/{PRIVATE_ID}").json()["spans"][-1]["id"]
    return [route.path.format(name=PRIVATE_ID, span_id=span_id) for route in ROUTES]


@pytest.mark.parametrize("header", [None, "Bearer ", "Bearer wrong", "Bearer é".encode()])
def test_every_route_needs_a_token(client, paths, header):
    stranger, headers = client(None), {"Authorization": header} if header else {}
    assert {stranger.get(path, headers=headers).status_code for path in paths} == {401}


def test_no_route_gives_content_to_the_figures_role(client, paths):
    owner, guest = client("content"), client("figures")
    assert sum(SECRET in owner.get(path).text for path in paths) == 6
    for path in paths:
        answer = guest.get(path, params={"content": "true", "role": "content", "search_content": "true"})
        assert answer.status_code == 200
        assert SECRET not in answer.text


def test_the_role_binds_search_and_grouping(client):
    owner, guest = client("content"), client("figures")
    assert owner.get("/api/runs", params={"search": SECRET}).json()["total"] == 1
    assert guest.get("/api/runs", params={"search": SECRET}).json()["total"] == 0
    assert SECRET in owner.get("/api/comparison?by=user.id").text
    assert guest.get("/api/comparison?by=user.id").status_code == 403
    assert guest.get("/api/comparison?pair_by=user.id").status_code == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:7726", 200),
        ("[::1]:7726", 200),
        ("traces.example.com", 200),
        ("rebound.invalid", 400),
        ("localhost.invalid", 400),
        ("", 400),
    ],
)
def test_the_host_header_is_checked(client, host, status):
    owner = client("content")
    assert [owner.get(path, headers={"Host": host}).status_code for path in ("/", "/api/runs")] == [
        status
    ] * 2


def test_the_page_holds_no_data_and_sets_a_strict_policy(client):
    stranger = client(None)
    page = stranger.get("/")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert "application/json" not in page.text
    assert [stranger.get(path).status_code for path in ("/docs", "/openapi.json")] == [404, 404]


def test_the_page_cannot_widen_the_filters_of_the_command_line(client):
    owner = client("content", where=Filter(agent="cashier"))
    assert [run["id"] for run in owner.get("/api/runs?since=3650d").json()["runs"]] == [FAILED_ID]
    assert owner.get("/api/runs?agent=writer").json() == {
        "error": "This dashboard was started with --agent cashier."
    }
    assert [owner.get(f"/api/runs/{one}").status_code for one in (FAILED_ID, TEAM_ID)] == [200, 404]


def test_a_viewer_narrows_the_search_and_the_status_of_the_command_line(client):
    def totals(role, where, *queries):
        viewer = client(role, where=where)
        return [viewer.get(f"/api/runs?{query}").json()["total"] for query in queries]

    searches = "", f"search={PRIVATE_ID}", f"search={TEAM_ID}", f"search={SECRET[1:]}"
    assert totals("content", Filter(text=SECRET), *searches) == [1, 1, 0, 1]
    assert totals("figures", Filter(text=SECRET), *searches) == [1, 1, 0, 0]
    assert totals("content", Filter(status="failed"), "", "status=error", "status=limit") == [2, 2, 0]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("runs?page=0", 400),
        ("runs?page=99999999999999999999", 400),
        ("runs?order=best", 400),
        ("runs?since=whenever", 400),
        ("runs?score=correct", 400),
        ("runs?status=fine", 400),
        ("runs?attribute=tenant", 400),
        ("runs?snapshot=now", 400),
        ("periods?until=whenever", 400),
        ("summary.csv?by=nothing", 400),
        ("comparison?by=nothing", 400),
        ("runs/f00f00f00", 404),
        (f"runs/{TEAM_ID}/spans/0", 404),
    ],
)
def test_a_bad_request_gets_a_message(client, path, status):
    answer = client("content").get(f"/api/{path}")
    assert answer.status_code == status
    assert answer.json()["error"]


def test_a_damaged_file_that_arrives_later_is_told_of_without_its_text(client, shop):
    guest = client("figures")
    (shop / "zz.jsonl").write_text(f'{{"resourceSpans": []}}\n{SECRET}\n')
    about = guest.get("/api/about")
    assert "damaged" in about.json()["damaged"]
    assert SECRET not in about.text + guest.get("/api/overview").text
    assert guest.get("/api/runs").json()["total"] == 33


def test_a_source_that_fails_later_is_quoted_only_to_the_content_role(client, monkeypatch):
    warnings = []
    owner, guest = (client(role, warn=warnings.append) for role in ("content", "figures"))

    def unreadable(*_):
        raise TraceFileError(SECRET)

    monkeypatch.setattr(FileSource, "refresh", unreadable)
    assert SECRET in owner.get("/api/about").json()["problem"]
    assert guest.get("/api/about").json()["problem"] == "New runs cannot be read: see the server's output"
    assert guest.get("/api/runs").json()["total"] == 33
    monkeypatch.setattr(FileSource, "find", unreadable)
    full, limited = (one.get(f"/api/runs/{TEAM_ID}") for one in (owner, guest))
    assert full.json()["error"] == warnings[-1] == SECRET
    assert limited.json() == {"error": "A trace file cannot be read: see the server's output."}


def test_a_filter_of_the_command_line_hides_the_other_runs_of_a_trace(client, shop):
    write_chat(shop / "chat.jsonl")
    guest = client("figures", where=Filter(scores=parse_score_tests(["correct<1"])))
    guest.get("/api/about")
    found = guest.get(f"/api/runs/{SOCKET}").json()
    assert (found["run"]["id"], found["scores"][0]["explanation"]) == (RUN_IDS[1], None)
    assert guest.get("/api/runs?score=correct=1").json()["total"] == 0
    for path in RUN_IDS[0], f"{RUN_IDS[0]}/size", f"{SOCKET}/spans/{TURNS[0]}":
        assert guest.get(f"/api/runs/{path}").status_code == 404


def test_a_new_score_changes_the_size_of_its_run(client, shop):
    path = write_chat(shop / "chat.jsonl")
    owner = client("content")
    owner.get("/api/about")
    size = owner.get(f"/api/runs/{RUN_IDS[1]}").json()["size"]
    assert owner.get(f"/api/runs/{RUN_IDS[1]}/size").json() == size
    write_scores(path, score([{"traceId": SOCKET, "spanId": TURNS[1]}], "tone", "kind"))
    client("content").get("/api/about")
    assert owner.get(f"/api/runs/{RUN_IDS[1]}/size").json() == size + 1


def test_the_figures_role_sees_no_address_in_a_name_or_in_the_command_lines_filter(client, shop):
    write(shop / "personal.jsonl", *personal())
    guest = client("figures", where=Filter(session=f"chat:{ADDRESS}"))
    guest.get("/api/about")
    first, _ = guest.get("/api/runs").json()["runs"]
    span_id = guest.get(f"/api/runs/{first['id']}").json()["spans"][-1]["id"]
    for route in ROUTES:
        answer = guest.get(
            route.path.format(name=first["id"], span_id=span_id), params={"session": first["session"]}
        )
        assert answer.status_code == 200
        assert not re.search(f"dana|{PHONE}", answer.text)
    assert "dana" not in guest.get("/api/runs?session=other").json()["error"]


@pytest.mark.parametrize(
    "path",
    [
        *(f"runs?user={SECRET}", f"periods?attribute=url.full={SECRET}", f"runs.csv?user={SECRET}"),
        *("suggestions?field=user", "suggestions?typed=url.full=", "summary.csv?by=user"),
        "comparison.csv?by=url.full",
    ],
)
def test_the_figures_role_cannot_filter_suggest_or_download_by_what_is_hidden(client, path):
    assert [client(role).get(f"/api/{path}").status_code for role in ("content", "figures")] == [200, 403]


def test_no_range_snapshot_or_hint_reaches_past_the_filters_of_the_command_line(client):
    owner = client("content", where=Filter(since_ns=T0 + 2 * 10**9, until_ns=T0 + 2 * 10**9 + 1))
    for query in ("since=2020-01-01&until=2100-01-01", f"snapshot=0-{'9' * 19}", "snapshot=1-1"):
        found = owner.get(f"/api/runs?{query}").json()
        assert found["total"] + found["newer"] == owner.get("/api/runs").json()["total"] < 3
    assert "'writer'" not in owner.get("/api/runs?agent=writter").text
    assert "'writer'" in client("content").get("/api/runs?agent=writter").text
    assert owner.get("/api/suggestions?field=agent&typed=writ").json() == []


@pytest.mark.parametrize("zone", ["zone=Asia/Kolkata", "zone=Newer/Place&offset=%2B05:30"])
def test_the_charts_days_are_those_of_the_readers_zone(client, zone):
    found = client("content").get(f"/api/periods?since=2026-04-15&until=2026-05-29 12:00&{zone}").json()
    edges = [datetime.fromtimestamp(ms / 1000, ZoneInfo("Asia/Kolkata")) for ms in found["edges"]]
    assert [f"{edge:%d %H:%M}" for edge in edges[-3:]] == ["28 00:00", "29 00:00", "29 12:00"]
    assert found["charts"][0]["texts"][-2:] == ["no runs", "33"]
