import pytest

from tests.analysis.evaluations import write_evaluation

expect = pytest.importorskip("playwright.sync_api").expect


def test_an_evaluations_report_says_who_is_right_and_where(page, samespan, tmp_path):
    traces = write_evaluation(tmp_path / "traces", {"<b>careful</b>": (12, 400), "idle": (0, 0)})
    report = tmp_path / "report-scores.html"
    assert samespan("report", traces, "-o", report).code == 0
    page.goto(report.as_uri())
    expect(page.locator(".conclusion").first).to_contain_text("<b>careful</b> is more often right than idle")
    expect(page.locator(".tasks tbody tr")).to_have_count(5)
    expect(page.locator(".sides tr", has_text="Cost per right answer")).to_contain_text("none right")
    page.get_by_role("link", name="Overview").click()
    page.locator("tr.run a").first.click()
    expect(page.locator(".facts")).to_contain_text("task ")
