"""What keeps a long run responsive is that little of it is drawn. benchmarks/ has the times."""

import pytest

from samespan_analysis.present.pages import run as run_view
from tests.analysis import runs
from tests.analysis.builders import agent, chat, run, span, write

expect = pytest.importorskip("playwright.sync_api").expect

WORDY_ID, NOISY_ID = "f" * 32, "9" * 32


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    count = run_view.MAX_DETAIL_CHARACTERS // 60_000 + 2
    calls = [chat(number, number + 1, input=f"{number}:" + "x" * 60_000) for number in range(count)]
    wordy = run(agent("talker", 0, count, *calls), trace_id=WORDY_ID)
    polls = [span("GET /poll", number, number + 1) for number in range(10)]
    noisy = run(agent("poller", 0, 20, *polls, span("POST /", 10, 20, chat(11, 19))), trace_id=NOISY_ID)
    return write(tmp_path_factory.mktemp("traces") / "t.jsonl", runs.large(), wordy, noisy)


def test_5000_spans(visit, way):
    page = visit(way, f"run/{runs.LARGE_ID}")
    page.get_by_role("tree").press("End")
    selected = page.get_by_role("treeitem", selected=True)
    expect(selected).to_contain_text("tool41")
    expect(page.get_by_label("Selected span")).to_contain_text("step 999 of")
    assert page.get_by_role("treeitem").count() < 100
    page.get_by_role("tab", name="Graph").click()
    expect(page.get_by_role("note")).to_contain_text("40 of 73 boxes")
    page.get_by_role("tab", name="Conversation").click()
    page.get_by_role("button", name="Show more (950 left)").click()
    expect(page.get_by_role("button", name="Show more (900 left)")).to_be_visible()
    assert page.locator("main *").count() < 6000


def test_details_past_the_limit_are_fetched_or_said_to_be_left_out(visit, way):
    page = visit(way, f"run/{WORDY_ID}")
    page.get_by_role("tree").press("End")
    expect(page.get_by_label("Selected span")).to_contain_text("left out" if way == "report" else "134:xxx")


def test_plumbing_that_would_bury_the_steps_starts_hidden(visit):
    page = visit("report", f"run/{NOISY_ID}")
    expect(page.get_by_role("treeitem")).to_have_count(3)
    page.get_by_label("Hide 10 other spans").uncheck()
    expect(page.get_by_role("treeitem")).to_have_count(13)
