from contextlib import closing

import pytest

from samespan_analysis.base.errors import TraceNotFoundError, UserError
from samespan_analysis.model.source import Filter, ScoreFigures, ScoreTest
from samespan_analysis.store.figures_only import FiguresOnly
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, chat, run, score, span, tool, write, write_scores

TRACE = "ab" * 16


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.jsonl"


def opened(path):
    return closing(open_source([path]))


def test_rates_are_of_all_runs_that_should_have_answered(path):
    endings = [{}, {"error": "E"}, {"outcome": "cancelled"}, {"outcome": "cancelled"}, {"outcome": "paused"}]
    going = run(agent("a", 0, 9, tool("t", 0, 5, error="E", attrs={"gen_ai.agent.name": "a"})))[1:]
    write(
        path, *(run(agent("a", 0, 10, **ending)) for ending in endings), going, run(span("GET /health", 0, 1))
    )
    with opened(path) as source:
        found = source.totals()
    assert (found.runs, found.traces, found.traces_without_runs, found.spans) == (6, 7, 1, 7)
    assert (found.success_rate, found.failure_rate, found.cancelled_rate, found.incomplete_rate) == (
        0.2,
        0.2,
        0.4,
        0.2,
    )
    assert (found.untimed, found.latency.mean_ms, found.totals.failed_tool_calls) == (1, 10, 1)
    assert not found.estimated


def test_sampled_runs_stand_for_those_that_were_left_out(path):
    kept = [
        run(agent("a", 0, ms, chat(0, 5)), attrs={"samespan.sampling.chance": 0.1}) for ms in (10, 20, 30, 40)
    ]
    failed = [run(agent("a", 0, 1000, chat(0, 5), error="E")) for _ in range(10)]
    write_scores(write(path, *kept, *failed), score(kept[0], "correct", 1), score(failed[0], "correct", 0))
    with opened(path) as source:
        found, (model,), (correct,) = source.totals(), source.totals_by("model"), source.score_totals()
    assert (found.estimated, found.runs, found.recorded_runs, found.success_rate) == (True, 50, 14, 0.8)
    assert (found.latency.mean_ms, found.latency.p50_ms, found.latency.p95_ms) == (220, 30, 1000)
    assert (found.totals.input_tokens, found.spans, model.runs, model.count) == (500, 28, 50, 50)
    assert (correct.runs, correct.mean) == (2, pytest.approx(10 / 11))


def connection():
    turns = [agent("a", at, at + 9, chat(at, at + 5, input=f"turn {at}")) for at in (10, 20, 30)]
    turns[2].attrs["variant"] = "own"
    return run(span("/ws", 0, 99, *turns, attrs={"variant": "shared"}), trace_id=TRACE), turns


def test_a_trace_id_opens_all_its_runs_and_a_run_id_one(path):
    spans, turns = connection()
    with opened(write(path, spans)) as source:
        assert [trace.run.is_run for trace in source.find("abab")] == [True, True, True, False]
        with pytest.raises(UserError, match=f"holds 3 runs, so name one: {TRACE}-{turns[0].span_id}, "):
            source.trace(TRACE)
        for wanted in (turns[1], turns[1].children[0]):
            trace = source.trace(f"{TRACE}-{wanted.span_id}")
            assert (trace.top.span_id, len(trace.spans), trace.totals.tokens) == (turns[1].span_id, 2, 15)
        with pytest.raises(TraceNotFoundError):
            source.find(f"{TRACE}-{'e' * 16}")


def test_attributes_and_searches_go_by_run(path):
    spans, turns = connection()
    with opened(write(path, spans)) as source:
        assert [sample.group for sample in source.samples("variant")] == ["shared", "shared", "own"]
        found = source.runs(Filter(text="turn 20")).runs
    assert [one.span_id for one in found] == [turns[1].span_id]


def test_a_run_is_complete_once_its_last_span_is_written(path):
    first, *rest = run(agent("a", 0, 9, chat(0, 5, attrs={"gen_ai.agent.name": "a"})))
    with opened(write(path, rest)) as source:
        assert [one.status for one in source.runs().runs] == ["incomplete"]
        write(path, [first])
        source.refresh()
        assert [one.status for one in source.runs().runs] == ["ok"]


def test_scores_choose_runs_and_their_explanations_are_content(path):
    good, bad, unscored = (run(agent(name, 0, 9)) for name in ("good", "bad", "unscored"))
    given = (
        score(good, "correct", 1),
        score(bad, "correct", 0, explanation="Paris"),
        score(bad, "tone", "rude"),
    )
    write(write_scores(path, *given), good, bad, unscored)
    with opened(path) as source:
        for test in (ScoreTest("correct", "!=", 1), ScoreTest("tone", "=", "rude")):
            (trace,) = source.traces(Filter(scores=(test,)))
            assert (trace.run.agents, trace.scores[0].explanation) == (("bad",), "Paris")
        figures = FiguresOnly(source)
        assert figures.score_totals() == [
            ScoreFigures("correct", 2, 0.5, {}),
            ScoreFigures("tone", 1, None, {"rude": 1}),
        ]
        (trace,) = figures.traces(figures.mask_filter(Filter(scores=(test,))))
        assert [(one.name, one.explanation) for one in trace.scores] == [("correct", None), ("tone", None)]
