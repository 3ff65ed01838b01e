import pytest

from tests.analysis import runs
from tests.analysis.builders import write
from tests.analysis.serving import serving

expect = pytest.importorskip("playwright.sync_api").expect


def test_new_runs_and_new_spans_appear_by_themselves(page, serve, tmp_path):
    tmp_path /= "not there yet"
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


def test_after_a_restart_the_new_address_unlocks_old_tabs_and_an_old_one_does_no_harm(page, cache_dir, shop):
    def tab(address):
        opened = page.context.new_page()
        opened.goto(address)
        expect(opened.locator("tr.run")).to_have_count(25)
        return opened

    with serving(cache_dir, shop) as old:
        content, figures = tab(old.urls["content"]), tab(old.urls["figures"])
        content.get_by_label("Search").fill(runs.SECRET)
        expect(content.locator("tr.run")).to_have_count(1)
    expect(content.locator(".state")).to_contain_text("does not answer")
    expect(content.locator("tr.run")).to_have_count(1)

    with serving(cache_dir, shop, f"--port={old.port}") as new:
        expect(content.locator(".state")).to_contain_text("ends in a token")
        page.goto(old.urls["content"])
        expect(page.get_by_role("alert")).to_contain_text("ends in a token")
        tab(new.urls["content"]).close()
        for unlocked in (page, content, figures):
            expect(unlocked.locator(".state")).to_have_text("Live")
        expect(content.locator("tr.run")).to_have_count(1)
        expect(figures.locator("header")).to_contain_text("figures only")

        expect(tab(old.urls["figures"]).locator("header")).to_contain_text("figures only")
        tab(old.urls["content"])
        content.reload()
        expect(content.locator("tr.run")).to_have_count(1)
        page.close()
