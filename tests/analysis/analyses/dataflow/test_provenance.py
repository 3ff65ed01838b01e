from samespan_analysis.analyses.dataflow.provenance import fed_by, starting_point
from samespan_analysis.analyses.failures import failures
from tests.analysis.builders import agent, chat, span, tool, workflow
from tests.analysis.shapes import at, trace, turn

RAISED = [("exception", {"exception.type": "KeyError"})]


def feeders(run):
    return [at(feed.link.source) for feed in fed_by(run, starting_point(run))]


def chains(*roots):
    return [([at(one) for one in failure.chain], failure.fatal) for failure in failures(trace(*roots))]


def test_an_answer_leads_back_through_another_agent_to_its_tool_and_not_to_a_bystander():
    facts = "The ferry leaves at noon from the north pier."
    team = workflow(
        "team",
        0,
        70,
        turn(("timetable", {}, "noon"), name="scout", answer=facts),
        turn(name="idler", task="Hum.", answer="Hmm.", at=30),
        turn(name="writer", task=f"Write this up: {facts}", answer="Be there at twelve.", at=50),
        output="Be there at twelve.",
    )
    assert feeders(trace(team)) == ["writer@50", "chat@50", "scout@0", "chat@20", "timetable@10", "chat@0"]


def test_the_walk_leaves_an_agent_by_its_span_link():
    scout = turn(name="scout", content=False)
    idler = turn(name="idler", at=10, content=False)
    writer = turn(name="writer", at=20, content=False, links=[scout])
    run = trace(workflow("w", 0, 100, scout, idler, writer))
    step = next(one for one in run.spans if at(one) == "chat@20")
    assert [(at(f.link.source), f.link.basis, f.distance) for f in fed_by(run, step)] == [
        ("scout@0", "span_link", 1),
        ("chat@0", "order", 2),
    ]


def test_the_walk_goes_through_an_agent_used_as_a_tool():
    inner = tool("ask", 10, 40, turn(("find", {}, ""), name="helper", at=10, content=False))
    run = trace(agent("boss", 0, 50, chat(0, 10), inner, chat(40, 50)))
    assert set(feeders(run)) == {"chat@40", "ask@10", "helper@10", "chat@30", "find@20", "chat@10", "chat@0"}


def test_a_failed_run_starts_at_the_fatal_error_not_at_a_handled_one():
    steps = chat(0, 10), tool("t", 10, 20, error="KeyError"), chat(20, 30, error="500")
    run = trace(agent("a", 0, 30, *steps, error="500"))
    assert at(starting_point(run)) == "chat@20"
    assert feeders(run) == ["t@10", "chat@0"]


def test_an_error_is_followed_up_through_plumbing_and_wrappers():
    failed = agent("a", 1, 20, span("node", 2, 20, tool("t", 3, 20, error="KeyError")), error="KeyError")
    assert chains(workflow("w", 0, 20, failed, error="RuntimeError")) == [
        (["t@3", "a@1", "invoke_workflow@0"], True)
    ]


def test_an_error_that_was_handled_is_not_blamed_for_a_later_one_of_the_same_type():
    run = agent("a", 0, 40, tool("t", 5, 10, error="KeyError"), chat(10, 20), error="KeyError", events=RAISED)
    assert chains(run) == [(["a@0"], True), (["t@5"], False)]


def test_an_error_is_blamed_though_another_branch_went_on():
    run = workflow("w", 0, 40, agent("a", 1, 10, error="500"), agent("b", 20, 30), error="500")
    assert chains(run) == [(["a@1", "invoke_workflow@0"], True)]


def test_a_tool_error_does_not_explain_a_limit():
    run = agent("a", 0, 20, tool("t", 5, 20, error="KeyError"), outcome="limit")
    assert chains(run) == [(["a@0"], True), (["t@5"], False)]
