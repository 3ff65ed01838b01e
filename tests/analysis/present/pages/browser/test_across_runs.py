import pytest

from tests.analysis import runs
from tests.analysis.builders import agent, run, write

expect = pytest.importorskip("playwright.sync_api").expect

PAUSED_ID, RESUMED_ID = "1" * 32, "2" * 32


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    paused = agent("asker", 0, 5, outcome="paused")
    resumed = agent("asker", 9, 12, links=[(PAUSED_ID, paused.span_id)])
    linked = run(paused, trace_id=PAUSED_ID), run(resumed, trace_id=RESUMED_ID)
    return write(tmp_path_factory.mktemp("traces") / "t.jsonl", *runs.guesses(), *linked)


def test_a_resumed_run_leads_to_the_paused_one(visit, way):
    page = visit(way, f"run/{RESUMED_ID}", "figures")
    page.get_by_role("link", name="Open the linked run").click()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("paused")


def test_a_step_that_goes_with_failure_leads_to_a_failed_run(visit, way):
    page = visit(way, "runs")
    pattern = page.locator(".finding", has_text="Goes with failure: tool guess ran")
    expect(pattern).to_contain_text("failed in 6 of 6 runs with this, and in 0 of 6 without")
    pattern.get_by_role("link").click()
    expect(page.get_by_role("treeitem").last).to_contain_text("guess")


def test_the_dashboard_diagnoses_the_filtered_runs(visit):
    page = visit("dashboard", "runs")
    expect(page.locator(".finding")).to_have_count(2)
    page.get_by_label("Status").select_option("failed")
    expect(page.locator(".finding")).to_have_count(1)
    expect(page.locator("main")).to_contain_text("From the newest 6 runs.")
