from samespan_analysis.analyses.diagnose.finding import RunContext
from samespan_analysis.analyses.graph import MAX_EDGES, MAX_NODES, collaboration
from tests.analysis import runs
from tests.analysis.builders import agent, chat, run, tool, trace_of, workflow


def graph_of(spans):
    return collaboration(RunContext(trace_of(spans), None))


def arrows(graph):
    names = [node.name for node in graph.nodes]
    return {(names[edge.source], edge.kind, names[edge.target], edge.times) for edge in graph.edges}


def test_a_team_with_tools_and_a_handoff():
    assert arrows(graph_of(runs.team())) == {
        ("trip", "call", "researcher", 1),
        ("researcher", "call", "weather", 1),
        ("researcher", "call", "hours", 1),
        ("researcher", "handoff", "writer", 1),
    }


def test_data_links_between_agents_say_whether_they_are_inferred():
    first = agent("first", 0, 10, output=runs.NOTES)
    second = agent("second", 10, 20, input=runs.NOTES, output="done")
    third = agent("third", 20, 30, input="go", links=[second])
    found = arrows(graph_of(run(workflow("team", 0, 30, first, second, third))))
    assert {arrow for arrow in found if arrow[1] != "call"} == {
        ("first", "inferred", "second", 1),
        ("second", "data", "third", 1),
    }


def test_an_agent_used_as_a_tool_hangs_below_that_tool():
    calls = [tool("ask", at, at + 9, agent("expert", at, at + 8, chat(at, at + 7))) for at in (0, 10)]
    found = arrows(graph_of(run(agent("boss", 0, 20, *calls))))
    assert {("boss", "call", "ask", 2), ("ask", "call", "expert", 2)} <= found


def test_a_model_call_outside_any_agent_gets_a_box():
    (node,) = graph_of(run(chat(0, 10))).nodes
    assert (node.name, node.about) == ("gpt-4o", "1 call · 10.0 ms")


def test_a_large_graph_is_cut_says_so_and_keeps_the_failure():
    calls = [tool(f"t{n}", n, n + 1, error="KeyError" if n == 199 else None) for n in range(200)]
    graph = graph_of(run(agent("boss", 0, 200, *calls)))
    assert len(graph.nodes) == MAX_NODES
    assert len(graph.edges) <= MAX_EDGES
    assert {"boss", "t199"} <= {node.name for node in graph.nodes}
    assert f"{MAX_NODES} of 201 boxes" in graph.note
