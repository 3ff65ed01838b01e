"""New runs never move what is being read, and the reader comes back to what was left."""

import re
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from samespan_analysis.server import changes, page_filters
from tests.analysis import runs
from tests.analysis.builders import T0, agent, chat, run, score, span, tool, write, write_scores
from tests.analysis.present.pages.browser.complaint import HOUR_MS, THREE_PM_MS, day, turn
from tests.analysis.present.pages.browser.dashboard import dashboard

expect = pytest.importorskip("playwright.sync_api").expect

UNDER_POINTER = "([x, y]) => document.elementFromPoint(x, y).closest('tr').dataset.key"
SHORT_PAUSES = "const wait = setTimeout; window.setTimeout = (act, ms) => wait(act, Math.min(ms, 200))"


@pytest.fixture
def watch(page, monkeypatch):
    """Opens the dashboard of a file, with a page and a server that look for new spans more often."""
    monkeypatch.setattr(changes, "_SECONDS_BETWEEN_READS", 0)
    page.add_init_script(f"{{ {SHORT_PAUSES} }}")
    with ExitStack() as stack:
        yield lambda path: page.goto(stack.enter_context(dashboard(page, path)))


def test_new_runs_are_offered_and_move_nothing(page, watch, tmp_path):
    path = write(tmp_path / "t.jsonl", *day())
    page.set_viewport_size({"width": 700, "height": 700})
    watch(path)
    ids, table = page.locator(".run-id"), page.locator(".scrolls:has(.runs)")
    expect(ids).to_have_count(25)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    before = ids.all_text_contents()
    page.get_by_text("CSV").click()
    page.get_by_label("User").fill("half typ")
    ids.nth(3).evaluate("one => getSelection().selectAllChildren(one)")
    table.evaluate("one => one.scrollLeft = 40")
    ids.nth(3).hover()
    box = ids.nth(3).bounding_box()
    spot = [box["x"] + 5, box["y"] + 5]

    # They bring a tile and a note, which are above the list, and one of them started among the listed runs.
    new = [turn(THREE_PM_MS + 6 * HOUR_MS + n) for n in range(11)] + [turn(THREE_PM_MS)]
    write(path, *new, run(span("GET /health", 0, 1)))
    write_scores(path, score(new[0], "correct", 1.0))
    expect(page.get_by_role("button", name="12 new runs")).to_be_visible()
    expect(page.locator(".tile dd").first).to_have_text("43")
    expect(page.get_by_role("note")).to_contain_text("Left out")
    assert ids.all_text_contents() == before
    assert page.evaluate(UNDER_POINTER, spot) == f"row-{before[3]}"
    assert page.evaluate("getSelection().toString()").strip() == before[3]
    assert table.evaluate("one => one.scrollLeft") == 40
    expect(page.get_by_label("Totals by")).to_be_visible()
    expect(page.get_by_label("User")).to_have_value("half typ")

    page.get_by_label("User").fill("")
    page.get_by_role("button", name="12 new runs").click()
    expect(page.locator(".pager")).to_contain_text("of 43 runs")
    expect(page.locator(".offer")).to_be_empty()

    # The next page is that of the list as it is shown.
    first_page = ids.all_text_contents()
    write(path, turn(THREE_PM_MS + 7 * HOUR_MS))
    expect(page.get_by_role("button", name="1 new run")).to_be_visible()
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("26 to 43 of 43 runs")
    assert not set(first_page) & set(ids.all_text_contents())
    expect(page.get_by_role("button", name="1 new run")).to_be_visible()


@pytest.mark.parametrize("late", [2, 30])
def test_runs_that_arrive_late_repeat_no_row_and_hide_none(page, watch, tmp_path, late):
    path = write(tmp_path / "t.jsonl", *(turn(n * 1000) for n in range(60)))
    watch(path)
    ids, pager = page.locator(".run-id"), page.locator(".pager")

    def turned(button, rows):
        page.get_by_role("button", name=button).click()
        expect(pager).to_contain_text(f"{rows} of 60 runs")
        expect(page.locator(".offer")).to_have_text(f"{late} new runs")
        return ids.all_text_contents()

    expect(ids).to_have_count(25)
    first = ids.all_text_contents()
    write(path, *(turn(50_001 + n) for n in range(late)))
    expect(page.locator(".offer")).to_have_text(f"{late} new runs")
    second, third = turned("Next", "26 to 50"), turned("Next", "51 to 60")
    assert len({*first, *second, *third}) == 60
    assert [turned("Previous", "26 to 50"), turned("Previous", "1 to 25")] == [second, first]


