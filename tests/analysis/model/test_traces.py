import pytest

from samespan_analysis.model.runs import TimeSplit
from tests.analysis.builders import agent, chat, run, runs_of, span, tool, trace_of

USAGE = {"gen_ai.usage.input_tokens": 30, "gen_ai.usage.output_tokens": 10}


@pytest.mark.parametrize(
    ("root", "calls", "tokens", "missing"),
    [
        (agent("a", 0, 9, chat(0, 4), chat(4, 9, tokens=(20, 5)), attrs=USAGE), 2, 30, 0),
        (chat(0, 9, span("wrapper", 0, 9, chat(1, 8))), 1, 10, 0),
        (chat(0, 9, chat(1, 8, tokens=None)), 1, 10, 0),
        (agent("a", 0, 9, chat(0, 4, tokens=None), attrs=USAGE), 1, 30, 0),
        (chat(0, 9, tool("t", 1, 8, chat(2, 7))), 2, 20, 0),
        (agent("a", 0, 9, chat(0, 4), chat(4, 9, tokens=None)), 2, 10, 1),
        (chat(0, 9, tokens=None), 1, None, 1),
        (chat(0, 9, tokens=None, error="429"), 1, 0, 0),
        (chat(0, 9, tokens=None, attrs={"samespan.cache.hit": True}), 1, 0, 0),
    ],
    ids=[
        "agent repeats",
        "two instrumentors",
        "outer alone",
        "agent alone",
        "in a tool",
        "partly",
        "unknown",
        "refused",
        "cached",
    ],
)
def test_no_token_counts_twice_and_unknown_is_not_zero(root, calls, tokens, missing):
    totals = trace_of(run(root)).totals
    assert (totals.model_calls, totals.input_tokens, totals.calls_without_tokens) == (calls, tokens, missing)


def test_a_tool_call_seen_twice_counts_once():
    assert (
        trace_of(run(tool("t", 0, 9, tool("t", 1, 8), tool("u", 2, 3), call_id="c"))).totals.tool_calls == 2
    )


def test_parallel_tools_share_their_time():
    steps = chat(0, 20), tool("a", 25, 65), tool("b", 30, 70), tool("c", 30, 40), chat(60, 90)
    assert trace_of(run(agent("a", 0, 100, *steps))).time == TimeSplit(50, 35, 15)


def test_an_agent_used_as_a_tool_accounts_for_its_own_time():
    inner = agent("b", 10, 90, chat(20, 50), tool("t", 50, 70))
    assert trace_of(run(agent("a", 0, 100, tool("b", 5, 95, inner)))).time == TimeSplit(30, 30, 40)


def test_a_run_lasts_as_long_as_its_own_work():
    turn = agent("a", 10, 50, chat(20, 40), span("feedback", 9000, 9001), chat(45, 8000))
    trace = trace_of(run(span("POST /chat", 0, 70, turn), span("feedback", 60_000, 60_001)))
    assert (trace.duration_ms, trace.time, trace.run.spans) == (40, TimeSplit(25, 0, 15), 6)


def test_an_unset_start_gives_an_unknown_time():
    spans = run(agent("a", 0, 9, chat(1, 8)))
    spans[1]["startTimeUnixNano"] = "0"
    assert (trace_of(spans).duration_ms, trace_of(spans).time) == (9, None)
    spans[0]["startTimeUnixNano"] = "0"
    assert (trace_of(spans).duration_ms, trace_of(spans).run.status) == (None, "ok")


def test_the_first_token_is_timed_from_the_start_of_the_run():
    streamed = {"attrs": {"gen_ai.response.time_to_first_chunk": 0.005}}
    turn = agent("a", 10, 90, chat(12, 20), chat(30, 50, **streamed), chat(60, 80, **streamed))
    assert trace_of(run(turn)).run.first_token_ms == 25
    assert trace_of(run(agent("a", 0, 9, chat(1, 8)))).run.first_token_ms is None


def test_a_handled_error_does_not_fail_the_run_and_a_limit_does():
    assert not trace_of(run(agent("a", 0, 9, tool("t", 0, 9, error="E")))).run.failed
    assert trace_of(run(span("GET /", 0, 9, agent("a", 1, 8, outcome="limit")))).run.failed


def test_cycles_orphans_repeats_and_disorder():
    spans = run(agent("a", 0, 9, tool("t", 1, 8, chat(2, 7))), chat(3, 4), chat(4, 5))
    spans[0]["parentSpanId"], spans[3]["parentSpanId"] = spans[2]["spanId"], "f" * 16
    spans[4]["parentSpanId"] = spans[4]["spanId"]
    traces = runs_of(spans[::-1] + spans)
    assert [depth for trace in traces for _, depth in trace.walk()] == [0, 1, 2, 0, 0]
    assert sum(trace.totals.input_tokens for trace in traces) == 30


def test_a_very_deep_tree():
    node = chat(0, 1)
    for _ in range(20_000):
        node = span("step", 0, 1, node)
    trace = trace_of(run(agent("top", 0, 1, node)))
    assert [one.agent for one in trace.spans if one.counts_tokens] == ["top"]
