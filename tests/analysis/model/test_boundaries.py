import pytest

from samespan_analysis.model.traces import split_into_runs
from tests.analysis.builders import agent, chat, run, runs_of, span, tool, trace_of, workflow

IN_A = {"attrs": {"gen_ai.agent.name": "a"}}
NESTED = {"attrs": {"samespan.nested": True}}


def in_session(name):
    return {"attrs": {"gen_ai.conversation.id": name}}


def statuses(spans):
    return [trace.run.status for trace in runs_of(spans) if trace.run.is_run]


def test_each_turn_of_a_connection_is_a_run_with_its_own_figures():
    turns = [
        agent("a", at, at + 10, chat(at, at + 5), error=error, **in_session(f"s{at}"))
        for at, error in ((100, "E"), (600, None))
    ]
    spans = run(span("/ws", 0, 1000, span("receive", 0, 99), *turns, error="Disconnect"))
    *traces, rest = runs_of(spans)
    assert [(t.run.session, t.run.status, t.duration_ms, t.totals.tokens) for t in traces] == [
        ("s100", "error", 10, 15),
        ("s600", "ok", 10, 15),
    ]
    assert [t.run.run_id for t in traces] == [f"{spans[0]['traceId']}-{turn.span_id}" for turn in turns]
    assert (rest.run.is_run, [one.name for one in rest.spans]) == (False, ["/ws", "receive"])


def test_a_span_around_one_run_is_that_runs_and_one_around_several_is_shared():
    jobs = [span(f"job {at}", at, at + 9, span("log", at, at), agent("a", at, at + 8)) for at in (0, 10)]
    script = span("script", 0, 20, *jobs, **in_session("night"))
    first, second, _ = runs_of(run(script))
    assert [one.name for one in second.spans] == ["job 10", "invoke_agent a", "log"]
    assert (first.run.shared_span_ids, first.run.session) == ((script.span_id,), "night")


def test_a_trace_with_no_operation_is_no_run():
    assert not trace_of(run(span("GET /health", 0, 1, span("SELECT", 0, 1)))).run.is_run


def test_calls_outside_any_agent_are_one_run_for_each_request():
    spans = run(
        span(
            "caller",
            0,
            99,
            *(span("POST", at, at + 9, chat(at, at + 2), chat(at + 4, at + 8)) for at in (0, 50)),
        )
    )
    assert [(t.run.name, t.totals.model_calls) for t in runs_of(spans)] == [("caller", 4)]
    for one in spans:
        one["kind"] = 2 if one["name"] == "POST" else 1
    assert [(t.run.name, t.duration_ms, t.totals.model_calls) for t in runs_of(spans)[:2]] == [
        ("POST", 8, 2)
    ] * 2


def test_calls_after_their_request_has_ended_do_not_stretch_its_run():
    jobs = [span("job", at, at + 9, chat(at, at + 2), chat(at + 3, at + 5)) for at in (500, 900)]
    spans = run(span("POST", 0, 10, chat(1, 9), span("feedback", 100, 200, chat(110, 130)), *jobs))
    for one in spans:
        one["kind"] = {"POST": 2, "job": 5}.get(one["name"], 1)
    assert [trace.duration_ms for trace in runs_of(spans) if trace.run.is_run] == [8, 20, 5, 5]


def test_a_turn_that_starts_after_its_parent_has_ended_is_a_run_of_its_own():
    later = agent("a", 50, 60, error="E", **in_session("second"))
    first, second = runs_of(run(agent("a", 0, 10, later, **in_session("first"))))
    assert [(t.run.status, t.run.session, t.duration_ms) for t in (first, second)] == [
        ("ok", "first", 10),
        ("error", "second", 10),
    ]


@pytest.mark.parametrize(
    ("open_span", "expected"),
    [
        (agent("a", 0, 99, chat(0, 5, **IN_A), tool("t", 5, 9, **IN_A)), ["incomplete"]),
        (agent("a", 0, 99, span("node", 0, 6, chat(0, 5, **IN_A)), agent("b", 6, 9)), ["incomplete"]),
        (workflow("team", 0, 99, agent("a", 0, 5, **NESTED), agent("b", 5, 9, **NESTED)), ["incomplete"]),
        (span("POST", 0, 99, chat(0, 5), chat(5, 9)), ["incomplete"]),
        (span("/ws", 0, 99, agent("a", 0, 5), agent("a", 6, 9, error="E")), ["ok", "error"]),
        (span("caller", 0, 99, span("POST", 0, 9, chat(0, 5))), ["ok"]),
    ],
    ids=["turn", "turn with a subagent", "team", "request", "connection", "remote caller"],
)
def test_while_a_span_is_open(open_span, expected):
    assert statuses(run(open_span)[1:]) == expected


def test_what_a_lost_span_held_is_part_of_the_agent_that_was_running():
    lost = tool("ask", 10, 90, agent("b", 20, 80, chat(30, 40), **NESTED))
    spans = [one for one in run(agent("a", 0, 99, lost)) if one["spanId"] != lost.span_id]
    assert (trace_of(spans).run.status, trace_of(spans).totals.model_calls) == ("ok", 1)


def test_a_turn_that_two_instrumentors_saw_is_one_run():
    first, second = (agent("a", at, 99 - at, chat(10 + at, 90 - at)) for at in (0, 1))
    spans = runs_of(run(span("POST", 0, 99, first, second)))
    spans = [one for trace in spans for one in trace.spans]
    for one in spans:
        one.scope = "other" if one.span_id in (second.span_id, second.children[0].span_id) else one.scope
    (trace,) = split_into_runs(spans)
    assert (trace.totals.model_calls, trace.totals.tokens) == (1, 15)


def test_an_incomplete_run_has_no_duration_and_keeps_its_tokens():
    spans = run(span("/ws", 0, 99, agent("a", 0, 5), agent("a", 6, 99, chat(6, 9, **IN_A))))
    done, going = runs_of([spans[1], spans[3]])
    assert (done.run.status, going.run.name) == ("ok", "invoke_agent a")
    assert (going.duration_ms, going.time, going.ending, going.totals.tokens) == (None, None, None, 15)


def test_a_call_whose_parent_is_in_another_process_is_complete():
    spans = run(span("caller", 0, 9, chat(1, 8)))[1:]
    spans[0]["flags"] = 0x301
    assert statuses(spans) == ["ok"]