def test_findings_and_tables_keep_their_order_until_the_reader_sorts_them(page, watch, tmp_path):
    def failing(name, message, times):
        steps = chat(0, 5), tool("pay", 5, 9, error="OSError", message=message)
        return [run(agent(name, 0, 9, *steps)) for _ in range(times)]

    path = write(tmp_path / "t.jsonl", *failing("ann", "disk full", 2), *failing("bob", "no route", 1))
    page.set_viewport_size({"width": 1280, "height": 2400})
    watch(path)
    table = page.locator("[data-key='By agent']")
    names, findings = table.locator("tbody th"), page.locator(".finding p:not(.muted)")
    expect(findings).to_contain_text(["disk full", "no route"])
    expect(names).to_have_text(["ann", "bob"])

    write(path, *failing("bob", "no route", 2), *failing("cy", "locked", 4))
    expect(findings).to_have_text([re.compile(one) for one in ("In 2.*disk", "In 3.*route", "In 4.*locked")])
    expect(table.locator("tbody td:first-of-type")).to_have_text(["2", "3", "4"])
    expect(names).to_have_text(["ann", "bob", "cy"])
    table.get_by_role("button", name="Sort again").click()
    expect(names).to_have_text(["cy", "bob", "ann"])
    page.get_by_role("button", name="Sort again").click()
    expect(findings).to_contain_text(["locked", "no route", "disk full"])

    # Others push them all out of the top of the table, but not from under the pointer.
    names.first.hover()
    write(path, *(one for n in range(20) for one in failing(f"new {n:02}", "locked", 5)))
    expect(table.locator("tr.gone th")).to_have_text(["cy", "bob", "ann"])
    table.get_by_role("button", name="Sort again").click()
    expect(names).to_have_text([f"new {n:02}" for n in range(20)])


def test_findings_and_a_period_are_current(page, watch, tmp_path, monkeypatch):
    path = write(tmp_path / "t.jsonl", runs.plain(0))
    watch(path)
    total = page.locator(".tile dd").first
    expect(total).to_have_text("1")
    write(path, *runs.guesses())
    expect(page.locator(".finding").first).to_contain_text("Goes with failure")

    now_ns = time.time_ns()
    monkeypatch.setattr(page_filters, "time", SimpleNamespace(time_ns=lambda: now_ns))
    now_ms = (now_ns - T0) // 10**6
    write(path, run(agent("leaving", 0, 1), at=now_ms - HOUR_MS + 9000), run(agent("fresh", 0, 1), at=now_ms))
    expect(total).to_have_text("15")
    page.get_by_label("Period").select_option("1h")
    expect(total).to_have_text("2")
    expect(page.locator("tr.run")).to_have_count(2)
    now_ns += 20 * 10**9  # the range moves in steps of ten seconds
    expect(total).to_have_text("1")
    expect(page.locator("tr.run:not(.gone) a")).to_have_text(["fresh"])


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    return write(tmp_path_factory.mktemp("traces") / "t.jsonl", *day(), *day()[:30])


def test_back_paging_switching_views_and_a_reload_keep_the_filters_and_the_position(page, visit, way):
    page.set_viewport_size({"width": 700, "height": 500})
    visit(way, "runs?user=lee&order=oldest")
    pager, table = page.locator(".pager"), page.locator(".scrolls:has(.runs)")
    expect(pager).to_contain_text("1 to 25 of 60")
    expect(page.locator(".finding").first).to_be_visible()

    def position():
        expect(pager).to_contain_text("26 to 50 of 60")
        expect(page.get_by_label("User")).to_have_value("lee")
        return page.evaluate("scrollY"), table.evaluate("one => one.scrollLeft")

    table.evaluate("one => one.scrollLeft = 8")
    page.get_by_role("button", name="Next").hover()
    left = page.evaluate("scrollY"), 8
    page.get_by_role("button", name="Next").click()
    assert position() == left and left[0] > 500

    page.locator("tr.run a.clipped").last.dispatch_event("click")
    expect(page.locator("h1")).to_contain_text("support")
    page.go_back()
    assert position() == left

    page.locator("tr.run a.clipped").last.dispatch_event("click")
    page.get_by_role("link", name="Comparison").click()
    expect(page.locator(".sides")).to_be_visible()
    assert "user=lee" in page.url
    page.get_by_role("link", name="Overview").click()
    assert position() == left

    page.wait_for_function("() => history.state.top > 0")
    page.reload()
    page.wait_for_function("top => scrollY === top", arg=left[0])
    assert position()[0] == left[0]
