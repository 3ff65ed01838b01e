"""From a complaint to its run and to a spreadsheet: on files, on ClickHouse, and in Firefox."""

import csv
import io
import shutil
from contextlib import closing

import pytest

from tests.analysis.builders import request, write
from tests.analysis.present.pages.browser.complaint import HOUR_MS, STALE, THREE_PM_MS, WRONG_ID, day, turn
from tests.analysis.present.pages.browser.dashboard import dashboard
from tests.analysis.store.clickhouse import collector

expect = pytest.importorskip("playwright.sync_api").expect

ZONE = "Asia/Shanghai"
LATER = [turn(THREE_PM_MS + 6 * HOUR_MS + n) for n in range(2)]
# Marionette's own profile turns off most updates and reports. Without name lookups, no other can leave.
QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "app.update.disabledForTesting": True,
    "gfx.webrender.software": True,
}


@pytest.fixture
def on_files(serve, tmp_path):
    """The dashboard's address, and a function that adds runs."""
    path = write(tmp_path / "traces" / "t.jsonl", *day())
    return serve(path.parent).urls["content"], lambda runs: write(path, *runs)


@pytest.fixture
def on_clickhouse(page, monkeypatch):
    """The same. The engine is embedded, so the server runs in this process."""
    pytest.importorskip("chdb")
    import clickhouse_connect

    get_client = clickhouse_connect.get_client
    monkeypatch.setattr(clickhouse_connect, "get_client", lambda **_: get_client(interface="chdb"))
    with closing(get_client(interface="chdb")) as client:
        collector.create_table(client, "main_path")
        collector.export(client, map(request, day()), "main_path")
        with dashboard(page, "clickhouse://127.0.0.1:1?table=main_path") as address:
            yield address, lambda runs: collector.export(client, map(request, runs), "main_path")


@pytest.mark.parametrize("zone", [ZONE])
@pytest.mark.parametrize("source", ["on_files", "on_clickhouse"])
def test_in_chromium(page, request, source):
    address, add = request.getfixturevalue(source)
    # ClickHouse plans each query anew, which takes seconds on a busy machine.
    expect.set_options(timeout=60_000)
    page.set_default_timeout(60_000)
    page.goto(address)
    rows, total = page.locator("tr.run"), page.locator(".tile dd").first
    expect(total).to_have_text("31")
    expect(page.locator(".zone")).to_have_text(ZONE)
    add(LATER)
    page.get_by_role("button", name="2 new runs").click()
    expect(page.locator(".pager")).to_contain_text("of 33 runs")

    for label, text in ("From", "2026-05-29 2:45pm"), ("Until", "15:15"):
        page.get_by_label(label).fill(text)
        page.keyboard.press("Enter")
    expect(rows).to_have_count(3)
    page.get_by_label("Search").fill('said "refund now"')
    expect(rows).to_have_count(1)
    expect(total).to_have_text("1")
    expect(rows.locator("time")).to_have_text("2026-05-29 15:02:00 +08:00")
    rows.get_by_role("link").click()
    page.get_by_role("treeitem").filter(has_text="lookup").click()
    expect(page.get_by_label("Selected span")).to_contain_text(STALE)

    page.go_back()
    expect(rows).to_have_count(1)
    page.get_by_role("button", name="Clear").click()
    page.get_by_text("CSV").click()
    page.get_by_label("Totals by").fill("day, tenant")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download totals").click()
    table = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert [(row["day"], row["tenant"], row["runs"]) for row in table] == [
        ("2026-05-29", "'=globex", "1"),
        ("2026-05-29", "acme", "32"),
    ]
    page.goto("about:blank")  # it stops asking before its server ends


@pytest.fixture
def firefox(monkeypatch, tmp_path):
    driver = pytest.importorskip("marionette_driver.marionette")
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("there is no firefox-esr or firefox on PATH")
    monkeypatch.setenv("TZ", ZONE)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MOZ_DISABLE_NONLOCAL_CONNECTIONS", "1")
    monkeypatch.setenv("MOZ_REMOTE_ALLOW_SYSTEM_ACCESS", "0")
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    browser = driver.Marionette(
        host="127.0.0.1",
        port=0,
        app="fxdesktop",
        bin=program,
        headless=True,
        prefs=QUIET_FIREFOX | downloads,
        gecko_log=str(tmp_path / "firefox.log"),
    )
    try:
        browser.start_session()
        browser.timeout.implicit = 30
        browser.set_window_rect(width=1280, height=1000)
        yield browser
    finally:
        browser.cleanup()


def test_in_firefox(firefox, on_files, samespan, tmp_path):
    from marionette_driver import Wait

    def find(selector):
        return firefox.find_element("css selector", selector)

    def shows(selector, text):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        Wait(firefox, 30).until(lambda _: text in firefox.execute_script(script, [selector]), message=text)

    def open_the_wrong_answer():
        find(".search").send_keys('said "refund now"')
        shows(".pager", "of 1 run")
        shows("tr.run time", "2026-05-29 15:02:00 +08:00")
        find("tr.run a").click()
        firefox.find_element("xpath", "//*[@role='treeitem'][contains(., 'lookup')]").click()
        shows(".details", STALE)

    address, add = on_files
    firefox.navigate(address)
    shows(".pager", "of 31 runs")
    add(LATER)
    shows(".offer", "2 new runs")
    find(".offer button").click()
    shows(".pager", "of 33 runs")

    shows(".time-chart", "05-29 21:30")
    chart = find(".time-chart svg")
    quarter = int(chart.rect["width"] / 4)
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(-quarter, 0, origin=chart).pointer_down()
    mouse.pointer_move(quarter, 0, origin=chart).pointer_up().perform()
    shows(".pager", "of 21 runs")  # from 12:30 to 19:00
    open_the_wrong_answer()
    firefox.go_back()
    shows(".pager", "of 1 run")
    find(".menu summary").click()
    find(".menu button").click()
    saved = tmp_path / "samespan-runs.csv"
    Wait(firefox, 30).until(lambda _: saved.exists() and WRONG_ID in saved.read_text("utf-8"))
    firefox.find_element("link text", "Comparison").click()
    shows(".sides", "agentscope")

    assert samespan("report", tmp_path / "traces", "-o", tmp_path / "report.html").code == 0
    firefox.navigate((tmp_path / "report.html").as_uri())
    open_the_wrong_answer()
