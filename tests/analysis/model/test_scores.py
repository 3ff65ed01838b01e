from samespan_analysis.analyses.records import score_records
from samespan_analysis.model.scores import Score
from tests.analysis.builders import T0, agent, chat, run, runs_of, span


def given(spans, of, value, at, name="correct"):
    return Score(spans[0]["traceId"], of and of.span_id, name, T0 + at * 10**6, value)


def test_a_score_goes_to_the_run_of_its_span_or_else_to_the_last_that_had_started():
    call = chat(11, 12)
    turns = agent("a", 10, 20, call), agent("a", 30, 40), agent("a", 50, 60)
    connection = span("/ws", 0, 99, *turns)
    spans = run(connection)
    scores = [given(spans, call, 1, 900), given(spans, None, 2, 45), given(spans, connection, 3, 900)]
    scores.append(given(spans, None, 4, 5, "early"))
    assert [dict(trace.run.scores) for trace in runs_of(spans, scores)] == [
        {"correct": 1, "early": 4},
        {"correct": 2},
        {"correct": 3},
        {},
    ]


def test_the_latest_score_of_each_span_counts_and_one_sent_twice_is_there_once():
    call = chat(1, 2)
    turn = agent("a", 0, 9, call)
    spans = run(turn)
    scores = [given(spans, *one) for one in [(None, 1, 30), (turn, 0, 10), (call, 0.5, 20), (call, 0.5, 20)]]
    (trace,) = runs_of(spans, scores)
    assert (trace.run.scores, [score.value for score in trace.scores]) == ({"correct": 0.75}, [0, 0.5, 1])


def test_of_scores_given_at_one_time_the_one_marked_latest_is_the_one_that_counts():
    turn = agent("a", 0, 9)
    spans = run(turn)
    (trace,) = runs_of(spans, [given(spans, None, 1, 10), given(spans, turn, 0, 10)])
    marked = [one["value"] for one in score_records(trace) if one["is_latest"]]
    assert marked == [trace.run.scores["correct"]] == [1]
