import pytest

from tests.analysis.builders import agent, chat, run, score, write, write_scores

expect = pytest.importorskip("playwright.sync_api").expect

LONG = "customer-support-assistant-with-retrieval-and-a-long-prompt"
TOO_WIDE = "all => all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.firstChild.ariaLabel)"


def test_on_a_laptop_long_names_push_no_figure_out_of_sight(page, samespan, tmp_path):
    failed = [
        run(agent(f"{LONG}-{end}", 0, 9000, chat(0, 5), error=f"{LONG}Error"), session=f"{LONG}-{end}")
        for end in ("north", "south")
    ]
    path, report = write(tmp_path / "t.jsonl", *failed), tmp_path / "report-long.html"
    write_scores(path, score(failed[0], "correct", 1.0))
    assert samespan("report", path, "-o", report).code == 0
    page.goto(f"{report.as_uri()}#/runs")
    expect(page.locator("[data-key='By agent'] tbody .two-ended > :last-child")).to_contain_text(
        ["north", "south"]
    )
    expect(page.locator("tr.run")).to_have_count(2)
    assert page.locator(".scrolls").evaluate_all(TOO_WIDE) == []
