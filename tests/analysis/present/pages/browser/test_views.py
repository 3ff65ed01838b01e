"""Clicks through every view, in the report and in the dashboard."""

import re

import pytest

from tests.analysis import runs

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    return runs.write_shop(tmp_path_factory.mktemp("traces"))


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def test_the_report_opens_on_the_comparison_and_requests_nothing(page, sites):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(sites["report", "content"])
    expect(page.locator(".sides thead .line")).to_have_text(list(runs.FRAMEWORKS))
    assert requests == [sites["report", "content"]]


def test_overview_paging_search_filters_and_order(visit, way):
    page = visit(way, "runs")
    rows = page.locator("tr.run")
    expect(page.locator(".tile").first).to_contain_text("33")
    expect(rows).to_have_count(25)
    expect(page.locator("tbody", has_text="Session s1").first.locator("tr.run")).to_have_count(3)
    expect(page.get_by_role("table", name="By tool")).to_contain_text("weather")

    page.get_by_role("button", name="Next").click()
    expect(rows).to_have_count(8)
    page.get_by_label("Search").fill("CASHIER")
    expect(rows).to_have_text([re.compile("cashier.*ConnectionError")])
    expect(rows.get_by_text("Logs")).to_have_attribute(
        "href", f"https://logs.invalid/?trace={runs.FAILED_ID}"
    )
    page.get_by_label("Search").fill("")
    expect(rows).to_have_count(25)

    page.get_by_label("Order").select_option("slowest")
    expect(rows.first).to_contain_text("trip")
    page.get_by_label("Status", exact=True).select_option("failed")
    expect(rows).to_have_count(2)
    page.get_by_label("Agent", exact=True).fill("clerk")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(1)

    rows.get_by_role("link", name="clerk").click()
    expect(page.locator("h1")).to_have_text("invoke_agent clerk")
    page.go_back()
    expect(rows).to_have_count(1)


def test_comparison(visit, way):
    page = visit(way, "compare")
    expect(page.locator(".chart .split")).to_have_count(3)
    expect(page.locator(".strip .dot")).to_have_count(33)
    expect(page.locator(".sides tr", has_text="Input tokens").locator("td .value").nth(1)).to_have_text("10")
    page.get_by_label("Distribution of").select_option("model_calls")
    expect(page.locator(".axis span").last).to_have_text("3")


def test_the_dashboard_compares_by_any_attribute_that_the_role_may_see(visit):
    page = visit("dashboard", "compare?pair_by=task")
    expect(page.locator("main")).to_contain_text("paired over 10 values of task")
    expect(page.locator(".sides tr", has_text="Model time").locator(".good")).to_contain_text("98.0 ms")
    page.get_by_label("Paired by").fill("")
    page.get_by_label("Compare by").fill("task")
    page.keyboard.press("Enter")
    expect(page.locator(".sides tbody").first).to_contain_text("task-9")
    visit("dashboard", "compare?by=task", "figures")
    expect(page.get_by_role("alert")).to_contain_text("may hold content")


def test_timeline_and_what_fed_a_span(visit, way):
    page = visit(way, f"run/{runs.TEAM_ID}")
    rows, details = page.get_by_role("treeitem"), page.get_by_label("Selected span")
    expect(rows).to_have_count(9)
    track, bar = (rows.filter(has_text="weather").locator(part).bounding_box() for part in (".track", ".bar"))
    assert (bar["x"] - track["x"]) / track["width"] == pytest.approx(0.2, abs=0.01)
    assert bar["width"] / track["width"] == pytest.approx(0.3, abs=0.01)
    colours = rows.locator(".kind").evaluate_all(
        "all => all.map(one => getComputedStyle(one).backgroundColor)"
    )
    assert len(set(colours[1:7])) == len(set(colours[7:])) == 1 and colours[1] != colours[7]

    rows.nth(5).click()
    expect(details.locator("section", has_text="Fed by")).to_contain_text("execute_tool weather")
    expect(rows.filter(has_text="weather")).to_contain_text("fed it")
    details.get_by_role("button", name="execute_tool weather").click()
    expect(details.locator(".tool_result")).to_contain_text(runs.FORECAST)

    page.get_by_role("button", name="Zoom to span").click()
    assert rows.filter(has_text="weather").locator(".bar").bounding_box()["width"] == pytest.approx(
        track["width"], abs=1
    )
    page.get_by_label("Critical path only").check()
    expect(rows).to_have_count(8)
    expect(rows.filter(has_text="hours")).to_have_count(0)
    rows.nth(1).locator(".twisty").click()
    expect(rows).to_have_count(4)

    page.reload()
    expect(details.locator("h2")).to_contain_text("weather")


def test_graph_and_conversation(visit, way):
    page = visit(way, f"run/{runs.TEAM_ID}")
    tab(page, "Graph")
    expect(page.locator(".node .name")).to_have_text(["trip", "researcher", "weather", "hours", "writer"])
    expect(page.locator(".edge.handoff")).to_have_count(1)
    page.locator(".node", has_text="hours").click()
    expect(page.get_by_label("Selected span")).to_contain_text("9 to 17")

    tab(page, "Conversation")
    talk = page.locator(".conversation")
    expect(talk.locator(".reasoning .prose")).to_have_text("I need the weather first.")
    expect(talk.locator(".tool_call .part-label").first).to_have_text("Calls weather")
    expect(talk.get_by_text("Plan a day in Hangzhou.")).to_have_count(1)
    expect(talk.get_by_text(runs.NOTES)).to_have_count(1)
    expect(talk.get_by_text(runs.FORECAST)).to_be_visible()
    talk.locator("summary", has_text="researcher").click()
    expect(talk.get_by_text(runs.FORECAST)).to_be_hidden()


def test_a_finding_leads_to_its_span_and_the_page_says_how_to_record_content(visit, way):
    page = visit(way, f"run/{runs.FAILED_ID}")
    expect(page.get_by_role("note")).to_contain_text("capture_content=True")
    page.get_by_role("treeitem").first.click()
    page.locator(".finding").get_by_role("button").click()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("charge")
    expect(page.get_by_label("Selected span")).to_contain_text("inferred from order")


def test_figures_only(visit, way):
    page = visit(way, f"run/{runs.PRIVATE_ID}", "figures")
    expect(page.get_by_role("note")).to_contain_text("without --no-content")
    expect(page.locator(".finding")).to_contain_text("KeyError")
    for name, part in (("Graph", ".node"), ("Conversation", ".step"), ("Timeline", ".row")):
        tab(page, name)
        expect(page.locator(part).first).to_be_visible()
        assert runs.SECRET not in page.content()


def test_by_keyboard_alone(visit):
    page = visit("report", "runs?search=trip")
    press, heading = page.keyboard.press, page.locator(".details h2")

    def tab_to(selector):
        page.locator(selector).first.wait_for()
        for _ in range(30):
            press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("tr.run a")
    press("Enter")
    tab_to(".timeline")
    for key, name in (
        ("Home", "trip"),
        ("ArrowRight", "researcher"),
        ("ArrowLeft", "researcher"),
        ("ArrowDown", "writer"),
    ):
        press(key)
        expect(heading).to_contain_text(name)
    tab_to("[role=tab]")
    press("ArrowRight")
    tab_to(".node")
    press("Enter")
    expect(heading).to_contain_text("trip")


def test_dark_follows_the_system_and_the_button(visit):
    page = visit("report")

    def is_dark():
        return (
            int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128
        )

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_label("Switch between light and dark").click()
    assert not is_dark()
