"""The filters, the range and the charts, in the report and in the dashboard."""

import re

import pytest

from tests.analysis.builders import agent, chat, run, write
from tests.analysis.present.pages.browser.complaint import THREE_PM_MS, WRONG_ID, day

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def zone():
    return "Asia/Shanghai"


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    unpriced = run(agent("local", 0, 9, chat(0, 5, model="home-made")), at=THREE_PM_MS + 18_000_000)
    return write(tmp_path_factory.mktemp("traces") / "t.jsonl", *day(), unpriced)


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def offered(page, label):
    return page.locator(f"#suggest-{label} option")


def test_by_user_and_attribute_with_suggestions_and_near_misses(visit, way):
    page = visit(way, "runs")
    page.get_by_label("User").focus()
    expect(offered(page, "User")).to_have_count(2)
    expect(offered(page, "User").last).to_have_attribute("value", "dana")
    enter(page, "User", "dena")
    expect(page.locator("div.empty")).to_contain_text("No run has the user 'dena'; did you mean 'dana'?")
    enter(page, "User", "dana")
    expect(page.locator(".run-id")).to_have_text([WRONG_ID])
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_label("User")).to_have_value("")

    for typed, suggestion in ("tena", "tenant="), ("tenant=glo", "tenant==globex"):
        page.get_by_label("Attribute").fill(typed)
        expect(offered(page, "Attribute").first).to_have_attribute("value", suggestion)
    enter(page, "Attribute", "tenant==globex")
    expect(page.locator(".run-id")).to_have_text([WRONG_ID])
    enter(page, "Attribute", "user.id=lee")
    expect(page.locator("div.empty")).to_contain_text("No run matches")
    page.reload()
    page.get_by_label("Remove tenant==globex").click()
    expect(page.locator(".pager")).to_contain_text("of 30 runs")


def test_the_figures_role_finds_no_user_and_no_message(visit, way):
    page = visit(way, "runs?search=refund", "figures")
    expect(page.locator("div.empty")).to_contain_text("No run matches")
    page.get_by_label("Attribute").focus()
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Attribute").fill("service.")
    expect(offered(page, "Attribute").first).to_have_attribute("value", "service.name=")
    assert not re.search("dana|globex|refund now", page.content())


def test_a_drag_selects_the_runs_of_those_periods_and_back_undoes_it(visit, way):
    page = visit(way, "runs")
    charts, caption = page.locator(".time-chart"), page.locator(".over-time > .caption")
    expect(charts.locator("h2")).to_have_text(["Runs", "Errors", "Latency", "Cost"])
    expect(caption).to_contain_text("Periods of 10min")
    expect(charts.nth(1).locator(".period")).to_have_count(3)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    box = charts.first.locator("svg").bounding_box()

    def point_at(period):
        page.mouse.move(box["x"] + box["width"] * (period + 0.5) / 60, box["y"] + 20)

    point_at(59)
    expect(charts.locator("b")).to_have_text(["1", "0 failed (0%)", "p50 9.00 ms, p95 9.00 ms", "unknown"])
    point_at(29)
    expect(caption).to_have_text("2026-05-29 15:00:00 +08:00 to 2026-05-29 15:10:00 +08:00")
    page.mouse.down()
    point_at(26)
    page.mouse.up()
    expect(page.get_by_label("From")).to_have_value("2026-05-29 14:30:00 +08:00")
    expect(page.get_by_label("Until")).to_have_value("2026-05-29 15:10:00 +08:00")
    expect(page.locator("tr.run time")).to_have_text([re.compile(at) for at in ("15:02", "14:50", "14:30")])
    page.go_back()
    expect(page.locator(".pager")).to_contain_text("of 32 runs")
    enter(page, "From", "soon")
    expect(page.get_by_role("alert").first).to_contain_text("like")


@pytest.mark.parametrize(
    ("path", "button", "command"),
    [
        ("runs?status=ok&order=newest", "Download runs", ["runs"]),
        ("runs?status=ok", "Download totals", ["summary"]),
        ("compare?status=ok&by=tenant", "Download CSV", ["compare", "--by", "tenant"]),
    ],
)
def test_a_download_is_what_the_command_writes(
    visit, samespan, traces, local_zone, zone, path, button, command
):
    page = visit("dashboard", path)
    if path.startswith("runs"):
        page.get_by_text("CSV").click()
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    local_zone(zone)
    written = samespan(*command, traces, "--status", "ok", "--csv").out
    assert download.value.path().read_bytes().decode() == f"\ufeff{written}"
    assert written.count("\n") > 3


def test_the_filters_of_serve_are_on_the_page(page, serve, traces):
    filters = (
        "--since",
        "2026-05-29T06:00Z",
        "--user",
        "dana",
        "--attribute",
        "tenant==globex",
        "--agent=support",
    )
    served = serve(traces, *filters)
    page.goto(served.urls["content"])
    chips = [
        "--since 2026-05-29 14:00:00 +08:00",
        "--agent support",
        "--user dana",
        "--attribute tenant==globex",
    ]
    expect(page.locator(".chip")).to_have_text(chips)
    page.goto(served.urls["figures"])
    expect(page.locator(".chip").nth(2)).to_contain_text("--user [hidden")
    expect(page.locator(".run-id")).to_have_text([WRONG_ID])
    assert not re.search("dana|globex", page.content())
