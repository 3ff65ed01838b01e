import pytest

from samespan_analysis.analyses.dataflow.links import data_links
from tests.analysis.builders import agent, chat, span, tool, workflow
from tests.analysis.shapes import answers, asks, at, text, trace, turn


def links(*roots):
    return {(at(link.source), at(link.target)): link.basis for link in data_links(trace(*roots))}


@pytest.mark.parametrize("ids", [["a", "b"], ["call_0", "call_0"]], ids=["distinct ids", "one id reused"])
def test_call_ids_chain_a_turn_together(ids):
    assert links(turn(("find", {}, "x"), ("book", {}, "y"), ids=ids)) == {
        ("chat@0", "find@10"): "call_id",
        ("find@10", "chat@20"): "call_id",
        ("chat@0", "chat@20"): "call_id",
        ("chat@20", "book@30"): "call_id",
        ("book@30", "chat@40"): "call_id",
        ("chat@20", "chat@40"): "call_id",
        ("chat@40", "guide@0"): "text",
    }


def test_agents_at_work_at_once_with_the_same_ids_are_kept_apart():
    both = trace(
        workflow("w", 0, 40, *(turn((n, {}, n), name=n, at=i, ids=["c"]) for i, n in enumerate("ab")))
    )
    by_id = [link for link in data_links(both) if link.basis == "call_id"]
    assert len(by_id) == 6
    assert all(link.source.agent == link.target.agent for link in by_id)


def test_without_content_links_come_from_order_and_say_so():
    steps = chat(0, 10), tool("a", 10, 30), tool("b", 11, 20), chat(30, 40)
    found = data_links(trace(agent("g", 0, 40, *steps)))
    assert {(at(link.source), at(link.target)) for link in found} == {
        ("chat@0", "a@10"),
        ("chat@0", "b@11"),
        ("a@10", "chat@30"),
        ("b@11", "chat@30"),
        ("chat@30", "g@0"),
    }
    assert all(link.inferred and "inferred" in link.reason for link in found)


def test_a_failed_model_call_feeds_nothing_to_its_retry():
    assert links(chat(0, 10, error="503"), chat(10, 20)) == {}


def test_a_span_link_beats_a_guess():
    first = agent("a", 0, 10, output="the same words")
    second = agent("b", 10, 20, input="the same words", links=[first])
    (link,) = [
        one for one in data_links(trace(workflow("w", 0, 20, first, second))) if at(one.target) == "b@10"
    ]
    assert (link.basis, link.inferred) == ("span_link", False)


@pytest.mark.parametrize(
    ("written", "read", "linked"),
    [
        (
            "Sales rose by a tenth in the spring quarter.",
            "Check: SALES rose by a\ntenth in the spring!",
            True,
        ),
        ("今天杭州有大雨，建议改乘高铁出行。", "请润色：杭州有大雨，建议改乘高铁。", True),
        ('{"order": "A-77120", "state": "sent"}', "Refund A-77120 now", True),
        ("Reykjavik Airport", "Book a taxi to Reykjavik airport today", True),
        ("42", "42", True),
        ("42", "Name 42 birds", True),
        ("42", "Name 420 birds", False),
        ("大雨", "天气是大雨，请建议", True),
        ('{"handover": "Rain."}', "<handover>Rain.</handover>", True),
        ("It is in the north of Norway.", "It is in the box.", False),
        ("[REDACTED:email]", "[REDACTED:email]", False),
        ("", "", False),
    ],
)
def test_an_output_found_again_is_an_inferred_link(written, read, linked):
    found = links(tool("t", 0, 10, arguments={}, result=written), chat(10, 20, input=read, output="fine"))
    assert found == ({("t@0", "chat@10"): "text"} if linked else {})


def test_a_word_or_two_link_only_neighbours():
    first = tool("t", 0, 10, arguments={}, result="42")
    between = chat(10, 20, input="Hum.", output="Hmm.")
    assert links(first, between, chat(20, 30, input="Name 42 birds", output="No.")) == {}


def test_an_output_cannot_feed_what_began_before_it_ended():
    assert (
        links(chat(0, 20, input="a", output="same words"), chat(10, 30, input="same words", output="b")) == {}
    )


def test_the_task_is_not_credited_to_a_step_that_repeated_it():
    task = "Find the cheapest train from Oslo to Bergen on Friday"
    first = agent("a", 0, 10, input=task, output=f"You asked: {task}. I do not know.")
    second = agent("b", 10, 20, input=f"{task}, please", output="x")
    assert ("a@0", "b@10") not in links(workflow("w", 0, 20, first, second))


def test_tools_without_ids_are_linked_by_name_and_order():
    request = asks("find", {}, None)
    found = links(
        chat(0, 10, input="go", output=[request]),
        tool("find", 10, 20, arguments={}, result=""),
        chat(20, 30, input=[text("user", "go"), request, answers("", None)], output="no"),
    )
    assert found[("chat@0", "find@10")] == found[("find@10", "chat@20")] == "order"


def test_plumbing_and_a_second_instrumentor_are_looked_through():
    outer = chat(0, 10, span("http", 1, 9, chat(2, 8)), input="go", output=[asks("find", {}, "c")])
    found = links(
        agent("g", 0, 20, span("node", 0, 10, outer), span("node", 10, 20, tool("find", 10, 20, call_id="c")))
    )
    assert found == {("chat@2", "find@10"): "call_id", ("find@10", "g@0"): "order"}


def test_links_grow_with_the_steps_not_with_the_history():
    calls = [("page", {"n": n}, f"result number {n} of the long search that we ran") for n in range(200)]
    assert len(links(turn(*calls))) == 3 * 200 + 1
