"""The session page, a run's links to others, and a run page that holds still."""

import re

import pytest

from tests.analysis import sessions
from tests.analysis.builders import agent, chat, run, span, tool, write
from tests.analysis.sessions import CUT, FAILED_RESUMPTION, PAUSED, SESSION, TURNS

expect = pytest.importorskip("playwright.sync_api").expect

LOOP, LONG_NAMES = "8" * 32, "9" * 32


def chat_loop():
    """60 turns inside one agent, each with an HTTP request below its model call."""
    history, calls = [], []
    for number in range(60):
        history.append({"role": "user", "content": f"question {number}"})
        at = number * 100
        calls.append(chat(at, at + 90, span("POST", at + 1, at + 89), input=history, output="ok"))
        history.append({"role": "assistant", "content": "ok"})
    return run(agent("talker", 0, 6000, *calls), trace_id=LOOP)


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    tools = [tool(f"{'look_up_' * 20}{end}", 0, 7_000_000) for end in ("north", "south")]
    named = run(agent("a", 0, 7_000_000, *tools, chat(0, 1, tokens=(123_456_789, 1))), trace_id=LONG_NAMES)
    return write(sessions.write_sessions(tmp_path_factory.mktemp("traces") / "t.jsonl"), chat_loop(), named)


def test_from_a_wrong_answer_to_its_session_and_its_cause(visit, way):
    page = visit(way, f"run/{TURNS[1]}")
    page.get_by_role("link", name="Next turn").click()
    expect(page.locator(".origin")).to_contain_text(re.compile("tool price2 turns earlier.*杭州"))
    page.get_by_role("link", name=f"Session {SESSION}").click()
    expect(page.locator(".turn[aria-current]")).to_contain_text(re.compile(r"Turn 3okcorrect 0.*100 ms.*\$"))
    asked = page.locator(".turn [data-role=user] .prose")
    expect(asked).to_have_text(["Look up the kettle.", "yes", "yes", "Thanks"])
    expect(page.get_by_text("The end.")).to_have_count(0)
    page.get_by_role("button", name="Expand all").click()
    expect(page.get_by_text("The end.")).to_be_visible()
    page.locator(".message", has_text="Result of tool price").get_by_role("link").click()
    expect(page.get_by_label("Selected span")).to_contain_text(re.compile("Ran with.*pot"))


def test_a_pause_in_a_workflow_and_its_failed_resumption_lead_to_each_other(visit, way):
    page = visit(way, f"run/{PAUSED}")
    expect(page.locator(".run-links")).to_contain_text("Declined")
    page.get_by_role("link", name="Resumed in a later run").click()
    expect(page.locator(".run-head code")).to_have_text(FAILED_RESUMPTION)
    page.get_by_role("link", name="Resumes a paused run").click()
    expect(page.locator(".run-head code")).to_have_text(PAUSED)


def test_the_figures_role_sees_a_sessions_turns_and_no_content(visit, way):
    page = visit(way, f"run/{TURNS[2]}", "figures")
    page.get_by_role("link", name=f"Session {SESSION}").click()
    expect(page.locator(".turn")).to_have_count(4)
    assert not re.search("kettle|杭州|yuan|price is old", page.content())


def test_cut_content_says_so_and_a_long_conversation_opens_whole(visit):
    page = visit("report", f"run/{CUT}?tab=conversation")
    notes = ["7 older messages", "about 1,234 more characters", "does not say by how much"]
    expect(page.locator(".conversation .cut")).to_contain_text(notes)
    visit("report", f"run/{LOOP}?tab=conversation").get_by_role("button", name="Expand all").click()
    expect(page.locator(".conversation [data-role=user]")).to_have_count(60)


def test_hidden_requests_leave_the_critical_path_on_their_calls(visit):
    page = visit("report", f"run/{LOOP}")
    page.get_by_label("Hide 60 other spans").check()
    call = page.get_by_role("treeitem").nth(1)
    assert call.locator(".critical").bounding_box()["width"] == pytest.approx(
        call.locator(".bar").bounding_box()["width"], abs=1
    )


@pytest.mark.parametrize("width", [1280, 400])
@pytest.mark.parametrize(
    ("tab", "marked"), [("timeline", ".row[aria-selected=true]"), ("conversation", ".selected")]
)
def test_a_selected_step_is_in_view_with_its_details(visit, page, samespan, traces, width, tab, marked):
    last_call = samespan("show", LOOP, traces, "--json").json["spans"][-2]["span_id"]
    page.set_viewport_size({"width": width, "height": 700})
    visit("report", f"run/{LOOP}?tab={tab}&span={last_call}")
    step, details = page.locator(marked).locator(".kind, .took").last, page.locator(".details h2")
    expect(step).to_be_in_viewport()
    expect(details).to_be_in_viewport(ratio=1)
    assert step.evaluate(
        "one => { const {x, y} = one.getBoundingClientRect(); "
        "return !document.elementFromPoint(x + 2, y + 2).closest('.details') }"
    )


def test_on_a_phone_long_names_keep_their_ends_and_no_figure_is_cut_off(visit, page):
    page.set_viewport_size({"width": 360, "height": 1600})
    visit("report", f"run/{LONG_NAMES}")
    ends = page.locator(".row .two-ended > :last-child")
    expect(ends).to_contain_text(["north", "south"])
    assert ends.evaluate_all(
        "all => all.every(one => one.getBoundingClientRect().right <= "
        "one.closest('.label').getBoundingClientRect().right + 1)"
    )
    assert page.locator(".tile dd, .took").evaluate_all(
        "all => all.every(one => one.scrollWidth <= one.clientWidth)"
    )
    page.get_by_role("tab", name="Graph").click()
    expect(page.locator(".node .name")).to_contain_text(["north", "south"])


def test_a_run_that_grows_holds_still(page, serve, tmp_path):
    steps = [tool(f"step{number}", number, number + 1, result="x" * 2000) for number in range(80)]
    top, *below = run(agent("worker", 0, 90, *steps), trace_id=LOOP, session="live")
    path = write(tmp_path / "t.jsonl", below[:70])
    page.goto(serve(path).urls["content"])
    page.locator("tr.run a").first.click()
    page.get_by_role("tree").press("End")
    details, row = page.get_by_label("Selected span"), page.get_by_role("treeitem").filter(has_text="step60")
    details.get_by_role("button", name="Show all").click()
    details.get_by_text("Attributes").click()
    row.hover()
    before = row.bounding_box()

    write(path, [top, *below[70:]], run(agent("worker", 0, 1), at=500, session="live"))
    expect(page.get_by_role("link", name="Next turn")).to_be_attached()
    assert row.bounding_box()["y"] == pytest.approx(before["y"], abs=1)
    expect(details.locator("h2")).to_contain_text("step69")
    expect(details.get_by_role("button", name="Show less")).to_be_attached()
    expect(details.get_by_text("span id")).to_be_visible()

    page.get_by_role("link", name="Session live").click()
    expect(page.locator(".turn")).to_have_count(2)
    write(path, run(agent("worker", 0, 1), at=900, session="live"))
    expect(page.locator(".turn")).to_have_count(3)
