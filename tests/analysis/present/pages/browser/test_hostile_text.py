"""The `page` fixture fails a test on any script error, policy breach or outside request."""

import pytest

from tests.analysis import runs
from tests.analysis.builders import write

expect = pytest.importorskip("playwright.sync_api").expect

AS_TEXT = "</script><script>window.hacked=1</script>"


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("traces") / "t.jsonl", runs.team())
    return write(path, runs.hostile(), service=runs.HOSTILE)


def check(page, selector):
    expect(page.locator(selector).first).to_contain_text(AS_TEXT)
    assert page.evaluate("window.hacked") is None
    assert page.locator("main :is(script, img, image, iframe, [onerror], [onload])").count() == 0
    links = page.locator("main a").evaluate_all("all => all.map(one => one.getAttribute('href'))")
    assert [
        link for link in links if not link.startswith(("#/run/", "#/session/", "https://logs.invalid/"))
    ] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page is too wide"


@pytest.mark.parametrize(("role", "width"), [("content", 1280), ("content", 360), ("figures", 1280)])
def test_it_stays_text_in_every_view(page, visit, way, role, width):
    page.set_viewport_size({"width": width, "height": 800})
    visit(way, "compare", role)
    check(page, ".sides")
    page.get_by_role("link", name="Overview").click()
    check(page, "table.runs")
    check(page, "table.figures")
    page.get_by_label("Session", exact=True).focus()
    page.get_by_label("Search").fill(AS_TEXT)
    expect(page.locator("tr.run")).to_have_count(1)
    page.locator("tr.run a").first.click()
    check(page, "h1")
    check(page, ".finding")

    rows = page.get_by_role("treeitem")
    expect(rows).to_have_count(7)
    for row in rows.all():
        row.click()
        for summary in page.locator(".details summary").all():
            summary.click()
        check(page, ".details")
    page.get_by_role("tab", name="Graph").click()
    for node in page.locator(".node").all():
        node.click()
    check(page, ".graph")
    page.get_by_role("tab", name="Conversation").click()
    check(page, ".conversation .reasoning" if role == "content" else ".conversation")


def test_the_policy_stops_what_a_slip_would_let_in(visit, way, sites):
    page = visit(way)
    assert (
        page.evaluate("() => { try { document.body.innerHTML = 'x' } catch (e) { return e.name } }")
        == "TypeError"
    )
    blocked = """(address) => new Promise((resolve) => {
        addEventListener("securitypolicyviolation",
            (event) => event.effectiveDirective === "img-src" && resolve(true));
        new Image().src = address;
    })"""
    assert page.evaluate(blocked, sites["dashboard", "content"].partition("#")[0])
    page.problems.clear()
