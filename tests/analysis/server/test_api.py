import re
from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient

from samespan_analysis.model.source import Filter
from samespan_analysis.present.log_links import LogLinks
from samespan_analysis.server.access import Tokens
from samespan_analysis.server.api import router
from samespan_analysis.server.app import build_app
from samespan_analysis.server.listener import Listener
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import write
from tests.analysis.runs import ADDRESS, FAILED_ID, PHONE, PRIVATE_ID, SECRET, TEAM_ID, personal


@pytest.fixture
def client(shop):
    """Makes a client with a role's token."""
    with ExitStack() as stack:
        source, tokens = stack.enter_context(closing(open_source([shop]))), Tokens(content=True)

        def make(role, warn=pytest.fail, **more):
            hosts = Listener("127.0.0.1", 0, public_hosts=["Traces.Example.com"]).allowed_hosts
            app = build_app(source, tokens, hosts, logs=LogLinks(), warn=warn, **more)
            headers = {"Authorization": f"Bearer {tokens.by_role[role]}"} if role else {}
            return stack.enter_context(TestClient(app, "http://127.0.0.1", headers=headers))

        yield make


@pytest.fixture
def paths(client):
    """Every route, aimed at the private run."""
    span_id = client("content").get(f"/api/runs/{PRIVATE_ID}").json()["spans"][-1]["id"]
    return [route.path.format(trace_id=PRIVATE_ID, span_id=span_id) for route in router.routes]


@pytest.mark.parametrize("header", [None, "Bearer ", "Bearer wrong", "Bearer é".encode()])
def test_every_route_needs_a_token(client, paths, header):
    stranger, headers = client(None), {"Authorization": header} if header else {}
    assert {stranger.get(path, headers=headers).status_code for path in paths} == {401}


def test_no_route_gives_content_to_the_figures_role(client, paths):
    owner, guest = client("content"), client("figures")
    assert sum(SECRET in owner.get(path).text for path in paths) == 3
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


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("runs?page=0", 400),
        ("runs?page=99999999999999999999", 400),
        ("runs?order=best", 400),
        ("runs?since=whenever", 400),
        ("comparison?by=nothing", 400),
        ("runs/f00f00f00", 404),
        (f"runs/{TEAM_ID}/spans/0", 404),
    ],
)
def test_a_bad_request_gets_a_message(client, path, status):
    answer = client("content").get(f"/api/{path}")
    assert answer.status_code == status
    assert answer.json()["error"]


def test_a_bad_file_that_arrives_later_does_not_take_the_dashboard_down(client, shop):
    warnings = []
    owner, guest = (client(role, warn=warnings.append) for role in ("content", "figures"))
    (shop / "zz.jsonl").write_text(f"{SECRET}\n{SECRET}\n")
    assert "zz.jsonl" in owner.get("/api/about").json()["problem"]
    assert guest.get("/api/about").json()["problem"] == "New runs cannot be read: see the server's output"
    assert "zz.jsonl" in warnings[0]
    assert guest.get("/api/runs").json()["total"] == 33
    assert owner.get(f"/api/runs/{TEAM_ID}").status_code == 200


def test_a_file_that_was_damaged_since_is_quoted_only_to_the_content_role(client, shop):
    warnings = []
    owner, guest = (client(role, warn=warnings.append) for role in ("content", "figures"))
    (shop / "shop.jsonl").write_text(f"{SECRET}\n{SECRET}\n")
    full, limited = (one.get(f"/api/runs/{TEAM_ID}") for one in (owner, guest))
    assert "shop.jsonl" in full.json()["error"]
    assert limited.json() == {"error": "A trace file cannot be read: see the server's output."}
    assert "shop.jsonl" in warnings[0]


def test_the_figures_role_sees_no_address_in_a_name_or_in_the_command_lines_filter(client, shop):
    write(shop / "personal.jsonl", *personal())
    guest = client("figures", where=Filter(session=f"chat:{ADDRESS}"))
    guest.get("/api/about")
    first, _ = guest.get("/api/runs").json()["runs"]
    span_id = guest.get(f"/api/runs/{first['id']}").json()["spans"][-1]["id"]
    for route in router.routes:
        answer = guest.get(
            route.path.format(trace_id=first["id"], span_id=span_id), params={"session": first["session"]}
        )
        assert answer.status_code == 200
        assert not re.search(f"dana|{PHONE}", answer.text)
    assert "dana" not in guest.get("/api/runs?session=other").json()["error"]
