import pytest

from tests.analysis.builders import agent, chat, run, span, tool, trace_of, workflow


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([agent("a", 0, 9, error="E")], "error"),
        ([span("turn", 0, 9, workflow("inner", 0, 9, agent("a", 1, 8, outcome="limit")))], "limit"),
        ([agent("a", 0, 4), agent("b", 4, 9, outcome="cancelled")], "cancelled"),
        ([agent("a", 0, 4, error="E"), agent("fallback", 4, 9)], "ok"),
        ([agent("a", 0, 4, error="E"), chat(4, 9)], "ok"),
        ([agent("winner", 0, 8), agent("loser", 0, 9, outcome="cancelled")], "ok"),
        ([tool("ask", 0, 9, agent("a", 1, 8, error="E"))], "ok"),
    ],
    ids=["failed", "deeper", "deadline", "fallback", "answered after", "race", "in a tool"],
)
def test_a_wrapper_that_says_nothing(steps, status):
    assert trace_of(run(workflow("wrapper", 0, 10, *steps))).run.status == status


def test_a_failure_of_the_request_around_a_run_fails_it_but_not_one_beside_it():
    failed = trace_of(run(span("POST", 0, 9, agent("a", 1, 8), error="500")))
    assert (failed.run.error_type, failed.ending.name) == ("500", "POST")
    assert trace_of(run(agent("a", 1, 8), span("feedback", 20, 21, error="500"))).run.status == "ok"


@pytest.mark.parametrize("callers_spans", [0, 1], ids=["caller recorded", "caller elsewhere"])
def test_a_failed_request_fails_its_run_under_a_remote_caller_too(callers_spans):
    spans = run(span("gateway", 0, 9, span("POST", 0, 9, agent("a", 1, 8), error="500")))
    spans[1]["kind"] = 2
    assert trace_of(spans[callers_spans:]).run.error_type == "500"
