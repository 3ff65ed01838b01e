import pytest

from tests.analysis import runs
from tests.analysis.builders import write

expect = pytest.importorskip("playwright.sync_api").expect


def test_new_runs_and_new_spans_appear_by_themselves(page, serve, tmp_path):
    page.goto(serve(tmp_path).urls["content"])
    expect(page.locator("main")).to_contain_text("No run matches yet")
    spans = runs.team()
    write(tmp_path / "a.jsonl", spans[:-2])
    expect(page.locator(".tile").first).to_contain_text("7 spans")
    page.locator("tr.run a").click()
    page.get_by_role("treeitem").filter(has_text="weather").click()

    write(tmp_path / "a.jsonl", spans[-2:])
    expect(page.get_by_role("treeitem")).to_have_count(9)
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("weather")


def test_the_token_is_needed_leaves_the_address_and_keeps_each_tab_in_its_role(page, serve, shop):
    served = serve(shop)
    page.goto(f"http://127.0.0.1:{served.port}/")
    expect(page.get_by_role("alert")).to_contain_text("ends in a token")
    page.goto(served.urls["content"])
    expect(page.locator("tr.run")).to_have_count(25)
    assert "token" not in page.url

    other = page.context.new_page()
    other.goto(served.urls["figures"])
    expect(other.locator("header")).to_contain_text("figures only")
    page.reload()
    page.get_by_label("Search").fill(runs.SECRET)
    expect(page.locator("tr.run")).to_have_count(1)
    other.get_by_label("Search").fill(runs.SECRET)
    expect(other.locator("main")).to_contain_text("No run matches")
