from samespan_analysis.analyses.diagnose.run import findings
from samespan_analysis.ingest.conventions import names
from tests.analysis.builders import agent, chat, run, tool, trace_of, write


def test_a_cancelled_run_names_the_step_that_was_under_way():
    steps = chat(0, 100), tool("crawl", 100, 2000, outcome="cancelled")
    (found,) = findings(trace_of(run(agent("a", 0, 2000, *steps, outcome="cancelled"))))
    assert (found.rule, found.severity, found.span.tool) == ("cancelled_run", "error", "crawl")
    assert found.title == "agent a was cancelled during tool crawl"
    assert "when tool crawl had been under way for 1.9" in found.evidence


def test_a_run_that_was_cancelled_between_steps_names_the_last_one():
    (found,) = findings(trace_of(run(agent("a", 0, 50, tool("t", 0, 9), outcome="cancelled"))))
    assert found.title == "agent a was cancelled"
    assert found.evidence.endswith("The last step to end was tool t.")


def test_a_cancelled_step_in_a_run_that_answered_is_no_finding():
    assert findings(trace_of(run(agent("a", 0, 50, tool("t", 0, 9, outcome="cancelled"), chat(9, 50))))) == []


def test_an_incomplete_run_is_a_finding_and_its_errors_get_no_verdict(tmp_path, samespan):
    named = {"gen_ai.agent.name": "a"}
    _, *steps = run(agent("a", 0, 99, chat(0, 9), tool("t", 9, 20, error="Boom")), attrs=named)
    path = write(tmp_path / "t.jsonl", steps)
    found = samespan("diagnose", path, "--json").json
    examples = {problem["rule"]: problem["examples"][0] for problem in found["problems"]}
    assert (found["incomplete_runs"], examples["incomplete_run"]["span_id"]) == (1, steps[1]["spanId"])
    assert examples["root_cause"]["evidence"].endswith("Whether it ended the run is not recorded.")
    assert "1 run, 0 failed, 1 incomplete: 2 problems found" in samespan("diagnose", path).out


def test_an_agent_that_ended_is_not_said_to_have_no_end():
    inner = agent("inner", 0, 9, attrs={names.NESTED: True})
    _, *ended = run(agent("outer", 0, 99, inner, chat(9, 20, attrs={"gen_ai.agent.name": "outer"})))
    titles = [one.title for spans in (ended[:1], ended[1:]) for one in findings(trace_of(spans))]
    assert titles == [
        "the run around invoke_agent inner has no recorded end",
        "invoke_agent outer has no recorded end",
    ]


def test_turns_of_one_trace_are_named_by_their_own_ids(tmp_path, samespan):
    spans = run(agent("a", 0, 9), agent("a", 10, 19, outcome="cancelled"))
    path = write(tmp_path / "t.jsonl", spans)
    assert f"run {spans[1]['traceId']}-{spans[1]['spanId']}  span" in samespan("diagnose", path).out


def test_unknown_durations_are_neither_slow_nor_added_up():
    calls = [tool("t", n, n + 1, arguments={"q": 1}, result="same") for n in range(8)]
    spans = run(agent("a", 0, 99, *calls))
    spans[-1]["startTimeUnixNano"] = "0"
    (found,) = findings(trace_of(spans))
    assert (found.rule, "took" in found.evidence) == ("repeated_call", False)
