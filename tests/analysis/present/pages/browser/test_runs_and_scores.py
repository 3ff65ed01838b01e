import pytest

from tests.analysis.chats import EXPLANATION, PROBE, RUN_IDS, SOCKET, write_chat

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    path = write_chat(tmp_path_factory.mktemp("traces") / "t.jsonl")
    path.write_text(path.read_text().replace("\n", "\n{oops\n", 1))
    return path


def test_a_trace_lists_its_runs_and_a_link_leads_to_the_paused_one(visit, way):
    page = visit(way, f"run/{SOCKET}")
    expect(page.locator("h1")).to_have_text("Trace")
    expect(page.locator(".run-id")).to_have_text(RUN_IDS)
    expect(page.locator(".damage")).to_contain_text("damaged")
    page.locator("tr.run a.clipped").nth(1).click()
    expect(page.locator(".score")).to_have_text(f"correct0{EXPLANATION}")
    expect(page.locator(".ticks span").last).to_have_text("100 ms")
    expect(page.locator(".later")).to_have_count(1)
    page.get_by_role("link", name="Open the linked run").click()
    expect(page.locator(".run-head code")).to_have_text(RUN_IDS[0])


def test_the_list_has_scores_and_filters_by_them(visit, way):
    page = visit(way, "runs", role="figures")
    expect(page.locator("td.scores")).to_have_text(["correct 1", "correct 0", ""])
    expect(page.get_by_role("note")).to_contain_text("Left out: 1 trace")
    field = page.get_by_label("Score", exact=True)
    for test, run_id in ("tone=rude", RUN_IDS[2]), ("correct<1", RUN_IDS[1]):
        field.fill(test)
        field.press("Enter")
        expect(page.locator(".run-id")).to_have_text([run_id])
    page.locator("tr.run a.clipped").click()
    expect(page.locator(".score")).to_have_text("correct0")


def test_the_dashboard_opens_a_trace_without_a_run(visit):
    expect(visit("dashboard", f"run/{PROBE}").get_by_text("part of no run")).to_be_visible()
