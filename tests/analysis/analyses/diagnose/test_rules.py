"""The edges of each rule. `test_real_runs.py` plants the faults in real frameworks."""

import json

import pytest

from samespan_analysis.analyses.diagnose.baseline import Baseline
from samespan_analysis.analyses.diagnose.run import findings
from tests.analysis.builders import agent, chat, span, tool, workflow
from tests.analysis.shapes import at, trace, turn


def found(*roots, **options):
    return [(finding.rule, at(finding.span)) for finding in findings(trace(*roots), **options)]


def in_a_row(make, values):
    steps, now = [], 0
    for length, more in values:
        steps.append(make(now, now + length, **more))
        now += length
    return agent("a", 0, now, *steps)


def lookups(*lengths):
    return in_a_row(lambda *times: tool("t", *times), [(length, {}) for length in lengths])


def prompts(*sizes):
    return in_a_row(chat, [(10, {"tokens": (size, 5)}) for size in sizes])


def test_a_root_cause_quotes_the_error_and_the_arguments():
    broken = tool("t", 5, 9, arguments={"city": "Oz"}, error="KeyError", message="no such city")
    (finding,) = findings(trace(agent("a", 0, 9, broken, error="KeyError")))
    assert (finding.severity, finding.title) == ("error", "tool t failed with KeyError")
    assert finding.evidence == (
        'It said "no such city". Its arguments were {"city": "Oz"}. '
        "The error arose here and took down agent a. The run failed with it."
    )


def test_a_retried_request_inside_a_good_call_is_no_finding():
    assert found(agent("a", 0, 9, chat(0, 9, span("POST", 0, 3, error="503"), span("POST", 3, 9)))) == []


@pytest.mark.parametrize("outcome", ["paused", "denied"])
def test_an_outcome_that_is_no_failure_is_no_finding(outcome):
    assert found(agent("a", 0, 9, tool("t", 0, 9, outcome=outcome), outcome=outcome)) == []


def test_a_limit_that_raised_is_one_finding():
    stopped = {"outcome": "limit", "error": "GraphRecursionError"}
    assert found(workflow("w", 0, 9, agent("a", 1, 9, chat(1, 9), **stopped), **stopped)) == [
        ("limit_hit", "a@1")
    ]


@pytest.mark.parametrize(
    ("reason", "cut"), [("length", 1), ("MAX_TOKENS", 1), ("stop", 0), ("tool_calls", 0)]
)
def test_finish_reasons(reason, cut):
    assert (
        found(chat(0, 9, attrs={"gen_ai.response.finish_reasons": [reason]}))
        == [("cut_answer", "chat@0")] * cut
    )


@pytest.mark.parametrize("result", ["", " \n", "[]", "[ ]", "{}", "null", "None", '{"hits": []}'])
def test_empty_results(result):
    assert found(turn(("t", {}, result))) == [("empty_result", "t@10")]


@pytest.mark.parametrize("result", ["0", "false", "[0]", "None of them is late", '{"hits": [1]}'])
def test_results_that_say_something(result):
    assert found(turn(("t", {}, result))) == []


def test_an_empty_result_that_no_model_read_is_no_finding():
    run = turn(("t", {}, ""))
    run.children = run.children[:-1]
    assert found(run) == []


def test_a_retrieval_that_found_nothing_before_a_model_call():
    attrs = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": json.dumps([])}
    run = agent(
        "a", 0, 20, span("retrieval", 0, 10, attrs=attrs), chat(10, 20, input="Context: ", output="x")
    )
    assert found(run) == [("empty_result", "retrieval@0")]


def test_repeats_are_the_same_whatever_the_order_of_keys():
    calls = [("t", arguments, "x") for arguments in ({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 1, "b": 2})]
    assert found(turn(*calls)) == [("repeated_call", "t@10")]


@pytest.mark.parametrize(
    "calls",
    [
        [("t", {"a": 1}, "x")] * 2,
        [("t", {"page": page}, "x") for page in range(4)],
        [("t", {"job": 1}, f"{done}% done") for done in range(4)],
        [("t", {"to": "[REDACTED:email]"}, "sent")] * 4,
    ],
    ids=["twice", "paging", "polling", "redacted"],
)
def test_calls_that_are_no_loop(calls):
    assert found(turn(*calls)) == []


@pytest.mark.parametrize(
    ("mode", "rules"), [("pass_control", set()), ("return_to_caller", {"empty_result", "repeated_call"})]
)
def test_a_handoff_may_be_empty_and_repeated_but_not_an_agent_used_as_a_tool(mode, rules):
    run = turn(*[("to_billing", {}, "")] * 3)
    for step in run.children[1::2]:
        step.attrs["gen_ai.transfer.mode"] = mode
    assert {rule for rule, _ in found(run)} == rules


def test_the_same_prompt_is_a_loop_in_a_row_but_not_at_once():
    same = {"input": "q", "output": "a"}
    assert found(in_a_row(chat, [(10, same)] * 3)) == [("repeated_call", "chat@0")]
    assert found(agent("a", 0, 10, *(chat(0, 10, **same) for _ in range(3)))) == []


def test_a_slow_call_stands_out_from_its_like():
    assert found(lookups(100, 110, 90, 105, 95, 4000)) == [("slow_call", "t@500")]


def test_the_jitter_of_quick_calls_does_not_hide_a_slow_one():
    assert found(lookups(1, 2, 1, 30, 9, 25, 2, 1300)) == [("slow_call", "t@70")]


@pytest.mark.parametrize(
    "lengths",
    [(100, 100, 4000), (1, 1, 1, 1, 1, 1, 500), (100, 300, 900, 200, 2500, 700, 5000)],
    ids=["too few", "too little to matter", "always uneven"],
)
def test_calls_that_are_no_outliers(lengths):
    assert found(lookups(*lengths)) == []


def test_a_long_answer_may_take_long():
    short = [(500, {"tokens": (9, 20)})] * 6
    assert found(in_a_row(chat, [*short, (9000, {"tokens": (9, 900)})])) == []
    assert found(in_a_row(chat, [*short, (9000, {"tokens": (9, 20)})])) == [("slow_call", "chat@3000")]


def test_a_baseline_lets_a_lone_call_be_judged():
    baseline = Baseline(trace(lookups(100)) for _ in range(6))
    assert found(lookups(4000), baseline=baseline) == [("slow_call", "t@0")]


def test_a_runaway_context_names_the_step_that_swelled_it():
    steps = chat(0, 9, tokens=(900, 5)), tool("dump", 9, 20), chat(20, 30, tokens=(45_000, 5))
    (finding,) = findings(trace(agent("a", 0, 30, *steps)))
    assert finding.evidence == (
        "Its input grew from 900 to 45,000 tokens over 2 model calls. "
        "The largest rise, 44,100 tokens, came after tool dump."
    )


@pytest.mark.parametrize("sizes", [(100, 900, 4000), (50_000, 51_000, 52_000), (90_000, 3000, 4000)])
def test_contexts_that_did_not_run_away(sizes):
    assert found(prompts(*sizes)) == []
