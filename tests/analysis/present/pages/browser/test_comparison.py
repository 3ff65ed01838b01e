"""The comparison's plots, and that names and figures can be read with many groups and on a phone."""

import itertools

import pytest

from tests.analysis.builders import agent, chat, run, score, workflow, write, write_scores

expect = pytest.importorskip("playwright.sync_api").expect

FRAMEWORKS = [
    "agent_framework",
    "agentscope",
    "autogen",
    "langchain",
    "llama_index",
    "openai_agents",
    "pydantic_ai",
]
STEM = "customer-support-assistant-with-retrieval-and-the-long-prompt-"
CANDIDATES = [f"{STEM}{number:02}" for number in range(14)]

# Every text outside a name that is cut by design must lie within each ancestor that hides what overflows.
CUT_OFF = """() => {
    const cut = [], walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const text = walker.currentNode, range = new Range();
        range.selectNode(text);
        const box = range.getBoundingClientRect();
        if (!box.width || text.parentElement.matches(".two-ended > .clipped, .run-id")) continue;
        for (let outer = text.parentElement; outer; outer = outer.parentElement) {
            const { overflowX } = getComputedStyle(outer), { left, right } = outer.getBoundingClientRect();
            if (overflowX === "auto") break;
            const hides = overflowX === "hidden" || outer === document.body;
            if (hides && (box.left < left - 1 || box.right > right + 1)) cut.push(text.data);
        }
    }
    return cut;
}"""


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """The first four candidates are alike, and the last one's model has no price."""
    path = tmp_path_factory.mktemp("traces") / "t.jsonl"
    for (number, name), task in itertools.product(enumerate(CANDIDATES), range(8)):
        level = max(number, 3)
        model = "home-made" if number == 13 else "gpt-4o"
        call = chat(1, 900 * level, model=model, tokens=(123_456 * level + 9000 * task, 1000))
        error = f"{STEM}Error{number}" if task == 7 else None
        inner = agent(name, 0, 950 * level, call, attrs={"samespan.framework.name": FRAMEWORKS[number % 7]})
        root = workflow(name, 0, 1000 * level + 200 * task, inner, error=error)
        labels = {"candidate": name, "task": f"t{task}"}
        spans = run(root, framework="custom", session=f"{name}-{task}", attrs=labels, at=task)
        write(path, spans)
        write_scores(
            path, score(spans, "correct", float(task < level / 2)), score(spans, "helpful", task / 8)
        )
    return path


def overlapping(labels):
    boxes = [label.bounding_box() for label in labels.all()]
    return [
        (a, b)
        for a, b in itertools.combinations(boxes, 2)
        if all(
            a[at] < b[at] + b[size] - 4 and b[at] < a[at] + a[size] - 4
            for at, size in (("x", "width"), ("y", "height"))
        )
    ]


def test_each_candidate_is_a_point_with_its_intervals(visit, way):
    page = visit(way, "compare?by=candidate")
    cost, time = (page.get_by_role("img", name=f"score.correct against {name}") for name in ("cost", "time"))
    expect(time.locator(".point")).to_have_count(14)
    expect(time.locator(".whisker")).to_have_count(28)
    expect(cost.locator(".point")).to_have_count(13)
    expect(page.locator(".tradeoffs")).to_contain_text(f"Unknown, so not drawn: {CANDIDATES[13]}.")
    expect(page.locator(".point-key .clipped[title]")).to_have_text(CANDIDATES)

    # The ninth is right in 4 of 8 tasks and takes 8.7 s, on an axis to 15 s.
    point = time.locator("g:has(.point)").nth(8)
    expect(point.locator("title")).to_contain_text("score.correct: 50% (")
    expect(time.locator("text.below").last).to_have_text("15.0 s")
    assert [round(float(point.locator(".point").get_attribute(at)[:-1])) for at in ("cx", "cy")] == [58, 50]

    page.get_by_label("Plotted").select_option("score.helpful")
    expect(page.get_by_role("img", name="score.helpful against time")).to_be_visible()
    expect(page.get_by_role("table", name="Usage").locator("tbody th")).to_have_text(CANDIDATES)
    expect(page.locator(".verdicts").first).to_contain_text("score.correct")


@pytest.mark.parametrize("width", [1280, 360])
def test_no_figure_is_cut_off_and_the_ends_of_names_are_in_sight(page, visit, width):
    page.set_viewport_size({"width": width, "height": 900})
    for by, groups in ("candidate", 14), ("framework", 7):
        visit("report", f"compare?by={by}")
        labels = page.locator(".plot").last.locator(".point-label")
        expect(labels).to_have_count(groups)
        assert overlapping(labels) == []
        assert page.evaluate(CUT_OFF) == []
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("tr.run")).to_have_count(25)
    assert page.evaluate(CUT_OFF) == []
